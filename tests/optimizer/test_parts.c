/* Acquisition functions, their gradients through the whole model, and the warp. */
#include <stdlib.h>

#include "core/base/random.h"
#include "core/optimizer/acquisition.h"
#include "core/optimizer/surrogate_set.h"
#include "core/optimizer/warp.h"
#include "tests/optimizer/support.h"

static void log_improvement_is_exact_far_into_the_tail(void **state) {
    (void)state;
    /* z and log(phi(z) + z Phi(z)), from mpmath at 60 digits */
    const double cases[][2] = {{3, 1.0987396653277078},     {0, -0.91893853320467274},
                               {-3.9, -11.410393270072435}, {-4.1, -12.296899546413045},
                               {-11, -66.238841553919095},  {-13, -90.566234662022043},
                               {-40, -808.29856835661996},  {-10000, -50000019.339619307}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        acquisition_term term = acquisition_log_improvement(-cases[i][0], 1, 0);
        assert_close(term.value, cases[i][1], 1e-12 * fabs(cases[i][1]));
        assert_true(term.by_mean < 0 && term.by_variance > 0);
    }
}

static void log_probability_is_exact_in_both_tails(void **state) {
    (void)state;
    const double beyond_50 = -1254.8313611394199, from_30_to_31 = -454.32124395634325;
    assert_close(acquisition_log_probability(50, 1, -INFINITY, 0).value, beyond_50, 1e-9);
    assert_close(acquisition_log_probability(-50, 1, 0, INFINITY).value, beyond_50, 1e-9);
    assert_close(acquisition_log_probability(0, 1, 30, 31).value, from_30_to_31, 1e-9);
    assert_close(acquisition_log_probability(0, 1, -31, -30).value, from_30_to_31, 1e-9);
}

static acquisition_term term_of_kind(int kind, double mean, double variance) {
    if (kind == 5)
        return acquisition_log_learning(variance, fabs(mean) > 1 ? 5 : 0.01);
    if (kind < 2)
        return kind ? acquisition_log_bound(mean, variance, 0, 2)
                    : acquisition_log_improvement(mean, variance, 0);
    return acquisition_log_probability(mean, variance, kind == 2 ? -INFINITY : -1,
                                       kind == 3 ? INFINITY : 0.5);
}

static void terms_have_the_derivatives_of_their_values(void **state) {
    (void)state;
    const double means[] = {-40, -3, -0.2, 0.4, 3, 40}, step = 1e-6, variance = 0.3;
    for (int kind = 0; kind < 6; kind++)
        for (size_t i = 0; i < sizeof means / sizeof *means; i++) {
            double mean = means[i];
            acquisition_term term = term_of_kind(kind, mean, variance);
            double by_mean = term_of_kind(kind, mean + step, variance).value -
                             term_of_kind(kind, mean - step, variance).value;
            double by_variance = term_of_kind(kind, mean, variance + step).value -
                                 term_of_kind(kind, mean, variance - step).value;
            assert_close(term.by_mean, by_mean / (2 * step), 1e-6 * (1 + fabs(term.by_mean)));
            assert_close(term.by_variance, by_variance / (2 * step), 1e-6 * (1 + fabs(term.by_variance)));
        }
}

static void check_score_gradient(const char *config) {
    gpfit_optimizer *optimizer =
        create(MIXED "constraints: {time: {max: 8}}\nnoise: {value: 0.01, fixed: true}\n%s", config);
    double point[MIXED_WIDTH];
    for (int i = 0; i < 16; i++) {
        double time;
        gpfit_trial trial = {.size = sizeof trial, .id = ask(optimizer, point), .constraints = &time};
        time = point[2] * (1 - point[3]);
        trial.value = point[1] > 0.3 ? NAN : mixed_loss(point);
        trial.values = (double[]){trial.value, time};
        assert_int_equal(gpfit_optimizer_tell(optimizer, &trial, NULL, NULL), GPFIT_OK);
    }
    surrogate_set set;
    require(surrogates_fit(&set, optimizer, false, NULL) == GPFIT_OK);
    require(set.models[MODEL_FAILURE] && set.models[MODEL_FIRST_CONSTRAINT]);
    require(surrogates_prepare(&set, random_stream(0, 0), NULL) == GPFIT_OK);
    double at[MIXED_WIDTH] = {1, 0.07, 9.3, 0.42, 0.55}, score, gradient[MIXED_WIDTH];
    require(surrogates_score(&set, at, 1, &score, gradient, NULL) == GPFIT_OK);
    for (size_t i = 1; i < MIXED_WIDTH; i++) {
        double centre = at[i], step = 1e-4 * centre, above, below;
        at[i] = centre + step;
        require(surrogates_score(&set, at, 1, &above, NULL, NULL) == GPFIT_OK);
        at[i] = centre - step;
        require(surrogates_score(&set, at, 1, &below, NULL, NULL) == GPFIT_OK);
        at[i] = centre;
        assert_close(gradient[i], (above - below) / (2 * step), 1e-4 * (1 + fabs(gradient[i])));
    }
    surrogates_release(&set);
    gpfit_optimizer_free(optimizer);
}

