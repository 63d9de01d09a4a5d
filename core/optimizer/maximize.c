/* Finding the point with the best score.
 *
 * Random candidates are scored, and the best of them start restarts. All restarts advance in step, one
 * batch of predictions at a time: first by L-BFGS with fine steps treated as continuous, then by moves
 * among the discrete values, and by L-BFGS again wherever that changed something. Only rounded points
 * compete for the answer. Within known constraints a projected ascent takes the place of L-BFGS. */
#include <math.h>
#include <string.h>

#include "core/fit/minimizer.h"
#include "core/optimizer/ascent.h"
#include "core/optimizer/domain.h"
#include "core/optimizer/surrogate_set.h"

enum {
    WIDE_CANDIDATES = 512,
    NEAR_CANDIDATES = 256,
    CANDIDATES = WIDE_CANDIDATES + NEAR_CANDIDATES,
    WIDE_RESTARTS = 7,
    RESTARTS = 10,
    DISCRETE_ROUNDS = 8,
    RELAXED_ABOVE_LEVELS = 8
};

static const minimizer_settings LOCAL_SEARCH = {.memory = 6,
                                                .max_iterations = 50,
                                                .gradient_tolerance = 1e-3,
                                                .relative_tolerance = 1e-4,
                                                .first_step = 0.03};

typedef struct {
    double *position, *lower, *upper; /* [width]; the bounds are equal for a setting that is held */
    double *mobility;                 /* [width]: 0 for such a setting, and else 1 */
    double score;
    bool moving;
    minimizer *descent; /* NULL with known constraints */
    ascent projected;
} restart;

typedef struct {
    const surrogate_set *set;
    const search_space *space;
    region *allowed;
    size_t width;
    double *mobility, *rounded; /* [width] */
    bool *relaxable;            /* [width]: stepped, but fine enough to have a useful gradient */
    restart restarts[RESTARTS];

    /* The batch: room for CANDIDATES, or with slopes and a gradient for RESTARTS. */
    double *positions, *points, *scores, *slopes, *gradient;
    restart *owners[CANDIDATES];
    size_t count;

    double *best, best_score;
    bool found;
    gpfit_error *error;
} search;

static double *batch_add(search *state, restart *owner) {
    double *position = state->positions + state->count * state->width;
    if (owner)
        memcpy(position, owner->position, state->width * sizeof *position);
    state->owners[state->count++] = owner;
    return position;
}

static void offer_answer(search *state, double *position, double score) {
    if (score > state->best_score &&
        region_decode(state->allowed, state->rounded, position, NULL, ROUND_DIGITS) &&
        !trials_exclude(state->set->owner, state->rounded, SAME_POINT_TOLERANCE)) {
        state->best_score = score;
        state->found = true;
        memcpy(state->best, state->rounded, state->width * sizeof(double));
    }
}

/* Scores the batch as it rounds, and empties it. A position that beats its restart's replaces it. */
static gpfit_status batch_score(search *state) {
    size_t width = state->width, count = state->count, valid = 0;
    bool is_valid[CANDIDATES];
    state->count = 0;
    for (size_t k = 0; k < count; k++)
        valid += is_valid[k] = region_decode(state->allowed, state->points + valid * width,
                                             state->positions + k * width, state->mobility, ROUND_STEPS);
    gpfit_status status =
        surrogates_score(state->set, state->points, valid, state->scores, NULL, state->error);
    for (size_t k = count; status == GPFIT_OK && k-- > 0;)
        state->scores[k] = is_valid[k] ? state->scores[--valid] : -INFINITY;
    for (size_t k = 0; status == GPFIT_OK && k < count; k++) {
        offer_answer(state, state->positions + k * width, state->scores[k]);
        restart *owner = state->owners[k];
        if (owner && state->scores[k] > owner->score) {
            owner->score = state->scores[k];
            owner->moving = true;
            memcpy(owner->position, state->positions + k * width, width * sizeof(double));
        }
    }
    return status;
}

static void start_at_best_of(search *state, restart *starter, size_t first, size_t end) {
    size_t best = first;
    for (size_t k = first; k < end; k++)
        best = state->scores[k] > state->scores[best] ? k : best;
    memcpy(starter->position, state->positions + best * state->width, state->width * sizeof(double));
    starter->moving = isfinite(state->scores[best]);
    state->scores[best] = -INFINITY;
}

