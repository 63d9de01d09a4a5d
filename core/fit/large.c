/* Fits under an approximate solver: a search on a sample of the rows, rounds on a sample of the blocks, and a
 * last round on all of them. Within a round the neighbours are frozen. Between rounds they are found again,
 * and the blocks grow if too much is lost.
 *
 * A period shows in rows many cycles apart. A block has none of those, and among its own a trend explains a
 * wrong period as well. So scattered rows help to fit the periods, and the last round holds them. A cycle
 * that fades within a few periods shows in the blocks, and scattered rows would count its slow part many
 * times over, so it stays free. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/error.h"
#include "core/base/options.h"
#include "core/fit/cycles.h"
#include "core/fit/fit.h"
#include "core/fit/sample.h"
#include "kernels/machine.h"

enum {
    SAMPLE_ROWS = 576,
    THINNED_ROWS = 4096,
    MOST_ROUNDS = 3,

    USUAL_PASSES = 15
};
static const double LEAST_TOLERANCE = 1e-6, TOLERANCE_OF_LOSS = 5e-4, THINNED_TOLERANCE = 3e-5;
static const double WARM_STEP = 0.05;
static const double MOVED = 0.3; /* a log ratio of lengthscales that changes what is near */

typedef struct {
    fit_task *task;
    gp_engine *engine;
    const program *compiled;
    gpfit_options options;
    gpfit_error *error;
    solver_plan sizes;
    double *values;           /* the latest */
    parameter_set parameters; /* the task's, with those that a round holds fixed */
    size_t evaluations, done;
    double began, round_began;
    bool interrupted;
    bool has_no_copies; /* as a round has found, so that the next need not sort the rows for them */
} large_fit;

static bool may_take_shortcut(solver_shortcut *shortcut, const fit_task *task) {
    return task->max_iterations > 0 && !fit_iterates(task) &&
           solver_find_shortcut(shortcut, &task->data.inference, &task->inference, task->data.rows);
}

static gpfit_status estimate_loss(solver_plan *plan, const fit_task *task, const double *values,
                                  gp_engine *engine, const program *compiled, gpfit_error *error) {
    dataset data = task->data;
    data.inference = *plan;
    gpfit_status status = gp_size_likelihood(&data, engine, compiled,
                                             (gp_values){task->parameters, values, task->result.jitter},
                                             &task->inference, error);
    *plan = data.inference;
    return status;
}

/* One that gives up leaves its loss unknown. */
static gpfit_status check_shortcut(bool *holds, solver_shortcut *shortcut, const fit_task *task,
                                   const double *values, gp_engine *engine, const program *compiled,
                                   gpfit_error *error) {
    gpfit_error own = GPFIT_INIT(gpfit_error);
    shortcut->checked.is_tentative = true;
    shortcut->checked.estimated_loss = NAN;
    gpfit_status status = estimate_loss(&shortcut->checked, task, values, engine, compiled, &own);
    shortcut->checked.is_tentative = false;
    *holds = !status && shortcut->checked.estimated_loss * (double)task->data.rows < SOLVER_NEGLIGIBLE_LOSS;
    return status == GPFIT_NO_MEMORY ? fail_no_memory(error) : GPFIT_OK;
}

/* Work is counted in passes over all the blocks, as long as this round's evaluations suggest that one takes.
 */
static bool relay_progress(const gpfit_progress *inner, void *context) {
    large_fit *self = context;
    gpfit_progress progress = *inner;
    size_t passes = self->sizes.thinning == 1 ? inner->evaluations : 0;
    double now = machine_seconds(),
           pass = (now - self->round_began) * (double)self->sizes.thinning / (double)inner->evaluations;
    if (self->sizes.anchor && pass > 0)
        self->done = (size_t)fmax((double)self->done, (now - self->began) / pass);
    progress.done = self->done;
    progress.total = self->done + (passes + 3 < USUAL_PASSES ? USUAL_PASSES - passes : 3);
    progress.evaluations += self->evaluations;
    progress.best = self->sizes.anchor && passes ? inner->best : NAN;
    progress.seconds = now - self->began;
    self->interrupted |= self->options.progress && !self->options.progress(&progress, self->options.context);
    return !self->interrupted;
}

static gpfit_status run_part(large_fit *self, fit_task *part) {
    gpfit_options relay = {.size = sizeof relay, .progress = relay_progress, .context = self};
    self->round_began = machine_seconds();
    gpfit_status status = fit_in_step(part, 1, self->engine, self->compiled, &relay, self->error);
    self->evaluations += part->result.evaluations;
    return status;
}

