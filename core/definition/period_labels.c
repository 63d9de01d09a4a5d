/* Quarters and weeks are dates, but a kernel that is written to compare them as labels gets them as labels.
 * They were labels in the first release, and so such a config keeps its likelihood. */
#include "core/base/options.h"
#include "core/config/values.h"
#include "core/definition/source.h"
#include "core/table/table.h"

enum { AS_LABELS = 1, AS_NUMBER = 2 };

static unsigned reading_of_leaf(const doc_node *type, const doc_node *operand, const char *name) {
    const leaf_type *leaf = leaf_type_named(type->text);
    if (!leaf)
        return 0;
    if (!doc_is_given(operand))
        return leaf_reads_labels(leaf) ? AS_LABELS : 0;
    for (size_t i = 0; i < doc_length(operand); i++)
        if (column_names_match(doc_at(operand, i)->text, name))
            return leaf_reads_labels(leaf) ? AS_LABELS : AS_NUMBER;
    return 0;
}

/* A leaf over all numeric inputs does not count: it takes what the other leaves leave to it. */
static unsigned readings_in_kernel(const doc_node *node, const char *name) {
    unsigned readings = reading_of_leaf(node, NULL, name);
    for (size_t i = 0; i < node->count; i++) {
        doc_item item = node->items[i];
        if (item.key)
            readings |= reading_of_leaf(item.key, item.value, name);
        if (!item.key || doc_is(item.key, "sum") || doc_is(item.key, "product") || doc_is(item.key, "mix"))
            readings |= readings_in_kernel(item.value, name);
    }
    return readings;
}

static bool is_listed(data_names names, const char *name) {
    for (size_t i = 0; i < names.count; i++)
        if (column_names_match(names.items[i].text, name))
            return true;
    return false;
}

bool definition_label_periods(definition *self, const gpfit_options *options) {
    const doc_node *kernel = doc_get(config_root(self->config), "kernel");
    bool has_changed = false;
    for (size_t i = 0, column; kernel && i < encoder_candidate_count(self->encoder); i++) {
        encoder_candidate input = encoder_candidate_at(self->encoder, i);
        if (input.is_text || !encoder_candidate_column(self->encoder, i, &column) ||
            !table_holds_periods(self->table, column) ||
            readings_in_kernel(kernel, input.name) != AS_LABELS ||
            is_listed(self->spec.mean_linear, input.name) ||
            is_listed(self->spec.noise_varies_with, input.name))
            continue;
        table_retype_as_text(self->table, column);
        options_note(options,
                     "'%s' is read as labels; to read it as dates, name it in a leaf such as matern52",
                     input.name);
        has_changed = true;
    }
    return has_changed;
}
