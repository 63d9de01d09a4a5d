/* lbfgs.c gives the directions. Here are the search along each, and the rules for when to stop. */
#include "core/fit/minimizer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/fit/lbfgs.h"
#include "core/fit/vectors.h"

enum { RECENT_ITERATIONS = 4, MOST_TRIALS = 20 };

/* Wolfe's conditions: a step gains so much of what the slope promised, and leaves at most so much slope. */
static const double ENOUGH_GAIN = 1e-3, SLOPE_LEFT = 0.9;

/* A point on the line. Its value is counted from the line's start, and is NaN if it was unusable. */
typedef struct {
    double share, value, slope;
} line_point;

struct minimizer {
    minimizer_settings settings;
    size_t dimension;
    minimizer_state state;
    size_t iterations;
    double *lower, *upper;

    /* The model and the line see the function times `scale`, so that no square of a gradient overflows. */
    lbfgs_model model;
    double scale, *point, *direction, *scratch;
    double share, longest_share, first_slope;
    line_point low, high; /* the best so far, and if its share is finite the other end of a bracket */

    double *best, *best_gradient, best_value;
    double *accepted, *accepted_gradient, accepted_value; /* where this line search began */
    double recent[RECENT_ITERATIONS];                     /* earlier accepted values, as a ring */
    double value_at_restart;
    size_t trials; /* in this line search */
    bool met_wall; /* whether one of them was unusable */
};

minimizer *minimizer_create(size_t dimension, const minimizer_settings *settings) {
    minimizer *search = calloc(1, sizeof *search);
    if (!search)
        return NULL;
    search->settings = *settings;
    search->dimension = dimension;
    double **vectors[] = {
        &search->lower,  &search->upper,         &search->point,    &search->direction,
        &search->best,   &search->best_gradient, &search->accepted, &search->accepted_gradient,
        &search->scratch};
    size_t vector_count = sizeof vectors / sizeof *vectors;
    double *block = calloc((vector_count + 2) * dimension + 1, sizeof *block); /* the scratch is three */
    for (size_t i = 0; block && i < vector_count; i++)
        *vectors[i] = block + i * dimension;
    if (block && lbfgs_create(&search->model, dimension, settings->memory))
        return search;
    minimizer_free(search);
    return NULL;
}

void minimizer_free(minimizer *search) {
    if (!search)
        return;
    lbfgs_free(&search->model);
    free(search->lower);
    free(search);
}

static void copy(const minimizer *search, double *to, const double *from) {
    memcpy(to, from, search->dimension * sizeof *to);
}

void minimizer_start(minimizer *search, const double *start, const double *lower, const double *upper) {
    for (size_t i = 0; i < search->dimension; i++)
        search->point[i] = search->best[i] = fmin(fmax(start[i], lower[i]), upper[i]);
    copy(search, search->lower, lower);
    copy(search, search->upper, upper);
    search->state = MINIMIZER_RUNNING;
    search->iterations = 0;
    search->best_value = INFINITY;
}

/* Of the gradient at the best point, without the parts that push against a bound. */
static void projected_gradient(const minimizer *search, double *largest, double *length) {
    double squares = *largest = 0;
    for (size_t i = 0; i < search->dimension; i++) {
        double slope = search->best_gradient[i];
        if (search->best[i] != (slope > 0 ? search->lower[i] : search->upper[i]))
            *largest = fmax(*largest, fabs(slope));
    }
    for (size_t i = 0; *largest > 0 && i < search->dimension; i++) {
        double slope = search->best_gradient[i], share = slope / *largest; /* slope^2 may overflow */
        if (search->best[i] != (slope > 0 ? search->lower[i] : search->upper[i]))
            squares += share * share;
    }
    *length = *largest * sqrt(squares);
}

static double slope_of(const minimizer *search, const double *gradient) {
    double slope = 0;
    for (size_t i = 0; i < search->dimension; i++)
        slope += search->scale * gradient[i] * search->direction[i];
    return slope;
}

