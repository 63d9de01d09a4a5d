#include "core/fit/coordinates.h"

#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/fit/resolution.h"

static const double LOGIT_LIMIT = 20, LOADING_STRETCH = 2;
static const double KNEE = 3;            /* times the input's range, or the start if that is longer */
static const double SWITCHED_OFF = 1000; /* ranges: a start beyond this says nothing of the scale */
static const double PAST_KNEE = 1e12;    /* where a lengthscale with no upper bound ends */

static double input_range(const dataset *data, int input) {
    double least = 0, greatest = 0;
    if (input >= 0 && data->rows > 0)
        gsl_stats_minmax(&least, &greatest, data->inputs + input, data->input_count, data->rows);
    return greatest - least;
}

static double stretch_of(const parameter_set *set, const parameter *item, double value, const dataset *data) {
    if (item->kind == PARAMETER_PERIOD && item->input >= 0) { /* an error grows with every cycle */
        double span = dataset_unit(data, (size_t)item->input).span;
        return fmax(1, input_range(data, item->input) * span / value);
    }
    if (item->kind == PARAMETER_SLOPE)
        return 0.5 / item->natural;
    if (item->kind == PARAMETER_ANGLE || item->kind == PARAMETER_LOADING || item->kind == PARAMETER_AT)
        return (item->kind == PARAMETER_AT        ? 50
                : item->kind == PARAMETER_LOADING ? LOADING_STRETCH
                                                  : 1) /
               item->natural;
    if (item->kind == PARAMETER_MEAN && !family_is_discrete(set->observation.likelihood)) {
        double deviation = data->rows > 1 ? gsl_stats_sd(data->target, 1, data->rows) : 0;
        if ((item->input >= 0 || set->observation.likelihood->has_heavy_tails) &&
            item->plausible_high > item->plausible_low)
            deviation = fmin(deviation, item->plausible_high -
                                            item->plausible_low); /* without wild rows, or other labels' */
        return isnormal(deviation) ? 0.5 / deviation : 1;
    }
    return 1;
}

static double knee_of(const parameter *item, double value, const dataset *data) {
    if (item->kind == PARAMETER_LENGTHSCALE && item->belief.shoulder > 0)
        return item->belief.shoulder;
    if (item->kind != PARAMETER_LENGTHSCALE || item->belief.family != PRIOR_NONE || !item->has_units)
        return 0;
    double range = input_range(data, item->input);
    return range > 0 ? KNEE * (value < SWITCHED_OFF * range ? fmax(range, value) : range) : 0;
}

static double coordinate_of(const coordinate_map *map, size_t at, double value) {
    if (map->power[at] != 0)
        return log1p(pow(value / map->knee[at], map->power[at])) / map->power[at];
    if (map->knee[at] > 0)
        return -asinh(fmax(map->knee[at] / value, 1 / PAST_KNEE));
    bool is_signed = parameter_is_signed(map->parameters->items[map->parameter[at]].kind);
    return map->stretch[at] * (is_signed ? value : log(value));
}

static double value_of(const coordinate_map *map, size_t at, double coordinate) {
    if (map->power[at] != 0)
        return map->knee[at] * pow(expm1(map->power[at] * coordinate), 1 / map->power[at]);
    if (map->knee[at] > 0)
        return map->knee[at] / sinh(-coordinate);
    bool is_signed = parameter_is_signed(map->parameters->items[map->parameter[at]].kind);
    return is_signed ? coordinate / map->stretch[at] : exp(coordinate / map->stretch[at]);
}

/* The derivative of value_of. */
static double value_slope(const coordinate_map *map, size_t at, double value) {
    if (map->power[at] != 0)
        return value * (1 + pow(value / map->knee[at], -map->power[at]));
    if (map->knee[at] > 0)
        return value * hypot(1, value / map->knee[at]);
    bool is_signed = parameter_is_signed(map->parameters->items[map->parameter[at]].kind);
    return (is_signed ? 1 : value) / map->stretch[at];
}

static void set_slopes(const coordinate_map *map, const double *values) {
    for (size_t at = 0; at < map->count; at++)
        map->slope[at] = value_slope(map, at, values[map->parameter[at]]);
}

/* After set_slopes. */
static void chain(double *point_gradient, const coordinate_map *map, const double *values,
                  const double *value_gradient) {
    double group_mean = 0; /* by logit i: w_i (g_i - sum of w_j g_j) */
    for (size_t at = 0; at < map->count; at++) {
        size_t i = map->parameter[at];
        const parameter *item = &map->parameters->items[i];
        if (item->kind != PARAMETER_WEIGHT || i == item->group)
            group_mean = 0;
        for (size_t j = i; i == item->group && j < i + item->group_size; j++)
            group_mean += values[j] * value_gradient[j];
        point_gradient[at] = (value_gradient[i] - group_mean) * map->slope[at];
    }
}

void coordinates_pull_back(double *point_gradient, const coordinate_map *map, const double *values,
                           const double *value_gradient) {
    set_slopes(map, values);
    chain(point_gradient, map, values, value_gradient);
}

