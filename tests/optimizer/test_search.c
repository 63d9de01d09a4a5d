/* That the search finds what it should. Each limit is far below what random trials would reach. */
#include <gsl/gsl_randist.h>

#include "core/base/random.h"
#include "tests/optimizer/support.h"

static double hill(const double *point) {
    return 1e6 - 1e-3 * bowl(point);
}

static void every_acquisition_finds_the_optimum_of_either_goal(void **state) {
    (void)state;
    const char *const names[] = {"auto", "log_ei", "noisy_ei", "ucb", "thompson"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        gpfit_optimizer *optimizer = create("goal: %s\noptimizer: {acquisition: %s}\n" SQUARE,
                                            i % 2 ? "maximize" : "minimize", names[i]);
        run_rounds(optimizer, i % 2 ? hill : bowl, 18);
        assert_close(bowl(trial_of(optimizer, gpfit_optimizer_best_seen(optimizer)).point), 0, 2e-4);
        gpfit_optimizer_free(optimizer);
    }
}

static void a_mixed_conditional_space_is_solved(void **state) {
    (void)state;
    gpfit_optimizer *optimizer = create("goal: minimize\n" MIXED);
    run_rounds(optimizer, mixed_loss, 40);
    assert_close(best_value(optimizer), 0, 0.005);
    gpfit_optimizer_free(optimizer);
}

static void a_batch_spreads_out(void **state) {
    (void)state;
    enum { BATCH = 4 };
    gpfit_optimizer *optimizer = create("goal: minimize\noptimizer: {initial_trials: 4}\n" SQUARE);
    run_rounds(optimizer, bowl, 4);
    double points[BATCH][2];
    require(gpfit_optimizer_ask(optimizer, BATCH - 1, points[0], NULL, NULL, NULL) == GPFIT_OK);
    ask(optimizer, points[BATCH - 1]);
    for (size_t a = 0; a < BATCH; a++)
        for (size_t b = 0; b < a; b++)
            assert_true(hypot(points[a][0] - points[b][0], points[a][1] - points[b][1]) > 0.03);
    gpfit_optimizer_free(optimizer);
}

/* The bowl's centre is infeasible, and so is most of the square. The answer is (0.55, 0.85). */
static void measured_constraints_are_met(void **state) {
    (void)state;
    gpfit_optimizer *optimizer =
        create("goal: minimize\nconstraints: {sum: {min: 1.4}, gap: {min: -0.4, max: 0}}\n" SQUARE);
    for (int i = 0; i < 22; i++) {
        double point[2], measured[2];
        gpfit_trial trial = {.size = sizeof trial, .id = ask(optimizer, point), .constraints = measured};
        trial.value = bowl(point);
        measured[0] = point[0] + point[1];
        measured[1] = point[0] - point[1];
        require(gpfit_optimizer_tell(optimizer, &trial, NULL, NULL) == GPFIT_OK);
    }
    assert_true(best_value(optimizer) >= 0.125 - 1e-9);
    assert_close(best_value(optimizer), 0.125, 0.003);
    gpfit_optimizer_free(optimizer);
}

static double fails_on_the_right(const double *point) {
    return point[0] > 0.5 ? NAN : bowl(point);
}

static void a_region_of_failures_is_avoided(void **state) {
    (void)state;
    gpfit_optimizer *optimizer = create("goal: minimize\n" SQUARE);
    run_rounds(optimizer, fails_on_the_right, 10);
    size_t early = gpfit_optimizer_state_count(optimizer, GPFIT_TRIAL_FAILED);
    run_rounds(optimizer, fails_on_the_right, 24);
    assert_in_range(gpfit_optimizer_state_count(optimizer, GPFIT_TRIAL_FAILED) - early, 0,
                    4); /* chance: 12 */
    assert_close(best_value(optimizer), 0, 1e-4);
    gpfit_optimizer_free(optimizer);
}

static double best_at_the_brink(const double *point) {
    return point[0] > 0.6 ? NAN : 0.6 - point[0] + pow(point[1] - 0.3, 2);
}

static void an_optimum_beside_failures_is_approached_from_the_safe_side(void **state) {
    (void)state;
    for (int seed = 0; seed < 3; seed++) {
        gpfit_optimizer *optimizer = create("goal: minimize\nfit: {seed: %d}\n" SQUARE, seed);
        run_rounds(optimizer, best_at_the_brink, 40);
        assert_in_range(gpfit_optimizer_state_count(optimizer, GPFIT_TRIAL_FAILED), 0, 20);
        assert_close(best_value(optimizer), 0, 0.015);
        gpfit_optimizer_free(optimizer);
    }
}

