/* From a contest to a model: on which rows it is held, and what is kept of it. */
#include <gsl/gsl_sort_double.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/options.h"
#include "core/base/text.h"
#include "core/diagnostics/diagnostics.h"
#include "core/select/field.h"
#include "core/select/score.h"
#include "core/select/select.h"
#include "core/signal/rows.h"
#include "kernels/machine.h"

enum { MOST_ROWS = 600, SAMPLE_ROWS = 400 };
static const double LEAST_WEIGHT = 0.04;    /* beside the best member's */
static const double NEGLIGIBLE_GAIN = 2e-4; /* nats for a row */

bool model_is_open(const gpfit_model *model) {
    return model->choice.asked ||
           (model->definition->default_kernel && model->definition->fit.max_iterations > 0);
}

/* Half of a series' sample is its latest rows, which show its steps and seasons. */
static gpfit_status draw_sample(gpfit_table **sample, const outline *table, gpfit_error *error) {
    const dataset *data = &table->start->rows.data;
    size_t rows[SAMPLE_ROWS], latest = table->time ? SAMPLE_ROWS / 2 : 0,
                              *order = rows_shuffle(data, table->start->fit.seed);
    if (!order)
        return fail_no_memory(error);
    if (latest)
        gsl_sort_largest_index(rows, latest, data->inputs + table->time->input, data->input_count,
                               data->rows);
    for (size_t i = 0, count = latest; count < SAMPLE_ROWS; i++) {
        bool is_taken = false;
        for (size_t k = 0; k < latest; k++)
            is_taken |= rows[k] == order[i];
        rows[count] = order[i];
        count += !is_taken;
    }
    free(order);
    for (size_t i = 0; i < SAMPLE_ROWS; i++)
        rows[i] = table->start->table_rows[rows[i]];
    return gpfit_table_select(sample, table->start->table, rows, SAMPLE_ROWS, error);
}

/* Replaces the leader by its recipe on all the rows. One with a search of its own needs no help from the
 * sample. */
static gpfit_status fit_all_rows(contest *self, gpfit_error *error) {
    contest_entry *leader = self->entries;
    gpfit_config *config;
    gpfit_model *whole = NULL;
    gpfit_status status = recipe_write(&config, &leader->plan, self->table, error);
    if (!status)
        status = model_create_for_part(&whole, config, gpfit_model_table(self->start),
                                       self->start->definition, &self->start->options, error);
    gpfit_config_free(config);
    if (status)
        return status;
    model_lend_engine(whole, self->start->engine);
    bool is_warm = whole->definition->fit.starts == 1 && !gpfit_config_has(self->table->asked, "fit.starts");
    if (is_warm)
        model_carry_values(whole, leader->model);
    status = is_warm ? model_fit_warm(whole, NEGLIGIBLE_GAIN * (double)whole->definition->rows.data.rows,
                                      self->options, error)
                     : model_fit(whole, self->options, error);
    self->evaluations += whole->fit.evaluations;
    self->entries[self->count++] = *leader; /* the recipe points into it */
    *leader = (contest_entry){.plan = leader->plan, .model = whole, .score = INFINITY};
    return status;
}

/* The choice has weighed what the warnings would advise, so what is left is what only the user can act on. */
static void keep_open_warnings(warning_list *kept, const contest *self) {
    const contest_entry *leader = self->entries;
    bool discounts = recipe_has_edit(&leader->plan, FINDING_WILD_ROWS);
    const warning_list *lists[] = {&leader->model->warnings,
                                   discounts && !self->is_sampled ? &self->wild_rows->warnings : NULL};
    for (size_t k = 0; k < 2 && lists[k]; k++)
        for (size_t i = 0; i < lists[k]->count; i++) {
            finding found = lists[k]->findings[i];
            bool is_weighed = self->tried_edits & 1u << found.kind ||
                              recipe_has_edit(&leader->plan, found.kind) ||
                              (found.kind == FINDING_SCALE && self->table->may_scale_target) ||
                              (found.kind == FINDING_ROW_NUMBER && self->table->time &&
                               names_match(found.column, self->table->time->name));
            if (found.kind == FINDING_WILD_ROWS && is_weighed && (k == 1) == (lists[1] != NULL))
                warning_add(kept, "%.*s", found.evidence_length, lists[k]->items[i]);
            else if (k == 0 && !is_weighed)
                warning_add(kept, "%s", lists[k]->items[i]);
        }
}