static void the_score_has_the_gradient_of_its_value(void **state) {
    (void)state;
    check_score_gradient("goal: minimize\noptimizer: {acquisition: log_ei, initial_trials: 15}");
    check_score_gradient("goal: maximize\noptimizer: {acquisition: noisy_ei, initial_trials: 15}");
    check_score_gradient("goal: {match: 2}\noptimizer: {acquisition: noisy_ei, initial_trials: 15}");
    check_score_gradient("goal: {loss: minimize, time: maximize}\noptimizer: {initial_trials: 15}");
    check_score_gradient("goal: maximize\noptimizer: {acquisition: thompson, initial_trials: 15}");
    check_score_gradient(
        "goal: minimize\noptimizer: {acquisition: ucb, initial_trials: 15}\n"
        "features: {pace: {difference: [{log: lr}, {fill: [momentum, 0]}]}}\n"
        "kernel: {sum: [{rbf: [pace, layers]}, {product: [{matern32: dose}, {hamming: solver}]}]}");
}

static void distance_penalty_has_the_gradient_of_its_value(void **state) {
    (void)state;
    gpfit_optimizer *optimizer = create("goal: minimize\n" MIXED);
    const double points[][MIXED_WIDTH] = {{0, 0.001, 3, 0.1, NAN}, {1, 0.1, 12, 0.7, 0.4}};
    tell(optimizer, points[0], 1);
    tell(optimizer, points[1], NAN);
    tell(optimizer, (double[]){1, 0.072, 11.35, 0.625, 0.555}, 1);
    distance_penalty *penalty =
        distance_penalty_create(optimizer, (trial_role[]){TRIAL_MEASURED, TRIAL_FAILED, TRIAL_RUNNING}, 0);
    require(penalty);
    assert_close(distance_penalty_score(penalty, (double[]){0, 0.002, 4, 0.2, NAN}, NULL), 0, 0);
    double at[MIXED_WIDTH] = {1, 0.07, 11.3, 0.62, 0.55}, gradient[MIXED_WIDTH] = {0};
    assert_true(distance_penalty_score(penalty, at, gradient) < -10);
    for (size_t i = 1; i < MIXED_WIDTH; i++) {
        double centre = at[i], step = 1e-5 * centre;
        at[i] = centre + step;
        double above = distance_penalty_score(penalty, at, NULL);
        at[i] = centre - step;
        double below = distance_penalty_score(penalty, at, NULL);
        at[i] = centre;
        assert_close(gradient[i], (above - below) / (2 * step), 1e-6 * fabs(gradient[i]));
    }
    free(penalty);
    gpfit_optimizer_free(optimizer);
}

static void noise_chooses_the_noisy_acquisition(void **state) {
    (void)state;
    for (int noisy = 0; noisy < 2; noisy++) {
        gpfit_optimizer *optimizer = create("goal: minimize\n" SQUARE);
        gsl_rng *random = random_stream(1, 0);
        for (int i = 0; i < 40; i++) {
            double point[] = {gsl_rng_uniform(random), gsl_rng_uniform(random)};
            tell(optimizer, point, bowl(point) + noisy * 0.2 * gsl_rng_uniform(random));
        }
        surrogate_set set;
        require(surrogates_fit(&set, optimizer, false, NULL) == GPFIT_OK);
        assert_int_equal(set.acquisition, noisy ? ACQUIRE_NOISY_EI : ACQUIRE_LOG_EI);
        surrogates_release(&set);
        gpfit_optimizer_free(optimizer);
    }
}

static void the_warp_inverts_and_has_its_slope(void **state) {
    (void)state;
    const double values[] = {-5, 1.5, 40, 1000};
    warp bend = warp_at_level(1, 1000, 3);
    for (size_t i = 0; i < sizeof values / sizeof *values; i++) {
        double y = values[i];
        assert_close(warp_invert(&bend, warp_apply(&bend, y)), y, 1e-10);
        assert_close(warp_slope(&bend, y), (warp_apply(&bend, y + 1e-5) - warp_apply(&bend, y - 1e-5)) / 2e-5,
                     1e-7);
    }
    assert_true(warp_apply(&bend, 1000) < 100);
}

static void only_absurd_results_count_as_diverged(void **state) {
    (void)state;
    assert_close(warp_last_ordinary((double[]){1, 2, 3, 5, 1e9}, 5), 5, 0);
    assert_close(warp_last_ordinary((double[]){1, 2, 3, 1e9, 1e12, 1e30}, 6), 3, 0);
    assert_close(warp_last_ordinary((double[]){1, 2, 3, 5, 100}, 5), 100, 0);
    assert_close(warp_last_ordinary((double[]){0, 0, 0, 0, 1}, 5), 1, 0);
    assert_close(warp_last_ordinary((double[]){1, 1.001, 1.002, 2, 3, 4}, 6), 4, 0); /* a converged search */
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(log_improvement_is_exact_far_into_the_tail),
        cmocka_unit_test(log_probability_is_exact_in_both_tails),
        cmocka_unit_test(terms_have_the_derivatives_of_their_values),
        cmocka_unit_test(the_score_has_the_gradient_of_its_value),
        cmocka_unit_test(distance_penalty_has_the_gradient_of_its_value),
        cmocka_unit_test(noise_chooses_the_noisy_acquisition),
        cmocka_unit_test(the_warp_inverts_and_has_its_slope),
        cmocka_unit_test(only_absurd_results_count_as_diverged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
