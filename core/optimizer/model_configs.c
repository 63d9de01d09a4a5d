/* Deriving from the config those of the optimizer's own models. */
#include "core/base/text.h"
#include "core/config/values.h"
#include "core/optimizer/state.h"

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
    const family_parameter *own = self->data->likelihood->own;
    document = copy_keys(memory, document, root, (const char *const[]){own ? own->name : NULL, NULL});
    return copy_keys(
        memory, document, root,
        (const char *const[]){"defaults", "kernel", "noise", "mean", "likelihood", "priors", "fit", NULL});
}

/* Gives a setting with both scales a second input, its logarithm. The lengthscales then say which one
 * matters. */
static doc_node *with_both_scales(optimizer_spec *self, doc_node *document) {
    arena *memory = &self->memory;
    const doc_node *written = doc_get(document, "features");
    doc_node *features = written ? doc_without(memory, written, NULL) : doc_new(memory, DOC_MAPPING);
    doc_node *inputs = doc_new(memory, DOC_LIST);
    for (size_t i = 0; i < self->space.setting_count; i++) {
        const space_setting *setting = &self->space.settings[i];
        inputs = doc_append(memory, inputs, doc_new_text(memory, setting->name));
        if (!setting->has_both_scales)
            continue;
        const char *name = arena_print(memory, "(log %s)", setting->name);
        if (!name)
            return NULL;
        inputs = doc_append(memory, inputs, doc_new_text(memory, name));
        features = doc_put(
            memory, features, name,
            doc_put(memory, doc_new(memory, DOC_MAPPING), "log", doc_new_text(memory, setting->name)));
    }
    if (!document || (inputs && inputs->count == self->space.setting_count))
        return document;
    doc_node *data = doc_put(memory, doc_without(memory, doc_get(document, "data"), NULL), "inputs", inputs);
    return doc_put(memory, doc_put(memory, document, "data", data), "features", features);
}

static doc_node *with_step(arena *memory, const doc_node *document) {
    doc_node *range =
        doc_append(memory, doc_append(memory, doc_new(memory, DOC_LIST), doc_new_number(memory, 0)),
                   doc_new_number(memory, 1));
    doc_node *space = doc_put(memory, doc_without(memory, doc_get(document, "space"), NULL), MODELLED_STEP,
                              doc_put(memory, doc_new(memory, DOC_MAPPING), "range", range));
    doc_node *data = doc_without(memory, doc_get(document, "data"), NULL);
    doc_node *stepped = doc_without(memory, document, NULL);
    const doc_node *kernel = doc_get(document, "kernel"), *step = doc_new_text(memory, MODELLED_STEP);
    if (kernel) { /* which may name its columns, so the step gets a factor of its own */
        doc_node *factors = doc_append(memory, doc_append(memory, doc_new(memory, DOC_LIST), kernel),
                                       doc_put(memory, doc_new(memory, DOC_MAPPING), "matern52", step));
        stepped = doc_put(memory, stepped, "kernel",
                          doc_put(memory, doc_new(memory, DOC_MAPPING), "product", factors));
    }
    const char *key = kernel ? "ignore" : "inputs";
    const doc_node *written = doc_get(data, key);
    doc_node *names = doc_new(memory, DOC_LIST);
    for (size_t i = 0; i < doc_length(written); i++)
        names = doc_append(memory, names, doc_at(written, i));
    if (written)
        data = doc_put(memory, data, key, doc_append(memory, names, step));
    return doc_put(memory, doc_put(memory, stepped, "space", space), "data", data);
}

gpfit_status spec_derive_configs(optimizer_spec *self, const doc_node *root, gpfit_error *error) {
    const doc_node *plain = with_both_scales(self, plain_document(self, root));
    doc_node *objective = objective_document(self, root);
    objective = self->has_own_inputs ? objective : with_both_scales(self, objective);
    objective = objective && self->space.fidelity.column ? with_step(&self->memory, objective) : objective;
    const doc_node *classifier =
        doc_put(&self->memory, with_both_scales(self, plain_document(self, root)), "likelihood",
                doc_new_word(&self->memory, family_for(SUPPORT_CLASSES, 2)->name));
    if (!plain || !objective || !classifier)
        return fail_no_memory(error);
    self->has_own_noise = doc_get(root, "noise");
    gpfit_status status;
    if ((status = config_from_document(&self->plain_config, plain, "", error)) ||
        (status = config_from_document(&self->failure_config, classifier, "", error)))
        return status;
    return config_from_document(&self->objective_config, objective, "", error);
}
