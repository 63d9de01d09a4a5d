/* Which cells are numbers and dates, and what they stand for.
 *
 * A first pass reads the cells that have one reading and collects their clues. A second uses those on
 * forms such as 1,234 and 03/04/2020, and leaves them ambiguous unless the clues settle it. */
#include "core/table/cells.h"

#include <math.h>
#include <string.h>

#include "core/base/text.h"
#include "core/table/date.h"
#include "core/table/number.h"

enum { VARIED_NUMBERS = 6 };

static void set_value(table_cell *cell, double value) {
    cell->value = value;
    cell->kind = isfinite(value) ? GPFIT_CELL_NUMBER : GPFIT_CELL_INFINITE;
}

void cell_type_word(table_cell *cell, const char *text) {
    const char *magnitude = text + (*text == '-' || *text == '+');
    cell->value = NAN;
    cell->is_date = cell->is_period = false;
    if (!*text)
        cell->kind = GPFIT_CELL_EMPTY;
    else if (!text_is_ascii(text))
        cell->kind = GPFIT_CELL_TEXT;
    else if (names_match(magnitude, "inf") || names_match(magnitude, "infinity"))
        set_value(cell, *text == '-' ? -INFINITY : INFINITY);
    else if (text_is_missing(text))
        cell->kind = GPFIT_CELL_MISSING;
    else
        cell->kind = names_match(text, "failed") ? GPFIT_CELL_FAILED : GPFIT_CELL_TEXT;
}

bool text_is_value(const char *text) {
    date parsed;
    return number_is_readable(text) || text_is_missing(text) || names_match(text, "failed") ||
           ((date_read(&parsed, text, GPFIT_DATES_DMY) || date_read(&parsed, text, GPFIT_DATES_MDY)) &&
            !date_is_period(&parsed));
}

static bool type_number(table_cell *cell, const char *text, const gpfit_table_format *format,
                        unsigned *clues) {
    number_reading point, comma;
    if (format->decimal || !strpbrk(text, ".,")) {
        if (!number_read(&point, text, format->decimal ? format->decimal : '.'))
            return false;
        set_value(cell, point.value);
        return true;
    }
    bool has_point = number_read(&point, text, '.'), has_comma = number_read(&comma, text, ',');
    if (has_comma && (has_point || format->separator == ',')) {
        cell->kind = GPFIT_CELL_AMBIGUOUS; /* between commas, "64,32" is as likely to be a list */
    } else if (has_point) {
        *clues |= point.is_grouped ? CLUE_POINT_STYLE : CLUE_DECIMAL_POINT;
        set_value(cell, point.value);
    } else if (has_comma) {
        *clues |= comma.is_grouped ? CLUE_COMMA_STYLE : CLUE_DECIMAL_COMMA;
        set_value(cell, comma.value);
    }
    return has_point || has_comma;
}

static bool type_date(table_cell *cell, const char *text, gpfit_date_order order, unsigned *clues) {
    date first, second;
    bool is_first = date_read(&first, text, order ? order : GPFIT_DATES_DMY);
    if (is_first && (order || !first.needs_order)) {
        set_value(cell, date_years(&first));
        cell->is_period = date_is_period(&first);
        return true;
    }
    if (order)
        return false;
    bool is_second = date_read(&second, text, GPFIT_DATES_MDY);
    if (!is_first && !is_second)
        return false;
    const date *only = is_first ? &first : &second;
    if (only->has_short_year && !text[strspn(text, "0123456789.-")] &&
        (only->spans[DATE_DAY].length < 2 || only->spans[DATE_MONTH].length < 2))
        return false; /* a version, such as 1.2.10 */
    if (only->has_short_year || (is_first && is_second && date_seconds(&first) != date_seconds(&second))) {
        cell->kind = GPFIT_CELL_AMBIGUOUS;
        return true;
    }
    if (is_first != is_second)
        *clues |= is_first ? CLUE_DAY_FIRST : CLUE_MONTH_FIRST;
    set_value(cell, date_years(only));
    return true;
}

static void type_cell(const gpfit_table *table, table_column *column, table_cell *cell) {
    const char *text = cell_text(table, cell);
    if (type_number(cell, text, &table->format, &column->clues))
        return;
    if (type_date(cell, text, table->format.date_order, &column->clues))
        cell->is_date = true;
    else
        cell_type_word(cell, text);
}

/* The decimal mark of a number whose only mark is `mark`, or 0 if that stays open. Thousands are read
 * only where the column itself shows them: taking 1,234 for 1234 is the costlier mistake. */
static char settle_mark(char mark, unsigned column_clues, unsigned table_clues, char separator) {
    bool is_point = mark == '.';
    unsigned decimal = is_point ? CLUE_DECIMAL_POINT : CLUE_DECIMAL_COMMA;
    unsigned grouping = is_point ? CLUE_GROUPING_POINT : CLUE_GROUPING_COMMA;
    unsigned other_style = is_point ? CLUE_COMMA_STYLE : CLUE_POINT_STYLE;
    if (column_clues & grouping)
        return column_clues & decimal ? 0 : is_point ? ',' : '.';
    if (column_clues & decimal)
        return mark;
    if (table_clues & other_style)
        return 0;
    return table_clues & decimal || (is_point && separator != ';') ? mark : 0;
}

