/* The training rows in their own units, as a caller would give them for a prediction. */
#ifndef GPFIT_CORE_RAW_ROWS_H
#define GPFIT_CORE_RAW_ROWS_H

#include "core/data/encoder.h"

/* Over the cells that are not empty; NaN if all are. For labels, `median` is the commonest. */
typedef struct {
    double least, median, greatest;
} raw_spread;

typedef struct {
    double *points;      /* [rows][raw inputs] */
    raw_spread *spreads; /* [raw inputs] */
} raw_rows;

/* Release it whatever the status. */
gpfit_status raw_rows_read(raw_rows *raw, const encoder *coder, const gpfit_table *table, const size_t *rows,
                           size_t count, gpfit_error *error);
double rows_greatest_target(const encoded_rows *rows); /* in own units; -inf without rows */
void raw_rows_release(raw_rows *raw);

/* One column of matrix[rows][width], without its NaNs and in order. Returns how many there are. */
size_t sort_column(double *sorted, const double *matrix, size_t rows, size_t width, size_t column);

#endif
