#include "core/fit/minimizer.h"

#include "core/base/random.h"
#include "tests/support/check.h"

typedef double (*objective)(const double *x, double *gradient);

static const minimizer_settings TIGHT = {.memory = 10, .max_iterations = 500, .gradient_tolerance = 1e-9};
static const double LOWEST[] = {-INFINITY, -INFINITY}, HIGHEST[] = {INFINITY, INFINITY};

typedef struct {
    minimizer_state state;
    double x[2], value;
    size_t iterations, unusable;
} outcome;

static outcome minimize(objective f, minimizer_settings settings, double x0, double x1, const double *lower,
                        const double *upper) {
    minimizer *search = minimizer_create(2, &settings);
    require(search);
    outcome result = {0};
    minimizer_start(search, (double[]){x0, x1}, lower, upper);
    while (minimizer_running(search)) {
        double gradient[2], value = f(minimizer_point(search), gradient);
        result.unusable += !isfinite(value);
        minimizer_tell(search, value, gradient);
    }
    const double *best = minimizer_best(search, &result.value);
    result.x[0] = best[0];
    result.x[1] = best[1];
    result.state = minimizer_status(search);
    result.iterations = minimizer_iterations(search);
    minimizer_free(search);
    return result;
}

static double valley(const double *x, double *gradient) {
    double rise = x[1] - x[0] * x[0];
    gradient[0] = -400 * x[0] * rise - 2 * (1 - x[0]);
    gradient[1] = 200 * rise;
    return 100 * rise * rise + (1 - x[0]) * (1 - x[0]);
}

/* Unusable just beside the valley's floor, and just past its end. */
static double walled_valley(const double *x, double *gradient) {
    double value = valley(x, gradient);
    return x[0] > 1.001 || fabs(x[1] - x[0] * x[0]) > 0.05 ? NAN : value;
}

static double slope_into_wall(const double *x, double *gradient) {
    gradient[0] = -1;
    gradient[1] = 0;
    return x[0] > 3.3 ? INFINITY : -x[0];
}

static double huge_valley(const double *x, double *gradient) {
    double value = valley(x, gradient);
    gradient[0] *= 1e200;
    gradient[1] *= 1e200;
    return 1e200 * value;
}

static void finds_the_minimum(void **state) {
    (void)state;
    outcome result = minimize(valley, TIGHT, -1.2, 1, LOWEST, HIGHEST);
    assert_close(result.x[0], 1, 1e-7);
    assert_close(result.x[1], 1, 1e-7);
    assert_true(result.iterations < 50);
    assert_close(minimize(huge_valley, TIGHT, -1.2, 1, LOWEST, HIGHEST).x[0], 1, 1e-7);
}

static void stops_on_a_bound(void **state) {
    (void)state;
    outcome result = minimize(valley, TIGHT, 7, 1, (double[]){-2, -2}, (double[]){0.5, 2});
    assert_true(result.x[0] == 0.5);
    assert_close(result.x[1], 0.25, 1e-7);
    assert_int_equal(result.state, MINIMIZER_FLAT);
}

static void unusable_points_only_shorten_steps(void **state) {
    (void)state;
    outcome result = minimize(walled_valley, TIGHT, -1, 1, LOWEST, HIGHEST);
    assert_true(result.unusable > 5);
    assert_close(result.x[0], 1, 1e-6);
}

static void a_wall_is_not_convergence(void **state) {
    (void)state;
    minimizer_settings loose = TIGHT;
    loose.absolute_tolerance = loose.relative_tolerance = 1e-4;
    outcome result = minimize(slope_into_wall, loose, 0, 0, LOWEST, HIGHEST);
    assert_int_equal(result.state, MINIMIZER_BLOCKED);
    assert_close(result.x[0], 3.3, 0.01);
    assert_int_equal(minimize(slope_into_wall, loose, 4, 0, LOWEST, HIGHEST).state, MINIMIZER_BAD_START);
}

static void keeps_to_the_iteration_limit(void **state) {
    (void)state;
    minimizer_settings brief = TIGHT;
    for (brief.max_iterations = 0; brief.max_iterations < 4; brief.max_iterations++) {
        outcome result = minimize(valley, brief, -1.2, 1, LOWEST, HIGHEST);
        assert_int_equal(result.state, MINIMIZER_ITERATIONS);
        assert_int_equal(result.iterations, brief.max_iterations);
    }
}

static void a_step_too_small_to_move_the_point_ends_it(void **state) {
    (void)state;
    assert_int_equal(minimize(slope_into_wall, TIGHT, -1e20, 0, LOWEST, HIGHEST).state, MINIMIZER_STALLED);
}

static void random_streams_differ(void **state) {
    (void)state;
    unsigned long first = gsl_rng_get(random_stream(0, 1));
    assert_true(first == gsl_rng_get(random_stream(0, 1)));
    assert_true(first != gsl_rng_get(random_stream(1, 0)));
    assert_true(first != gsl_rng_get(random_stream((uint64_t)1 << 32, 1)));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_step_too_small_to_move_the_point_ends_it),
        cmocka_unit_test(finds_the_minimum),
        cmocka_unit_test(stops_on_a_bound),
        cmocka_unit_test(unusable_points_only_shorten_steps),
        cmocka_unit_test(a_wall_is_not_convergence),
        cmocka_unit_test(keeps_to_the_iteration_limit),
        cmocka_unit_test(random_streams_differ),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
