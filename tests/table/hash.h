/* Telling tables apart without an allocation. */
#ifndef GPFIT_TESTS_TABLE_HASH_H
#define GPFIT_TESTS_TABLE_HASH_H

#include "core/table/names.h"
#include "gpfit/table.h"

/* Of the names and the cells' text. */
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

#endif
