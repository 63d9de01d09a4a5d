#include "core/fit/search.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/error.h"
#include "core/fit/proposals.h"
#include "core/fit/sample.h"

enum { MOVES = 4, DRAWS = MOVES * PROPOSAL_MOST_DRAWS };

enum { FIRST_SAMPLE = 192, SAMPLE_GROWTH = 3, MOST_FOLLOWERS = 2, MOST_GAINS = 50 };

/* Differences of log posterior. */
static const double SAME_OPTIMUM = 0.3, CLEAR_GAIN = 1, AS_LIKELY = 2, CLOSE_RIVAL = 10;

typedef struct {
    optimum_search *found;
    const dataset *all;
    proposer moves;
    dataset sample;
    size_t rows; /* of this stage; 0 once the search has ended */
    bool is_first_stage, has_new_incumbent;
    bool follows_first; /* the incumbent descends from a first start that has been run */
    bool was_contested; /* the last stage met gains or rivals */

    /* What decides when a stage ends. */
    double work, work_at_gain;
    size_t fits_since_gain, gains, rivals;

    fit_start *draws; /* [DRAWS] */

    /* As a stage begins: how many draws come from the last one, and which of them is the best. */
    size_t inherited;
    fit_start *leader;
    double leader_began;

    /* In a round: where each move's draws end, and which period they scan. */
    size_t move_count, draw_ends[MOVES];
    int scanned[MOVES];
} search_state;

typedef struct {
    search_state *states;
    dataset *datasets; /* of this stage */
    local_fit *fits;
    size_t count, fit_count;
    fit_runner *runner;
    gpfit_error *error;
} search_group;

static size_t width_of(const search_state *self) {
    return self->found->task->parameters->count;
}

/* The stage after one of `rows` rows. A sample of most of the rows would save too little. */
static size_t next_rows(size_t rows, const dataset *all) {
    static const double MOST_SHARE_OF_A_SAMPLE = 0.2036;
    size_t next = rows ? SAMPLE_GROWTH * rows : FIRST_SAMPLE;
    bool is_cheaper = solver_share(&all->inference, next, all->rows) < MOST_SHARE_OF_A_SAMPLE &&
                      (solver_is_exact(&all->inference) || next <= FIT_LARGE_TABLE);
    return rows == all->rows ? 0 : is_cheaper ? next : all->rows;
}

bool search_takes_samples(const dataset *data) {
    return next_rows(0, data) < data->rows;
}

static bool begin_search(search_state *self, optimum_search *found, const dataset *all) {
    *self = (search_state){.found = found, .all = all, .rows = next_rows(0, all), .is_first_stage = true};
    size_t largest = 0, width = width_of(self);
    for (size_t rows = self->rows; rows < all->rows; rows = next_rows(rows, all))
        largest = rows;
    self->draws = calloc(DRAWS, sizeof *self->draws);
    double *values = self->draws ? calloc(DRAWS * width, sizeof *values) : NULL;
    for (size_t d = 0; values && d < DRAWS; d++)
        self->draws[d].values = values + d * width;
    return values && proposer_init(&self->moves, found->task->parameters, all, found->task->seed) &&
           (!largest || sample_for_search(&self->sample, all, largest, found->task->seed));
}

static double incumbent_log_posterior(const search_state *self) {
    const optimum_search *found = self->found;
    return found->optimum_count ? found->scores[0] + proposer_handicap(&self->moves, found->optima)
                                : -INFINITY;
}

/* Notes a rival of the best optimum, and leaves those that are worth a further start, without their
 * handicaps. The starts compete by log posterior alone, so one that leads by no more than its handicap is
 * left out. */
static void conclude_search(search_state *self) {
    optimum_search *found = self->found;
    const fit_start *first = found->first;
    size_t width = width_of(self), kept = 0;
    if (found->optimum_count == 0)
        return;
    double top = incumbent_log_posterior(self);
    const double *best = first->log_posterior >= top ? first->values : found->optima;
    for (size_t k = 0; k < found->optimum_count && !found->rival.exists; k++) {
        const double *values = found->optima + k * width;
        int index = proposer_telling_difference(&self->moves, best, values);
        if (index != NO_PARAMETER && found->scores[0] - found->scores[k] < AS_LIKELY)
            found->rival = (fit_rival){true, (size_t)index, values[index]};
    }
    for (size_t k = 0; k < found->optimum_count; k++) {
        const double *values = found->optima + k * width;
        double log_posterior = found->scores[k] + proposer_handicap(&self->moves, values);
        if (log_posterior > top ||
            (isfinite(first->log_posterior) && memcmp(values, first->values, width * sizeof *values) == 0))
            continue;
        found->scores[kept] = log_posterior;
        memmove(found->optima + kept++ * width, values, width * sizeof *values);
    }
    found->optimum_count = kept;
}

