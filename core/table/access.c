/* Looking at a table's columns and cells. */
#include "core/table/cells.h"

#include <string.h>

#include "core/base/options.h"
#include "core/base/text.h"
#include "core/table/number.h"

enum { LONGEST_QUOTED = 200 }; /* bytes of a cell in a message */

const char *gpfit_table_name(const gpfit_table *table) {
    return table->text.bytes + 1;
}

size_t gpfit_table_rows(const gpfit_table *table) {
    return table->row_count;
}

size_t gpfit_table_columns(const gpfit_table *table) {
    return table->column_count;
}

const char *gpfit_table_column_name(const gpfit_table *table, size_t column) {
    return table->text.bytes + table->columns[column].name;
}

gpfit_column_kind gpfit_table_column_kind(const gpfit_table *table, size_t column) {
    return table->columns[column].kind;
}

size_t gpfit_table_line(const gpfit_table *table, size_t row) {
    return table->lines[row];
}

bool table_has_lines(const gpfit_table *table) {
    size_t previous = !table->lacks_header; /* the header's line, at the least */
    for (size_t row = 0; row < table->row_count; previous = table->lines[row++])
        if (table->lines[row] < previous + (row == 0)) /* a line may be there once for each of its outputs */
            return false;
    return true;
}

place table_place(const gpfit_table *table, size_t row, size_t column) {
    return (place){gpfit_table_name(table), table->lines[row], column + 1};
}

static const char *unmarked(const char *name) {
    return *name == '#' && name[strspn(name, "#")] == ' ' ? name + strspn(name, "# ") : name;
}

bool column_names_match(const char *a, const char *b) {
    return names_match(unmarked(a), unmarked(b));
}

/* Fills found[2] with the first columns that have the name, and counts them. */
static size_t find_matches(const gpfit_table *table, const char *name, bool exactly, size_t found[2]) {
    size_t count = 0;
    for (size_t c = 0; c < table->column_count && count < 2; c++) {
        const char *candidate = gpfit_table_column_name(table, c);
        if (exactly ? strcmp(candidate, name) == 0 : column_names_match(candidate, name))
            found[count++] = c;
    }
    return count;
}

void table_explain_header(const gpfit_table *table, gpfit_error *error) {
    if (!error || !table->format.header_row)
        return;
    size_t used = strlen(error->message), room = sizeof error->message - used;
    if (table->lacks_header)
        return;
    if (table->column_count && number_is_readable(gpfit_table_column_name(table, 0)))
        snprintf(error->message + used, room, "; if the file has no header, list its names in data.columns");
    else if (table->column_count == 1 && strpbrk(gpfit_table_column_name(table, 0), " \t,;|"))
        snprintf(error->message + used, room, "; the header was read as one name, so set data.separator");
    else if (table->format.header_row > 1)
        snprintf(error->message + used, room, "; if the names are not on line %zu, set data.header_row",
                 table->format.header_row);
}

void table_note_doubt(const gpfit_table *table, const gpfit_options *options) {
    if (table->comments == 1)
        options_note(options,
                     "line %zu of %s begins with '#', and is taken as a comment; "
                     "if it is a row, put its first cell in quotes",
                     table->first_comment, gpfit_table_name(table));
    else if (table->comments)
        options_note(options,
                     "%zu lines of %s, from line %zu on, begin with '#', and are taken as comments; "
                     "if they are rows, put their first cells in quotes",
                     table->comments, gpfit_table_name(table), table->first_comment);
    if (!table->doubt || !table->row_count)
        return;
    const table_column *named = &table->columns[table->doubt == DOUBT_ROW_NAMES];
    const char *file = gpfit_table_name(table), *name = table->text.bytes + named->name;
    if (table->doubt == DOUBT_ROW_NAMES)
        options_note(
            options,
            "the rows of %s have a cell more than its header, so their first is taken as a row name, and "
            "'%s' begins with '%s'; if another column lacks its name, add it",
            file, name, cell_text(table, named->cells));
    else if (table->doubt == DOUBT_ALIGNMENT)
        options_note(options,
                     "each word in %s is taken as a name or a cell, although they also line up in fewer "
                     "columns; if some hold spaces, put those in quotes",
                     file);
    else
        options_note(
            options,
            "each word in the header of %s is taken as a name, so '%s' begins with '%s'; if that is a row "
            "name, put the name that holds a space in quotes",
            file, name, cell_text(table, named->cells));
}

gpfit_table *table_without_doubt(gpfit_table *table) {
    table->doubt = DOUBT_NONE;
    table->comments = 0;
    return table;
}

gpfit_status gpfit_table_find(const gpfit_table *table, const char *name, size_t *column,
                              gpfit_error *error) {
    const json_t *only = json_object_get(table->by_name, name);
    *column = (size_t)json_integer_value(only);
    if (json_is_integer(only))
        return GPFIT_OK;
    size_t found[2] = {0}, count = find_matches(table, name, true, found);
    if (!count)
        count = find_matches(table, name, false, found);
    *column = found[0];
    if (count == 1)
        return GPFIT_OK;
    place header = {gpfit_table_name(table), table->lacks_header ? 0 : table->format.header_row, 0};
    if (count)
        return fail_at(error, header,
                       "columns %zu and %zu are both named '%s'; rename one, or set data.header_row if the "
                       "names are on another line",
                       found[0] + 1, found[1] + 1, name);
    nearest_name nearest = {.wanted = name};
    for (size_t c = 0; error && c < table->column_count; c++)
        nearest_name_offer(&nearest, gpfit_table_column_name(table, c));
    if (!nearest.best)
        return fail_at(error, header, "there is no column '%s'", name);
    error_set(error, GPFIT_BAD_INPUT, header, "there is no column '%s'; the nearest is '%s'", name,
              nearest.best);
    table_explain_header(table, error);
    return GPFIT_BAD_INPUT;
}

