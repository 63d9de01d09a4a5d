/* A spreadsheet's last row of totals or means would pass for one more observation. */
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

gpfit_status table_refuse_summary_row(const gpfit_table *table, gpfit_error *error) {
    static const char *const totals[] = {"total", "totals", "total:", "grand total", "sum", NULL};
    static const char *const means[] = {"mean", "average", "avg", NULL};
    if (table->row_count < 3)
        return GPFIT_OK;
    const char *what = last_row_says(table, totals) && last_row_sums_up(table, false) ? "totals"
                       : last_row_says(table, means) && last_row_sums_up(table, true) ? "means"
                                                                                      : NULL;
    place where = {gpfit_table_name(table), table->lines[table->row_count - 1], 0};
    return what ? fail_at(error, where, "this row holds the %s of those above it; remove it", what)
                : GPFIT_OK;
}
