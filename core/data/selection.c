#include "core/data/selection.h"

#include <math.h>

#include "core/base/options.h"
#include "core/base/random.h"
#include "core/config/values.h"

enum { LEAST_HEAD = 10 };
static const uint64_t SAMPLE_STREAM = UINT64_MAX - 3; /* low streams belong to a fit's starts */

static bool has_value(const row_cursor *cursor, int node, const char *wanted) {
    char scratch[GPFIT_NUMBER_SIZE];
    double value = cursor->slots[node].value, number;
    if ((size_t)node >= cursor->plan->source_count)
        return gpfit_number_parse(wanted, &number) && number == value;
    return labels_agree(row_label(cursor, (size_t)node, scratch), wanted) ||
           (cursor->plan->sources[node].raw.is_date &&
            doc_is_date(&(doc_node){.kind = DOC_SCALAR, .text = wanted}, &number) && number == value);
}

bool row_is_wanted(const row_cursor *cursor) {
    const data_spec *spec = cursor->plan->spec;
    bool is_met = true;
    for (size_t i = 0; is_met && i < spec->filter_count; i++) {
        const data_filter *filter = &spec->filters[i];
        int node = cursor->plan->filter_nodes[i];
        double value = cursor->slots[node].value;
        is_met = filter->values.count == 0 && filter->least <= value && value <= filter->greatest;
        for (size_t k = 0; !is_met && k < filter->values.count; k++)
            is_met = has_value(cursor, node, filter->values.items[k].text);
    }
    return is_met;
}

gpfit_status selection_note_unmatched(const encoder *self, const gpfit_table *table,
                                      const gpfit_options *options, gpfit_error *error) {
    row_cursor cursor;
    gpfit_status status = row_open(&cursor, self, table, FOR_FILTER, error);
    for (size_t i = 0; i < self->spec->filter_count; i++) {
        const data_filter *filter = &self->spec->filters[i];
        for (size_t k = 0; !status && k < filter->values.count; k++) {
            bool found = false;
            for (size_t row = 0; !status && !found && row < gpfit_table_rows(table); row++) {
                row_seek(&cursor, row);
                status = row_read(&cursor, FOR_FILTER, error);
                found = has_value(&cursor, self->filter_nodes[i], filter->values.items[k].text);
            }
            if (!found)
                options_note(options, "no row has '%s' as its '%s', which data.where asks for",
                             filter->values.items[k].text, filter->column.text);
        }
    }
    row_close(&cursor);
    return status;
}

/* Whether most of the later rows lie beyond the first `head`: outside their range, or with another label
 * where they have but one. */
static bool head_misleads(const gpfit_table *table, size_t column, const size_t *rows, size_t head,
                          size_t count) {
    char scratch[2][GPFIT_NUMBER_SIZE];
    const char *first = gpfit_table_text(table, rows[0], column, scratch[0]);
    bool is_text = gpfit_table_column_kind(table, column) == GPFIT_COLUMN_TEXT;
    double least = NAN, greatest = NAN;
    size_t beyond = 0;
    for (size_t i = 0; i < count; i++) {
        double value = gpfit_table_number(table, rows[i], column);
        bool differs = is_text && !labels_agree(first, gpfit_table_text(table, rows[i], column, scratch[1]));
        if (i < head && differs)
            return false;
        least = i < head ? fmin(least, value) : least;
        greatest = i < head ? fmax(greatest, value) : greatest;
        beyond += differs || value < least || value > greatest;
    }
    return 2 * beyond > count - head;
}

static void note_sorted_column(const encoder *self, const gpfit_table *table, const size_t *rows, size_t head,
                               size_t count, const gpfit_options *options) {
    for (size_t i = 0, column; head >= LEAST_HEAD && i < self->source_count; i++) {
        if (graph_needs(self, i, FOR_INPUTS | FOR_TARGET) &&
            !gpfit_table_find(table, self->nodes[i].name, &column, NULL) &&
            head_misleads(table, column, rows, head, count)) {
            options_note(options,
                         "data.rows takes the first %zu rows, and most later ones lie beyond them in '%s', "
                         "as in a sorted "
                         "table; data.sample draws rows at random",
                         self->spec->max_rows, self->nodes[i].name);
            return;
        }
    }
}

void selection_take(const encoder *self, const gpfit_table *table, size_t *rows, size_t *count,
                    const gpfit_options *options) {
    const data_spec *spec = self->spec;
    size_t wanted = spec->sample ? spec->sample : spec->max_rows, left = 0, kept = 0;
    if (wanted == 0)
        return;
    for (size_t i = 0; i < *count; i++)
        left += i == 0 || !table_rows_are_twins(table, rows[i - 1], rows[i]);
    gsl_rng *random = random_stream(spec->sample_seed, SAMPLE_STREAM);
    bool is_taken = false;
    for (size_t i = 0, previous = 0; i < *count; previous = rows[i++]) {
        if (i == 0 || !table_rows_are_twins(table, previous, rows[i])) { /* Knuth's selection sampling */
            is_taken = spec->sample ? (double)left-- * gsl_rng_uniform(random) < (double)wanted : wanted > 0;
            wanted -= is_taken;
        }
        if (is_taken)
            rows[kept++] = rows[i];
    }
    if (options && spec->max_rows && !graph_is_trial_log(self))
        note_sorted_column(self, table, rows, kept, *count, options);
    *count = kept;
}