static void end_search(search_state *self) {
    if (self->draws)
        free(self->draws[0].values);
    free(self->draws);
    free(self->sample.storage);
    proposer_release(&self->moves);
}

static double incumbent_score(const search_state *self) {
    return self->found->optimum_count ? self->found->scores[0] : -INFINITY;
}

static bool is_same_optimum(const search_state *self, size_t index, const double *values, double score) {
    const optimum_search *found = self->found;
    return fabs(found->scores[index] - score) < SAME_OPTIMUM &&
           proposer_telling_difference(&self->moves, found->optima + index * width_of(self), values) ==
               NO_PARAMETER;
}

/* Periods and change points, each of which has many optima. */
static size_t scanned_count(const search_state *self) {
    return self->moves.period_count + self->moves.switch_count;
}

/* Past the first sample, a lower optimum that predicts alike is an input or a term switched off, and no sign
 * of further ones. */
static bool is_rival(const search_state *self, const double *values, double gain) {
    return fabs(gain) < CLOSE_RIVAL &&
           (self->is_first_stage || gain > 0 || scanned_count(self) ||
            proposer_telling_difference(&self->moves, self->found->optima, values) != NO_PARAMETER);
}

/* Keeps the optima in order, and of two that are the same the better. */
static void offer_optimum(search_state *self, const fit_start *fitted) {
    optimum_search *found = self->found;
    self->fits_since_gain++;
    if (!isfinite(fitted->log_posterior))
        return;
    double score = fitted->log_posterior - proposer_handicap(&self->moves, fitted->values);
    double gain = score - incumbent_score(self);
    if (gain > SAME_OPTIMUM) {
        self->gains += found->optimum_count > 0 && gain > CLEAR_GAIN;
        self->follows_first &= found->optimum_count == 0;
        self->fits_since_gain = 0;
        self->work_at_gain = self->work;
        self->has_new_incumbent = true;
    }
    size_t width = width_of(self), at = 0, replaced = 0;
    while (at < found->optimum_count && found->scores[at] >= score)
        at++;
    while (replaced < found->optimum_count && !is_same_optimum(self, replaced, fitted->values, score))
        replaced++;
    if (at == SEARCH_OPTIMA || replaced < at)
        return;
    if (replaced == found->optimum_count) {
        self->rivals += is_rival(self, fitted->values, gain);
        replaced = replaced < SEARCH_OPTIMA ? found->optimum_count++ : replaced - 1;
    }
    memmove(found->optima + (at + 1) * width, found->optima + at * width,
            (replaced - at) * width * sizeof(double));
    memmove(found->scores + at + 1, found->scores + at, (replaced - at) * sizeof(double));
    memcpy(found->optima + at * width, fitted->values, width * sizeof(double));
    found->scores[at] = score;
}

static void queue_fit(search_group *group, search_state *self, fit_start *record, local_effort effort) {
    bool has_rival = effort == EFFORT_ROUGH && self->found->optimum_count > 0;
    group->fits[group->fit_count++] = (local_fit){self->found->task,
                                                  (size_t)(self - group->states),
                                                  effort,
                                                  has_rival ? incumbent_log_posterior(self) : -INFINITY,
                                                  record,
                                                  has_rival ? self->found->optima : NULL};
}

static gpfit_status run_queued(search_group *group) {
    size_t count = group->runner->interrupted ? 0 : group->fit_count;
    group->fit_count = 0;
    for (size_t i = 0; i < count; i++) { /* in case it is left waiting */
        group->fits[i].record->log_posterior = -INFINITY;
        group->fits[i].record->evaluations = 0;
        group->fits[i].record->work = 0;
    }
    gpfit_status status = runner_run(group->runner, group->fits, count, group->error);
    for (const local_fit *fit = group->fits; fit < group->fits + count; fit++) {
        search_state *self = &group->states[fit->dataset];
        self->found->evaluations += fit->effort == EFFORT_FULL ? 0 : fit->record->evaluations;
        self->work += fit->record->work;
    }
    for (const local_fit *fit = group->fits; !status && fit < group->fits + count; fit++)
        if (fit->effort != EFFORT_VALUE)
            offer_optimum(&group->states[fit->dataset], fit->record);
    return status;
}

static fit_start *best_draw(fit_start *draws, size_t count) {
    fit_start *best = draws;
    for (fit_start *draw = draws; draw < draws + count; draw++)
        best = draw->log_posterior > best->log_posterior ? draw : best;
    return best;
}

