/* How far apart a column's times are as written, which their numbers of years may be too coarse to show. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/sort.h"
#include "core/table/spacing.h"

double median_gap(double *values, size_t count) {
    sort_numbers(values, count);
    size_t gaps = 0;
    for (size_t i = 1; i < count; i++) {
        double gap = values[i] - values[i - 1];
        if (gap > 0)
            values[gaps++] = gap;
    }
    sort_numbers(values, gaps);
    return gaps ? values[(gaps - 1) / 2] : 0;
}

bool cell_reread_date(date *parsed, const gpfit_table *table, const table_cell *cell) {
    for (gpfit_date_order order = GPFIT_DATES_DMY; order <= GPFIT_DATES_YMD; order++)
        if (date_read(parsed, cell_text(table, cell), order) && date_years(parsed) == cell->value)
            return true;
    return false;
}

static bool has_fractions(const gpfit_table *table, const table_cell *cells) {
    for (size_t row = 0; row < table->row_count; row++) {
        const char *clock = strchr(cell_text(table, &cells[row]), ':');
        if (clock && strpbrk(clock, ".,"))
            return true;
    }
    return false;
}

bool table_time_spacing(time_spacing *spacing, const gpfit_table *table, size_t column) {
    const table_cell *cells = table->columns[column].cells;
    *spacing = (time_spacing){0};
    if (!has_fractions(table, cells))
        return true;
    double *seconds = calloc(table->row_count, sizeof *seconds), origin = 0, latest = 0;
    if (!seconds)
        return false;
    size_t count = 0;
    for (size_t row = 0; row < table->row_count; row++) {
        date moment;
        if (!cell_reread_date(&moment, table, &cells[row]))
            continue;
        double fraction = moment.fraction; /* added last, so that it keeps its digits */
        moment.fraction = 0;
        double whole = date_seconds(&moment) - moment.zone_seconds;
        origin = count ? origin : whole;
        seconds[count++] = whole - origin + fraction;
        latest = fmax(latest, cells[row].value);
    }
    *spacing =
        (time_spacing){median_gap(seconds, count), (nextafter(latest, INFINITY) - latest) * SECONDS_PER_YEAR};
    free(seconds);
    return true;
}
