/* The greedy search. Each round fits every neighbour of the best kernel roughly, fits the few best of
 * them thoroughly, and moves to the winner if it is clearly better. */
#include <math.h>
#include <stdlib.h>

#include "core/base/options.h"
#include "core/config/values.h"
#include "core/definition/definition.h"
#include "core/search/result.h"
#include "core/search/workers.h"
#include "core/signal/rows.h"
#include "kernels/machine.h"

enum { DEFAULT_SECONDS = 100, DEFAULT_TERMS = 8, DEFAULT_ROWS = 600 };
enum { FINALISTS = 4, LEAST_ROWS = 4 };
/* On the BIC's scale. Among dozens of neighbours, one often gains less than this by chance. */
static const double CLEAR_GAIN = 2;

static gpfit_status choose_leaves(grammar *rules, const gpfit_kernel_search_settings *settings,
                                  gpfit_error *error) {
    for (size_t k = 0; settings->leaf_count ? k < settings->leaf_count : leaf_type_at(k) != NULL; k++) {
        const leaf_type *leaf = settings->leaf_count ? leaf_type_named(settings->leaves[k]) : leaf_type_at(k);
        if (!leaf || (settings->leaf_count && leaf->role == ROLE_TASKS))
            return fail_with(
                error, GPFIT_BAD_INPUT,
                "'%s' is not a leaf to search over; those are rbf, matern12, matern32, matern52, "
                "rq, periodic, linear, cosine, oscillator, after and before",
                settings->leaves[k]);
        /* Text inputs always get hamming. Waves are for those who ask: periodic stands in for them. */
        bool skip = leaf_reads_labels(leaf) || (leaf->role == ROLE_WAVE && !settings->leaf_count);
        for (size_t i = 0; i < rules->leaf_count; i++)
            skip |= rules->leaves[i] == leaf;
        if (!skip && rules->leaf_count < GRAMMAR_MAX_LEAVES)
            rules->leaves[rules->leaf_count++] = leaf;
    }
    return GPFIT_OK;
}

static bool input_varies(const definition *whole, size_t input) {
    const dataset *rows = &whole->rows.data;
    for (size_t i = 1; i < rows->rows; i++)
        if (rows->inputs[i * whole->program->input_count + input] != rows->inputs[input])
            return true;
    return false;
}

/* From the default model, which reads all the inputs. */
static gpfit_status choose_inputs(grammar *rules, arena *memory, const definition *whole,
                                  gpfit_error *error) {
    bool has_smooth = false;
    for (size_t k = 0; k < rules->leaf_count; k++)
        has_smooth |= leaf_is_smooth(rules->leaves[k]);
    search_input *inputs = arena_allocate(memory, encoder_input_count(whole->encoder), sizeof *inputs);
    for (size_t j = 0; inputs && j < encoder_input_count(whole->encoder); j++) {
        const encoder_input *input = encoder_input_at(whole->encoder, j);
        if (input->place_axis > 1 || (int)j == encoder_output_input(whole->encoder) ||
            (input->place_axis ? !has_smooth : !input_varies(whole, j)) ||
            (!input->as_labels && rules->leaf_count == 0))
            continue;
        const data_spec *spec = &whole->spec; /* which outlives the search */
        inputs[rules->input_count] =
            (search_input){arena_text(memory, input->place_axis ? spec->latitude.text : input->name),
                           input->place_axis ? spec->longitude.text : NULL,
                           input->as_labels,
                           input->is_log,
                           input->is_date,
                           input->range / input->span};
        if (!inputs[rules->input_count++].name)
            return fail_no_memory(error);
    }
    if (!inputs)
        return fail_no_memory(error);
    rules->inputs = inputs;
    if (whole->rows.data.rows < LEAST_ROWS)
        return fail_with(error, GPFIT_BAD_INPUT, "finding a kernel needs at least %d rows, but %s has %zu",
                         LEAST_ROWS, gpfit_table_name(whole->table), whole->rows.data.rows);
    if (rules->input_count == 0)
        return fail_with(error, GPFIT_BAD_INPUT, "%s has no input that varies and that the leaves can read",
                         gpfit_table_name(whole->table));
    return GPFIT_OK;
}

/* Moves the best few, each of another structure, to the front. Ties go to the earlier candidate. */
static size_t choose_finalists(candidate *candidates, size_t count) {
    size_t chosen = 0;
    for (; chosen < FINALISTS; chosen++) {
        candidate *best = NULL;
        for (size_t i = chosen; i < count; i++) {
            bool eligible = candidates[i].cost < (best ? best->cost : INFINITY);
            for (size_t k = 0; eligible && k < chosen; k++)
                eligible = expression_hash(&candidates[k].kernel) != expression_hash(&candidates[i].kernel);
            best = eligible ? &candidates[i] : best;
        }
        if (!best)
            break;
        candidate displaced = candidates[chosen];
        candidates[chosen] = *best;
        *best = displaced;
    }
    return chosen;
}