#define EACH_SEARCH(self, group)                                                                             \
    for (search_state * (self) = (group)->states; (self) < (group)->states + (group)->count; (self)++)       \
        if ((self)->rows)

static bool has_run(const fit_start *start) {
    return start->stop != FIT_NOT_RUN;
}

/* The last stage's optima, and the first start's values, are screened on the new rows. One that descends from
 * the first start would only lead back to it on all the rows. */
static void queue_inherited(search_group *group, search_state *self) {
    optimum_search *found = self->found;
    size_t bytes = width_of(self) * sizeof(double);
    self->follows_first |= self->is_first_stage && has_run(found->first);
    size_t known = self->follows_first && self->rows == self->all->rows && found->optimum_count > 0;
    self->inherited = found->optimum_count - known;
    memcpy(self->draws[0].values, found->optima + known * width_of(self), self->inherited * bytes);
    if (!has_run(found->first) || self->rows < self->all->rows)
        memcpy(self->draws[self->inherited++].values, found->first->values, bytes);
    for (size_t d = 0; d < self->inherited && self->inherited > 1; d++)
        queue_fit(group, self, &self->draws[d], EFFORT_VALUE);
    self->work = self->work_at_gain = 0;
}

static void queue_leader(search_group *group, search_state *self) {
    optimum_search *found = self->found;
    bool is_last = self->rows == self->all->rows;
    self->leader = best_draw(self->draws, self->inherited);
    self->leader_began = self->leader->log_posterior;
    found->optimum_count = 0;
    if (is_last && !has_run(found->first)) {
        memcpy(found->first->values, self->leader->values, width_of(self) * sizeof(double));
        queue_fit(group, self, found->first, EFFORT_FULL);
        return;
    }
    if (is_last)
        offer_optimum(self, found->first);
    if (self->inherited > 0)
        queue_fit(group, self, self->leader, EFFORT_ROUGH);
}

/* Those that would overtake the leader if they gained as much again as it did. */
static void queue_followers(search_group *group, search_state *self) {
    double least =
        self->leader_began - AS_LIKELY - CLEAR_GAIN - (incumbent_log_posterior(self) - self->leader_began);
    size_t taken = 0;
    for (fit_start *draw = self->draws; draw < self->draws + self->inherited && taken < MOST_FOLLOWERS;
         draw++) {
        if (draw != self->leader && draw->log_posterior > least) {
            queue_fit(group, self, draw, EFFORT_ROUGH);
            taken++;
        }
    }
}

static gpfit_status begin_stage(search_group *group) {
    void (*const steps[])(search_group *, search_state *) = {queue_inherited, queue_leader, queue_followers};
    gpfit_status status = GPFIT_OK;
    for (size_t step = 0; step < sizeof steps / sizeof *steps && !status && !group->runner->interrupted;
         step++) {
        EACH_SEARCH (self, group)
            steps[step](group, self);
        status = run_queued(group);
    }
    EACH_SEARCH (self, group)
        self->fits_since_gain = self->gains = self->rivals = 0;
    return status;
}

/* In local fits without a gain. A smooth surface ends a stage soon, and each rival or gain prolongs it. If a
 * sample showed one optimum alone, more rows get only the moves that their residuals call for. */
static size_t patience_of(const search_state *self) {
    size_t least = (scanned_count(self) ? 9 : 3) + self->moves.leaf_count;
    if (!self->is_first_stage)
        least = scanned_count(self) || self->was_contested ? (least + 1) / 2 : 0;
    return least + MOVES * (self->rivals + self->gains);
}

/* The arithmetic that a stage may spend without a gain: a few fits on all the rows, less on a large table,
 * and at least a few hundredths of a second. Gains show that the search pays, and multiply it. */
static double budget_of(const search_state *self, const fit_runner *runner) {
    static const double MOMENT = 3e9;
    double evaluations = !fit_is_large(self->found->task, self->all->rows) ? (scanned_count(self) ? 90 : 40)
                         : fit_iterates(self->found->task)                 ? 10
                                                                           : 30;
    return fmax(evaluations * gp_operations(runner->compiled, self->all),
                MOMENT * (1 + fmin((double)scanned_count(self), 2))) *
           (1 + fmin((double)self->gains, 3));
}

static bool wants_round(const search_state *self, const fit_runner *runner) {
    enum { EVALUATIONS_OF_A_ROUND = 50 };
    double spent = (self->work - self->work_at_gain + EVALUATIONS_OF_A_ROUND) *
                   solver_operations(runner->compiled, self->rows,
                                     &(self->rows < self->all->rows ? &self->sample : self->all)->inference);
    return self->fits_since_gain < patience_of(self) && spent < budget_of(self, runner) &&
           self->gains < MOST_GAINS;
}

