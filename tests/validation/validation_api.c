/* What the commands do not reach: fitted models, callbacks and the ends of lists. */
#include "gpfit.h"
#include "tests/support/check.h"

enum { ROWS = 20 };

static int make_model(void **state) {
    double x[ROWS], y[ROWS];
    for (int i = 0; i < ROWS; i++) {
        x[i] = i;
        y[i] = sin(i / 3.0) + 0.1 * cos(i * i);
    }
    gpfit_arrays arrays = {.size = sizeof arrays, .rows = ROWS, .columns = 1, .inputs = x, .target = y};
    gpfit_model *model = NULL;
    int failed =
        gpfit_model_from_arrays(&model, &arrays, NULL, NULL, NULL) || gpfit_model_fit(model, NULL, NULL);
    *state = model;
    return failed;
}

static int free_model(void **state) {
    gpfit_model_free(*state);
    return 0;
}

static gpfit_cv_summary summary_of(gpfit_cv *cv) {
    gpfit_cv_summary summary = GPFIT_INIT(gpfit_cv_summary);
    gpfit_cv_prediction row = GPFIT_INIT(gpfit_cv_prediction);
    gpfit_cv_summarize(cv, &summary);
    assert_true(gpfit_cv_prediction_at(cv, summary.rows - 1, &row));
    assert_int_equal(row.row, ROWS - 1);
    assert_false(gpfit_cv_prediction_at(cv, summary.rows, &row));
    gpfit_cv_free(cv);
    return summary;
}

static void a_fitted_model_scores_as_its_config_does(void **state) {
    gpfit_model *model = *state;
    const gpfit_cv_settings cases[] = {{.size = sizeof *cases},
                                       {.size = sizeof *cases, .folds = 4},
                                       {.size = sizeof *cases, .folds = 4, .refit = true},
                                       {.size = sizeof *cases, .forward = "x0"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        gpfit_cv *of_model, *of_config;
        require(!gpfit_model_cross_validate(&of_model, model, &cases[i], NULL, NULL));
        require(!gpfit_cross_validate(&of_config, gpfit_model_config(model), gpfit_model_table(model),
                                      &cases[i], NULL, NULL));
        gpfit_cv_summary first = summary_of(of_model), second = summary_of(of_config);
        assert_close(first.nlpd, second.nlpd, 0);
        assert_int_equal(first.evaluations > 0, cases[i].refit);
    }
}

static bool refuse(const gpfit_progress *progress, void *calls) {
    assert_true(progress->done <= progress->total);
    ++*(int *)calls;
    return false;
}

static void the_callback_stops_the_work(void **state) {
    int calls = 0;
    gpfit_options options = {.size = sizeof options, .progress = refuse, .context = &calls};
    for (int refit = 0; refit < 2; refit++) {
        gpfit_cv *cv;
        gpfit_cv_settings settings = {.size = sizeof settings, .refit = refit};
        assert_int_equal(gpfit_model_cross_validate(&cv, *state, &settings, &options, NULL),
                         GPFIT_INTERRUPTED);
        assert_null(cv);
    }
    gpfit_importance *importance;
    assert_int_equal(gpfit_model_importance(&importance, *state, NULL, &options, NULL), GPFIT_INTERRUPTED);
    assert_null(importance);
    assert_int_equal(calls, 3);
}

static void a_lone_input_has_all_the_importance(void **state) {
    gpfit_importance *importance;
    require(!gpfit_model_importance(&importance, *state, NULL, NULL, NULL));
    gpfit_input_importance input = GPFIT_INIT(gpfit_input_importance);
    assert_int_equal(gpfit_importance_count(importance), 1);
    assert_true(gpfit_importance_at(importance, 0, &input));
    assert_string_equal(input.name, "x0");
    assert_close(input.total, 1, 0.01);
    assert_false(gpfit_importance_at(importance, 1, &input));
    gpfit_importance_free(importance);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_fitted_model_scores_as_its_config_does),
                                       cmocka_unit_test(the_callback_stops_the_work),
                                       cmocka_unit_test(a_lone_input_has_all_the_importance)};
    return cmocka_run_group_tests(tests, make_model, free_model);
}