bool coordinates_create(coordinate_map *map, const parameter_set *parameters, const dataset *data,
                        double *start, bool moves) {
    size_t most = parameters->count;
    *map = (coordinate_map){.parameters = parameters};
    map->parameter = malloc(most * sizeof *map->parameter);
    map->stretch = calloc(8 * most + data->rows, sizeof *map->stretch);
    if (!map->parameter || !map->stretch)
        return false;
    map->knee = map->stretch + most;
    map->power = map->knee + most;
    map->lower = map->power + most;
    map->upper = map->lower + most;
    map->least = map->upper + most;
    map->slope = map->least + most;
    map->scratch = map->slope + most;
    for (size_t i = 0; i < most; i++) {
        const parameter *item = &parameters->items[i];
        if (item->fixed)
            continue;
        size_t at = map->count++;
        bool is_weight = item->kind == PARAMETER_WEIGHT;
        map->parameter[at] = i;
        map->least[at] = moves ? resolved_lower_bound(parameters, i, data, start, map->scratch) : item->low;
        start[i] = fmax(start[i], map->least[at]);
        map->stretch[at] = stretch_of(parameters, item, start[i], data);
        map->knee[at] = knee_of(item, start[i], data);
        map->lower[at] = is_weight ? -LOGIT_LIMIT : coordinate_of(map, at, map->least[at]);
        map->upper[at] = is_weight ? LOGIT_LIMIT : coordinate_of(map, at, item->high);
    }
    return true;
}

/* Of the q that a parameter stands for; 0 if the kernel is linear in no power of it. */
static double power_of(const parameter *item) {
    bool is_variance =
        item->kind == PARAMETER_SCALE || item->kind == PARAMETER_NOISE || item->kind == PARAMETER_OWN;
    return item->kind == PARAMETER_LENGTHSCALE ? -2 : is_variance;
}

/* Let q add to the variance t = q + floor of one direction of the data, whose square is r t. By log q, minus
 * the likelihood has the slope g = a (1 - r) / 2 and the information h = a^2 r / 2, with a = q / t. These
 * give the floor. With many directions, a exceeds 1 and there is none. A parameter that hardly matters would
 * have a huge floor, so that stays where values are plausible. */
static double knee_at_floor(const parameter *item, double value, double gradient, double information) {
    double power = power_of(item), by_log = value / power;
    double g = -gradient * by_log, h = fmax(information * by_log * by_log, 1e-200);
    double root = sqrt(g * g + 2 * h), a = g > 0 ? g + root : 2 * h / (root - g);
    double knee = value * pow(fmax(1 / a - 1, 1e-3), 1 / power);
    return power < 0 ? fmax(knee, fmax(item->belief.shoulder, fmin(value, item->plausible_high)))
                     : fmin(knee, fmax(value, item->plausible_low));
}

/* A scale may shrink while a coregion leaf's own variances grow. Its loadings must then go as far, or they
 * are left on the saddle at 0, where the labels are unrelated. */
static double loading_stretch(const parameter_set *set, const parameter *loading, const double *values) {
    static const double OUTGROWN = 10;
    double least = INFINITY;
    for (size_t i = 0; i < set->count; i++)
        if (set->items[i].kind == PARAMETER_OWN && set->items[i].node == loading->node)
            least = fmin(least, sqrt(values[i]));
    return LOADING_STRETCH /
           (isfinite(least) && least > OUTGROWN * loading->natural ? least : loading->natural);
}

static void adapt_coordinate(coordinate_map *map, size_t at, const double *values, double gradient,
                             double information) {
    const parameter *item = &map->parameters->items[map->parameter[at]];
    double power = power_of(item), value = values[map->parameter[at]];
    if (power != 0 && (item->belief.family == PRIOR_NONE || (power < 0 && item->belief.shoulder > 0))) {
        map->power[at] = power;
        map->knee[at] = knee_at_floor(item, value, gradient, information);
    } else if (parameter_shifts_mean(item->kind) && information > 0) {
        map->stretch[at] = fmin(map->stretch[at], sqrt(information)); /* under a huge scale it may go far */
    } else if (item->kind == PARAMETER_LOADING) {
        map->stretch[at] = loading_stretch(map->parameters, item, values);
    } else {
        return;
    }
    map->lower[at] = coordinate_of(map, at, map->least[at]);
    map->upper[at] =
        coordinate_of(map, at, power < 0 ? fmin(item->high, PAST_KNEE * item->plausible_high) : item->high);
}

/* The information leaves out the slope times the coordinate's own second derivative. That is most of the
 * curvature of a parameter that hardly matters. Among the others it cancels along ridges, so it is capped.
 * The damping keeps one that does not matter at all from wandering. */
static double missing_curvature(const parameter *item, double value, double slope) {
    static const double MOST_BEND = 0.7, DAMPING = 0.003;
    double bend = item->kind == PARAMETER_WEIGHT ? 1 - value : power_of(item);
    return DAMPING + fmin(fmax(-bend * slope, 0), MOST_BEND);
}

