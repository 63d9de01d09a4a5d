/* The last fit is the champion: it goes on from where it ended. Beside it, in the same batch, run a
 * challenger at the next level of warp and one from fresh parameters. A level that wins is followed. */
#include "core/optimizer/warped_fit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/fit/fit.h"

static const double TOLERANCE = 0.01;  /* of the log posterior: finer would not change a suggestion */
static const double LEVEL_PENALTY = 1; /* the evidence that each level of warp must bring */
enum {
    MOST_ITERATIONS = 200,
    MOST_ENTRANTS = 3,
    FEW_ROWS = 64,  /* up to here a new result can overturn the fit, and challengers cost little */
    MANY_ROWS = 200 /* from here on they run only now and then */
};

typedef struct {
    gpfit_optimizer *owner;
    const surrogate_data *data;
    double least, greatest;
    int deepest;
    gpfit_error *error;
} contest;

typedef struct {
    int level;
    const double *start; /* NULL for the problem's own */
    size_t start_count, iterations;
    bool searches;
} entrant;

void warped_fit_release(warped_fit *fit) {
    problem_free(fit->problem);
    free(fit->known_noise);
    free(fit->values);
    *fit = (warped_fit){0};
}

static gpfit_status enter(warped_fit *fit, fit_task *task, const contest *rules, const entrant *who) {
    const study *plan = &rules->owner->plan;
    *fit =
        (warped_fit){.level = who->level, .bend = warp_at_level(rules->least, rules->greatest, who->level)};
    gpfit_status status = warped_problem_build(fit, plan, rules->data, rules->error);
    if (status != GPFIT_OK)
        return status;
    size_t allowed = fit->problem->fit.max_iterations;
    bool is_warm = who->start && allowed > 0 && who->start_count == fit->problem->parameters.count;
    *task = (fit_task){.parameters = &fit->problem->parameters,
                       .data = fit->data,
                       .starts = is_warm            ? 1
                                 : plan->fit.starts ? plan->fit.starts
                                                    : !who->searches,
                       .seed = plan->fit.seed + rules->owner->revision,
                       .max_iterations = who->iterations < allowed ? who->iterations : allowed,
                       .warm = is_warm ? who->start : NULL,
                       .tolerance = TOLERANCE};
    if (rules->owner->engine)
        return GPFIT_OK;
    backend_workload workload = {fit->problem->program, rules->data->count, MOST_ITERATIONS};
    return options_open_backend(&rules->owner->engine, &rules->owner->options, workload, rules->error);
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

static gpfit_status run_round(warped_fit *best, const contest *rules, const entrant *entrants, size_t count) {
    warped_fit fits[MOST_ENTRANTS] = {0};
    fit_task tasks[MOST_ENTRANTS] = {0};
    gpfit_status status = GPFIT_OK;
    for (size_t i = 0; status == GPFIT_OK && i < count; i++)
        status = enter(&fits[i], &tasks[i], rules, &entrants[i]);
    if (status == GPFIT_OK)
        status = fit_run(tasks, count, rules->owner->engine, fits[0].problem->program, &rules->owner->options,
                         rules->error);
    for (size_t i = 0; status == GPFIT_OK && i < count; i++) {
        if (tasks[i].result.stop == FIT_INTERRUPTED)
            status = fail_with(rules->error, GPFIT_INTERRUPTED, "interrupted");
        keep_if_better(best, &fits[i], &tasks[i].result);
    }
    if (status == GPFIT_OK && !best->values)
        status = fit_fail(&tasks[0].result, rules->error);
    for (size_t i = 0; i < count; i++) {
        fit_result_free(&tasks[i].result);
        warped_fit_release(&fits[i]);
    }
    return status;
}

static gpfit_status measure_levels(contest *rules) {
    const surrogate_data *data = rules->data;
    double *sorted = calloc(data->count + 1, sizeof *sorted);
    if (!sorted)
        return fail_no_memory(rules->error);
    for (size_t i = 0; i < data->count; i++)
        sorted[i] = data->sign * data->values[i];
    sort_ascending(sorted, data->count);
    rules->least = sorted[0];
    rules->greatest = sorted[data->count - 1];
    rules->deepest = data->may_warp ? warp_deepest_level(sorted, data->count) : 0;
    free(sorted);
    return GPFIT_OK;
}

static bool is_level(const contest *rules, int level) {
    return level >= 0 && level <= rules->deepest;
}

/* Whether the revision has passed a multiple of `period` since the last fit. */
static bool is_due(const gpfit_optimizer *owner, const warm_start *warm, size_t period) {
    return owner->revision / period != warm->revision / period;
}

gpfit_status warped_fit_run(warped_fit *best, gpfit_optimizer *owner, const surrogate_data *data,
                            gpfit_error *error) {
    *best = (warped_fit){0};
    contest rules = {.owner = owner, .data = data, .error = error};
    gpfit_status status = measure_levels(&rules);
    if (status != GPFIT_OK)
        return status;
    const warm_start *warm = &owner->warm[data->model];
    int level = warm->warp_level < rules.deepest ? warm->warp_level : rules.deepest;
    entrant entrants[MOST_ENTRANTS] = {{level, warm->values, warm->count, MOST_ITERATIONS, true}};
    if (warm->values && warm->revision == owner->revision) {
        entrants[0].iterations = 0;
        return run_round(best, &rules, entrants, 1);
    }

    size_t count = 1, period = data->count < MANY_ROWS ? 1 : data->count / 16;
    int step = level == 0 || (level < rules.deepest && owner->revision / period % 2) ? 1 : -1;
    if (is_level(&rules, level + step) && (!warm->values || is_due(owner, warm, period)))
        entrants[count++] = (entrant){level + step, warm->values, warm->count, MOST_ITERATIONS, false};
    if (warm->values && (data->count <= FEW_ROWS || is_due(owner, warm, 8 * period)))
        entrants[count++] = (entrant){level, NULL, 0, MOST_ITERATIONS, is_due(owner, warm, 16 * period)};
    status = run_round(best, &rules, entrants, count);
    for (level += step; status == GPFIT_OK && best->level == level && is_level(&rules, level + step);
         level += step)
        status = run_round(
            best, &rules,
            &(entrant){level + step, best->values, best->problem->parameters.count, MOST_ITERATIONS, false},
            1);
    return status;
}