static void place_point(minimizer *search, double share) {
    search->share = share;
    step_within(search->point, search->accepted, share, search->direction, search->lower, search->upper,
                search->dimension);
}

/* From the present point. False if the model shows no way down. */
static bool begin_line_search(minimizer *search, double value, const double *gradient) {
    copy(search, search->accepted, search->point);
    copy(search, search->accepted_gradient, gradient);
    search->accepted_value = value;
    search->trials = 0;
    search->met_wall = false;
    double *scaled = search->scratch, *least = scaled + search->dimension, *most = least + search->dimension;
    for (size_t i = 0; i < search->dimension; i++) {
        scaled[i] = search->scale * gradient[i];
        least[i] = search->lower[i] - search->point[i];
        most[i] = search->upper[i] - search->point[i];
    }
    if (!lbfgs_step(search->direction, &search->model, scaled, least, most))
        return false;
    search->longest_share = INFINITY;
    for (size_t i = 0; i < search->dimension; i++)
        if (search->direction[i] != 0)
            search->longest_share =
                fmin(search->longest_share,
                     (search->direction[i] < 0 ? least[i] : most[i]) / search->direction[i]);
    search->first_slope = slope_of(search, gradient);
    search->low = (line_point){.slope = search->first_slope};
    search->high.share = INFINITY;
    place_point(search, 1);
    return true;
}

/* Forgets all curvature, and goes down the gradient from the best point. */
static minimizer_state restart(minimizer *search) {
    double largest, length;
    projected_gradient(search, &largest, &length);
    if (largest <= fmax(search->settings.gradient_tolerance, 1e-300))
        return MINIMIZER_FLAT;
    if (search->iterations >= search->settings.max_iterations)
        return MINIMIZER_ITERATIONS;
    search->scale = 1 / length;
    lbfgs_forget(&search->model, search->settings.first_step > 0 ? 1 / search->settings.first_step : 1);
    search->value_at_restart = search->best_value;
    copy(search, search->point, search->best);
    bool moved = begin_line_search(search, search->best_value, search->best_gradient);
    return moved ? MINIMIZER_RUNNING : MINIMIZER_STALLED;
}

static double least_gain(const minimizer *search) {
    double relative = fmax(search->settings.relative_tolerance, 1e-15) * fmax(fabs(search->best_value), 1);
    return fmax(relative, search->settings.absolute_tolerance);
}

/* A line search led nowhere. The curvature may be to blame, unless forgetting it did not help before. */
static minimizer_state recover(minimizer *search) {
    if (search->value_at_restart - search->best_value <= least_gain(search))
        return search->met_wall ? MINIMIZER_BLOCKED : MINIMIZER_STALLED;
    search->iterations++;
    return restart(search);
}

static bool has_settled(const minimizer *search, double value) {
    const minimizer_settings *settings = &search->settings;
    if (search->accepted_value - value <= settings->relative_tolerance * fmax(fabs(value), 1))
        return true;
    double earlier = search->recent[search->iterations % RECENT_ITERATIONS];
    return search->iterations >= RECENT_ITERATIONS &&
           earlier - value < RECENT_ITERATIONS * settings->absolute_tolerance;
}

static minimizer_state accept_step(minimizer *search, double value, const double *gradient) {
    search->recent[search->iterations++ % RECENT_ITERATIONS] = search->accepted_value;
    double largest, length;
    projected_gradient(search, &largest, &length);
    if (largest <= search->settings.gradient_tolerance)
        return MINIMIZER_FLAT;
    if (search->met_wall && search->accepted_value - value <= least_gain(search))
        return recover(search);
    if (!search->met_wall && has_settled(search, value))
        return MINIMIZER_SETTLED;
    if (search->iterations >= search->settings.max_iterations)
        return MINIMIZER_ITERATIONS;
    double *step = search->scratch, *change = step + search->dimension;
    for (size_t i = 0; i < search->dimension; i++) {
        step[i] = search->point[i] - search->accepted[i];
        change[i] = search->scale * gradient[i] - search->scale * search->accepted_gradient[i];
    }
    lbfgs_learn(&search->model, step, change);
    return begin_line_search(search, value, gradient) ? MINIMIZER_RUNNING : recover(search);
}