static void a_lone_success_among_failures_is_followed(void **state) {
    (void)state;
    gpfit_optimizer *optimizer = create("goal: minimize\n" SQUARE);
    for (int row = 0; row < 4; row++)
        for (int column = 0; column < 4; column++)
            tell(optimizer, (double[]){row / 3.0, column / 3.0}, row == 1 && column == 2 ? 1 : NAN);
    double point[2];
    ask(optimizer, point);
    assert_close(hypot(point[0] - 1 / 3.0, point[1] - 2 / 3.0), 0, 0.1);
    gpfit_optimizer_free(optimizer);
}

static double capped(const double *point) {
    return fmin(expm1(15 * bowl(point)), 20);
}

static void terrible_results_do_not_flatten_the_model(void **state) {
    (void)state;
    gpfit_optimizer *optimizer = create("goal: minimize\n" SQUARE);
    tell(optimizer, (double[]){0.9, 0.1}, 1e9);
    run_rounds(optimizer, bowl, 19);
    assert_close(best_value(optimizer), 0, 2e-4);
    gpfit_optimizer_free(optimizer);

    optimizer = create("goal: minimize\n" SQUARE);
    run_rounds(optimizer, capped, 24);
    assert_close(best_value(optimizer), 0, 15 * 2e-4);
    gpfit_optimizer_free(optimizer);
}

static void the_best_predicted_sees_through_a_lucky_result(void **state) {
    (void)state;
    gpfit_optimizer *optimizer = create("goal: minimize\n" SQUARE);
    gsl_rng *random = random_stream(3, 0);
    for (int i = 0; i < 60; i++) {
        double point[] = {gsl_rng_uniform(random), gsl_rng_uniform(random)};
        tell(optimizer, point, 5 + bowl(point) + gsl_ran_gaussian(random, 0.03));
    }
    gpfit_trial lucky = {.size = sizeof lucky, .point = (double[]){0.9, 0.1}, .value = 4, .variance = 4};
    size_t lucky_id, id;
    require(gpfit_optimizer_tell(optimizer, &lucky, &lucky_id, NULL) == GPFIT_OK);
    double value, sd;
    require(gpfit_optimizer_best_predicted(optimizer, &id, &value, &sd, NULL) == GPFIT_OK);
    assert_int_equal(gpfit_optimizer_best_seen(optimizer), lucky_id);
    double truth = 5 + bowl(trial_of(optimizer, id).point);
    assert_close(truth, 5, 0.03);
    assert_true(sd > 0.002 && sd < 0.03);
    assert_close(value, truth, 3 * sd);
    gpfit_optimizer_free(optimizer);
}

/* Rates above 0.3 fail. The best is 0, at (0.01, 32, adam), and its three neighbours tie at 0.5. */
static double stepped_loss(const double *point) {
    return point[0] > 0.3 ? NAN : pow(log10(point[0]) + 2, 2) + fabs(point[1] - 32) / 32 + point[2] / 2;
}

static void one_failure_does_not_rule_out_its_discrete_settings(void **state) {
    (void)state;
    gpfit_optimizer *optimizer = create("goal: minimize\nspace:\n"
                                        "  rate: {range: [1.0e-4, 1], log: true}\n"
                                        "  batch: {range: [16, 64], step: 16}\n"
                                        "  solver: {choices: [adam, sgd]}\n");
    const double rates[] = {0.0003, 0.003, 0.009, 0.01, 0.011, 0.04, 0.29};
    for (int batch = 16; batch <= 64; batch += 16)
        for (int solver = 0; solver < 2; solver++)
            for (size_t i = 0; i < sizeof rates / sizeof *rates && (batch != 32 || solver); i++) {
                double point[] = {rates[i], batch, solver};
                tell(optimizer, point, stepped_loss(point));
            }
    tell(optimizer, (double[]){0.32, 32, 0}, NAN);
    run_rounds(optimizer, stepped_loss, 10);
    assert_close(best_value(optimizer), 0, 0.01);
    gpfit_optimizer_free(optimizer);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_acquisition_finds_the_optimum_of_either_goal),
        cmocka_unit_test(a_mixed_conditional_space_is_solved),
        cmocka_unit_test(a_batch_spreads_out),
        cmocka_unit_test(measured_constraints_are_met),
        cmocka_unit_test(a_region_of_failures_is_avoided),
        cmocka_unit_test(an_optimum_beside_failures_is_approached_from_the_safe_side),
        cmocka_unit_test(a_lone_success_among_failures_is_followed),
        cmocka_unit_test(one_failure_does_not_rule_out_its_discrete_settings),
        cmocka_unit_test(terrible_results_do_not_flatten_the_model),
        cmocka_unit_test(the_best_predicted_sees_through_a_lucky_result),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
