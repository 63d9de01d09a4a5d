/* Both passes of the metrics that read constants. They are apart from the others, whose loops stay short. */
#include "kernels/cpu/simd/tile.h"

typedef metric_result shaped_metric(metric_arguments at);

/* A label's place in a table, whose last constant is for any other label. */
LEAF int label_constant(const program_distance *distance, double code) {
    int labels = distance->shape_count - 1;
    return distance->shapes + (code >= 0 && code < labels ? (int)code : labels);
}

/* What all the tile's columns share, and where their own parts lie. */
typedef struct {
    metric_arguments shared;
    const double *b, *other_b, *constants;
    const program_distance *distance;
} shaped_tile;

LEAF shaped_tile shaped_at(const tile *at, const program_distance *distance, bool is_tabled) {
    const double *constants = at->block->kernel->constants;
    tile_operands x = tile_input(at, distance->input), other = tile_input(at, distance->other);
    metric_arguments shared = {.a = x.a,
                               .other_a = other.a,
                               .p0 = splat(constants[distance->shapes]),
                               .p1 = splat(constants[distance->shapes + 1])};
    for (int lane = 0; is_tabled && lane < LANES; lane++)
        shared.p0[lane] = constants[label_constant(distance, x.a[lane])];
    return (shaped_tile){shared, x.b, other.b, constants, distance};
}

LEAF metric_arguments column_arguments(const shaped_tile *self, size_t c, bool is_tabled) {
    metric_arguments arguments = self->shared;
    arguments.b = splat(self->b[c]);
    arguments.other_b = splat(self->other_b[c]);
    if (is_tabled)
        arguments.p1 = splat(self->constants[label_constant(self->distance, self->b[c])]);
    return arguments;
}

LEAF void add_metric(real *restrict q, const tile *at, const program_distance *distance, bool is_first,
                     shaped_metric *metric, bool is_tabled) {
    shaped_tile self = shaped_at(at, distance, is_tabled);
    double weight = self.constants[distance->weight];
    for (size_t c = 0, columns = at->columns; c < columns; c++) {
        real part = weight * metric(column_arguments(&self, c, is_tabled)).value;
        q[c] = is_first ? part : q[c] + part;
    }
}

LEAF void pull_to_constants(real *restrict sums, const tile *at, const program_distance *distance,
                            const real *by_q, shaped_metric *metric, bool is_tabled) {
    shaped_tile self = shaped_at(at, distance, is_tabled);
    double weight = self.constants[distance->weight];
    real by_weight = {0}, by_p0 = {0}, by_p1 = {0};
    for (size_t c = 0, columns = at->columns; c < columns; c++) {
        metric_result m = metric(column_arguments(&self, c, is_tabled));
        by_weight += by_q[c] * m.value;
        by_p0 += by_q[c] * m.by_p0;
        if (is_tabled)
            sums[label_constant(distance, self.b[c])] += weight * by_q[c] * m.by_p1;
        else
            by_p1 += by_q[c] * m.by_p1;
    }
    sums[distance->weight] += by_weight;
    for (int lane = 0; is_tabled && lane < LANES; lane++)
        sums[label_constant(distance, self.shared.a[lane])][lane] += weight * by_p0[lane];
    if (!is_tabled) {
        sums[distance->shapes] += weight * by_p0;
        sums[distance->shapes + 1] += weight * by_p1;
    }
}

LEAF void pull_to_inputs(real *restrict sums, const tile *at, const program_distance *distance,
                         const real *by_q, shaped_metric *metric, double path_factor, destination to) {
    shaped_tile self = shaped_at(at, distance, false);
    double factor = path_factor * self.constants[distance->weight];
    real by_a = {0}, by_other = {0};
    for (size_t c = 0, columns = at->columns; c < columns; c++) {
        metric_result m = metric(column_arguments(&self, c, false));
        by_a += by_q[c] * m.by_a;
        by_other += by_q[c] * m.by_other_a;
        if (to == TO_SLOPES) {
            tile_slopes(sums, at, distance->input)[c] += factor * by_q[c] * m.by_a;
            tile_slopes(sums, at, distance->other)[c] += factor * by_q[c] * m.by_other_a;
        }
    }
    if (to == TO_INPUTS) {
        sums[distance->input] += factor * by_a;
        sums[distance->other] += factor * by_other;
    }
}

void PER_ISA(shaped_add)(real *q, const tile *at, const program_distance *distance, bool is_first) {
#define ADD(constant, name, operations)                                                                      \
    if (distance->metric == METRIC_##constant)                                                               \
        add_metric(q, at, distance, is_first, metric_##name, metric_is_tabled(METRIC_##constant));
    SHAPED_METRICS(ADD)
    TABLED_METRICS(ADD)
}

void PER_ISA(shaped_pull)(real *sums, const tile *at, const program_distance *distance, const real *by_q,
                          double path_factor, destination to) {
#define PULL(constant, name, operations)                                                                     \
    if (distance->metric == METRIC_##constant && to == TO_CONSTANTS)                                         \
        pull_to_constants(sums, at, distance, by_q, metric_##name, metric_is_tabled(METRIC_##constant));     \
    else if (distance->metric == METRIC_##constant && !metric_reads_labels(METRIC_##constant))               \
        pull_to_inputs(sums, at, distance, by_q, metric_##name, path_factor, to);
    SHAPED_METRICS(PULL)
    TABLED_METRICS(PULL)
}
