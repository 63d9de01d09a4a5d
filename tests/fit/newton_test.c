#include "core/fit/newton.h"

#include <string.h>

#include "core/base/random.h"
#include "core/parameters/prior.h"
#include "tests/support/check.h"

enum { SIZE = 12 };

/* Coordinate descent from the step says how much more there was to gain. */
static void a_step_nearly_minimizes_the_model_in_its_box(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 200; seed++) {
        gsl_rng *random = random_stream(seed, 0);
        newton_search search;
        require(newton_create(&search, SIZE));
        double lower[SIZE], upper[SIZE], column[SIZE], step[SIZE], gain = 0;
        for (size_t k = 0; k < SIZE + 2; k++) {
            for (size_t i = 0; i < SIZE; i++)
                column[i] = gsl_rng_uniform(random) - 0.4;
            for (size_t i = 0; i < (size_t)SIZE * SIZE; i++)
                search.curvature[i] += column[i / SIZE] * column[i % SIZE];
        }
        for (size_t i = 0; i < SIZE; i++) {
            search.gradient[i] = gsl_rng_uniform(random) - 0.5;
            lower[i] = i % 3 ? -gsl_rng_uniform(random) : 0;
            upper[i] = i % 2 ? 0.3 : INFINITY;
        }
        require(newton_aim(&search, lower, upper));
        for (size_t i = 0; i < SIZE; i++)
            assert_true(search.point[i] >= lower[i] && search.point[i] <= fmin(upper[i], search.radius));
        memcpy(step, search.point, sizeof step);
        for (size_t turn = 0; turn < (size_t)500 * SIZE; turn++) {
            size_t i = turn % SIZE;
            double slope = search.gradient[i], bend = search.curvature[i * SIZE + i], before = step[i];
            for (size_t j = 0; j < SIZE; j++)
                slope += search.curvature[i * SIZE + j] * step[j];
            step[i] = fmin(fmax(before - slope / bend, lower[i]), fmin(upper[i], search.radius));
            gain -= (step[i] - before) * (slope + bend * (step[i] - before) / 2);
        }
        assert_true(search.promised > 0 && gain < 0.1 * search.promised);
        newton_free(&search);
    }
}

static double valley(const double *x, double *gradient) {
    double rise = x[1] - x[0] * x[0];
    gradient[0] = -400 * x[0] * rise - 2 * (1 - x[0]);
    gradient[1] = 200 * rise;
    return x[1] > 1.5 ? NAN : 100 * rise * rise + (1 - x[0]) * (1 - x[0]);
}

static void a_poor_curvature_is_corrected_on_the_way(void **state) {
    (void)state;
    const double lower[] = {-INFINITY, -INFINITY}, upper[] = {0.5, INFINITY};
    newton_search search;
    require(newton_create(&search, 2));
    memcpy(search.origin, (double[]){-1.2, 1}, 2 * sizeof(double));
    search.curvature[0] = search.curvature[3] = 1;
    search.value = valley(search.origin, search.gradient);
    require(newton_aim(&search, lower, upper));
    for (int evaluations = 0; search.promised > 1e-12; evaluations++) {
        double gradient[2], value = valley(search.point, gradient);
        require(evaluations < 100);
        if (!newton_accepts(&search, value)) {
            require(newton_retreat(&search, value, gradient));
            continue;
        }
        newton_advance(&search, value, gradient);
        require(newton_aim(&search, lower, upper));
    }
    assert_close(search.origin[0], 0.5, 0);
    assert_close(search.origin[1], 0.25, 1e-6);
    newton_free(&search);
}

static void it_gives_up_at_a_wall(void **state) {
    (void)state;
    const double lower = -INFINITY, upper = INFINITY;
    newton_search search;
    require(newton_create(&search, 1));
    search.gradient[0] = search.curvature[0] = 1;
    require(newton_aim(&search, &lower, &upper));
    int retreats = 0;
    while (!newton_accepts(&search, NAN) && newton_retreat(&search, NAN, NULL))
        require(++retreats < 4);
    search.curvature[0] = -1;
    assert_false(newton_aim(&search, &lower, &upper));
    newton_free(&search);
}

/* Below a shoulder, the curvature is minus the second derivative by the logarithm, over value^2. */
static void priors_know_their_slopes_and_curvatures(void **state) {
    (void)state;
    prior priors[] = {prior_make(PRIOR_GAMMA, 3, 6), prior_make(PRIOR_HALF_CAUCHY, 2, 0),
                      prior_make(PRIOR_LOGNORMAL, 1, 2), prior_make(PRIOR_LOGNORMAL, 1, 2)};
    priors[0].unit = priors[1].unit = priors[2].unit = 0.7;
    priors[3].shoulder = 3;
    for (prior *belief = priors; belief < priors + 4; belief++)
        for (int power = -2; power < 3; power++) {
            double value = pow(3, power), h = 1e-4, slope, middle = prior_log_density(belief, value, &slope);
            double above = prior_log_density(belief, value * exp(h), NULL),
                   below = prior_log_density(belief, value * exp(-h), NULL);
            assert_close(slope * value, (above - below) / (2 * h), 1e-4);
            if (belief->shoulder == 0 || value < belief->shoulder)
                assert_close(prior_curvature(belief, value, 0) * value * value,
                             (2 * middle - above - below) / (h * h), 1e-4);
        }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_step_nearly_minimizes_the_model_in_its_box),
                                       cmocka_unit_test(a_poor_curvature_is_corrected_on_the_way),
                                       cmocka_unit_test(it_gives_up_at_a_wall),
                                       cmocka_unit_test(priors_know_their_slopes_and_curvatures)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
