/* Reading a table's open forms, such as 4.400 and 03/04/2020, as an earlier table read its own.
 *
 * A cell keeps its text beside its value, in a saved model too, so the two show how it was read. */
#include <math.h>
#include <string.h>

#include "core/table/cells.h"
#include "core/table/date.h"
#include "core/table/number.h"

enum { CLUE_MARKS = CLUE_POINT_STYLE | CLUE_COMMA_STYLE, CLUE_ORDERS = CLUE_DAY_FIRST | CLUE_MONTH_FIRST };

static unsigned date_clue(const char *text, double value) {
    date day_first, month_first;
    bool is_day_first = date_read(&day_first, text, GPFIT_DATES_DMY) && date_years(&day_first) == value;
    bool is_month_first = date_read(&month_first, text, GPFIT_DATES_MDY) && date_years(&month_first) == value;
    return is_day_first == is_month_first ? 0 : is_day_first ? CLUE_DAY_FIRST : CLUE_MONTH_FIRST;
}

static unsigned number_clue(const char *text, double value) {
    number_reading reading;
    if (!*text)
        return value == floor(value) ? 0 : CLUE_DECIMAL_POINT;
    if (!strpbrk(text, ".,"))
        return 0;
    if (number_read(&reading, text, '.') && reading.value == value)
        return reading.is_grouped ? CLUE_POINT_STYLE : CLUE_DECIMAL_POINT;
    if (number_read(&reading, text, ',') && reading.value == value)
        return reading.is_grouped ? CLUE_COMMA_STYLE : CLUE_DECIMAL_COMMA;
    return 0;
}

/* Of so many rows, spread over the table. */
static unsigned clues_shown(const gpfit_table *table, size_t column, size_t most_rows) {
    const table_column *read = &table->columns[column];
    unsigned clues = 0;
    for (size_t row = 0; read->kind != GPFIT_COLUMN_TEXT && row < table->row_count;
         row += 1 + table->row_count / most_rows) {
        const table_cell *cell = &read->cells[row];
        if (cell->kind == GPFIT_CELL_NUMBER)
            clues |= (cell->is_date ? date_clue : number_clue)(cell_text(table, cell), cell->value);
    }
    return clues;
}

/* A point that was taken as a decimal one only because nothing spoke against it. */
static bool is_presumed(const gpfit_table *table, const table_cell *cell) {
    const char *text = cell_text(table, cell);
    number_reading reading;
    return cell->kind == GPFIT_CELL_NUMBER && !cell->is_date && !table->format.decimal && strchr(text, '.') &&
           number_read(&reading, text, ',');
}

static bool is_open(const gpfit_table *table, const table_cell *cell, unsigned own_clues) {
    return cell->kind == GPFIT_CELL_AMBIGUOUS || (!(own_clues & CLUE_MARKS) && is_presumed(table, cell));
}

static bool has_open_cells(const gpfit_table *table, const table_column *column, unsigned own_clues) {
    for (size_t row = 0; column->kind != GPFIT_COLUMN_TEXT && row < table->row_count; row++)
        if (is_open(table, &column->cells[row], own_clues))
            return true;
    return false;
}

static unsigned own_clues_of(const gpfit_table *table) {
    unsigned clues = 0;
    for (size_t c = 0; c < table->column_count; c++)
        clues |= table->columns[c].kind == GPFIT_COLUMN_TEXT ? 0 : table->columns[c].clues;
    return clues;
}

/* The earlier table's clues, less those that the later one contradicts. Commas between its cells speak for
 * decimal points, but not enough to make 4.4 of a number that was 4400. */
static unsigned without_contradictions(unsigned earlier, const gpfit_table *table, unsigned own_clues) {
    bool has_commas = table->format.header_row && table->format.separator == ',' && table->column_count > 1;
    if (own_clues & CLUE_POINT_STYLE)
        earlier &= ~CLUE_COMMA_STYLE;
    if (own_clues & CLUE_COMMA_STYLE)
        earlier &= ~CLUE_POINT_STYLE;
    if (has_commas)
        earlier =
            earlier & CLUE_GROUPING_POINT ? earlier | CLUE_DECIMAL_POINT : earlier & ~CLUE_DECIMAL_COMMA;
    return earlier;
}

enum { ROWS_OF_OTHER_COLUMNS = 100, ROWS_OF_SAME_COLUMN = 20000 };

void gpfit_table_read_like(gpfit_table *table, const gpfit_table *earlier) {
    unsigned own = own_clues_of(table), overall = 0;
    bool knows_overall = false;
    for (size_t c = 0, same; c < table->column_count; c++) {
        table_column *column = &table->columns[c];
        if (!has_open_cells(table, column, own) ||
            gpfit_table_find(earlier, gpfit_table_column_name(table, c), &same, NULL))
            continue;
        for (size_t other = 0; !knows_overall && other < earlier->column_count; other++)
            overall |= clues_shown(earlier, other, ROWS_OF_OTHER_COLUMNS);
        knows_overall = true;
        unsigned clues = without_contradictions(clues_shown(earlier, same, ROWS_OF_SAME_COLUMN), table, own);
        clues = column->clues | (column->clues & CLUE_ORDERS ? clues & CLUE_MARKS : clues);
        unsigned table_clues = own | without_contradictions(overall & ~CLUE_GROUPING_POINT, table, own);
        for (table_cell *cell = column->cells; cell < column->cells + table->row_count; cell++) {
            if (!is_open(table, cell, own))
                continue;
            cell->kind = GPFIT_CELL_AMBIGUOUS;
            cell->value = NAN;
            table_settle_cell(table, clues, table_clues, cell);
        }
    }
}

gpfit_status table_copy_read_like(gpfit_table **copy, const gpfit_table *table, const gpfit_table *earlier,
                                  gpfit_error *error) {
    *copy = NULL;
    unsigned own = own_clues_of(table);
    size_t c = 0;
    while (c < table->column_count && !has_open_cells(table, &table->columns[c], own))
        c++;
    gpfit_status status =
        c < table->column_count ? gpfit_table_select(copy, table, NULL, table->row_count, error) : GPFIT_OK;
    if (*copy)
        gpfit_table_read_like(*copy, earlier);
    return status;
}
