/* Reading the config, and deriving from it the configs of the optimizer's own models. */
#include <math.h>

#include "core/base/text.h"
#include "core/config/config.h"
#include "core/config/values.h"
#include "core/optimizer/domain.h"
#include "core/optimizer/state.h"

enum { MOST_INITIAL_TRIALS = 100000 };
static const double WIDE_RANGE = 1000; /* high over low */

/* Enough to show a trend along each setting, but at some point the model is the better explorer. Among
 * candidates, which someone chose as plausible, it is so from the start. */
static size_t default_initial_trials(const optimizer_spec *self) {
    size_t trials = self->candidates.table ? 0 : 2 * self->space.setting_count + 2;
    return trials < 5 ? 5 : trials > 10 ? 10 : trials;
}

static gpfit_status read_section(optimizer_spec *self, const doc_node *section, gpfit_error *error) {
    static const char *const keys[] = {"acquisition", "initial_trials", "beta", "repeats", "warp", NULL};
    static const char *const acquisitions[] = {"auto", "log_ei", "noisy_ei", "ucb", "thompson", NULL};
    int acquisition = ACQUIRE_AUTO;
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
    return doc_flag(&self->warp, doc_get(section, "warp"), "optimizer.warp", error);
}

/* Whether a name is a setting, or one of the features kept so far. */
static bool is_suggested(const optimizer_spec *self, const doc_node *features, const char *name) {
    for (size_t i = 0; i < features->count; i++)
        if (names_match(features->items[i].key->text, name))
            return true;
    for (size_t i = 0; i < self->space.setting_count; i++)
        if (names_match(self->space.settings[i].name, name))
            return true;
    return false;
}

static bool reads_only_suggested(const optimizer_spec *self, const doc_node *features,
                                 const feature_expression *expression) {
    for (size_t i = 0; i < expression->operand_count; i++)
        if (!reads_only_suggested(self, features, &expression->operands[i]))
            return false;
    double number;
    return expression->operand_count > 0 || gpfit_number_parse(expression->name, &number) ||
           is_suggested(self, features, expression->name);
}

/* The others derive from measurements, which a point that is yet to be tried does not have. */
static doc_node *features_of_settings(optimizer_spec *self, const doc_node *written) {
    doc_node *kept = doc_new(&self->memory, DOC_MAPPING);
    for (size_t i = 0; kept && i < self->data->feature_count; i++) {
        const data_feature *feature = &self->data->features[i];
        if (reads_only_suggested(self, kept, &feature->expression))
            kept = doc_put(&self->memory, kept, feature->name.text, doc_find(written, feature->name.text));
    }
    return kept;
}

static doc_node *suggested_among(optimizer_spec *self, const doc_node *features, data_names names) {
    doc_node *kept = doc_new(&self->memory, DOC_LIST);
    for (size_t i = 0; i < names.count; i++)
        if (is_suggested(self, features, names.items[i].text))
            kept = doc_append(&self->memory, kept, doc_new_text(&self->memory, names.items[i].text));
    return kept;
}

static doc_node *copy_keys(arena *memory, doc_node *to, const doc_node *from, const char *const *keys) {
    for (; *keys; keys++)
        if (doc_get(from, *keys))
            to = doc_put(memory, to, *keys, doc_get(from, *keys));
    return to;
}

/* Whether numeric choices are spaced like 1, 2, 4, 8: over a decade or more, with a widest gap that is a
 * smaller share of the whole between their logarithms. */
static bool has_even_ratios(const space_setting *setting) {
    if (!setting->ordered || setting->low <= 0 || setting->high < 10 * setting->low)
        return false;
    double difference = 0, ratio = 1;
    for (size_t k = 0; k < setting->choice_count; k++) {
        double next = setting_next(setting, setting->numbers[k], 1);
        difference = fmax(difference, next - setting->numbers[k]);
        ratio = fmax(ratio, next / setting->numbers[k]);
    }
    return setting->choice_count > 2 &&
           log(ratio) / log(setting->high / setting->low) < difference / (setting->high - setting->low);
}

/* The default model reads such choices by their logarithms, unless the config says which it wants. Returns
 * the config with that written in, or NULL without memory. */
static const doc_node *choose_scales(optimizer_spec *self, const doc_node *root) {
    arena *memory = &self->memory;
    const doc_node *written = doc_get(root, "space");
    doc_node *space = doc_without(memory, written, NULL);
    for (size_t i = 0; !self->has_own_model && i < self->space.setting_count; i++) {
        const doc_node *node = written->items[i].value;
        if (doc_get(node, "log") || !has_even_ratios(&self->space.settings[i]))
            continue;
        self->space.settings[i].log = true;
        space =
            doc_put(memory, space, written->items[i].key->text,
                    doc_put(memory, doc_without(memory, node, NULL), "log", doc_new_word(memory, "true")));
    }
    return doc_put(memory, doc_without(memory, root, NULL), "space", space);
}

static doc_node *plain_document(optimizer_spec *self, const doc_node *root) {
    arena *memory = &self->memory;
    doc_node *data =
        doc_put(memory, doc_new(memory, DOC_MAPPING), "target", doc_new_text(memory, MODELLED_COLUMN));
    data = doc_put(memory, data, "empty_inputs", doc_new_text(memory, "fill"));
    doc_node *document = doc_put(memory, doc_new(memory, DOC_MAPPING), "data", data);
    return copy_keys(memory, document, root, (const char *const[]){"space", NULL});
}