/* Several outputs get one member, so that their correlations are those of the predictions. */
static gpfit_status list_members(model_choice *choice, const contest *self, gpfit_error *error) {
    const contest_entry *entries = self->entries;
    size_t rows = self->table->start->rows.data.rows;
    double total = 0;
    gpfit_status status = gpfit_config_copy(&choice->asked, self->table->asked, error);
    for (size_t k = 0; !status && k < self->count && k < MOST_MEMBERS; k++) {
        double weight =
            k ? score_weight(entries[0].score - entries[k].score, rows, entries->plan.terms & TERMS_OF_TIME)
              : 1;
        if (!(weight >= LEAST_WEIGHT) || (k > 0 && (self->is_interrupted || self->table->outputs > 1)))
            break;
        warning_list *reasons = &choice->members[choice->count++].reasons;
        total += choice->members[k].weight = weight;
        recipe_explain(reasons, &entries[k].plan, self->table, entries[k].model);
        if (self->is_sampled)
            warning_add(reasons, "this was chosen on %d of the rows, and fitted to all", SAMPLE_ROWS);
        status = reasons->failed ? fail_no_memory(error)
                                 : gpfit_config_to_yaml(entries[k].model->definition->config,
                                                        &choice->members[k].yaml, error);
    }
    for (size_t k = 0; k < choice->count; k++)
        choice->members[k].weight /= total;
    choice->chose_family = self->table->is_yes_or_no || entries->plan.zeros == ZEROS_COUNTED;
    return status;
}

/* Moves the members out of the contest, into the leader. */
static gpfit_status assemble(gpfit_model **chosen, contest *self, gpfit_error *error) {
    gpfit_model *leader = self->entries->model;
    if (self->is_interrupted) {
        leader->fit.stop = FIT_INTERRUPTED;
        self->entries->is_diagnosed = false;
    }
    leader->fit.evaluations = self->evaluations;
    gpfit_status status = member_find_errors(leader, error);
    if (status)
        return status;
    contest_findings(self, self->entries);
    warning_list kept = {0};
    keep_open_warnings(&kept, self);
    warning_list_clear(&leader->warnings);
    leader->warnings = kept;
    status =
        self->has_failed || kept.failed ? fail_no_memory(error) : list_members(&leader->choice, self, error);
    for (size_t k = 1; !status && k < leader->choice.count; k++)
        status = member_find_errors(self->entries[k].model, error);
    if (status)
        return status;
    for (size_t k = 1; k < leader->choice.count; k++) {
        leader->choice.members[k].model = self->entries[k].model;
        self->entries[k].model = NULL;
    }
    self->entries->model = NULL;
    *chosen = leader;
    return GPFIT_OK;
}

static gpfit_status hold_contest(gpfit_model **chosen, contest *self, gpfit_error *error) {
    field_enter(self);
    if (self->count == 0 && self->is_sampled && !self->has_failed &&
        !self->is_interrupted) { /* as when it lacks a label that the config lists */
        self->is_sampled = false;
        self->rows = gpfit_model_table(self->start);
        contest_enter(self, (recipe){.terms = TERM_SMOOTH});
    }
    if (self->has_failed || self->count == 0)
        return fail_with(error, self->failure.status ? self->failure.status : GPFIT_FAILED, "%s",
                         self->failure.message);
    gpfit_status status = self->is_sampled ? fit_all_rows(self, error) : GPFIT_OK;
    return status ? status : assemble(chosen, self, error);
}