/* The minimum of the cubic with both points' values and slopes, as a part of the way from a to b, or NaN. */
static double cubic_minimum(line_point a, line_point b) {
    double way = b.share - a.share, first = a.slope * way, last = b.slope * way,
           bend = first + last - 3 * (b.value - a.value), root = sqrt(bend * bend - first * last);
    return 1 - (last + root - bend) / (last - first + 2 * root);
}

/* Within the bracket. A steep rise misleads the cubic, so the parabola that ignores the far slope has a say.
 */
static double next_in_bracket(line_point low, line_point high) {
    double way = high.share - low.share, part = cubic_minimum(low, high),
           parabola = low.slope * way / (low.slope * way - (high.value - low.value)) / 2;
    if (high.value > low.value && part > parabola)
        part = (part + parabola) / 2;
    return low.share + way * (part > 0 ? fmin(fmax(part, 1e-3), 0.9) : 0.1);
}

static minimizer_state continue_line_search(minimizer *search, double value, const double *gradient) {
    line_point now = {search->share, NAN, NAN}, before = search->low;
    if (gradient)
        now = (line_point){now.share, search->scale * (value - search->accepted_value),
                           slope_of(search, gradient)};
    search->met_wall |= !gradient;
    double promised = -now.share * search->first_slope;
    if (!gradient || !(now.value <= -ENOUGH_GAIN * promised && now.value < before.value)) {
        search->high = now;
    } else if (fabs(now.slope) <= -SLOPE_LEFT * search->first_slope || search->met_wall ||
               (now.slope < 0 && now.share >= search->longest_share)) {
        return accept_step(search, value, gradient);
    } else {
        if (now.slope * (now.share - before.share) > 0)
            search->high = before;
        search->low = now;
    }
    if (++search->trials >= MOST_TRIALS ||
        (search->trials >= 3 && promised <= search->scale * least_gain(search)))
        return recover(search);
    if (isfinite(search->high.share)) {
        place_point(search, next_in_bracket(search->low, search->high));
    } else {
        double part = cubic_minimum(before, now);
        part = part > 1 ? fmin(fmax(part, 2), 5) : 5;
        place_point(search, fmin(before.share + part * (now.share - before.share), search->longest_share));
    }
    return MINIMIZER_RUNNING;
}

static bool is_usable(const minimizer *search, double value, const double *gradient) {
    bool usable = gradient && isfinite(value);
    for (size_t i = 0; usable && i < search->dimension; i++)
        usable = isfinite(gradient[i]);
    return usable;
}

void minimizer_tell(minimizer *search, double value, const double *gradient) {
    if (search->state != MINIMIZER_RUNNING)
        return;
    bool usable = is_usable(search, value, gradient), first = isinf(search->best_value);
    if (usable && value < search->best_value) {
        search->best_value = value;
        copy(search, search->best, search->point);
        copy(search, search->best_gradient, gradient);
    }
    if (first)
        search->state = usable ? restart(search) : MINIMIZER_BAD_START;
    else
        search->state = continue_line_search(search, value, usable ? gradient : NULL);
}

void minimizer_set_tolerance(minimizer *search, double absolute_tolerance) {
    search->settings.absolute_tolerance = absolute_tolerance;
}

const double *minimizer_point(const minimizer *search) {
    return search->point;
}

minimizer_state minimizer_status(const minimizer *search) {
    return search->state;
}

size_t minimizer_iterations(const minimizer *search) {
    return search->iterations;
}

const double *minimizer_best(const minimizer *search, double *value) {
    if (value)
        *value = search->best_value;
    return search->best;
}