void table_settle_cell(const gpfit_table *table, unsigned column_clues, unsigned table_clues,
                       table_cell *cell) {
    const char *text = cell_text(table, cell);
    if (cell->is_date) {
        unsigned order = column_clues & (CLUE_DAY_FIRST | CLUE_MONTH_FIRST);
        date parsed;
        if ((order == CLUE_DAY_FIRST || order == CLUE_MONTH_FIRST) &&
            date_read(&parsed, text, order == CLUE_DAY_FIRST ? GPFIT_DATES_DMY : GPFIT_DATES_MDY) &&
            !parsed.has_short_year)
            set_value(cell, date_years(&parsed));
        return;
    }
    char decimal =
        settle_mark(strchr(text, ',') ? ',' : '.', column_clues, table_clues, table->format.separator);
    number_reading reading;
    if (decimal && number_read(&reading, text, decimal))
        set_value(cell, reading.value);
}

/* Whether one word, such as auto or a dash, stands among numbers too varied to be labels. */
static bool has_one_stray_word(const gpfit_table *table, const table_cell *cells) {
    double distinct[VARIED_NUMBERS];
    size_t count = 0;
    const char *word = NULL;
    for (const table_cell *cell = cells; cell < cells + table->row_count; cell++) {
        bool is_word = cell->kind == GPFIT_CELL_TEXT || cell->is_period;
        if (is_word && word && strcmp(word, cell_text(table, cell)) != 0)
            return false;
        if (is_word)
            word = cell_text(table, cell);
        bool is_new = !is_word && count < VARIED_NUMBERS &&
                      (cell->kind == GPFIT_CELL_NUMBER || cell->kind == GPFIT_CELL_AMBIGUOUS);
        for (size_t i = 0; is_new && i < count; i++)
            is_new = distinct[i] != cell->value;
        if (is_new)
            distinct[count++] = cell->value;
    }
    return count == VARIED_NUMBERS;
}

gpfit_column_kind table_column_majority(const gpfit_table *table, size_t column) {
    size_t numbers = 0, dates = 0, periods = 0, words = 0, failures = 0;
    for (size_t row = 0; row < table->row_count; row++) {
        const table_cell *cell = &table->columns[column].cells[row];
        if (cell->kind == GPFIT_CELL_TEXT)
            words++;
        else if (cell->kind == GPFIT_CELL_FAILED)
            failures++;
        else if (cell->is_period)
            periods++;
        else if (cell->is_date)
            dates++;
        else if (cell->kind != GPFIT_CELL_EMPTY && cell->kind != GPFIT_CELL_MISSING)
            numbers++;
    }
    /* Beside anything but dates, 2024-Q1 is as likely a label, such as the name of a batch. */
    *(words + numbers + failures ? &words : &dates) += periods;
    if (numbers + dates == 0 ||
        (words > numbers + dates && !has_one_stray_word(table, table->columns[column].cells)))
        return words + failures ? GPFIT_COLUMN_TEXT : GPFIT_COLUMN_EMPTY;
    return dates >= numbers ? GPFIT_COLUMN_DATE : GPFIT_COLUMN_NUMBER;
}

/* A date among numbers is what a spreadsheet made of 1.5, and a number among dates is its serial day. */
static void mark_strays(const gpfit_table *table, table_column *column) {
    if (column->kind != GPFIT_COLUMN_NUMBER && column->kind != GPFIT_COLUMN_DATE)
        return;
    for (size_t row = 0; row < table->row_count; row++) {
        table_cell *cell = &column->cells[row];
        if (cell->kind == GPFIT_CELL_NUMBER && cell->is_date != (column->kind == GPFIT_COLUMN_DATE)) {
            cell->kind = GPFIT_CELL_TEXT;
            cell->value = NAN;
        }
    }
}

void table_type_columns(gpfit_table *table, size_t first) {
    unsigned clues = 0;
    for (size_t c = first; c < table->column_count; c++) {
        table_column *column = &table->columns[c];
        for (size_t row = 0; row < table->row_count; row++)
            type_cell(table, column, &column->cells[row]);
        column->kind = table_column_majority(table, c);
        if (column->kind != GPFIT_COLUMN_TEXT)
            clues |= column->clues;
    }
    for (size_t c = first; c < table->column_count; c++) {
        table_column *column = &table->columns[c];
        for (size_t row = 0; row < table->row_count; row++)
            if (column->cells[row].kind == GPFIT_CELL_AMBIGUOUS)
                table_settle_cell(table, column->clues, clues, &column->cells[row]);
        mark_strays(table, column);
    }
    if (table->format.decimal)
        table->decimal = table->format.decimal;
    else if (first == 0 && !(clues & CLUE_POINT_STYLE))
        table->decimal = clues & CLUE_COMMA_STYLE || table->format.separator == ';' ? ',' : '.';
}
