/* The last fit goes on from where it ended. Beside it, in the same batch, run a
 * candidate at the next level of warp and one from fresh parameters. A level that wins is followed. */
#include "core/optimizer/warped_fit.h"

#include <math.h>
#include <stdlib.h>

#include "core/base/sort.h"
#include "core/fit/fit.h"

static const double TOLERANCE = 0.01;  /* of the log posterior: finer would not change a suggestion */
static const double LEVEL_PENALTY = 1; /* the evidence that each level of warp must bring */
enum {
    MOST_ITERATIONS = 200,
    MOST_CANDIDATES = 3,
    FEW_ROWS = 64,  /* up to here a new result can overturn the fit, and other candidates cost little */
    MANY_ROWS = 200 /* from here on they run only now and then */
};

typedef struct {
    gpfit_optimizer *owner;
    const surrogate_data *data;
    double least, greatest;
    int deepest;
    gpfit_error *error;
} warp_search;

typedef struct {
    int level;
    const double *start; /* NULL for the definition's own */
    size_t start_count, iterations;
    bool searches;
} candidate;

void warped_fit_release(warped_fit *fit) {
    definition_free(fit->definition);
    free(fit->known_noise);
    free(fit->values);
    *fit = (warped_fit){0};
}

static gpfit_status prepare_candidate(warped_fit *fit, fit_task *task, const warp_search *search,
                                      const candidate *tried) {
    const optimizer_spec *spec = &search->owner->spec;
    *fit = (warped_fit){.level = tried->level,
                        .bend = warp_at_level(search->least, search->greatest, tried->level)};
    gpfit_status status = warped_model_build(fit, spec, search->data, search->error);
    if (status != GPFIT_OK)
        return status;
    size_t allowed = fit->definition->fit.max_iterations;
    bool is_warm = tried->start && allowed > 0 && tried->start_count == fit->definition->parameters.count;
    size_t wanted = is_warm ? tried->iterations : MOST_ITERATIONS;
    *task = (fit_task){.parameters = &fit->definition->parameters,
                       .data = fit->data,
                       .starts = is_warm            ? 1
                                 : spec->fit.starts ? spec->fit.starts
                                                    : !tried->searches,
                       .seed = spec->fit.seed + search->data->revision,
                       .max_iterations = wanted < allowed ? wanted : allowed,
                       .warm = is_warm ? tried->start : NULL,
                       .tolerance = TOLERANCE,
                       .steps = spec->fit.steps};
    task->data.rows = search->data->fitted_count;
    if (search->owner->engine)
        return GPFIT_OK;
    return gp_engine_open(&search->owner->engine, &search->owner->options, (job_size){0}, search->error);
}

static void keep_if_better(warped_fit *best, warped_fit *fit, fit_result *result) {
    if (!fit_has_result(result))
        return;
    fit->score = result->log_likelihood + result->log_prior + fit->log_jacobian - LEVEL_PENALTY * fit->level;
    if (best->values && !(fit->score > best->score))
        return;
    fit->values = result->values;
    fit->jitter = result->jitter;
    result->values = NULL;
    warped_fit_release(best);
    *best = *fit;
    *fit = (warped_fit){0};
}

static gpfit_status run_round(warped_fit *best, const warp_search *search, const candidate *candidates,
                              size_t count) {
    warped_fit fits[MOST_CANDIDATES] = {0};
    fit_task tasks[MOST_CANDIDATES] = {0};
    gpfit_status status = GPFIT_OK;
    for (size_t i = 0; status == GPFIT_OK && i < count; i++)
        status = prepare_candidate(&fits[i], &tasks[i], search, &candidates[i]);
    if (status == GPFIT_OK)
        status = fit_run(tasks, count, search->owner->engine, fits[0].definition->program,
                         &search->owner->options, search->error);
    for (size_t i = 0; status == GPFIT_OK && i < count; i++) {
        if (tasks[i].result.stop == FIT_INTERRUPTED)
            status = fail_with(search->error, GPFIT_INTERRUPTED, "interrupted");
        keep_if_better(best, &fits[i], &tasks[i].result);
    }
    if (status == GPFIT_OK && !best->values)
        status = fit_fail(&tasks[0].result, search->error);
    for (size_t i = 0; i < count; i++) {
        fit_result_free(&tasks[i].result);
        warped_fit_release(&fits[i]);
    }
    return status;
}

static gpfit_status measure_levels(warp_search *search) {
    const surrogate_data *data = search->data;
    double *sorted = calloc(data->count + 1, sizeof *sorted);
    if (!sorted)
        return fail_no_memory(search->error);
    for (size_t i = 0; i < data->count; i++)
        sorted[i] = data->sign * data->values[i];
    sort_numbers(sorted, data->count);
    search->least = sorted[0];
    search->greatest = sorted[data->count - 1];
    search->deepest = data->may_warp ? warp_deepest_level(sorted, data->count) : 0;
    free(sorted);
    return GPFIT_OK;
}

static bool is_level(const warp_search *search, int level) {
    return level >= 0 && level <= search->deepest;
}

/* Whether the revision has passed a multiple of `period` since the last fit. */
static bool is_due(const surrogate_data *data, const warm_start *warm, size_t period) {
    return data->revision / period != warm->revision / period;
}

gpfit_status warped_fit_run(warped_fit *best, gpfit_optimizer *owner, const surrogate_data *data,
                            gpfit_error *error) {
    *best = (warped_fit){0};
    warp_search search = {.owner = owner, .data = data, .error = error};
    gpfit_status status = measure_levels(&search);
    if (status != GPFIT_OK)
        return status;
    const warm_start *warm = data->warm;
    int level = warm->warp_level < search.deepest ? warm->warp_level : search.deepest;
    candidate candidates[MOST_CANDIDATES] = {{level, warm->values, warm->count, MOST_ITERATIONS, true}};
    if (data->only_continues || (warm->values && warm->revision == data->revision)) {
        candidates[0].iterations = data->only_continues ? MOST_ITERATIONS : 0;
        return run_round(best, &search, candidates, 1);
    }

    size_t count = 1, period = data->count < MANY_ROWS ? 1 : data->count / 16;
    int step = level == 0 || (level < search.deepest && data->revision / period % 2) ? 1 : -1;
    if (is_level(&search, level + step) && (!warm->values || is_due(data, warm, period)))
        candidates[count++] = (candidate){level + step, warm->values, warm->count, MOST_ITERATIONS, false};
    if (warm->values && (data->count <= FEW_ROWS || is_due(data, warm, 8 * period)))
        candidates[count++] = (candidate){level, NULL, 0, MOST_ITERATIONS, is_due(data, warm, 16 * period)};
    status = run_round(best, &search, candidates, count);
    for (level += step; status == GPFIT_OK && best->level == level && is_level(&search, level + step);
         level += step)
        status = run_round(best, &search,
                           &(candidate){level + step, best->values, best->definition->parameters.count,
                                        MOST_ITERATIONS, false},
                           1);
    return status;
}