const char *gpfit_table_text(const gpfit_table *table, size_t row, size_t column,
                             char scratch[GPFIT_NUMBER_SIZE]) {
    const table_cell *cell = &table->columns[column].cells[row];
    if (!cell->text && cell->kind != GPFIT_CELL_EMPTY)
        return gpfit_number_format(scratch, cell->value);
    return cell_text(table, cell);
}

const char *table_cell_label(const gpfit_table *table, size_t row, size_t column,
                             char scratch[GPFIT_NUMBER_SIZE]) {
    const table_cell *cell = &table->columns[column].cells[row];
    const char *text = gpfit_table_text(table, row, column, scratch);
    if (cell->kind == GPFIT_CELL_NUMBER && !cell->is_date && strchr(text, ','))
        return gpfit_number_format(scratch, cell->value);
    return label_canonical(text);
}

gpfit_cell_kind gpfit_table_cell_kind(const gpfit_table *table, size_t row, size_t column) {
    return (gpfit_cell_kind)table->columns[column].cells[row].kind;
}

double gpfit_table_number(const gpfit_table *table, size_t row, size_t column) {
    return table->columns[column].cells[row].value;
}

/* Such as a line of units, or the header of a second file that was joined on. */
static bool is_row_of_words(const gpfit_table *table, size_t row) {
    size_t misfits = 0;
    for (const table_column *column = table->columns; column < table->columns + table->column_count;
         column++) {
        gpfit_cell_kind kind = column->cells[row].kind;
        if (kind == GPFIT_CELL_NUMBER || kind == GPFIT_CELL_AMBIGUOUS)
            return false;
        misfits += kind == GPFIT_CELL_TEXT && column->kind != GPFIT_COLUMN_TEXT;
    }
    return misfits > 1;
}

static gpfit_status refuse_cell(const gpfit_table *table, size_t row, size_t column, bool may_be_labels,
                                gpfit_error *error) {
    const table_cell *cell = &table->columns[column].cells[row];
    char scratch[GPFIT_NUMBER_SIZE];
    const char *text = gpfit_table_text(table, row, column, scratch);
    const char *definition = "is not a number; correct or empty the cell";
    bool offers_labels = false;
    if (cell->kind == GPFIT_CELL_INFINITE)
        definition = "is not finite; correct or empty the cell";
    else if (cell->kind == GPFIT_CELL_AMBIGUOUS && cell->is_date)
        definition =
            "is a date that can be read in more than one way; set data.date_order to dmy, mdy or ymd";
    else if (cell->kind == GPFIT_CELL_AMBIGUOUS)
        definition = "can be read in more than one way; set data.decimal to 'point' or 'comma'";
    else if (is_row_of_words(table, row))
        definition = "is not a number, nor is any cell of its row; remove a line of units or notes, or set "
                     "data.header_row if it holds the column names";
    else if (table->format.decimal && number_is_readable(text) && !cell->is_date &&
             table->columns[column].kind != GPFIT_COLUMN_DATE)
        definition =
            "does not have the decimal mark that data.decimal names; correct the cell, or change that key";
    else if (table->columns[column].kind == GPFIT_COLUMN_DATE)
        definition = "is not a date, as the rest of the column is; correct or empty the cell";
    else
        offers_labels = true;
    offers_labels |= cell->kind == GPFIT_CELL_AMBIGUOUS && !cell->is_date;
    return fail_at(
        error, table_place(table, row, column), "'%.*s' in column '%s' %s%s", text_cut(text, LONGEST_QUOTED),
        text, gpfit_table_column_name(table, column), definition,
        may_be_labels && offers_labels ? ", or, if the column holds labels, list it under data.labels" : "");
}

gpfit_status table_cell_input(const gpfit_table *table, size_t row, size_t column, bool may_be_labels,
                              double *value, gpfit_error *error) {
    const table_cell *cell = &table->columns[column].cells[row];
    *value = cell->value;
    if (cell->kind == GPFIT_CELL_NUMBER || cell->kind == GPFIT_CELL_EMPTY || cell->kind == GPFIT_CELL_MISSING)
        return GPFIT_OK;
    return refuse_cell(table, row, column, may_be_labels, error);
}

gpfit_status table_cell_number(const gpfit_table *table, size_t row, size_t column, double *value,
                               gpfit_error *error) {
    return table_cell_input(table, row, column, false, value, error);
}

gpfit_status gpfit_table_numbers(const gpfit_table *table, size_t column, double *values,
                                 gpfit_error *error) {
    gpfit_status status = GPFIT_OK;
    for (size_t row = 0; !status && row < table->row_count; row++)
        status = table_cell_number(table, row, column, &values[row], error);
    return status;
}