static gpfit_status choose_starts(search *state, gsl_rng *random) {
    for (size_t k = 0; k < CANDIDATES; k++)
        surrogates_draw_position(batch_add(state, NULL), state->set, k >= WIDE_CANDIDATES, random);
    gpfit_status status = batch_score(state);
    for (size_t c = 0; c < RESTARTS; c++) {
        bool wide = c < WIDE_RESTARTS;
        start_at_best_of(state, &state->restarts[c], wide ? 0 : WIDE_CANDIDATES,
                         wide ? WIDE_CANDIDATES : CANDIDATES);
    }
    return status;
}

static void begin_local_search(search *state, restart *run, bool relax) {
    domain_decode(state->space, state->points, run->position);
    for (size_t i = 0; i < state->width; i++) {
        bool smooth = setting_levels(&state->space->settings[i]) == 0 || (relax && state->relaxable[i]);
        bool is_free = smooth && !isnan(state->points[i]) && !state->space->settings[i].is_fixed;
        run->mobility[i] = is_free;
        run->lower[i] = is_free ? 0 : run->position[i];
        run->upper[i] = is_free ? 1 : run->position[i];
    }
    if (run->descent)
        minimizer_start(run->descent, run->position, run->lower, run->upper);
    else
        ascent_start(&run->projected, run->position);
}

/* The point that a restart wants scored, with d value / d position. False once it has ended. */
static bool next_point(search *state, restart *run, double *point, double *slopes) {
    double *position = run->projected.trial;
    if (run->descent ? !minimizer_running(run->descent) : !run->projected.is_running)
        return false;
    if (run->descent)
        memcpy(position, minimizer_point(run->descent), state->width * sizeof *position);
    while (!region_decode(state->allowed, point, position, run->mobility, ROUND_NOTHING)) {
        if (run->descent)
            return false;
        ascent_tell(&run->projected, -INFINITY, slopes);
        if (!run->projected.is_running)
            return false;
    }
    for (size_t i = 0; i < state->width; i++) {
        slopes[i] = 0;
        if (run->mobility[i] > 0) {
            position[i] = fmin(fmax(position[i], 0), 1);
            setting_decode_relaxed(&state->space->settings[i], position[i], &slopes[i]);
        }
    }
    return true;
}

/* One evaluation for every restart that waits for one; *count is how many did. */
static gpfit_status local_step(search *state, size_t *count) {
    size_t width = state->width, scored = 0;
    restart *waiting[RESTARTS];
    for (restart *run = state->restarts; run < state->restarts + RESTARTS; run++)
        if (run->moving &&
            next_point(state, run, state->points + scored * width, state->slopes + scored * width))
            waiting[scored++] = run;
    *count = scored;
    gpfit_status status =
        surrogates_score(state->set, state->points, scored, state->scores, state->gradient, state->error);
    for (size_t k = 0; status == GPFIT_OK && k < scored; k++) {
        for (size_t i = k * width; i < (k + 1) * width; i++)
            state->gradient[i] *= waiting[k]->descent ? -state->slopes[i] : state->slopes[i];
        if (waiting[k]->descent)
            minimizer_tell(waiting[k]->descent, -state->scores[k], state->gradient + k * width);
        else
            ascent_tell(&waiting[k]->projected, state->scores[k], state->gradient + k * width);
    }
    return status;
}

static gpfit_status search_locally(search *state, bool relax) {
    for (size_t c = 0; c < RESTARTS; c++)
        if (state->restarts[c].moving)
            begin_local_search(state, &state->restarts[c], relax);
    gpfit_status status = GPFIT_OK;
    for (size_t waiting = 1; status == GPFIT_OK && waiting > 0;)
        status = local_step(state, &waiting);
    for (restart *run = state->restarts; run < state->restarts + RESTARTS; run++) {
        if (!run->moving)
            continue;
        memcpy(run->position, run->descent ? minimizer_best(run->descent, NULL) : run->projected.best,
               state->width * sizeof(double));
        run->score = -INFINITY;
        batch_add(state, run);
    }
    return status == GPFIT_OK ? batch_score(state) : status;
}

/* The k-th neighbour along a setting: each choice, or 1, 2, 4 and 8 steps either way. NaN for none. */
static double neighbour(const space_setting *setting, double position, size_t k) {
    if (setting->choices)
        return (double)k == position ? NAN : (double)k;
    return setting_move(setting, position, ldexp(k % 2 ? -1 : 1, (int)(k / 2)));
}

