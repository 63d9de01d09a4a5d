/* A whole table as a hash, or as JSON. */
#ifndef GPFIT_TESTS_WHOLE_TABLE_H
#define GPFIT_TESTS_WHOLE_TABLE_H

#include "core/base/text.h"
#include "core/table/table.h"

/* Of the names and the cells' text. It makes no allocation. */
static inline uint64_t table_hash(const gpfit_table *table) {
    char scratch[GPFIT_NUMBER_SIZE];
    uint64_t hash = text_hash(0, gpfit_number_format(scratch, (double)gpfit_table_rows(table)));
    for (size_t c = 0; c < gpfit_table_columns(table); c++) {
        hash = text_hash(hash, gpfit_table_column_name(table, c));
        for (size_t row = 0; row < gpfit_table_rows(table); row++)
            hash = text_hash(hash, gpfit_table_text(table, row, c, scratch));
    }
    return hash;
}

static inline json_t *table_to_json(const gpfit_table *table) {
    json_t *columns = json_array();
    for (size_t c = 0; c < gpfit_table_columns(table); c++)
        json_array_append_new(
            columns, table_column_to_json(table, c, NULL, gpfit_table_rows(table),
                                          (column_use){true, gpfit_table_column_kind(table, c)}, false));
    return json_pack("{s:I, s:o}", "rows", (json_int_t)gpfit_table_rows(table), "columns", columns);
}

#endif
