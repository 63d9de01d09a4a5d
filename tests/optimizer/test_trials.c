/* What ask promises of any suggestion, what tell accepts, and saving. */
#include <stdio.h>
#include <string.h>

#include "tests/optimizer/support.h"

#define FIXTURE GPFIT_SOURCE_DIR "/tests/optimizer/fixtures/optimizer-v1.json"

static void the_start_is_a_latin_hypercube_in_60_dimensions(void **state) {
    (void)state;
    enum { WIDTH = 60, COUNT = 16 };
    char space[WIDTH * 32], *end = space;
    for (int i = 0; i < WIDTH; i++)
        end += sprintf(end, "x%d: {range: [0, 1]}, ", i);
    gpfit_optimizer *optimizer = create("goal: minimize\noptimizer: {initial_trials: 8}\nspace: {%s}", space);
    double points[COUNT][WIDTH];
    require(gpfit_optimizer_ask(optimizer, COUNT, points[0], NULL, NULL, NULL) == GPFIT_OK);
    for (int i = 0; i < WIDTH; i++)
        assert_close(points[0][i], 0.5, 1.0 / 8);
    for (int count = 8; count <= COUNT; count *= 2)
        for (int i = 0; i < WIDTH; i++) {
            unsigned strata = 0;
            for (int k = 0; k < count; k++)
                strata |= 1u << (int)(points[k][i] * count);
            assert_int_equal(strata, (1u << count) - 1);
        }
    gpfit_optimizer_free(optimizer);
}

/* The optimum is a corner, where rounding and bounds are most easily overstepped. */
static void suggestions_are_valid_and_never_repeat(void **state) {
    (void)state;
    enum { BATCH = 3, COUNT = 30 };
    gpfit_optimizer *optimizer = create("goal: maximize\n" MIXED);
    double points[COUNT][MIXED_WIDTH];
    for (size_t k = 0; k < COUNT; k++) {
        if (k % BATCH == 0)
            require(gpfit_optimizer_ask(optimizer, BATCH, points[k], NULL, NULL, NULL) == GPFIT_OK);
        const double *p = points[k];
        assert_true(p[0] == 0 ? isnan(p[4]) : p[0] == 1 && p[4] >= 0 && p[4] <= 0.99);
        assert_true(p[1] >= 1e-4 && p[1] <= 1);
        assert_true(p[2] >= 1 && p[2] <= 20 && p[2] == floor(p[2]));
        assert_true(p[3] >= 0 && p[3] <= 1 && p[3] == round(p[3] * 10) / 10);
        for (size_t earlier = 0; earlier < k; earlier++)
            assert_memory_not_equal(points[earlier], p, sizeof points[k]);
        tell(optimizer, p, p[0] - log(p[1]) + p[2] / 10 + p[3]);
    }
    assert_close(best_value(optimizer), 1 - log(1e-4) + 2 + 1, 1e-12);
    assert_int_equal(gpfit_optimizer_trial_count(optimizer), COUNT);
    gpfit_optimizer_free(optimizer);
}

#define TREE /* 2 * (1 + 4 + 1) points */                                                                    \
    "goal: minimize\nspace: {depth: {range: [1, 4], integer: true, when: {kind: b}}, "                       \
    "kind: {choices: [a, b, c]}, dose: {range: [0, 0.5], step: 0.3}}\n"

static void a_finite_space_is_tried_once_and_then_says_so(void **state) {
    (void)state;
    gpfit_optimizer *optimizer = create(TREE "optimizer: {initial_trials: 3}");
    double points[4][3];
    uint64_t seen = 0;
    for (int k = 0; k < 10; k++) {
        const double *p = points[0];
        ask(optimizer, points[0]);
        seen |= (uint64_t)1 << (int)((isnan(p[0]) ? 0 : p[0]) + 5 * p[1] + 15 * (p[2] > 0));
        if (k % 3)
            tell(optimizer, p, k == 4 ? NAN : p[1] + p[2]);
    }
    assert_int_equal(__builtin_popcountll(seen), 10);
    gpfit_error error = GPFIT_INIT(gpfit_error);
    assert_int_equal(gpfit_optimizer_ask(optimizer, 4, points[0], NULL, NULL, &error), GPFIT_FAILED);
    assert_non_null(strstr(error.message, "exhausted"));
    size_t suggested;
    assert_int_equal(gpfit_optimizer_ask(optimizer, 4, points[0], NULL, &suggested, NULL), GPFIT_OK);
    assert_int_equal(suggested, 2);

    gpfit_trial abandoned = {.size = sizeof abandoned, .id = 1, .state = GPFIT_TRIAL_ABANDONED};
    assert_int_equal(gpfit_optimizer_tell(optimizer, &abandoned, NULL, NULL), GPFIT_OK);
    ask(optimizer, points[0]);
    assert_memory_equal(points[0], trial_of(optimizer, 1).point, sizeof points[0]);
    gpfit_optimizer_free(optimizer);
}

