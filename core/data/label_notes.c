/* Notes on labels that are valid, but probably not what their writer meant. */

#include "core/base/options.h"
#include "core/base/text.h"
#include "core/data/graph.h"
#include "core/table/date.h"
#include "core/table/number.h"

enum { LABELS_COMPARED = 100, FEWEST_QUANTITIES = 8 };

static bool is_letter_of_name(char c) {
    return ((c | 32) >= 'a' && (c | 32) <= 'z') || c == '_' || c == '.';
}

/* Such as $12, (3.5) or 40 ms, where a digit comes before any letter; or a number as a program prints it,
 * such as tensor(0.63), np.float64(2.5) or tf.Tensor(0.63, shape=(), dtype=float32). */
bool label_is_quantity(const char *label) {
    const char *past_name = label;
    while (is_letter_of_name(*past_name) || (past_name > label && is_digit(*past_name)))
        past_name++;
    for (label = *past_name == '(' ? past_name : label; *label && !is_digit(*label); label++)
        if ((*label | 32) >= 'a' && (*label | 32) <= 'z')
            return false;
    return *label;
}

static void note_quantities(const graph_source *source, const gpfit_options *options) {
    const label_set *labels = &source->labels;
    const char *example = NULL;
    size_t count = 0;
    for (size_t i = 0; i < labels->count; i++) {
        date moment;
        if (date_read(&moment, labels->texts[i], GPFIT_DATES_DMY))
            continue;
        count += label_is_quantity(labels->texts[i]);
        if (!example && label_is_quantity(labels->texts[i]) && !number_is_readable(labels->texts[i]))
            example = labels->texts[i];
    }
    if (example && count >= FEWEST_QUANTITIES && count + 1 >= labels->count)
        options_note(options,
                     "'%s' is read as labels, because of cells such as '%s'; if they are amounts, write them "
                     "as bare numbers",
                     source->raw.name, example);
}

static void note_spellings(const graph_source *source, const gpfit_options *options) {
    char *const *texts = source->labels.texts;
    for (size_t i = 1; i < source->labels.count && i < LABELS_COMPARED; i++) {
        for (size_t j = 0; j < i; j++) {
            if (labels_look_alike(texts[i], texts[j])) {
                options_note(options, "'%s' has both '%s' and '%s', which count as different labels",
                             source->raw.name, texts[j], texts[i]);
                return;
            }
        }
    }
}

static void note_equals(const encoder *self, const graph_node *node, const gpfit_options *options) {
    const graph_source *source = &self->sources[node->left];
    if (node->number < (double)source->labels.count)
        return;
    nearest_name nearest = {.wanted = node->label};
    for (size_t i = 0; i < source->labels.count; i++)
        nearest_name_offer(&nearest, source->labels.texts[i]);
    if (nearest.best)
        options_note(options, "no row has '%s' in '%s', so equals is always 0; the nearest label is '%s'",
                     node->label, source->raw.name, nearest.best);
}

void encoder_note_labels(const encoder *self, const gpfit_options *options) {
    for (size_t i = 0; options->note && i < self->node_count; i++) {
        const graph_node *node = &self->nodes[i];
        if (node->step == STEP_EQUALS && node->as_number)
            note_equals(self, node, options);
        if (node->step != STEP_SOURCE || !node->as_labels)
            continue;
        note_spellings(&self->sources[i], options);
        if (!graph_setting(self, (int)i))
            note_quantities(&self->sources[i], options);
    }
}