/* The best neighbour of `current`, in the arena. Its cost is infinite if none was fitted. */
static gpfit_status best_neighbour(candidate *winner, arena *memory, const candidate *current,
                                   search_workers *workers, gpfit_error *error) {
    expression_list moves;
    if (!moves_from(&moves, memory, &current->kernel, &workers->ground->rules))
        return fail_no_memory(error);
    candidate *candidates = arena_allocate(memory, moves.count, sizeof *candidates);
    if (!candidates)
        return fail_no_memory(error);
    for (size_t i = 0; i < moves.count; i++) {
        candidates[i] = (candidate){.kernel = moves.items[i],
                                    .noise = current->noise,
                                    .mean = current->mean,
                                    .remembered = current->remembered,
                                    .cost = INFINITY};
        candidates[i].memory =
            arena_allocate(memory, candidate_memory_size(&candidates[i], workers->ground), sizeof(double));
        if (!candidates[i].memory)
            return fail_no_memory(error);
    }
    gpfit_status status = workers_fit(workers, candidates, moves.count, FIT_ROUGHLY, error);
    size_t finalists = choose_finalists(candidates, moves.count);
    if (!status && !workers->halt)
        status = workers_fit(workers, candidates, finalists, FIT_THOROUGHLY, error);
    *winner = choose_finalists(candidates, finalists) ? candidates[0] : (candidate){.cost = INFINITY};
    return status;
}

static gpfit_status accept(gpfit_kernel_search *search, candidate *best, const candidate *winner,
                           search_workers *workers, gpfit_error *error) {
    *best = *winner;
    best->kernel = expression_copy(&search->memory, &winner->kernel, 0);
    const char *formula = expression_formula(&search->memory, &winner->kernel, 0, winner->kernel.count,
                                             workers->ground->rules.inputs);
    gpfit_kernel_step *steps = arena_grow(&search->memory, search->steps, search->step_count, sizeof *steps);
    size_t kept = candidate_memory_size(winner, workers->ground);
    best->memory = arena_allocate(&search->memory, kept, sizeof *best->memory);
    if (!best->kernel.atoms || !formula || !steps || !best->memory)
        return fail_no_memory(error);
    for (size_t i = 0; i < kept; i++)
        best->memory[i] = winner->memory[i];
    best->remembered = best->memory;
    search->steps = steps;
    steps[search->step_count++] = (gpfit_kernel_step){sizeof *steps, formula, best->score, workers->fits};
    search->summary.formula = formula;
    workers->best = best->score;
    return GPFIT_OK;
}

/* A simpler kernel needs no margin: one with fewer atoms, or with as many and fewer products. */
static bool is_better(const candidate *winner, const candidate *best) {
    const expression *next = &winner->kernel, *last = &best->kernel;
    bool is_simpler =
        next->count != last->count ? next->count < last->count : next->term_count > last->term_count;
    return winner->cost < best->cost - (is_simpler ? 0 : CLEAR_GAIN);
}

static gpfit_status search_greedily(gpfit_kernel_search *search, search_workers *workers,
                                    gpfit_error *error) {
    static const char *const REASONS[] = {[HALT_NONE] = "no change improves the kernel",
                                          [HALT_TIME] = "the time ran out",
                                          [HALT_FITS] = "the fits ran out",
                                          [HALT_CALLER] = "it was interrupted"};
    candidate best = {.noise = NAN, .mean = NAN, .cost = INFINITY};
    gpfit_status status = GPFIT_OK;
    for (bool improved = true; !status && improved && !workers->halt;) {
        arena round = {0};
        candidate winner;
        status = best_neighbour(&winner, &round, &best, workers, error);
        improved = !status && winner.memory && is_better(&winner, &best);
        if (improved)
            status = accept(search, &best, &winner, workers, error);
        arena_free(&round);
    }
    if (status)
        return status;
    search->summary.stop_reason = REASONS[workers->halt];
    search->summary.finished = workers->halt == HALT_NONE;
    search->summary.fits = workers->fits;
    search->summary.evaluations = workers->evaluations;
    if (search->step_count == 0)
        return fail_with(error, workers->halt == HALT_CALLER ? GPFIT_INTERRUPTED : GPFIT_FAILED,
                         "no kernel had been fitted when the search stopped: %s", REASONS[workers->halt]);
    return search_conclude(search, &best, workers->ground, &workers->options, error);
}