static gpfit_status search_sample(large_fit *self) {
    fit_task part = *self->task;
    if (!sample_for_search(&part.data, &self->task->data, SAMPLE_ROWS, part.seed))
        return fail_no_memory(self->error);
    part.starts = 0;
    gpfit_status status = run_part(self, &part);
    if (!status && fit_has_result(&part.result))
        memcpy(self->values, part.result.values, part.parameters->count * sizeof(double));
    fit_result_free(&part.result);
    free(part.data.storage);
    return status;
}

/* From self->values, with the neighbours that they give. */
static gpfit_status run_round(large_fit *self, size_t thinning, bool is_near) {
    fit_task part = *self->task;
    part.parameters = &self->parameters;
    part.counts_copies |= self->has_no_copies;
    self->sizes.anchor = part.warm = self->values;
    self->sizes.thinning = thinning;
    part.data.inference = self->sizes;
    /* The search belongs to the first round, and starts that were asked for to one on all the blocks. */
    bool has_starts = part.starts ? thinning == 1 && !self->sizes.scatters : !is_near;
    part.starts = has_starts && !self->interrupted ? part.starts : 1;
    part.first_step = is_near ? WARM_STEP : 0;
    double least = thinning > 1 ? THINNED_TOLERANCE : LEAST_TOLERANCE;
    if (part.data.rows > THINNED_ROWS)
        part.tolerance = fmax(part.tolerance, fmax(least, TOLERANCE_OF_LOSS * self->sizes.estimated_loss) *
                                                  (double)part.data.rows);
    gpfit_status status = run_part(self, &part);
    self->has_no_copies |= !self->sizes.scatters && part.result.copies == 0;
    fit_result_free(&self->task->result);
    self->task->result = part.result;
    self->task->result.inference = self->sizes;
    return status;
}

static bool has_moved(const parameter_set *set, const double *from, const double *to) {
    for (size_t i = 0; i < set->count; i++) {
        const parameter *item = &set->items[i];
        double far = 10 * item->plausible_high; /* all lengthscales beyond it mean the same */
        if (item->kind == PARAMETER_LENGTHSCALE &&
            fabs(log((1 / from[i] + 1 / far) / (1 / to[i] + 1 / far))) > MOVED)
            return true;
        if (item->kind == PARAMETER_PERIOD && fabs(log(from[i] / to[i])) > 0.01)
            return true;
        if (item->kind == PARAMETER_ANGLE && fabs(from[i] - to[i]) > 5)
            return true;
    }
    return false;
}

static gpfit_status grow_blocks(large_fit *self, const double *values) {
    return estimate_loss(&self->sizes, self->task, values, self->engine, self->compiled, self->error);
}

static gpfit_status size_predictions(large_fit *self) {
    fit_task *task = self->task;
    dataset data = task->data;
    data.inference = task->result.inference;
    gpfit_status status =
        gp_size_predictions(&data, self->engine, self->compiled,
                            (gp_values){task->parameters, task->result.values, task->result.jitter},
                            &task->inference, self->error);
    task->result.inference = data.inference;
    return status;
}

/* Takes the latest round's values, and says whether they call for other neighbours than it had. */
static gpfit_status adopt_values(large_fit *self, bool *is_settled) {
    const fit_result *result = &self->task->result;
    gpfit_status status = grow_blocks(self, result->values);
    *is_settled = self->sizes.neighbours == result->inference.neighbours &&
                  !has_moved(self->task->parameters, self->values, result->values);
    memcpy(self->values, result->values, self->task->parameters->count * sizeof(double));
    return status;
}

/* Gives the number that are left free. */
static size_t hold(large_fit *self, bool holds_periods, bool holds_others) {
    size_t left = 0;
    for (size_t i = 0; i < self->parameters.count; i++) {
        const parameter *item = &self->task->parameters->items[i];
        self->parameters.items[i] = *item;
        self->parameters.items[i].fixed |= item->kind == PARAMETER_PERIOD ? holds_periods : holds_others;
        if (self->parameters.items[i].fixed && !item->fixed)
            self->parameters.items[i].start = self->values[i];
        left += !self->parameters.items[i].fixed;
    }
    return left;
}