static double tree_loss(const double *point) {
    return point[1] + point[2];
}

static void points_repeat_when_that_is_asked_for(void **state) {
    (void)state;
    gpfit_optimizer *optimizer = create(TREE "optimizer: {repeats: true}");
    run_rounds(optimizer, tree_loss, 15);
    assert_int_equal(gpfit_optimizer_state_count(optimizer, GPFIT_TRIAL_DONE), 15);
    gpfit_optimizer_free(optimizer);
}

static void tell_takes_adjusted_unasked_and_repeated_points(void **state) {
    (void)state;
    gpfit_optimizer *optimizer = create("goal: minimize\noptimizer: {initial_trials: 2}\n" SQUARE);
    double asked[2], adjusted[] = {0.25, 0.5}, outside[] = {-3, 7};
    gpfit_trial trial = {.size = sizeof trial, .id = ask(optimizer, asked), .point = adjusted, .value = 1};
    assert_int_equal(gpfit_optimizer_tell(optimizer, &trial, NULL, NULL), GPFIT_OK);
    assert_memory_equal(trial_of(optimizer, 1).point, adjusted, sizeof adjusted);
    tell(optimizer, adjusted, 1.2);
    tell(optimizer, outside, 0.5);
    size_t id = ask(optimizer, asked);
    assert_true(asked[0] >= 0 && asked[0] <= 1 && asked[1] >= 0 && asked[1] <= 1);
    tell(optimizer, asked, INFINITY);
    assert_int_equal(trial_of(optimizer, id).state, GPFIT_TRIAL_FAILED);
    assert_int_equal(gpfit_optimizer_trial_count(optimizer), 4);
    assert_int_equal(gpfit_optimizer_best_seen(optimizer), 1); /* the third lies outside */
    gpfit_optimizer_free(optimizer);
}

static void expect_refusal(gpfit_optimizer *optimizer, gpfit_trial trial, const char *cause) {
    gpfit_error error = GPFIT_INIT(gpfit_error);
    trial.size = sizeof trial;
    assert_int_equal(gpfit_optimizer_tell(optimizer, &trial, NULL, &error), GPFIT_BAD_INPUT);
    assert_non_null(strstr(error.message, cause));
    assert_int_equal(gpfit_optimizer_trial_count(optimizer), 0);
}

static void tell_refuses_what_cannot_be_modelled(void **state) {
    (void)state;
    gpfit_optimizer *optimizer = create("goal: minimize\ndata: {transform: log}\n" MIXED);
    const double good[] = {0, 0.1, 2, 0.5, NAN};
    expect_refusal(optimizer, (gpfit_trial){.point = (double[]){1, 0.1, 2, 0.5, NAN}, .value = 1},
                   "'momentum' has no");
    expect_refusal(optimizer, (gpfit_trial){.point = (double[]){0, 0, 2, 0.5, NAN}, .value = 1},
                   "'lr' is on a log");
    expect_refusal(optimizer, (gpfit_trial){.point = (double[]){0.5, 1, 2, 0.5, NAN}, .value = 1},
                   "'solver' must be");
    expect_refusal(optimizer, (gpfit_trial){.point = good, .value = -1}, "must be positive");
    expect_refusal(optimizer, (gpfit_trial){.point = good, .value = 1, .variance = -1}, "variance");
    expect_refusal(optimizer, (gpfit_trial){.id = 3}, "no trial 3");
    expect_refusal(optimizer, (gpfit_trial){.value = 1}, "needs a point");
    gpfit_optimizer_free(optimizer);
}

static void history_from_another_space_still_trains_the_model(void **state) {
    (void)state;
    gpfit_optimizer *optimizer = create("goal: minimize\ndata: {empty_inputs: fill}\n" MIXED);
    for (int i = 0; i < 15; i++) { /* a third solver, and no dose */
        double point[] = {i % 3, pow(10, -4 + i / 4.0), 7, NAN, 0.8};
        tell(optimizer, point, pow(log10(point[1]) + 2, 2));
    }
    double point[MIXED_WIDTH];
    ask(optimizer, point);
    assert_true(point[0] < 2);
    assert_close(log10(point[1]), -2, 0.3);
    gpfit_optimizer_free(optimizer);
}

static void assert_same_future(gpfit_optimizer *a, gpfit_optimizer *b, size_t rounds) {
    run_rounds(a, mixed_loss, rounds);
    run_rounds(b, mixed_loss, rounds);
    assert_int_equal(gpfit_optimizer_trial_count(a), gpfit_optimizer_trial_count(b));
    for (size_t id = 1; id <= gpfit_optimizer_trial_count(a); id++) {
        assert_int_equal(trial_of(a, id).state, trial_of(b, id).state);
        assert_memory_equal(trial_of(a, id).point, trial_of(b, id).point, MIXED_WIDTH * sizeof(double));
    }
}

