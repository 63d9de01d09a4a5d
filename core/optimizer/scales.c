/* Which settings are better searched by their logarithms, though the config does not say so. */
#include <math.h>

#include "core/base/text.h"
#include "core/optimizer/domain.h"
#include "core/optimizer/state.h"

static const double WIDE_RANGE = 1000; /* high over low */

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

/* Candidates that are evenly spread come as near to 0 by chance. */
static bool crowds_low_end(const optimizer_spec *self, size_t index) {
    const space_setting *setting = &self->space.settings[index];
    size_t low = 0;
    for (size_t k = 0; k < self->candidates.count; k++)
        low += setting_number(setting, self->candidates.points[k * self->space.setting_count + index]) <
               setting->high / 20;
    return 2 * low >= self->candidates.count;
}

static bool is_wide(const optimizer_spec *self, size_t index) {
    const space_setting *setting = &self->space.settings[index];
    for (size_t k = 0; k < self->data->log.count; k++)
        if (names_match(self->data->log.items[k].text, setting->name))
            return false;
    return (!setting->choices || setting->ordered) && setting->low > 0 &&
           setting->high >= WIDE_RANGE * setting->low && crowds_low_end(self, index);
}

const doc_node *spec_choose_scales(optimizer_spec *self, const doc_node *root, const gpfit_options *options) {
    arena *memory = &self->memory;
    const doc_node *written = doc_get(root, "space");
    doc_node *space = doc_without(memory, written, NULL);
    for (size_t i = 0; i < self->space.setting_count; i++) {
        const doc_node *node = written->items[i].value;
        space_setting *setting = &self->space.settings[i];
        if (doc_get(node, "log"))
            continue;
        setting->log = !self->has_own_model && has_even_ratios(setting);
        setting->has_both_scales = !setting->log && is_wide(self, i);
        if (setting->log)
            space = doc_put(
                memory, space, written->items[i].key->text,
                doc_put(memory, doc_without(memory, node, NULL), "log", doc_new_word(memory, "true")));
        if (setting->has_both_scales && self->has_own_inputs)
            options_note(options,
                         "'%s' spans %.0f decades, and your model reads it on a linear scale, where its "
                         "small values all "
                         "look alike. If their ratios matter, %s",
                         setting->name, floor(log10(setting->high) - log10(setting->low) + 1e-9),
                         self->with_space ? "list it in data.log" : "give it log: true; if not, log: false");
    }
    return doc_put(memory, doc_without(memory, root, NULL), "space", space);
}
