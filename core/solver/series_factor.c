#include "core/solver/series_factor.h"

#include <math.h>

static const double NEGLIGIBLE_HARMONIC = 2e-16;

factor_kind series_factor_kind(const program_instruction *leaf, const program_distance *distance) {
    if (leaf->profile == PROFILE_EXPONENTIAL)
        return distance->metric == METRIC_SINE ? FACTOR_PERIODIC : FACTOR_NONE;
    if (leaf->count != 1)
        return FACTOR_NONE;
    switch (distance->metric) {
    case METRIC_SQUARED:
        return profile_is_matern(leaf->profile) ? FACTOR_MATERN : FACTOR_NONE;
    case METRIC_DIFFERENCE:
        return FACTOR_COSINE;
    case METRIC_DOT:
        return FACTOR_LINE;
    case METRIC_OSCILLATOR:
        return FACTOR_OSCILLATOR;
    case METRIC_STEP:
        return FACTOR_STEP;
    default:
        return FACTOR_NONE;
    }
}

/* exp(-2 z sin^2(x / 2)) is the sum over all integers j of exp(-z) I_j(z) cos(j x). The ratios of those
 * Bessel functions are stable downwards, and the sum at x = 0 scales them. */
static bool find_harmonics(series_factor *factor, size_t most_width, arena *memory) {
    double z = factor->values[0] / 2, total = 1;
    factor->width = most_width + 1;
    if (!(8 * sqrt(z) < (double)most_width))
        return true;
    size_t last = 24 + (size_t)(12 * sqrt(z)), count = 2;
    double *bessel = arena_allocate(memory, 3 * (last + 2), sizeof(double));
    if (!bessel)
        return false;
    for (size_t j = last; j > 0; j--)
        bessel[j] = z / (2 * (double)j + z * bessel[j + 1]);
    bessel[0] = 1;
    for (size_t j = 1; j <= last; j++)
        total += 2 * (bessel[j] *= bessel[j - 1]);
    while (count < last && bessel[count] > NEGLIGIBLE_HARMONIC * total)
        count++;
    factor->width = 2 * count - 1;
    factor->harmonics = bessel + last + 2;
    for (size_t j = 0; j < count; j++) {
        double scale = (j ? 2 : 1) / total;
        factor->harmonics[2 * j] = scale * bessel[j];
        factor->harmonics[2 * j + 1] = scale * (bessel[j ? j - 1 : 1] + bessel[j + 1] - 2 * bessel[j]) / 4;
    }
    return true;
}

bool series_factor_of_leaf(series_factor *factor, const program_instruction *leaf,
                           const program_distance *distance, const double *constants, size_t most_width,
                           size_t *cell_count, arena *memory) {
    factor_kind kind = series_factor_kind(leaf, distance);
    *factor = (series_factor){kind, {distance->weight, NO_CONSTANT}, .order = 1, .width = 1};
    if (metric_has_shapes(distance->metric)) {
        factor->constants[0] = distance->shapes;
        factor->constants[1] = distance->shapes + 1;
    }
    if (kind == FACTOR_PERIODIC)
        factor->constants[1] = distance->period;
    for (int k = 0; k < 2 && factor->constants[k] != NO_CONSTANT; k++)
        factor->values[k] = constants[factor->constants[k]];
    if (kind == FACTOR_MATERN || kind == FACTOR_OSCILLATOR)
        factor->order = kind == FACTOR_OSCILLATOR ? 2 : 1 + (size_t)(leaf->profile - PROFILE_MATERN12);
    if (kind == FACTOR_COSINE)
        factor->width = 2;
    if (kind == FACTOR_PERIODIC && !find_harmonics(factor, most_width, memory))
        return false;
    factor->cell = *cell_count;
    factor->v_cell = factor->cell + (kind == FACTOR_PERIODIC || kind == FACTOR_LINE ? factor->width : 0);
    *cell_count = factor->v_cell + factor->order * factor->order * factor->width;
    return true;
}

void series_factor_of_coefficient(series_factor *factor, int constant, const double *constants,
                                  size_t *cell_count) {
    size_t cell = (*cell_count)++;
    *factor = (series_factor){FACTOR_COEFFICIENT, {constant, NO_CONSTANT}, {constants[constant]}, 1, 1, cell,
                              .v_cell = cell};
}

/* One row's cells of one factor. */
typedef struct {
    double *value, *by_first, *by_second, *by_time;
    double time, step;
} factor_row;

static inline factor_row row_of(const series_factor *factor, const factor_rows *rows, size_t row) {
    size_t layer = rows->cell_count;
    double *value = rows->cells + row * LAYERS * layer + factor->cell;
    const double *time = rows->times + row;
    return (factor_row){value, value + layer, value + 2 * layer, value + 3 * layer, *time, *time - time[-1]};
}

/* A = exp(s (M - I)), where s is the step over the length and M is nilpotent. */
static inline void fill_matern(const series_factor *factor, const factor_rows *rows, size_t cells,
                               const double *linear, const double *quadratic) {
    double rate = sqrt(factor->values[0]), by_weight = 0.5 / rate;
    for (size_t row = 0; row < rows->count; row++) {
        factor_row at = row_of(factor, rows, row);
        double s = rate * at.step, decay = exp(-s);
#pragma GCC unroll 9
        for (size_t i = 0; i < cells; i++)
            at.value[i] = decay * ((i % (factor->order + 1) == 0) + s * (linear[i] + s * quadratic[i]));
        for (size_t i = 0; rows->has_slopes && i < cells; i++) {
            double by_s = decay * (linear[i] + 2 * s * quadratic[i]) - at.value[i];
            at.by_first[i] = by_s * at.step * by_weight;
            at.by_time[i] = by_s * rate;
        }
    }
}

