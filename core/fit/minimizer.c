/* liblbfgsb chooses the steps. When to stop is decided here, because the library takes a step that was
 * cut short by an unusable point for convergence. */
#include "core/fit/minimizer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/fit/lbfgsb.h"

enum { RECENT_ITERATIONS = 4 };

struct minimizer {
    minimizer_settings settings;
    size_t dimension;
    minimizer_state state;
    size_t iterations;
    double *lower, *upper;

    /* The library sees the function times `scale`, which gives its first step the wanted length. */
    lbfgsb_state library;
    double *point, *scaled_gradient, scale;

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
        &search->lower, &search->upper,         &search->point,    &search->scaled_gradient,
        &search->best,  &search->best_gradient, &search->accepted, &search->accepted_gradient};
    size_t vector_count = sizeof vectors / sizeof *vectors;
    double *block = calloc(vector_count * dimension + 1, sizeof *block);
    for (size_t i = 0; block && i < vector_count; i++)
        *vectors[i] = block + i * dimension;
    if (block && lbfgsb_create(&search->library, dimension, settings->memory))
        return search;
    minimizer_free(search);
    return NULL;
}

void minimizer_free(minimizer *search) {
    if (!search)
        return;
    lbfgsb_free(&search->library);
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

static lbfgsb_request call_library(minimizer *search, double value, const double *gradient) {
    for (size_t i = 0; i < search->dimension; i++)
        search->scaled_gradient[i] = gradient ? search->scale * gradient[i] : 0;
    return lbfgsb_advance(&search->library, search->point, search->scale * value, search->scaled_gradient);
}

static void begin_line_search(minimizer *search, double value, const double *gradient) {
    copy(search, search->accepted, search->point);
    copy(search, search->accepted_gradient, gradient);
    search->accepted_value = value;
    search->trials = 0;
    search->met_wall = false;
}

/* Forgets all curvature, and goes down the gradient from the best point. */
static minimizer_state restart(minimizer *search) {
    double largest, length;
    projected_gradient(search, &largest, &length);
    if (largest <= fmax(search->settings.gradient_tolerance, 1e-300))
        return MINIMIZER_FLAT;
    if (search->iterations >= search->settings.max_iterations)
        return MINIMIZER_ITERATIONS;
    search->scale = (search->settings.first_step > 0 ? search->settings.first_step : 1) / length;
    search->value_at_restart = search->best_value;
    copy(search, search->point, search->best);
    lbfgsb_start(&search->library, search->point, search->lower, search->upper);
    begin_line_search(search, search->best_value, search->best_gradient);
    bool moved = call_library(search, search->best_value, search->best_gradient) == LBFGSB_EVALUATE;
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

/* What the slope at the start of the line search promises for the present step. */
static double promised_gain(const minimizer *search) {
    double gain = 0;
    for (size_t i = 0; i < search->dimension; i++)
        gain += search->accepted_gradient[i] * (search->accepted[i] - search->point[i]);
    return fabs(gain);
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
    begin_line_search(search, value, gradient);
    return call_library(search, value, gradient) == LBFGSB_EVALUATE ? MINIMIZER_RUNNING : recover(search);
}

static minimizer_state continue_line_search(minimizer *search, double value, const double *gradient) {
    double promised = promised_gain(search);
    search->trials++;
    if (!gradient) {
        /* As far above the start as the slope promised below it: the next step is about a tenth as long. */
        search->met_wall = true;
        value = search->accepted_value + promised;
    }
    lbfgsb_request request = call_library(search, value, gradient);
    if (request == LBFGSB_ACCEPTED && gradient)
        return accept_step(search, value, gradient);
    bool worthwhile = search->trials < 3 || promised > least_gain(search);
    return request == LBFGSB_EVALUATE && worthwhile ? MINIMIZER_RUNNING : recover(search);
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
