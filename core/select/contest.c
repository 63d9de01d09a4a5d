#include "core/select/contest.h"

#include <math.h>

#include "core/diagnostics/diagnostics.h"
#include "core/select/score.h"

enum { MOST_ROUNDS = 4, EDITED_RIVALS = 2 };
/* Nats for a row. A sample favours what is simple and rough, and all the rows may not. */
static const double SAMPLE_MARGIN = 0.02;
static const double HEAD_START = 2; /* nats, for the constant: one of its many rivals gains that by chance */
static const double CLEAR_GAIN = 0.1; /* less is the same optimum */

static bool recipes_agree(const recipe *a, const recipe *b) {
    bool agree = a->terms == b->terms && a->scale == b->scale && a->zeros == b->zeros &&
                 a->logs_inputs == b->logs_inputs;
    for (finding_kind kind = 0; kind < FINDING_KINDS; kind++)
        agree &= recipe_has_edit(a, kind) == recipe_has_edit(b, kind);
    return agree;
}

static double changes_in(const recipe *plan) {
    double changes = (plan->terms != TERM_SMOOTH) + (plan->scale != TRANSFORM_NONE) +
                     (plan->zeros != ZEROS_AS_OTHERS) + plan->logs_inputs;
    for (finding_kind kind = 0; kind < FINDING_KINDS; kind++)
        changes += recipe_has_edit(plan, kind);
    return changes;
}

/* An edit needs no search: one start from the config's values and one from the parent's find its optimum. */
static gpfit_status fit_beside_parent(gpfit_model *model, const gpfit_model *parent, contest *self,
                                      gpfit_error *error) {
    model_carry_values(model, parent);
    fit_task tasks[2] = {model_fit_task(model), model_fit_task(model)};
    tasks[0].starts = tasks[1].starts = 1;
    tasks[1].warm = model->fit.values;
    gpfit_status status = fit_run(tasks, 2, model->engine, model->definition->program, self->options, error);
    const fit_result *cold = &tasks[0].result, *warm = &tasks[1].result;
    bool is_warm = !fit_has_result(cold) ||
                   (fit_has_result(warm) && warm->log_likelihood + warm->log_prior >
                                                cold->log_likelihood + cold->log_prior + CLEAR_GAIN);
    self->evaluations += tasks[!is_warm].result.evaluations;
    if (!status)
        status = model_adopt_fit(model, &tasks[is_warm], model->engine, error);
    fit_result_free(&tasks[0].result);
    fit_result_free(&tasks[1].result);
    return status;
}

static gpfit_status fit_entry(contest_entry *entry, const gpfit_model *parent, contest *self,
                              gpfit_error *error) {
    gpfit_config *config;
    gpfit_status status = recipe_write(&config, &entry->plan, self->table, error);
    if (!status && self->is_sampled)
        status = gpfit_config_set(config, "fit.starts", "1", error);
    if (!status)
        status = model_create_for_part(&entry->model, config, self->rows, self->start->definition,
                                       &self->start->options, error);
    gpfit_config_free(config);
    if (status)
        return status;
    const definition *source = entry->model->definition;
    /* A sample does not repay a GPU that `auto` took for all the rows. */
    if (!self->is_sampled || self->start->borrows_engine ||
        self->start->options.backend != GPFIT_BACKEND_AUTO)
        model_lend_engine(entry->model, self->start->engine);
    status = parent && source->fit.starts == 0 && solver_is_exact(&source->rows.data.inference) &&
                     !source->rows.is_gap
                 ? fit_beside_parent(entry->model, parent, self, error)
                 : model_fit(entry->model, self->options, error);
    if (status)
        return status;
    self->evaluations += entry->model->fit.evaluations;
    self->is_interrupted = entry->model->fit.stop == FIT_INTERRUPTED;
    value_range bounds = self->table->outputs == 1 && entry->plan.zeros != ZEROS_COUNTED
                             ? self->table->targets->scales[TRANSFORM_NONE].bounds
                             : (value_range){0};
    gp_posterior *posterior; /* sites that settled step by step in the fit may not do so from scratch */
    if (source->spec.likelihood->sites && !self->is_interrupted)
        status = model_posterior(entry->model, &posterior, error);
    if (!status)
        status = score_model(&entry->score, entry->model, bounds, self->table->reach_of_zero, error);
    entry->score += entry->plan.terms == TERM_FLAT ? HEAD_START : 0;
    if (self->is_sampled)
        entry->score -= SAMPLE_MARGIN * (double)gpfit_table_rows(self->rows) * changes_in(&entry->plan);
    model_drop_posterior(entry->model);
    return status;
}

static bool enter(contest *self, recipe plan, const gpfit_model *parent) {
    plan.logs_inputs &= self->table->has_skewed_inputs;
    bool is_new = !self->has_failed && !self->is_interrupted && self->count < MOST_ENTRIES;
    for (size_t i = 0; i < self->count; i++)
        is_new &= !recipes_agree(&plan, &self->entries[i].plan);
    if (!is_new)
        return false;
    contest_entry entry = {.plan = plan};
    gpfit_status status = fit_entry(&entry, parent, self, &self->failure);
    self->has_failed = status == GPFIT_NO_MEMORY;
    self->is_interrupted |= status == GPFIT_INTERRUPTED;
    if (status) {
        gpfit_model_free(entry.model);
        return false;
    }
    entry.score = isnan(entry.score) ? -INFINITY : entry.score;
    size_t rank = self->count++;
    for (; rank > 0 && self->entries[rank - 1].score < entry.score; rank--)
        self->entries[rank] = self->entries[rank - 1];
    self->entries[rank] = entry;
    return rank == 0;
}

bool contest_enter(contest *self, recipe plan) {
    return enter(self, plan, NULL);
}

const warning_list *contest_findings(contest *self, contest_entry *entry) {
    if (!entry->is_diagnosed && model_diagnose(entry->model, &self->failure))
        self->has_failed = true;
    entry->is_diagnosed = true;
    return &entry->model->warnings;
}

/* An edit that helps the leader is given to its nearest rivals too, so that they stay in the mixture. */
static bool try_edit(contest *self, finding found) {
    recipe plans[1 + EDITED_RIVALS];
    size_t count = self->count < 1 + EDITED_RIVALS ? self->count : 1 + EDITED_RIVALS;
    const gpfit_model *parents[1 + EDITED_RIVALS] = {0};
    for (size_t i = 0; i < count; i++) {
        plans[i] = self->entries[i].plan;
        parents[i] = self->entries[i].model;
    }
    if (!recipe_edit(plans, found, self->table))
        return false;
    self->tried_edits |= 1u << found.kind;
    if (found.kind == FINDING_WILD_ROWS)
        self->wild_rows = *parents;
    bool leads = enter(self, *plans, *parents);
    for (size_t i = 1; leads && !self->is_sampled && i < count; i++)
        if (recipe_edit(&plans[i], found, self->table))
            enter(self, plans[i], parents[i]);
    if (leads &&
        found.kind == FINDING_WILD_ROWS) { /* it may have been those rows that asked for a transform */
        plans->scale = TRANSFORM_NONE;
        enter(self, *plans, *parents);
    }
    return leads;
}

void contest_follow_findings(contest *self) {
    bool has_moved = self->count > 0;
    for (int round = 0; has_moved && round < MOST_ROUNDS && !self->is_interrupted; round++) {
        const warning_list *warnings = contest_findings(self, self->entries);
        has_moved = false;
        for (size_t i = 0; !has_moved && i < warnings->count; i++)
            has_moved = try_edit(self, warnings->findings[i]);
    }
}
