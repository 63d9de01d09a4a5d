/* Finding the point with the best score.
 *
 * Random candidates are scored, and the best of them start climbers. All climbers advance in step, one
 * batch of predictions at a time: first by L-BFGS-B with fine steps treated as continuous, then by moves
 * among the discrete values, and by L-BFGS-B again wherever that changed something. Only rounded points
 * compete for the answer. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/fit/minimizer.h"
#include "core/optimizer/domain.h"
#include "core/optimizer/outlook.h"

enum {
    WIDE_CANDIDATES = 512,
    NEAR_CANDIDATES = 256,
    CANDIDATES = WIDE_CANDIDATES + NEAR_CANDIDATES,
    WIDE_CLIMBERS = 7,
    CLIMBERS = 10,
    DISCRETE_ROUNDS = 8,
    RELAXED_ABOVE_LEVELS = 8
};

static const minimizer_settings CLIMB = {.memory = 6,
                                         .max_iterations = 50,
                                         .gradient_tolerance = 1e-3,
                                         .relative_tolerance = 1e-4,
                                         .first_step = 0.03};

typedef struct {
    double *position, *lower, *upper; /* [width]; the bounds are equal for a setting that is held */
    double score;
    bool moving;
    minimizer *descent;
} climber;

typedef struct {
    const outlook *view;
    const search_space *space;
    size_t width;
    bool *relaxable; /* [width]: stepped, but fine enough to have a useful gradient */
    climber climbers[CLIMBERS];

    /* The batch: room for CANDIDATES, or with slopes and a gradient for CLIMBERS. */
    double *positions, *points, *scores, *slopes, *gradient;
    climber *owners[CANDIDATES];
    size_t count;

    double *best, best_score;
    bool found;
    gpfit_error *error;
} search;

static double *batch_add(search *state, climber *owner) {
    double *position = state->positions + state->count * state->width;
    if (owner)
        memcpy(position, owner->position, state->width * sizeof *position);
    state->owners[state->count++] = owner;
    return position;
}

/* Scores the batch as it rounds, and empties it. A position that beats its climber's replaces it. */
static gpfit_status batch_score(search *state) {
    size_t width = state->width, count = state->count;
    state->count = 0;
    for (size_t k = 0; k < count; k++)
        domain_decode(state->space, state->points + k * width, state->positions + k * width);
    gpfit_status status = outlook_score(state->view, state->points, count, state->scores, NULL, state->error);
    for (size_t k = 0; status == GPFIT_OK && k < count; k++) {
        const double *point = state->points + k * width;
        if (state->scores[k] > state->best_score &&
            !trials_exclude(state->view->owner, point, SAME_POINT_TOLERANCE)) {
            state->best_score = state->scores[k];
            state->found = true;
            memcpy(state->best, point, width * sizeof *point);
        }
        climber *owner = state->owners[k];
        if (owner && state->scores[k] > owner->score) {
            owner->score = state->scores[k];
            owner->moving = true;
            memcpy(owner->position, state->positions + k * width, width * sizeof *point);
        }
    }
    return status;
}

static void start_at_best_of(search *state, climber *starter, size_t first, size_t end) {
    size_t best = first;
    for (size_t k = first; k < end; k++)
        best = state->scores[k] > state->scores[best] ? k : best;
    memcpy(starter->position, state->positions + best * state->width, state->width * sizeof(double));
    starter->moving = true;
    state->scores[best] = -INFINITY;
}

static gpfit_status choose_starts(search *state, gsl_rng *random) {
    for (size_t k = 0; k < CANDIDATES; k++)
        outlook_draw_position(batch_add(state, NULL), state->view, k >= WIDE_CANDIDATES, random);
    gpfit_status status = batch_score(state);
    for (size_t c = 0; c < CLIMBERS; c++) {
        bool wide = c < WIDE_CLIMBERS;
        start_at_best_of(state, &state->climbers[c], wide ? 0 : WIDE_CANDIDATES,
                         wide ? WIDE_CANDIDATES : CANDIDATES);
    }
    return status;
}

static void begin_climb(search *state, climber *walker, bool relax) {
    domain_decode(state->space, state->points, walker->position);
    for (size_t i = 0; i < state->width; i++) {
        bool smooth = setting_levels(&state->space->settings[i]) == 0 || (relax && state->relaxable[i]);
        bool is_free = smooth && !isnan(state->points[i]);
        walker->lower[i] = is_free ? 0 : walker->position[i];
        walker->upper[i] = is_free ? 1 : walker->position[i];
    }
    minimizer_start(walker->descent, walker->position, walker->lower, walker->upper);
}

static void decode_relaxed(const search *state, const climber *walker, double *point, double *slopes) {
    const double *position = minimizer_point(walker->descent);
    for (size_t i = 0; i < state->width; i++) {
        const space_setting *setting = &state->space->settings[i];
        slopes[i] = 0;
        point[i] = walker->lower[i] < walker->upper[i]
                       ? setting_decode_relaxed(setting, position[i], &slopes[i])
                       : setting_decode(setting, position[i]);
    }
    domain_deactivate(state->space, point);
}