static void the_same_seed_gives_the_same_suggestions(void **state) {
    (void)state;
    gpfit_optimizer *first = create("goal: minimize\nfit: {seed: 5}\n" MIXED), *second;
    gpfit_options threaded = {.size = sizeof threaded, .backend = GPFIT_BACKEND_CPU, .threads = 2};
    require(gpfit_optimizer_from_yaml(&second, "goal: minimize\nfit: {seed: 5}\n" MIXED, &threaded, NULL) ==
            GPFIT_OK);
    assert_same_future(first, second, 14);
    size_t id;
    assert_int_equal(gpfit_optimizer_best_predicted(first, &id, NULL, NULL, NULL), GPFIT_OK);
    assert_same_future(first, second, 3);

    gpfit_optimizer *other = create("goal: minimize\nfit: {seed: 6}\n" MIXED);
    double point[MIXED_WIDTH];
    ask(other, point);
    assert_true(point[1] != trial_of(first, 1).point[1]);
    gpfit_optimizer_free(first);
    gpfit_optimizer_free(second);
    gpfit_optimizer_free(other);
}

static void a_saved_optimizer_goes_on_as_the_original_does(void **state) {
    (void)state;
    gpfit_optimizer *original = create("goal: minimize\n" MIXED), *resumed;
    double point[MIXED_WIDTH];
    run_rounds(original, mixed_loss, 13);
    ask(original, point);
    tell(original, point, NAN);
    ask(original, point);
    char *json;
    require(gpfit_optimizer_to_json(original, &json, NULL) == GPFIT_OK);
    gpfit_options options = {.size = sizeof options, .backend = GPFIT_BACKEND_CPU};
    require(gpfit_optimizer_from_json(&resumed, json, &options, NULL) == GPFIT_OK);
    assert_int_equal(gpfit_optimizer_state_count(resumed, GPFIT_TRIAL_PENDING), 1);
    assert_same_future(original, resumed, 3);
    gpfit_optimizer_free(original);
    gpfit_optimizer_free(resumed);

    gpfit_error error = GPFIT_INIT(gpfit_error);
    strstr(json, "pending")[0] = 'b';
    assert_int_equal(gpfit_optimizer_from_json(&resumed, json, NULL, &error), GPFIT_BAD_INPUT);
    assert_non_null(strstr(error.message, "trial 15 is damaged"));
    strstr(json, "\"version\":3")[10] = '9';
    assert_int_equal(gpfit_optimizer_from_json(&resumed, json, NULL, &error), GPFIT_BAD_INPUT);
    assert_non_null(strstr(error.message, "version 9"));
    json[strlen(json) / 2] = '\0';
    assert_int_equal(gpfit_optimizer_from_json(&resumed, json, NULL, NULL), GPFIT_BAD_INPUT);
    assert_null(resumed);
    gpfit_free(json);
}

static void the_first_saved_format_still_loads(void **state) {
    (void)state;
    gpfit_optimizer *optimizer, *again;
    require(gpfit_optimizer_load(&optimizer, FIXTURE, NULL, NULL) == GPFIT_OK);
    assert_int_equal(gpfit_optimizer_state_count(optimizer, GPFIT_TRIAL_DONE), 12);
    assert_int_equal(gpfit_optimizer_state_count(optimizer, GPFIT_TRIAL_FAILED), 1);
    assert_int_equal(gpfit_optimizer_state_count(optimizer, GPFIT_TRIAL_PENDING), 1);
    assert_int_equal(gpfit_optimizer_state_count(optimizer, GPFIT_TRIAL_ABANDONED), 1);
    assert_close(trial_of(optimizer, 1).value, mixed_loss(trial_of(optimizer, 1).point), 1e-12);
    require(gpfit_optimizer_save(optimizer, "resaved-optimizer.json", NULL) == GPFIT_OK);
    require(gpfit_optimizer_load(&again, "resaved-optimizer.json", NULL, NULL) == GPFIT_OK);
    remove("resaved-optimizer.json");
    assert_same_future(optimizer, again, 1);
    gpfit_optimizer_free(optimizer);
    gpfit_optimizer_free(again);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_start_is_a_latin_hypercube_in_60_dimensions),
        cmocka_unit_test(suggestions_are_valid_and_never_repeat),
        cmocka_unit_test(a_finite_space_is_tried_once_and_then_says_so),
        cmocka_unit_test(points_repeat_when_that_is_asked_for),
        cmocka_unit_test(tell_takes_adjusted_unasked_and_repeated_points),
        cmocka_unit_test(tell_refuses_what_cannot_be_modelled),
        cmocka_unit_test(history_from_another_space_still_trains_the_model),
        cmocka_unit_test(the_same_seed_gives_the_same_suggestions),
        cmocka_unit_test(a_saved_optimizer_goes_on_as_the_original_does),
        cmocka_unit_test(the_first_saved_format_still_loads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