/* Everything that `*chosen` holds borrows the back end of `start`. */
static gpfit_status choose_from(gpfit_model **chosen, gpfit_model *start, const gpfit_options *options,
                                gpfit_error *error) {
    arena memory = {0};
    outline table;
    gpfit_table *sample = NULL;
    contest *self = arena_allocate(&memory, 1, sizeof *self);
    gpfit_status status = self && outline_make(&table, &memory, start) ? GPFIT_OK : fail_no_memory(error);
    if (!status && start->definition->rows.data.rows > MOST_ROWS)
        status = draw_sample(&sample, &table, error);
    if (!status) {
        *self = (contest){.table = &table,
                          .start = start,
                          .rows = sample ? sample : gpfit_model_table(start),
                          .is_sampled = sample,
                          .options = options,
                          .failure = GPFIT_INIT(gpfit_error)};
        status = hold_contest(chosen, self, error);
        for (size_t i = 0; i < self->count; i++)
            gpfit_model_free(self->entries[i].model);
    }
    gpfit_table_free(sample);
    arena_free(&memory);
    return status;
}

gpfit_status model_choose(gpfit_model *model, const gpfit_options *options, gpfit_error *error) {
    double began = machine_seconds();
    gpfit_model *again = NULL, *chosen = NULL;
    gp_engine *engine;
    gpfit_status status = model_engine(model, &engine, error);
    if (!status && (model->choice.asked || model->has_grown) &&
        !(status = gpfit_model_create(&again, gpfit_model_config(model), gpfit_model_table(model),
                                      &model->options, error)))
        model_lend_engine(again, engine);
    model_drop_posterior(model);
    if (!status)
        status = choose_from(&chosen, again ? again : model, options, error);
    gpfit_model_free(again);
    if (status)
        return status;
    chosen->fit.seconds = machine_seconds() - began;
    model_replace(model, chosen);
    return GPFIT_OK;
}

gpfit_status model_choose_many(gpfit_model *const *models, gpfit_error *errors, size_t count,
                               gp_engine *engine, const gpfit_options *options, gpfit_error *error) {
    for (size_t first = 0, end; first < count; first = end) {
        for (end = first; end < count && !model_is_open(models[end]);)
            end++;
        if (end == first) {
            errors[first] = (gpfit_error)GPFIT_INIT(gpfit_error);
            gpfit_error outcome = errors[first];
            if (model_choose(models[end++], options, &outcome))
                errors[first] = outcome;
            continue;
        }
        gpfit_status status =
            model_fit_many(models + first, errors + first, end - first, engine, options, error);
        if (status)
            return status;
        for (size_t i = first; i < end; i++)
            if (!errors[i].status)
                member_find_errors(models[i], &errors[i]);
    }
    return GPFIT_OK;
}

static gpfit_status conclude(gpfit_model *model, const gpfit_options *options, gpfit_error *error) {
    gpfit_status status = GPFIT_OK;
    for (size_t k = 0; !status && k < model_member_count(model); k++)
        status = member_find_errors(model_member(model, k), error);
    if (!status)
        status = model_diagnose(model, error);
    return status ? status : model_draw_parameters(model, options, error);
}

gpfit_status gpfit_model_fit(gpfit_model *model, const gpfit_options *options, gpfit_error *error) {
    bool is_open = model_is_open(model);
    gpfit_status status = (is_open ? model_choose : model_fit)(model, options, error);
    return status ? status : (is_open ? model_draw_parameters : conclude)(model, options, error);
}

/* Whether added rows lie where a chosen transform no longer curves. */
static bool has_outgrown_choice(const gpfit_model *model) {
    if (!model->choice.asked || gpfit_config_has(model->choice.asked, "data.transform"))
        return false;
    for (size_t k = 0; k < model_member_count(model); k++) {
        const definition *source = model_member(model, k)->definition;
        for (size_t row = 0; row < source->rows.data.rows; row++) {
            const transform *scale = &definition_row_target(source, row)->scale;
            value_range within = scale->within;
            if (scale->kind == TRANSFORM_LOGIT) /* rows may lie at the top, where it is straight */
                within.high = within.high > 1 ? 100 : 1;
            if (within.is_set &&
                (source->rows.own_target[row] < 0 || source->rows.own_target[row] > within.high))
                return true;
        }
    }
    return false;
}

gpfit_status gpfit_model_refit(gpfit_model *model, const gpfit_options *options, gpfit_error *error) {
    if (has_outgrown_choice(model))
        return gpfit_model_fit(model, options, error);
    gpfit_status status = model_refit(model, options, error);
    return status ? status : conclude(model, options, error);
}