/* One evaluation for every climber that waits for one; *count is how many did. */
static gpfit_status climb_step(search *state, size_t *count) {
    size_t width = state->width;
    climber *waiting[CLIMBERS];
    *count = 0;
    for (climber *walker = state->climbers; walker < state->climbers + CLIMBERS; walker++) {
        if (!walker->moving || !minimizer_running(walker->descent))
            continue;
        decode_relaxed(state, walker, state->points + *count * width, state->slopes + *count * width);
        waiting[(*count)++] = walker;
    }
    size_t scored = *count;
    gpfit_status status =
        outlook_score(state->view, state->points, scored, state->scores, state->gradient, state->error);
    for (size_t k = 0; status == GPFIT_OK && k < scored; k++) {
        for (size_t i = k * width; i < (k + 1) * width; i++)
            state->gradient[i] *= -state->slopes[i];
        minimizer_tell(waiting[k]->descent, -state->scores[k], state->gradient + k * width);
    }
    return status;
}

static gpfit_status climb(search *state, bool relax) {
    for (size_t c = 0; c < CLIMBERS; c++)
        if (state->climbers[c].moving)
            begin_climb(state, &state->climbers[c], relax);
    gpfit_status status = GPFIT_OK;
    for (size_t waiting = 1; status == GPFIT_OK && waiting > 0;)
        status = climb_step(state, &waiting);
    for (climber *walker = state->climbers; walker < state->climbers + CLIMBERS; walker++) {
        if (!walker->moving)
            continue;
        memcpy(walker->position, minimizer_best(walker->descent, NULL), state->width * sizeof(double));
        walker->score = -INFINITY;
        batch_add(state, walker);
    }
    return status == GPFIT_OK ? batch_score(state) : status;
}

/* The k-th neighbour along a setting: each choice, or 1, 2, 4 and 8 steps either way. NaN for none. */
static double neighbour(const space_setting *setting, double position, size_t k) {
    if (setting->choices)
        return (double)k == position ? NAN : (double)k;
    return setting_move(setting, position, ldexp(k % 2 ? -1 : 1, (int)(k / 2)));
}

static gpfit_status add_neighbours(search *state, climber *walker, size_t index) {
    const space_setting *setting = &state->space->settings[index];
    size_t count = setting->choices ? setting->choice_count : setting->step > 0 ? 8 : 0;
    gpfit_status status = GPFIT_OK;
    for (size_t k = 0; status == GPFIT_OK && k < count; k++) {
        double moved = neighbour(setting, walker->position[index], k);
        if (!isnan(moved))
            batch_add(state, walker)[index] = moved;
        if (state->count == CANDIDATES)
            status = batch_score(state);
    }
    return status;
}

/* Moves each climber to its best neighbour, one setting after another; those that gain nothing stop. */
static gpfit_status move_discretely(search *state) {
    bool was_moving[CLIMBERS];
    for (size_t c = 0; c < CLIMBERS; c++) {
        was_moving[c] = state->climbers[c].moving;
        state->climbers[c].moving = false;
    }
    gpfit_status status = GPFIT_OK;
    for (size_t i = 0; status == GPFIT_OK && i < state->width; i++) {
        for (size_t c = 0; status == GPFIT_OK && c < CLIMBERS; c++)
            if (was_moving[c])
                status = add_neighbours(state, &state->climbers[c], state->space->order[i]);
        if (status == GPFIT_OK)
            status = batch_score(state);
    }
    return status;
}

static bool is_relaxable(const outlook *view, size_t index) {
    const search_space *space = &view->owner->plan.space;
    const space_setting *setting = &space->settings[index];
    return !setting->choices && setting_levels(setting) > RELAXED_ABOVE_LEVELS &&
           !domain_is_parent(space, index) && surrogate_is_smooth(view->models[MODEL_OBJECTIVE], index);
}

static bool search_allocate(search *state, arena *memory) {
    size_t width = state->width, row = width * sizeof(double);
    state->relaxable = arena_allocate(memory, width, sizeof(bool));
    state->positions = arena_allocate(memory, CANDIDATES, row);
    state->points = arena_allocate(memory, CANDIDATES, row);
    state->scores = arena_allocate(memory, CANDIDATES, sizeof(double));
    state->slopes = arena_allocate(memory, CLIMBERS, row);
    state->gradient = arena_allocate(memory, CLIMBERS, row);
    for (climber *walker = state->climbers; walker < state->climbers + CLIMBERS; walker++) {
        walker->position = arena_allocate(memory, 3, row);
        walker->descent = minimizer_create(width, &CLIMB);
        if (!walker->position || !walker->descent)
            return false;
        walker->lower = walker->position + width;
        walker->upper = walker->lower + width;
    }
    return state->relaxable && state->positions && state->points && state->scores && state->slopes &&
           state->gradient;
}

static gpfit_status search_run(search *state, gsl_rng *random) {
    for (size_t i = 0; i < state->width; i++)
        state->relaxable[i] = is_relaxable(state->view, i);
    gpfit_status status = choose_starts(state, random);
    for (size_t round = 0; status == GPFIT_OK && round < DISCRETE_ROUNDS; round++) {
        status = climb(state, round == 0);
        if (status == GPFIT_OK)
            status = move_discretely(state);
    }
    return status;
}

gpfit_status outlook_maximize(double *point, bool *found, const outlook *view, gsl_rng *random,
                              gpfit_error *error) {
    const search_space *space = &view->owner->plan.space;
    search state = {.view = view,
                    .space = space,
                    .width = space->setting_count,
                    .best = point,
                    .best_score = -INFINITY,
                    .error = error};
    arena memory = {0};
    gpfit_status status =
        search_allocate(&state, &memory) ? search_run(&state, random) : fail_no_memory(error);
    *found = state.found;
    for (size_t c = 0; c < CLIMBERS; c++)
        minimizer_free(state.climbers[c].descent);
    arena_free(&memory);
    return status;
}
