/* Continuing a column of dates or numbers at its usual step. */
#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <stdlib.h>

#include "core/table/number.h"
#include "core/table/spacing.h"

enum { LAST_YEAR = 9999, WORKING_DAYS_SEEN = 10 };

typedef struct {
    double *positions; /* of each filled cell: its number, or else its month or its second */
    size_t count, last_row;
    date last;
    bool shares_time, shares_day, ends_months, skips_weekends; /* true of every date */
} series;

/* The median gap between distinct positions, or 0 if there is none; the positions are used up. On an
 * even grid the whole span gives the step more exactly than one gap does. */
static double usual_step(series *points, bool refine) {
    double least, greatest;
    gsl_stats_minmax(&least, &greatest, points->positions, 1, points->count);
    double step = median_gap(points->positions, points->count), span = greatest - least;
    if (step == 0)
        return 0;
    double refined = span / round(span / step);
    return refine && fabs(refined - step) < 1e-3 * step ? refined : step;
}

static bool is_weekend(double seconds) {
    long since_saturday = ((long)floor(seconds / SECONDS_PER_DAY) + 5) % 7; /* 1970 began on a Thursday */
    return (since_saturday + 7) % 7 < 2;
}

static bool steps_by_months(const series *points) {
    return !points->last.spans[DATE_WEEK].length && points->shares_time &&
           (points->shares_day || points->ends_months);
}

static double month_number(const date *moment) {
    return 12.0 * moment->fields[DATE_YEAR] + moment->fields[DATE_MONTH] - 1;
}

static void compare_with_last(series *points, const date *moment) {
    const int *fields = moment->fields, *last = points->last.fields;
    for (date_field field = DATE_HOUR; field < DATE_FIELDS; field++)
        points->shares_time &= fields[field] == last[field] && moment->fraction == points->last.fraction;
    points->shares_day &= fields[DATE_DAY] == last[DATE_DAY];
    points->ends_months &= fields[DATE_DAY] == date_month_length(fields[DATE_YEAR], fields[DATE_MONTH]);
    points->skips_weekends &= !is_weekend(date_seconds(moment));
}

static void place_dates(series *points, const gpfit_table *table, const table_cell *cells) {
    date moment;
    points->shares_time = points->shares_day = points->ends_months = true;
    points->skips_weekends = points->count >= WORKING_DAYS_SEEN;
    for (size_t row = 0; row < table->row_count; row++)
        if (cell_reread_date(&moment, table, &cells[row]))
            compare_with_last(points, &moment);
    points->count = 0;
    for (size_t row = 0; row < table->row_count; row++)
        if (cell_reread_date(&moment, table, &cells[row]))
            points->positions[points->count++] =
                steps_by_months(points) ? month_number(&moment) : date_seconds(&moment);
}

/* False once the date is past what four digits can write. */
static bool advance(date *moment, const series *points, double step) {
    int *fields = moment->fields;
    if (steps_by_months(points)) {
        long month = (long)(month_number(moment) + step);
        fields[DATE_YEAR] = (int)(month / 12);
        fields[DATE_MONTH] = (int)(month % 12) + 1;
        int length = date_month_length(fields[DATE_YEAR], fields[DATE_MONTH]),
            day = points->last.fields[DATE_DAY];
        fields[DATE_DAY] = points->ends_months || day > length ? length : day;
    } else {
        double seconds = date_seconds(moment) + step;
        while (points->skips_weekends && step == SECONDS_PER_DAY && is_weekend(seconds))
            seconds += step;
        date_set_seconds(moment, seconds);
    }
    return fields[DATE_YEAR] <= LAST_YEAR;
}

static gpfit_status write_dates(gpfit_table *ahead, const series *points, double step, const char *model,
                                gpfit_error *error) {
    date moment = points->last;
    gpfit_status status = GPFIT_OK;
    for (size_t row = 0; !status && row < ahead->row_count; row++) {
        char text[DATE_TEXT_SIZE];
        if (!advance(&moment, points, step))
            return fail_with(error, GPFIT_BAD_INPUT, "%zu steps ahead is past the year %d", row + 1,
                             LAST_YEAR);
        date_write(text, &moment, model);
        status = table_set_text(ahead, row, 0, text, error);
        table_cell *cell = &ahead->columns[0].cells[row];
        *cell =
            (table_cell){date_years(&moment), cell->text, GPFIT_CELL_NUMBER, true, date_is_period(&moment)};
    }
    return status;
}

static void write_numbers(gpfit_table *ahead, double last, double step) {
    for (size_t row = 0; row < ahead->row_count; row++) {
        double value = last + (double)(row + 1) * step, tidy = number_round(value, 14);
        if (fabs(value) < 1e-12 * step)
            value = 0;
        else if (fabs(tidy - value) < 1e-9 * step)
            value = tidy; /* 0.3, and not 0.30000000000000004 */
        ahead->columns[0].cells[row] =
            (table_cell){.value = value, .kind = isfinite(value) ? GPFIT_CELL_NUMBER : GPFIT_CELL_INFINITE};
    }
}

static gpfit_status fill_ahead(gpfit_table *ahead, series *points, const gpfit_table *table, size_t column,
                               gpfit_error *error) {
    const table_cell *cells = table->columns[column].cells;
    for (size_t row = 0; row < table->row_count; row++) {
        double value;
        gpfit_status status = table_cell_number(table, row, column, &value, error);
        if (status)
            return status;
        if (isnan(value))
            continue;
        if (!points->count || value >= cells[points->last_row].value) /* close times have one value */
            points->last_row = row;
        points->positions[points->count++] = value;
    }
    const table_cell *last = &cells[points->last_row];
    bool has_dates = points->count && cell_reread_date(&points->last, table, last);
    if (has_dates)
        place_dates(points, table, cells);
    double step = points->count ? usual_step(points, !has_dates) : 0;
    if (!(step > 0))
        return fail_with(error, GPFIT_BAD_INPUT, "column '%s' needs two different values to be continued",
                         gpfit_table_column_name(table, column));
    ahead->columns[0].kind = has_dates ? GPFIT_COLUMN_DATE : GPFIT_COLUMN_NUMBER;
    if (has_dates)
        return write_dates(ahead, points, step, cell_text(table, last), error);
    write_numbers(ahead, last->value, step);
    return GPFIT_OK;
}

gpfit_status gpfit_table_continue(gpfit_table **ahead, const gpfit_table *table, size_t column, size_t count,
                                  gpfit_error *error) {
    gpfit_status status = gpfit_table_create(ahead, gpfit_table_name(table), count, error);
    if (status)
        return status;
    series points = {.positions = calloc(table->row_count + 1, sizeof(double))};
    status = points.positions ? table_add_column(*ahead, gpfit_table_column_name(table, column), error)
                              : fail_no_memory(error);
    if (!status)
        status = fill_ahead(*ahead, &points, table, column, error);
    free(points.positions);
    if (status) {
        gpfit_table_free(*ahead);
        *ahead = NULL;
    }
    return status;
}