void coordinates_straighten(coordinate_map *map) {
    for (size_t at = 0; at < map->count; at++) {
        const parameter *item = &map->parameters->items[map->parameter[at]];
        if (item->kind == PARAMETER_WEIGHT || parameter_shifts_mean(item->kind))
            continue;
        map->knee[at] = 0;
        map->stretch[at] = parameter_is_signed(item->kind) ? 1 / item->natural : 1;
        map->lower[at] = coordinate_of(map, at, map->least[at]);
        map->upper[at] = coordinate_of(map, at, item->high);
    }
}

void coordinates_pull_back_information(double *curvature, const coordinate_map *map, const double *values,
                                       double *information) {
    const parameter *items = map->parameters->items;
    size_t width = map->parameters->count;
    for (const size_t *i = map->parameter; i < map->parameter + map->count; i++)
        information[*i * width + *i] += prior_curvature(&items[*i].belief, values[*i], items[*i].group_size);
    set_slopes(map, values);
    for (size_t at = 0; at < map->count;
         at++) { /* each row is pulled back in its place, and then each column */
        double *row = information + map->parameter[at] * width;
        chain(map->scratch, map, values, row);
        memcpy(row, map->scratch, map->count * sizeof *row);
    }
    for (size_t column = 0; column < map->count; column++) {
        for (size_t i = 0; i < width; i++)
            map->scratch[i] = information[i * width + column];
        chain(curvature + column * map->count, map, values, map->scratch);
    }
}

void coordinates_adapt(double *curvature, coordinate_map *map, const double *values, const double *gradient,
                       double *information) {
    const parameter *items = map->parameters->items;
    for (size_t at = 0; at < map->count; at++) {
        size_t i = map->parameter[at];
        adapt_coordinate(map, at, values, gradient[i], information[i * map->parameters->count + i]);
    }
    coordinates_pull_back_information(curvature, map, values, information);
    chain(map->scratch, map, values, gradient);
    for (size_t at = 0; at < map->count; at++)
        curvature[at * map->count + at] +=
            missing_curvature(&items[map->parameter[at]], values[map->parameter[at]], map->scratch[at]);
}

bool coordinates_below_resolution(const coordinate_map *map, const dataset *data, const double *values) {
    for (size_t at = 0; at < map->count; at++) {
        size_t i = map->parameter[at];
        if (map->parameters->items[i].follows_sampling &&
            values[i] < 0.95 * resolved_lower_bound(map->parameters, i, data, values, map->scratch))
            return true;
    }
    return false;
}

bool coordinates_held_above_resolution(const coordinate_map *map, const dataset *data, const double *values) {
    for (size_t at = 0; at < map->count; at++) {
        size_t i = map->parameter[at];
        if (map->parameters->items[i].follows_sampling && values[i] <= 1.001 * map->least[at] &&
            resolved_lower_bound(map->parameters, i, data, values, map->scratch) < 0.95 * values[i])
            return true;
    }
    return false;
}

/* The kernel depends on q = 1 / lengthscale^2, so the slope by the reciprocal vanishes at 0 whichever way the
 * slope by q points. */
bool coordinates_leave_saddles(double *values, const coordinate_map *map, const double *gradient) {
    bool moved = false;
    for (size_t at = 0; at < map->count; at++) {
        size_t i = map->parameter[at];
        double knee = map->knee[at],
               gain = -gradient[i] * values[i] / 2 * pow(values[i] / knee, 2); /* at the knee */
        if (knee > 0 && map->power[at] == 0 && values[i] > 30 * knee && gain > 10) {
            double released = fmax(knee * sqrt(gain), map->least[at]); /* where the slope promises 1 */
            moved |= released < values[i] / 10;
            values[i] = released < values[i] / 10 ? released : values[i];
        }
    }
    return moved;
}

void coordinates_free(coordinate_map *map) {
    free(map->parameter);
    free(map->stretch);
    *map = (coordinate_map){0};
}

void coordinates_from_values(double *point, const coordinate_map *map, const double *values) {
    for (size_t at = 0; at < map->count; at++) {
        const parameter *item = &map->parameters->items[map->parameter[at]];
        double value = values[map->parameter[at]];
        if (!parameter_is_signed(item->kind))
            value = fmax(value, 1e-300); /* a noise may start at 0 */
        point[at] = coordinate_of(map, at, value);
    }
}

static void normalize(double *weights, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += weights[i];
    for (size_t i = 0; i < count; i++)
        weights[i] /= sum;
}

void coordinates_to_values(double *values, const coordinate_map *map, const double *point) {
    for (size_t at = 0; at < map->count; at++) {
        size_t i = map->parameter[at];
        const parameter *item = &map->parameters->items[i];
        values[i] = value_of(map, at, point[at]);
        if (item->kind == PARAMETER_WEIGHT) {
            if (i + 1 == item->group + item->group_size)
                normalize(values + item->group, item->group_size);
        } else if (point[at] <= map->lower[at] || values[i] < map->least[at]) {
            values[i] = map->least[at]; /* exactly, though exp(log(low)) may differ */
        } else if ((point[at] >= map->upper[at] && isfinite(item->high)) || values[i] > item->high) {
            values[i] = item->high;
        }
    }
}
