#include "core/select/contest.h"

#include <math.h>
#include <stdlib.h>

#include "core/diagnostics/diagnostics.h"
#include "core/select/score.h"

enum { MOST_ROUNDS = 4, EDITED_RIVALS = 2 };
/* Nats for a row. A sample favours what is simple and rough, and all the rows may not. */
static const double SAMPLE_MARGIN = 0.02;

static bool recipes_agree(const recipe *a, const recipe *b) {
    bool agree = a->terms == b->terms && a->scale == b->scale && a->logs_inputs == b->logs_inputs;
    for (finding_kind kind = 0; kind < FINDING_KINDS; kind++)
        agree &= recipe_has_edit(a, kind) == recipe_has_edit(b, kind);
    return agree;
}

static double changes_in(const recipe *plan) {
    double changes = (plan->terms != TERM_SMOOTH) + (plan->scale != TRANSFORM_NONE) + plan->logs_inputs;
    for (finding_kind kind = 0; kind < FINDING_KINDS; kind++)
        changes += recipe_has_edit(plan, kind);
    return changes;
}

static gpfit_status fit_entry(contest_entry *entry, contest *self, gpfit_error *error) {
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
    model_lend_engine(entry->model, self->start->engine);
    if ((status = model_fit(entry->model, self->options, error)))
        return status;
    self->evaluations += entry->model->fit.evaluations;
    self->is_interrupted = entry->model->fit.stop == FIT_INTERRUPTED;
    value_range bounds =
        self->table->outputs == 1 ? self->table->targets->scales[TRANSFORM_NONE].bounds : (value_range){0};
    status = score_model(&entry->score, entry->model, bounds, error);
    if (self->is_sampled)
        entry->score -= SAMPLE_MARGIN * (double)gpfit_table_rows(self->rows) * changes_in(&entry->plan);
    model_drop_posterior(entry->model);
    return status;
}

bool contest_enter(contest *self, recipe plan) {
    plan.logs_inputs &= self->table->has_skewed_inputs;
    bool is_new = !self->has_failed && !self->is_interrupted && self->count < MOST_ENTRIES;
    for (size_t i = 0; i < self->count; i++)
        is_new &= !recipes_agree(&plan, &self->entries[i].plan);
    if (!is_new)
        return false;
    contest_entry entry = {.plan = plan};
    gpfit_status status = fit_entry(&entry, self, &self->failure);
    self->has_failed = status == GPFIT_NO_MEMORY;
    self->is_interrupted |= status == GPFIT_INTERRUPTED;
    if (status) {
        gpfit_model_free(entry.model);
        return false;
    }
    entry.score = isnan(entry.score) ? -INFINITY : entry.score;
    if (getenv("X_SHOW"))
        fprintf(stderr, "terms %4u scale %d logs %d edits %g score %.2f evals %zu %.3fs\n", plan.terms,
                plan.scale, plan.logs_inputs, changes_in(&plan), entry.score, entry.model->fit.evaluations,
                entry.model->fit.seconds);
    size_t rank = self->count++;
    for (; rank > 0 && self->entries[rank - 1].score < entry.score; rank--)
        self->entries[rank] = self->entries[rank - 1];
    self->entries[rank] = entry;
    return rank == 0;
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
    const gpfit_model *parent = self->entries->model;
    for (size_t i = 0; i < count; i++)
        plans[i] = self->entries[i].plan;
    if (!recipe_edit(plans, found, self->table))
        return false;
    self->tried_edits |= 1u << found.kind;
    if (found.kind == FINDING_WILD_ROWS)
        self->wild_rows = parent;
    bool leads = contest_enter(self, *plans);
    for (size_t i = 1; leads && !self->is_sampled && i < count; i++)
        if (recipe_edit(&plans[i], found, self->table))
            contest_enter(self, plans[i]);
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