/* A fading cycle needs neighbours that span it. The loss for a row is tiny long before they do. */
static void widen_blocks(large_fit *self) {
    static const double MOST_OPERATIONS = 6e10;
    size_t rows = self->task->data.rows;
    solver_plan grown = self->sizes;
    grown.estimated_loss = INFINITY;
    while (self->sizes.estimated_loss * (double)rows > SOLVER_NEGLIGIBLE_LOSS &&
           solver_of(&grown)->grow(&grown, &self->task->inference, self->compiled, rows) &&
           solver_operations(self->compiled, rows, &grown) < MOST_OPERATIONS) {
        self->sizes.block = grown.block;
        self->sizes.neighbours = grown.neighbours;
    }
}

/* Everything before the last round. Gives the number of rounds in *rounds. */
static gpfit_status approach(large_fit *self, size_t *rounds) {
    const fit_task *task = self->task;
    size_t rows = task->data.rows, thinning = rows < THINNED_ROWS ? 1 : rows / THINNED_ROWS;
    gpfit_status status = task->starts != 1 && rows > SAMPLE_ROWS ? search_sample(self) : GPFIT_OK;
    self->sizes.scatters = hold(self, false, true) > 0 && rows > SAMPLE_ROWS + self->sizes.neighbours;
    hold(self, false, false);
    bool is_settled = thinning == 1 && !self->sizes.scatters;
    while (!status && !is_settled && *rounds < MOST_ROUNDS && !self->interrupted) {
        if ((status = run_round(self, thinning, (*rounds)++ > 0)) || !fit_has_result(&task->result))
            break;
        status = adopt_values(self, &is_settled);
    }
    if (!status && self->sizes.scatters && thinning > 1 && !self->interrupted) {
        hold(self, false, true);
        if (!(status = run_round(self, 1, true)) && fit_has_result(&task->result))
            memcpy(self->values, task->result.values, self->parameters.count * sizeof(double));
    }
    hold(self, self->sizes.scatters, false);
    for (size_t i = 0; !status && self->sizes.scatters && i < self->parameters.count; i++) {
        const parameter *item = &task->parameters->items[i];
        bool persists = true;
        if (item->kind == PARAMETER_PERIOD && !item->fixed)
            status = cycle_persists(&persists, i, self->engine, self->compiled, &task->data,
                                    (gp_values){task->parameters, self->values, 0}, self->error);
        if (!persists) {
            self->parameters.items[i] = *item;
            self->parameters.items[i].input =
                NO_INPUT; /* or its steps would suit a cycle that spans the input */
            widen_blocks(self);
        }
    }
    self->sizes.scatters = false;
    return status;
}

/* With a low rank, or whatever else the shortcut is, if that holds at these values and at its own optimum. */
static gpfit_status try_shortcut(large_fit *self, bool *holds) {
    fit_task part = *self->task;
    solver_shortcut shortcut;
    if (self->interrupted || !may_take_shortcut(&shortcut, &part) ||
        self->sizes.estimated_loss * (double)part.data.rows < SOLVER_NEGLIGIBLE_LOSS)
        return GPFIT_OK;
    part.result = (fit_result){0};
    gpfit_status status =
        check_shortcut(holds, &shortcut, &part, self->values, self->engine, self->compiled, self->error);
    if (status || !*holds)
        return status;
    part.data.inference = shortcut.climbing;
    part.warm = self->values;
    part.starts = part.starts ? part.starts : 1;
    *holds = false;
    if (!(status = run_part(self, &part)) && fit_has_result(&part.result))
        status = check_shortcut(holds, &shortcut, &part, part.result.values, self->engine, self->compiled,
                                self->error);
    fit_result_free(*holds ? &self->task->result : &part.result);
    if (*holds) {
        self->task->result = part.result;
        self->task->result.inference = shortcut.checked;
    }
    return status;
}

static gpfit_status run_rounds(large_fit *self) {
    fit_task *task = self->task;
    fit_result *result = &task->result;
    bool fits = task->max_iterations > 0, is_settled = false;
    size_t round = 0;
    hold(self, false, false);
    gpfit_status status = fits ? approach(self, &round) : grow_blocks(self, self->values);
    bool has_shortcut = false;
    if (status || (status = try_shortcut(self, &has_shortcut)) || has_shortcut)
        return status;
    for (size_t last = 0; !status; last++) {
        if ((status = run_round(self, 1, round + last > 0)) || !fit_has_result(result))
            return status;
        if (!fits || self->interrupted || (status = adopt_values(self, &is_settled)))
            break;
        bool grew = self->sizes.neighbours > result->inference.neighbours;
        result->inference.estimated_loss =
            grew ? result->inference.estimated_loss : self->sizes.estimated_loss;
        if (is_settled || (!grew && round + last >= MOST_ROUNDS))
            break;
    }
    return status ? status : size_predictions(self);
}