static void fill_any_matern(const series_factor *any, const factor_rows *rows) {
    const double a = sqrt(1.0 / 3), b = sqrt(8.0 / 3), none[4] = {0};
    series_factor factor = *any;
    if (factor.order == 1)
        fill_matern(&factor, rows, 1, none, none);
    else if (factor.order == 2)
        fill_matern(&factor, rows, 4, (const double[]){1, 1, -1, -1}, none);
    else
        fill_matern(&factor, rows, 9, (const double[]){1, a, 0, -a, 1, b, 0, -b, -2},
                    (const double[]){1.0 / 3, a, a * b / 2, -a, -1, -b / 2, a * b / 2, b / 2, 2.0 / 3});
}

static void set_rotation(double *cells, double scale, double cosine, double skew, double turn) {
    cells[0] = scale * (cosine + skew);
    cells[1] = scale * turn;
    cells[2] = -scale * turn;
    cells[3] = scale * (cosine - skew);
}

/* The state is the position, and the speed over the undamped frequency. */
static void fill_oscillator(const series_factor *factor, const factor_rows *rows) {
    double w = M_PI * factor->values[0], rate = factor->values[1], undamped = hypot(w, rate), per_w = 1 / w;
    for (size_t row = 0; row < rows->count; row++) {
        factor_row at = row_of(factor, rows, row);
        double d = at.step, decay = exp(-rate * d), cosine = cos(w * d), swing = sin(w * d) * per_w;
        set_rotation(at.value, decay, cosine, rate * swing, undamped * swing);
        if (!rows->has_slopes)
            continue;
        double swing_by_w = (d * cosine - swing) * per_w, fading = cosine - rate * swing;
        set_rotation(at.by_first, M_PI * decay, -d * w * swing, rate * swing_by_w,
                     undamped * swing_by_w + w / undamped * swing);
        set_rotation(at.by_second, decay, -d * cosine, (1 - d * rate) * swing,
                     (rate / undamped - d * undamped) * swing);
        set_rotation(at.by_time, decay, -w * w * swing - rate * cosine, rate * fading, undamped * fading);
    }
}

static void fill_coefficient(const series_factor *factor, factor_row at) {
    at.value[0] = factor->values[0];
    at.by_first[0] = 1;
}

static void fill_line(const series_factor *factor, factor_row at) {
    at.value[0] = at.by_first[1] = at.time;
    at.value[1] = factor->values[0] * at.time;
    at.by_time[0] = 1;
    at.by_time[1] = factor->values[0];
}

static void fill_step(const series_factor *factor, factor_row at) {
    double past = at.time - factor->values[0], rate = factor->values[1], tail = exp(-fabs(past * rate));
    double slope = tail / ((1 + tail) * (1 + tail));
    at.value[0] = (past * rate > 0 ? 1 : tail) / (1 + tail);
    at.by_first[0] = -slope * rate;
    at.by_second[0] = slope * past;
    at.by_time[0] = slope * rate;
}

static void fill_cosine(const series_factor *factor, factor_row at, double since) {
    double w = M_PI * factor->values[0];
    at.value[0] = cos(w * since);
    at.value[1] = sin(w * since);
    for (int i = 0; i < 2; i++) {
        double by_angle = i ? at.value[0] : -at.value[1];
        at.by_first[i] = by_angle * M_PI * since;
        at.by_time[i] = by_angle * w;
    }
}

/* 1, and then the cosine and sine of each harmonic. */
static void fill_periodic(const series_factor *factor, factor_row at, double since, bool has_slopes) {
    size_t width = factor->width;
    double w = 2 * M_PI / factor->values[1], cosine = cos(w * since), sine = sin(w * since), *u = at.value;
    double angle_by_period = -w * since / factor->values[1];
    u[0] = 1;
    for (size_t i = 1; i < width; i += 2) {
        u[i] = i == 1 ? cosine : u[i - 2] * cosine - u[i - 1] * sine;
        u[i + 1] = i == 1 ? sine : u[i - 1] * cosine + u[i - 2] * sine;
    }
    for (size_t i = 0; i < width; i++) {
        size_t order = (i + 1) / 2;
        const double *harmonic = factor->harmonics + 2 * order;
        u[width + i] = harmonic[0] * u[i];
        if (!has_slopes)
            continue;
        double by_angle = (double)order * (i % 2 ? -u[i + 1] : u[i - (i > 0)]);
        at.by_first[width + i] = harmonic[1] * u[i];
        at.by_second[width + i] = harmonic[0] * (at.by_second[i] = by_angle * angle_by_period);
        at.by_time[width + i] = harmonic[0] * (at.by_time[i] = by_angle * w);
    }
}

void series_factor_fill(const series_factor *factor, const factor_rows *rows) {
    if (factor->kind == FACTOR_MATERN)
        fill_any_matern(factor, rows);
    else if (factor->kind == FACTOR_OSCILLATOR)
        fill_oscillator(factor, rows);
    for (size_t row = 0; factor->kind >= FACTOR_COEFFICIENT && row < rows->count; row++) {
        factor_row at = row_of(factor, rows, row);
        if (factor->kind == FACTOR_COEFFICIENT)
            fill_coefficient(factor, at);
        else if (factor->kind == FACTOR_LINE)
            fill_line(factor, at);
        else if (factor->kind == FACTOR_STEP)
            fill_step(factor, at);
        else if (factor->kind == FACTOR_COSINE)
            fill_cosine(factor, at, at.time - rows->origin);
        else
            fill_periodic(factor, at, at.time - rows->origin, rows->has_slopes);
    }
}
