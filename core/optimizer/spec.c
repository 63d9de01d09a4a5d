/* Reading the config. */
#include "core/config/sections.h"
#include "core/config/values.h"
#include "core/optimizer/state.h"

enum { MOST_INITIAL_TRIALS = 100000 };

/* Enough to show a trend along each setting, but at some point the model is the better explorer. Among
 * candidates, which someone chose as plausible, it is so from the start. Trials
 * that are mostly stopped at once cost little, and show less. */
static size_t default_initial_trials(const optimizer_spec *self) {
    size_t trials = self->candidates.table ? 0 : 2 * self->space.setting_count + 2;
    return (trials < 5 ? 5 : trials > 10 ? 10 : trials) * (self->space.fidelity.column ? 2 : 1);
}

static gpfit_status read_section(optimizer_spec *self, const doc_node *section, gpfit_error *error) {
    static const char *const keys[] = {"acquisition", "initial_trials", "beta",        "repeats",
                                       "warp",        "earlier",        "identifiers", NULL};
    static const char *const acquisitions[] = {"auto", "log_ei", "noisy_ei", "ucb", "thompson", NULL};
    int acquisition = ACQUIRE_AUTO;
    self->earlier_files = doc_get(section, "earlier");
    self->initial_trials = default_initial_trials(self);
    self->beta = 4;
    self->warp = true;
    gpfit_status status;
    if ((status = doc_check_keys(section, "optimizer", keys, error)) ||
        (status = doc_choice(&acquisition, doc_get(section, "acquisition"), "optimizer.acquisition",
                             acquisitions, error)) ||
        (status = doc_count(&self->initial_trials, doc_get(section, "initial_trials"),
                            "optimizer.initial_trials", 1, MOST_INITIAL_TRIALS, error)) ||
        (status = doc_positive(&self->beta, doc_get(section, "beta"), "optimizer.beta", error)) ||
        (status = doc_flag(&self->repeats, doc_get(section, "repeats"), "optimizer.repeats", error)))
        return status;
    self->acquisition = (acquisition_kind)acquisition;
    if (acquisition >= ACQUIRE_UCB && spec_uses_front(self))
        return fail_at(error, doc_get(section, "acquisition")->where,
                       "optimizer.acquisition: %s cannot be used with %s in goal", acquisitions[acquisition],
                       self->space.goal_count > 1 ? "several columns" : "match");
    if (acquisition == ACQUIRE_THOMPSON && spec_counts_results(self))
        return fail_at(error, doc_get(section, "acquisition")->where,
                       "optimizer.acquisition: thompson cannot be used with classes or counts");
    return doc_flag(&self->warp, doc_get(section, "warp"), "optimizer.warp", error);
}

static gpfit_status open_candidates(optimizer_spec *self, const config_settings *settings,
                                    const gpfit_table *given, gpfit_error *error) {
    if (given)
        return gpfit_table_select(&self->candidates.table, given, NULL, gpfit_table_rows(given), error);
    if (!settings->candidates)
        return GPFIT_OK;
    const char *path = config_resolve_path(&self->memory, self->config, settings->candidates);
    gpfit_table_format format = settings->data.format;
    format.header_row = 0; /* the log's own */
    format.may_end_in_summary = false;
    return path ? gpfit_table_read(&self->candidates.table, path, &format, error) : fail_no_memory(error);
}

static gpfit_status read_settings(optimizer_spec *self, const gpfit_table *candidates,
                                  const gpfit_options *options, gpfit_error *error) {
    config_settings *settings = arena_allocate(&self->memory, 1, sizeof *settings);
    if (!settings)
        return fail_no_memory(error);
    const doc_node *space, *written = doc_get_path(config_root(self->config), "optimizer.identifiers");
    data_names identifiers;
    gpfit_status status;
    if ((status = config_read_settings(settings, &self->memory, self->config, error)) ||
        (status = read_names(&identifiers, &self->memory, written, "optimizer.identifiers", error)) ||
        (status = open_candidates(self, settings, candidates, error)))
        return status;
    if (self->candidates.table && settings->space.setting_count == 0 &&
        ((status = candidates_derive_space(&space, &self->memory, self->candidates.table, settings,
                                           written ? &identifiers : NULL, options, error)) ||
         (status = gpfit_config_copy(&self->with_space, self->config, error)) ||
         (status = config_set_node(self->with_space, "space", space, error)) ||
         (status = config_read_settings(settings, &self->memory, self->with_space, error))))
        return status;
    self->settings = settings;
    self->data = &settings->data;
    self->space = settings->space;
    self->fit = settings->fit;
    return GPFIT_OK;
}

gpfit_status spec_read(optimizer_spec *self, const gpfit_config *config, const gpfit_table *candidates,
                       const gpfit_options *options, gpfit_error *error) {
    gpfit_status status;
    if ((status = gpfit_config_copy(&self->config, config, error)) ||
        (status = read_settings(self, candidates, options, error)))
        return status;
    const doc_node *root = config_root(self->with_space ? self->with_space : self->config);
    if (self->space.setting_count == 0)
        return fail_at(error, root->where,
                       "there is nothing to suggest: the config needs a space of settings, or candidates");
    if (self->space.goal_count == 0)
        return fail_at(error, root->where, "the config needs a goal: minimize or maximize");
    if (self->data->likelihood->most_classes > 2)
        return fail_at(error, doc_get(root, "likelihood")->where,
                       "likelihood: %s cannot be used to suggest trials, since its classes have no order",
                       self->data->likelihood->name);
    const doc_node *column = doc_get_path(root, "data.exposure");
    column = column ? column : doc_get_path(root, "data.trials");
    column = column ? column : doc_get_path(root, "data.weights");
    if (column)
        return fail_at(
            error, column->where,
            "the column '%s' cannot be used to suggest trials, since a point that is yet to be tried has no "
            "value for it; make a rate or a share the goal, and give known noise as data.noise_variance",
            column->text);
    if ((status = spec_read_outcomes(self, root, error)) ||
        (status = read_section(self, doc_get(root, "optimizer"), error)))
        return status;
    if (self->candidates.table)
        status =
            candidates_read(&self->candidates, &self->memory, &self->allowed, self->limited, options, error);
    else if (self->allowed.known.count > 0)
        status = region_check(&self->allowed, error);
    if (status != GPFIT_OK)
        return status;
    self->has_own_model = doc_get(root, "kernel") || doc_get(root, "defaults") || doc_get(root, "priors") ||
                          self->data->keep_input_units || self->data->keep_target_units;
    self->has_own_inputs = doc_get(root, "kernel") || doc_get_path(root, "data.inputs");
    if (!(root = spec_choose_scales(self, root, options)))
        return fail_no_memory(error);
    return spec_derive_configs(self, root, error);
}

void spec_release(optimizer_spec *self) {
    gpfit_config_free(self->config);
    gpfit_config_free(self->with_space);
    gpfit_table_free(self->candidates.table);
    gpfit_config_free(self->objective_config);
    gpfit_config_free(self->plain_config);
    gpfit_config_free(self->failure_config);
    arena_free(&self->memory);
}