static gpfit_status fit_large(fit_task *task, gp_engine *engine, const program *compiled,
                              const gpfit_options *options, bool *interrupted, gpfit_error *error) {
    large_fit self = {task,
                      engine,
                      compiled,
                      options_read(options),
                      error,
                      solver_of(&task->data.inference)->plan(&task->inference, task->seed),
                      calloc(task->parameters->count, sizeof(double)),
                      *task->parameters,
                      .began = machine_seconds(),
                      .interrupted = *interrupted};
    self.sizes.sites = task->data.inference.sites;
    self.parameters.items = calloc(self.parameters.count, sizeof(parameter));
    if (self.values)
        fit_own_values(self.values, task);
    gpfit_status status = self.values && self.parameters.items ? run_rounds(&self) : fail_no_memory(error);
    free(self.parameters.items);
    if (fit_has_result(&task->result)) /* with that of the held periods */
        task->result.log_prior = parameters_log_prior(task->parameters, task->result.values, NULL);
    task->result.inference.anchor = NULL;
    task->result.evaluations = self.evaluations;
    task->result.seconds = machine_seconds() - self.began;
    task->result.stop = (*interrupted = self.interrupted) ? FIT_INTERRUPTED : task->result.stop;
    free(self.values);
    return status;
}

static gpfit_status finish_exactly(fit_task *task, gp_engine *engine, const program *compiled,
                                   const gpfit_options *options, gpfit_error *error) {
    fit_task rough = *task;
    task->starts = 1;
    task->warm = rough.result.values;
    gpfit_status status = fit_in_step(task, 1, engine, compiled, options, error);
    task->starts = rough.starts;
    task->warm = rough.warm;
    task->result.evaluations += rough.result.evaluations;
    task->result.seconds += rough.result.seconds;
    task->result.rival = rough.result.rival;
    fit_result_free(&rough.result);
    return status;
}

/* For a solver of one matrix, that is or may become approximate. */
static gpfit_status fit_and_check(fit_task *task, gp_engine *engine, const program *compiled,
                                  const gpfit_options *options, gpfit_error *error) {
    solver_shortcut shortcut;
    solver_plan own = task->data.inference;
    bool tries = may_take_shortcut(&shortcut, task), holds = false;
    task->data.inference = tries ? shortcut.climbing : own;
    gpfit_status status = fit_in_step(task, 1, engine, compiled, options, error);
    task->data.inference = own;
    if (!status && fit_has_result(&task->result))
        status = tries ? check_shortcut(&holds, &shortcut, task, task->result.values, engine, compiled, error)
                       : estimate_loss(&own, task, task->result.values, engine, compiled, error);
    if (!status && tries && !holds && task->result.stop != FIT_INTERRUPTED &&
        !isnan(shortcut.checked.estimated_loss)) /* so it served the last evaluations */
        status = finish_exactly(task, engine, compiled, options, error);
    task->result.inference = holds ? shortcut.checked : own;
    return status;
}

static gpfit_status fit_exactly(fit_task *tasks, size_t count, gp_engine *engine, const program *compiled,
                                const gpfit_options *options, gpfit_error *error) {
    gpfit_status status = fit_in_step(tasks, count, engine, compiled, options, error);
    for (size_t i = 0; i < count; i++)
        tasks[i].result.inference = tasks[i].data.inference;
    return status;
}

static bool goes_in_step(const fit_task *task, const fit_task *first) {
    return solver_is_exact(&task->data.inference) && !may_take_shortcut(&(solver_shortcut){0}, task) &&
           solver_plans_agree(&task->data.inference, &first->data.inference);
}

/* Exact tasks of one solver go in step. One large task has work for every thread already. */
gpfit_status fit_run(fit_task *tasks, size_t count, gp_engine *engine, const program *compiled,
                     const gpfit_options *options, gpfit_error *error) {
    gpfit_status status = GPFIT_OK;
    bool interrupted = false;
    for (size_t i = 0; i < count; i++)
        tasks[i].result = (fit_result){0};
    for (size_t first = 0, end = 0; !status && first < count; first = end) {
        while (end < count && goes_in_step(&tasks[end], &tasks[first]))
            end++;
        if (end > first)
            status = fit_exactly(tasks + first, end - first, engine, compiled, options, error);
        else if (solver_of(&tasks[first].data.inference)->is_local)
            status = fit_large(&tasks[end++], engine, compiled, options, &interrupted, error);
        else
            status = fit_and_check(&tasks[end++], engine, compiled, options, error);
    }
    return status;
}
