/* Times that lie closer together than a number of years can tell. */
#include "core/base/options.h"
#include "core/data/encoder.h"

enum { LEAST_STEPS = 100 }; /* of rounding in a gap, which is then right to a hundredth */

bool encoder_blurred_times(time_spacing *spacing, const encoder *self, size_t index,
                           const gpfit_table *table) {
    const encoder_raw *raw = encoder_raw_at(self, index);
    size_t column;
    *spacing = (time_spacing){0};
    if (!raw->is_date || !raw->is_smooth || gpfit_table_find(table, raw->name, &column, NULL))
        return true;
    bool is_known = table_time_spacing(spacing, table, column);
    if (spacing->gap >= LEAST_STEPS * spacing->rounding)
        *spacing = (time_spacing){0};
    return is_known;
}

bool encoder_note_times(const encoder *self, const gpfit_table *table, const gpfit_options *options) {
    for (size_t k = 0; options->note && k < encoder_raw_count(self); k++) {
        time_spacing spacing;
        if (!encoder_blurred_times(&spacing, self, k, table))
            return false;
        if (spacing.gap > 0)
            options_note(options,
                         "the times in '%s' are rounded to %.2g microseconds, too coarse for their spacing; "
                         "write them as numbers",
                         encoder_raw_at(self, k)->name, 1e6 * spacing.rounding);
    }
    return true;
}
