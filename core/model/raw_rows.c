#include "core/model/raw_rows.h"

#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <stdlib.h>

#include "core/base/error.h"
#include "core/base/memory.h"
#include "core/base/sort.h"

static size_t copy_column(double *values, const double *matrix, size_t rows, size_t width, size_t column) {
    size_t count = 0;
    for (size_t i = 0; i < rows; i++)
        if (!isnan(matrix[i * width + column]))
            values[count++] = matrix[i * width + column];
    return count;
}

size_t sort_column(double *sorted, const double *matrix, size_t rows, size_t width, size_t column) {
    size_t count = copy_column(sorted, matrix, rows, width, column);
    sort_numbers(sorted, count);
    return count;
}

/* Labels that came with added rows have codes outside the list, and are passed over. */
static double commonest_label(const double *sorted, size_t count, size_t label_count) {
    double commonest = 0;
    for (size_t i = 0, run = 0, longest = 0; i < count; i++) {
        run = i > 0 && sorted[i] == sorted[i - 1] ? run + 1 : 1;
        if (run > longest && sorted[i] >= 0 && sorted[i] < (double)label_count) {
            longest = run;
            commonest = sorted[i];
        }
    }
    return commonest;
}

/* Reorders the values. */
static raw_spread spread_of(double *values, size_t count, const encoder_raw *column) {
    if (count == 0)
        return (raw_spread){NAN, NAN, NAN};
    if (column->is_text) {
        sort_numbers(values, count);
        return (raw_spread){0, commonest_label(values, count, column->label_count),
                            (double)column->label_count - 1};
    }
    /* The median is one of the values, so that it suits a column of whole numbers or codes too. */
    raw_spread spread = {.median = gsl_stats_select(values, 1, count, (count - 1) / 2)};
    gsl_stats_minmax(&spread.least, &spread.greatest, values, 1, count);
    return spread;
}

gpfit_status raw_rows_read(raw_rows *raw, const encoder *coder, const gpfit_table *table, const size_t *rows,
                           size_t count, gpfit_error *error) {
    size_t width = encoder_raw_count(coder);
    raw->points = zeros_create(count, width);
    raw->spreads = calloc(width + 1, sizeof *raw->spreads);
    double *values = zeros_create(count, 1);
    gpfit_status status = raw->points && raw->spreads && values
                              ? encoder_read_points(raw->points, coder, table, rows, count, error)
                              : fail_no_memory(error);
    for (size_t k = 0; !status && k < width; k++)
        raw->spreads[k] =
            spread_of(values, copy_column(values, raw->points, count, width, k), encoder_raw_at(coder, k));
    free(values);
    return status;
}

double rows_greatest_target(const encoded_rows *rows) {
    return rows->data.rows ? gsl_stats_max(rows->own_target, 1, rows->data.rows) : -INFINITY;
}

void raw_rows_release(raw_rows *raw) {
    free(raw->points);
    free(raw->spreads);
    *raw = (raw_rows){0};
}