static doc_node *objective_document(optimizer_spec *self, const doc_node *root) {
    arena *memory = &self->memory;
    doc_node *document = plain_document(self, root),
             *features = features_of_settings(self, doc_get(root, "features"));
    if (!document || !features)
        return NULL;
    doc_node *data = copy_keys(memory, doc_without(memory, doc_get(document, "data"), NULL),
                               doc_get(root, "data"), (const char *const[]){"inputs", "normalize", NULL});
    data = doc_put(memory, data, "log", suggested_among(self, features, self->data->log));
    data = doc_put(memory, data, "labels", suggested_among(self, features, self->data->labels));
    data = doc_put(memory, data, "ignore", suggested_among(self, features, self->data->ignore));
    if (self->data->coordinates.count > 0)
        data = doc_put(memory, data, "coordinates", suggested_among(self, features, self->data->coordinates));
    data = copy_keys(memory, data, doc_get(root, "data"), (const char *const[]){"standardize", NULL});
    document = doc_put(memory, doc_put(memory, document, "data", data), "features", features);
    return copy_keys(memory, document, root,
                     (const char *const[]){"defaults", "kernel", "noise", "mean", "priors", "fit", NULL});
}

static gpfit_status derive_configs(optimizer_spec *self, const doc_node *root, gpfit_error *error) {
    const doc_node *plain = plain_document(self, root), *objective = objective_document(self, root);
    const doc_node *classifier = doc_put(&self->memory, plain_document(self, root), "likelihood",
                                         doc_new_word(&self->memory, "bernoulli"));
    if (!plain || !objective || !classifier)
        return fail_no_memory(error);
    self->has_own_noise = doc_get(root, "noise");
    gpfit_status status;
    if ((status = config_from_document(&self->plain_config, plain, "", error)) ||
        (status = config_from_document(&self->failure_config, classifier, "", error)))
        return status;
    return config_from_document(&self->objective_config, objective, "", error);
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
    return path ? gpfit_table_read(&self->candidates.table, path, &format, error) : fail_no_memory(error);
}

static gpfit_status read_settings(optimizer_spec *self, const gpfit_table *candidates, gpfit_error *error) {
    config_settings *settings = arena_allocate(&self->memory, 1, sizeof *settings);
    if (!settings)
        return fail_no_memory(error);
    const doc_node *space;
    gpfit_status status;
    if ((status = config_read_settings(settings, &self->memory, self->config, error)) ||
        (status = open_candidates(self, settings, candidates, error)))
        return status;
    if (self->candidates.table && settings->space.setting_count == 0 &&
        ((status = candidates_derive_space(&space, &self->memory, self->candidates.table, settings, error)) ||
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

/* Candidates that are evenly spread come as near to 0 by chance. */
static bool crowds_low_end(const optimizer_spec *self, size_t index) {
    const space_setting *setting = &self->space.settings[index];
    size_t low = 0;
    for (size_t k = 0; k < self->candidates.count; k++)
        low += setting_number(setting, self->candidates.points[k * self->space.setting_count + index]) <
               setting->high / 20;
    return 2 * low >= self->candidates.count;
}

static void note_wide_ranges(const optimizer_spec *self, const doc_node *written,
                             const gpfit_options *options) {
    for (size_t i = 0; i < self->space.setting_count; i++) {
        const space_setting *setting = &self->space.settings[i];
        if ((setting->choices && !setting->ordered) || setting->low <= 0 ||
            setting->high < WIDE_RANGE * setting->low || doc_get(written->items[i].value, "log") ||
            !crowds_low_end(self, i))
            continue;
        options_note(
            options,
            "'%s' spans %.0f decades on a linear scale, so its small values all look alike. If their "
            "ratios matter, %s",
            setting->name, floor(log10(setting->high) - log10(setting->low) + 1e-9),
            self->with_space ? "list it in data.log" : "give it log: true; if not, log: false");
    }
}

gpfit_status spec_read(optimizer_spec *self, const gpfit_config *config, const gpfit_table *candidates,
                       const gpfit_options *options, gpfit_error *error) {
    gpfit_status status;
    if ((status = gpfit_config_copy(&self->config, config, error)) ||
        (status = read_settings(self, candidates, error)))
        return status;
    const doc_node *root = config_root(self->with_space ? self->with_space : self->config);
    if (self->space.setting_count == 0)
        return fail_at(error, root->where,
                       "there is nothing to suggest: the config needs a space of settings, or candidates");
    if (self->space.goal_count == 0)
        return fail_at(error, root->where, "the config needs a goal: minimize or maximize");
    const char *key = config_observation_key(self->config);
    if (key)
        return fail_at(error, doc_get_path(root, key)->where,
                       "%s cannot be used to suggest trials in a space: that takes one Gaussian noise around "
                       "one mean, and known noise as data.noise_variance",
                       key);
    if ((status = spec_read_outcomes(self, root, error)) ||
        (status = read_section(self, doc_get(root, "optimizer"), error)))
        return status;
    if (self->candidates.table)
        status = candidates_read(&self->candidates, &self->memory, &self->allowed, options, error);
    else if (self->allowed.known.count > 0)
        status = region_check(&self->allowed, error);
    if (status != GPFIT_OK)
        return status;
    self->has_own_model = doc_get(root, "kernel") || doc_get(root, "defaults") || doc_get(root, "priors") ||
                          self->data->keep_input_units || self->data->keep_target_units;
    if (!(root = choose_scales(self, root)))
        return fail_no_memory(error);
    note_wide_ranges(self, doc_get(root, "space"), options);
    return derive_configs(self, root, error);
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