static gpfit_status inspect_residuals(search_group *group, search_state *self) {
    const dataset *rows = &group->datasets[self - group->states];
    fit_runner *runner = group->runner;
    runner_use(runner, group->datasets, group->count); /* so that there is one matrix at a time */

    double *alpha = calloc(rows->rows, sizeof *alpha);
    gp_values at = {self->moves.set, self->found->optima, 0};
    gpfit_status status =
        alpha ? gp_rough_weights(alpha, runner->engine, runner->compiled, rows, at, group->error)
              : fail_no_memory(group->error);

    if (!status && !proposer_inspect_residuals(&self->moves, rows, alpha))
        status = fail_no_memory(group->error);
    free(alpha);
    self->has_new_incumbent = false;
    return status;
}

static void queue_draws(search_group *group, search_state *self, size_t moves) {
    const double *incumbent = self->found->optimum_count ? self->found->optima : self->found->first->values;
    for (size_t end = 0; self->move_count < moves && self->move_count < MOVES;
         self->draw_ends[self->move_count++] = end) {
        size_t count =
            proposer_draw(&self->moves, self->draws[end].values, &self->scanned[self->move_count], incumbent);
        for (size_t d = end; d < end + count && count > 1; d++)
            queue_fit(group, self, &self->draws[d], EFFORT_VALUE);
        end += count;
    }
}

static void queue_best_draws(search_group *group, search_state *self) {
    for (size_t move = 0, first = 0; move < self->move_count; first = self->draw_ends[move++]) {
        fit_start *best = best_draw(self->draws + first, self->draw_ends[move] - first);
        if (self->scanned[move] != NO_PARAMETER)
            proposer_remember(&self->moves, (size_t)self->scanned[move], best->values[self->scanned[move]]);
        queue_fit(group, self, best, EFFORT_ROUGH);
    }
}

static gpfit_status run_stage(search_group *group) {
    gpfit_status status = begin_stage(group);
    for (bool going = true; !status && going && !group->runner->interrupted;) {
        going = false;
        for (search_state *self = group->states; !status && self < group->states + group->count; self++) {
            self->move_count = 0;
            if (self->rows && self->has_new_incumbent && self->gains < MOST_GAINS)
                status = inspect_residuals(group, self);
            if (!status && self->rows)
                queue_draws(group, self,
                            wants_round(self, group->runner) ? MOVES : proposer_clues(&self->moves));
            going |= self->move_count > 0;
        }
        if (!status)
            status = run_queued(group);
        for (search_state *self = group->states; self < group->states + group->count; self++)
            queue_best_draws(group, self);
        if (!status)
            status = run_queued(group);
    }
    return status;
}

/* A search that has ended keeps one row in the batch, so that the others keep their numbers. */
static bool choose_datasets(search_group *group, const dataset *whole) {
    bool any = false;
    for (size_t i = 0; i < group->count; i++) {
        const search_state *self = &group->states[i];
        group->datasets[i] = self->rows && self->rows < whole[i].rows ? self->sample : whole[i];
        group->datasets[i].rows = self->rows ? self->rows : 1;
        any |= self->rows > 0;
    }
    if (any)
        runner_use(group->runner, group->datasets, group->count);
    return any;
}

gpfit_status search_optima(optimum_search *searches, const dataset *datasets, size_t count,
                           fit_runner *runner, gpfit_error *error) {
    search_group group = {.states = calloc(count, sizeof *group.states),
                          .datasets = calloc(count, sizeof *group.datasets),
                          .fits = calloc(count * DRAWS, sizeof *group.fits),
                          .count = count,
                          .runner = runner,
                          .error = error};
    bool ready = group.states && group.datasets && group.fits;
    for (size_t i = 0; ready && i < count; i++)
        ready = !searches[i].task || begin_search(&group.states[i], &searches[i], &datasets[i]);
    gpfit_status status = ready ? GPFIT_OK : fail_no_memory(error);
    while (!status && !runner->interrupted && choose_datasets(&group, datasets)) {
        status = run_stage(&group);
        for (search_state *self = group.states; self < group.states + count; self++) {
            self->rows = self->rows ? next_rows(self->rows, self->all) : 0;
            self->is_first_stage = false;
            self->was_contested = self->rivals + self->gains > 0;
            if (self->was_contested)
                self->found->was_contested = true;
        }
    }
    runner_use(runner, datasets, count);
    for (size_t i = 0; !status && i < count; i++)
        if (searches[i].task)
            conclude_search(&group.states[i]);
    for (size_t i = 0; group.states && i < count; i++)
        end_search(&group.states[i]);
    free(group.states);
    free(group.datasets);
    free(group.fits);
    return status;
}