/* A search makes hundreds of fits, each costing the cube of the rows, and a structure shows in a sample. */
static gpfit_status choose_rows(gpfit_table **rows, const definition *whole, size_t most,
                                const gpfit_options *options, gpfit_error *error) {
    size_t usable = whole->rows.data.rows;
    if (usable <= most)
        return gpfit_table_select(rows, whole->table, whole->table_rows, usable, error);
    size_t *sample = rows_shuffle(&whole->rows.data, whole->fit.seed);
    if (!sample)
        return fail_no_memory(error);
    for (size_t i = 0; i < most; i++)
        sample[i] = whole->table_rows[sample[i]];
    options_note(options, "searching on %zu of the %zu rows, drawn at random; the config is for all of them",
                 most, usable);
    gpfit_status status = gpfit_table_select(rows, whole->table, sample, most, error);
    free(sample);
    return status;
}

static gpfit_status search_definition(gpfit_kernel_search *search, const definition *whole,
                                      search_ground ground, search_workers *workers, gpfit_error *error) {
    gpfit_table *rows = NULL;
    gpfit_status status = choose_inputs(&ground.rules, &search->memory, whole, error);
    if (!status && whole->spec.outputs.count && !(ground.outputs = outputs_leaf(&search->memory)))
        status = fail_no_memory(error);
    if (!status)
        status = choose_rows(&rows, whole, ground.max_rows, &workers->options, error);
    ground.table = rows;
    ground.whole = whole;
    workers->ground = &ground;
    if (!status)
        status = workers_open(workers, error);
    if (!status)
        status = search_greedily(search, workers, error);
    workers_close(workers);
    workers->ground = NULL;
    gpfit_table_free(rows);
    return status;
}

static gpfit_status read_settings(search_ground *ground, search_workers *workers,
                                  const gpfit_kernel_search_settings *settings, gpfit_error *error) {
    gpfit_kernel_search_settings given;
    sized_struct_read(&given, sizeof given, settings);
    if (!(given.max_seconds >= 0))
        return fail_with(error, GPFIT_BAD_INPUT, "max_seconds must be positive, got %g", given.max_seconds);
    if (given.score != GPFIT_SCORE_BIC && given.score != GPFIT_SCORE_LOO)
        return fail_with(error, GPFIT_BAD_INPUT, "unknown score %d", (int)given.score);
    if (given.max_rows && given.max_rows < LEAST_ROWS)
        return fail_with(error, GPFIT_BAD_INPUT, "finding a kernel needs at least %d rows, not %zu",
                         LEAST_ROWS, given.max_rows);
    workers->max_seconds = given.max_seconds > 0 ? given.max_seconds
                           : given.max_fits      ? INFINITY
                                                 : DEFAULT_SECONDS;
    workers->max_fits = given.max_fits;
    ground->score = given.score;
    ground->max_rows = given.max_rows ? given.max_rows : DEFAULT_ROWS;
    ground->rules.max_terms = given.max_terms ? given.max_terms : DEFAULT_TERMS;
    return choose_leaves(&ground->rules, &given, error);
}

/* A kernel that leaves out the step is fitted to full trials alone, and all must be scored on the same rows.
 */
static gpfit_status ignore_step(gpfit_config *bare, arena *memory, gpfit_error *error) {
    const doc_node *fidelity = doc_get(config_root(bare), "fidelity");
    if (!fidelity || fidelity->kind != DOC_MAPPING || fidelity->count != 1)
        return GPFIT_OK;
    const doc_node *written = doc_get_path(config_root(bare), "data.ignore");
    doc_node *names = doc_append(memory, doc_new(memory, DOC_LIST), fidelity->items[0].key);
    for (size_t i = 0; i < doc_length(written); i++)
        names = doc_append(memory, names, doc_at(written, i));
    return names ? config_set_node(bare, "data.ignore", names, error) : fail_no_memory(error);
}

gpfit_status gpfit_find_kernel(gpfit_kernel_search **search, const gpfit_config *config,
                               const gpfit_table *table, const gpfit_kernel_search_settings *settings,
                               const gpfit_options *options, gpfit_error *error) {
    *search = NULL;
    gpfit_kernel_search *result = calloc(1, sizeof *result);
    if (!result)
        return fail_no_memory(error);
    search_workers workers = {.options = options_read(options), .started = machine_seconds(), .best = NAN};
    search_ground ground = {.config = config};
    gpfit_config *bare = NULL;
    definition *whole = NULL;
    const doc_node *root = doc_without(&result->memory, config_root(config), "kernel");
    gpfit_status status = root ? read_settings(&ground, &workers, settings, error) : fail_no_memory(error);
    if (!status)
        status = config_from_document(&bare, root, config_folder(config), error);
    if (!status)
        status = ignore_step(bare, &result->memory, error);
    if (!status)
        status = definition_create(&whole, bare, table, options, error);
    if (!status)
        status = search_definition(result, whole, ground, &workers, error);
    definition_free(whole);
    gpfit_config_free(bare);
    result->summary.seconds = machine_seconds() - workers.started;
    if (status)
        gpfit_kernel_search_free(result);
    else
        *search = result;
    return status;
}
