#include "kernels/cpu/training_set.h"

#include <math.h>
#include <stdlib.h>

/* Keeps squared distances finite, so that a far query meets 0 instead of 0 times infinity. */
static const double LARGEST_INPUT = 1e100;

size_t row_set_stride(size_t capacity) {
    return round_up(capacity, 2 * MOST_LANES) + MOST_LANES; /* an odd number of cache lines */
}

void row_set_load(row_set *rows, const double *points, size_t count, size_t input_count) {
    rows->count = count;
    for (size_t input = 0; input < input_count; input++) {
        double *column = rows->inputs + input * rows->stride;
        for (size_t i = 0; i < count; i++) {
            double x = points[i * input_count + input];
            column[i] = fabs(x) > LARGEST_INPUT ? copysign(LARGEST_INPUT, x) : x;
        }
        for (size_t i = rows->count; i % MOST_LANES != 0; i++)
            column[i] = column[i - 1];
    }
}

void row_set_tabulate(const row_set *rows, size_t table, const bound_kernel *kernel,
                      const input_range *ranges, const cpu_routines *routines) {
    int index = kernel->table_distances[table];
    const program_distance *distance = &kernel->compiled->distances[index];
    const double *x = rows->inputs + distance->input * rows->stride;
    double *first = rows->tables + 2 * table * rows->stride, *second = first + rows->stride;
    double centre = ranges[distance->input].centre;
    size_t count = round_up(rows->count, routines->lanes);
    if (metric_has_period(distance->metric)) {
        /* The remainder is exact, and sin^2 of a difference does not see the whole periods. */
        double period = kernel->constants[distance->period];
        for (size_t i = 0; i < count; i++)
            sincos(remainder(x[i] - centre, period) * (M_PI / period), &first[i], &second[i]);
    } else if (kernel->distances[index].rate > 0) {
        routines->exponential_tables(first, second, x, count, centre, kernel->distances[index].rate);
    }
}

static input_range range_of(const double *column, size_t count) {
    double low = column[0], high = column[0];
    for (size_t i = 1; i < count; i++) {
        low = column[i] < low ? column[i] : low;
        high = column[i] > high ? column[i] : high;
    }
    return (input_range){(low + high) / 2, (high - low) / 2};
}

bool training_set_init(training_set *set, size_t input_count, const backend_dataset *dataset) {
    size_t stride = row_set_stride(dataset->rows);
    *set = (training_set){.rows = {.stride = stride, .inputs = doubles_create(input_count * stride)},
                          .units = dataset->units,
                          .ranges = calloc(input_count + 1, sizeof(input_range))};
    if (!set->rows.inputs || !set->ranges)
        return false;
    row_set_load(&set->rows, dataset->inputs, dataset->rows, input_count);
    for (size_t input = 0; input < input_count; input++)
        set->ranges[input] = range_of(set->rows.inputs + input * stride, set->rows.count);
    return true;
}

void training_set_release(training_set *set) {
    free(set->rows.inputs);
    free(set->ranges);
}
