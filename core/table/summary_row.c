/* A spreadsheet's last row of totals or means would pass for one more observation. */
#include "core/table/summary_row.h"

#include <math.h>

#include "core/base/text.h"
#include "core/table/cells.h"

static const double ROUNDING = 1e-3; /* relative */

/* Whether a cell of the last row is one of the words, and not a label that its column has anyway. */
static bool last_row_says(const gpfit_table *table, const char *const *words) {
    size_t last = table->row_count - 1;
    for (const table_column *column = table->columns; column < table->columns + table->column_count;
         column++) {
        for (const char *const *word = words; *word; word++) {
            bool is_only = names_match(cell_text(table, &column->cells[last]), *word);
            for (size_t row = 0; is_only && row < last; row++)
                is_only = !names_match(cell_text(table, &column->cells[row]), *word);
            if (is_only)
                return true;
        }
    }
    return false;
}

/* Whether some column's last number is the sum, or the mean, of those above. A mean could be chance, so
 * it must hold in every column, and in one that varies. */
static bool last_row_sums_up(const gpfit_table *table, bool as_mean) {
    size_t last = table->row_count - 1;
    bool is_found = false;
    for (const table_column *column = table->columns; column < table->columns + table->column_count;
         column++) {
        double stated = column->cells[last].value, sum = 0, count = 0;
        bool varies = false;
        for (const table_cell *cell = column->cells; cell < column->cells + last; cell++) {
            if (cell->kind == GPFIT_CELL_NUMBER) {
                sum += cell->value;
                count++;
                varies |= cell->value != stated;
            }
        }
        double expected = as_mean ? sum / count : sum;
        if (fabs(stated - expected) < ROUNDING * fabs(expected))
            is_found |= varies;
        else if (as_mean && !isnan(stated))
            return false;
    }
    return is_found;
}

static const char *const TOTALS[] = {"total", "totals", "total:", "grand total", "sum", NULL};
static const char *const MEANS[] = {"mean", "average", "avg", NULL};

bool table_ends_in_totals(const gpfit_table *table) {
    return table->row_count >= 3 && last_row_says(table, TOTALS) && last_row_sums_up(table, false);
}

bool label_says_mean(const char *label) {
    for (const char *const *word = MEANS; *word; word++)
        if (names_match(label, *word))
            return true;
    return false;
}

gpfit_status table_check_last_row(const gpfit_table *table, gpfit_error *error) {
    if (table->row_count < 3)
        return GPFIT_OK;
    const char *what = table_ends_in_totals(table)                                    ? "totals"
                       : last_row_says(table, MEANS) && last_row_sums_up(table, true) ? "means"
                                                                                      : NULL;
    place where = {gpfit_table_name(table), table->lines[table->row_count - 1], 0};
    return what ? fail_at(error, where, "this row holds the %s of those above it; remove it", what)
                : GPFIT_OK;
}

gpfit_status table_refuse_summary_row(const gpfit_table *table, gpfit_error *error) {
    return table->format.may_end_in_summary ? GPFIT_OK : table_check_last_row(table, error);
}
