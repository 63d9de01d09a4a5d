#include "core/optimizer/identifiers.h"

#include <gsl/gsl_sort_ulong.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "core/base/text.h"
#include "core/table/table.h"

/* In a shorter list, a setting may well have a different label in each row, or count 1, 2, 3. */
enum { TELLING_LABELS = 8, TELLING_NUMBERS = 20 };

/* Such as "ID", "sample_id", "CompoundID" or "Run no." */
static bool is_named_as_identifier(const char *name) {
    static const char *const words[] = {"id", "cid", "idx", "index", "no", "no.", "nr", "name", "#", NULL};
    size_t length = strlen(name);
    for (const char *const *word = words; *word; word++) {
        const char *end = strlen(*word) <= length ? name + length - strlen(*word) : NULL;
        bool stands_alone = end == name || (end && strcmp(*word, "index") != 0 &&
                                            (strchr(" _-.", end[-1]) || (*end == 'I' && end[-1] >= 'a')));
        if (stands_alone && strcasecmp(end, *word) == 0)
            return true;
    }
    return false;
}

static bool counts_rows(const gpfit_table *table, size_t column) {
    double first = 0, number;
    for (size_t row = 0; row < gpfit_table_rows(table); row++) {
        if (table_cell_number(table, row, column, &number, NULL) != GPFIT_OK)
            return false;
        first = row ? first : number;
        if (number != first + (double)row)
            return false;
    }
    return first == 0 || first == 1;
}

static void add_to_hashes(unsigned long *hashes, const gpfit_table *table, size_t column) {
    for (size_t row = 0; row < gpfit_table_rows(table); row++) {
        char scratch[GPFIT_NUMBER_SIZE];
        hashes[row] = text_hash(hashes[row], table_cell_label(table, row, column, scratch));
    }
}

/* It leaves the hashes at 0. */
static size_t count_distinct(unsigned long *hashes, size_t rows) {
    size_t count = rows > 0;
    gsl_sort_ulong(hashes, 1, rows);
    for (size_t row = 1; row < rows; row++)
        count += hashes[row] != hashes[row - 1];
    memset(hashes, 0, rows * sizeof *hashes);
    return count;
}

static bool looks_like_identifier(const gpfit_table *table, size_t column, unsigned long *hashes) {
    size_t rows = gpfit_table_rows(table);
    bool is_number = gpfit_table_column_kind(table, column) == GPFIT_COLUMN_NUMBER;
    if (!is_named_as_identifier(gpfit_table_column_name(table, column)) &&
        !(is_number ? rows >= TELLING_NUMBERS && counts_rows(table, column) : rows >= TELLING_LABELS))
        return false;
    add_to_hashes(hashes, table, column);
    return count_distinct(hashes, rows) == rows;
}

bool identifiers_find(bool *is_identifier, const bool *is_setting, const gpfit_table *table) {
    size_t rows = gpfit_table_rows(table), columns = gpfit_table_columns(table), found = 0, others = 0;
    unsigned long *hashes = calloc(rows + 1, sizeof *hashes);
    if (!hashes)
        return false;
    for (size_t column = 0; column < columns; column++) {
        is_identifier[column] = is_identifier[column] && looks_like_identifier(table, column, hashes);
        found += is_identifier[column];
    }
    for (size_t column = 0; found && column < columns; column++) {
        if (is_setting[column] && !is_identifier[column]) {
            add_to_hashes(hashes, table, column);
            others++;
        }
    }
    if (!others || 10 * count_distinct(hashes, rows) < 9 * rows)
        memset(is_identifier, 0, columns * sizeof *is_identifier);
    free(hashes);
    return true;
}