static gpfit_status add_neighbours(search *state, restart *run, size_t index) {
    const space_setting *setting = &state->space->settings[index];
    size_t count = setting->choices ? setting->choice_count : setting->step > 0 ? 8 : 0;
    gpfit_status status = GPFIT_OK;
    for (size_t k = 0; status == GPFIT_OK && k < count; k++) {
        double moved = neighbour(setting, run->position[index], k);
        if (!isnan(moved))
            batch_add(state, run)[index] = moved;
        if (state->count == CANDIDATES)
            status = batch_score(state);
    }
    return status;
}

/* Moves each restart to its best neighbour, one setting after another; those that gain nothing stop. */
static gpfit_status move_discretely(search *state) {
    bool was_moving[RESTARTS];
    for (size_t c = 0; c < RESTARTS; c++) {
        was_moving[c] = state->restarts[c].moving;
        state->restarts[c].moving = false;
    }
    gpfit_status status = GPFIT_OK;
    for (size_t i = 0; status == GPFIT_OK && i < state->width; i++) {
        size_t index = state->space->order[i];
        state->mobility[index] = 0; /* the others give way to the constraints */
        for (size_t c = 0; status == GPFIT_OK && c < RESTARTS; c++)
            if (was_moving[c] && !state->space->settings[index].is_fixed)
                status = add_neighbours(state, &state->restarts[c], index);
        if (status == GPFIT_OK)
            status = batch_score(state);
        state->mobility[index] = 1;
    }
    return status;
}

static bool is_relaxable(const surrogate_set *set, size_t index) {
    const search_space *space = &set->owner->spec.space;
    const space_setting *setting = &space->settings[index];
    return !setting->choices && setting_levels(setting) > RELAXED_ABOVE_LEVELS &&
           !domain_is_parent(space, index) &&
           (!set->knows_goals || surrogate_is_smooth(set->models[MODEL_OBJECTIVE], index));
}

static bool search_allocate(search *state, arena *memory) {
    size_t width = state->width, row = width * sizeof(double);
    state->relaxable = arena_allocate(memory, width, sizeof(bool));
    state->mobility = arena_allocate(memory, 1, row);
    state->rounded = arena_allocate(memory, 1, row);
    state->positions = arena_allocate(memory, CANDIDATES, row);
    state->points = arena_allocate(memory, CANDIDATES, row);
    state->scores = arena_allocate(memory, CANDIDATES, sizeof(double));
    state->slopes = arena_allocate(memory, RESTARTS, row);
    state->gradient = arena_allocate(memory, RESTARTS, row);
    for (restart *run = state->restarts; run < state->restarts + RESTARTS; run++) {
        run->position = arena_allocate(memory, 4, row);
        if (!run->position || !ascent_allocate(&run->projected, memory, width) ||
            (state->allowed->known.count == 0 && !(run->descent = minimizer_create(width, &LOCAL_SEARCH))))
            return false;
        run->lower = run->position + width;
        run->upper = run->lower + width;
        run->mobility = run->upper + width;
    }
    return state->relaxable && state->mobility && state->rounded && state->positions && state->points &&
           state->scores && state->slopes && state->gradient;
}

static gpfit_status search_run(search *state, gsl_rng *random) {
    for (size_t i = 0; i < state->width; i++) {
        state->relaxable[i] = is_relaxable(state->set, i);
        state->mobility[i] = 1;
    }
    gpfit_status status = choose_starts(state, random);
    for (size_t round = 0; status == GPFIT_OK && round < DISCRETE_ROUNDS; round++) {
        status = search_locally(state, round == 0);
        if (status == GPFIT_OK)
            status = move_discretely(state);
    }
    return status;
}

gpfit_status surrogates_maximize(double *point, bool *found, const surrogate_set *set, gsl_rng *random,
                                 gpfit_error *error) {
    const search_space *space = &set->owner->spec.space;
    search state = {.set = set,
                    .space = space,
                    .allowed = &set->owner->spec.allowed,
                    .width = space->setting_count,
                    .best = point,
                    .best_score = -INFINITY,
                    .error = error};
    arena memory = {0};
    gpfit_status status =
        search_allocate(&state, &memory) ? search_run(&state, random) : fail_no_memory(error);
    *found = state.found;
    for (size_t c = 0; c < RESTARTS; c++)
        minimizer_free(state.restarts[c].descent);
    arena_free(&memory);
    return status;
}
