/* A model of several members on several scales: its posterior, its file, and rows that are added to it. */
#include "tests/model/support.h"

enum { ROWS = 40 };
static const double POINTS[] = {0.3, 0.6, 0.35, 0.5};

static gpfit_model *fit_mixture(const char *yaml) {
    double x[2 * ROWS], y[ROWS];
    fill_uniform(x, 2 * ROWS, 1);
    fill_normal(y, ROWS, 0.25, 1);
    for (size_t i = 0; i < ROWS; i++)
        y[i] = pow(1.2 + sin(3 * x[2 * i]) + x[2 * i + 1] + y[i], 2);
    gpfit_model *model = fit_model(yaml, x, y, ROWS, 2);
    assert_true(gpfit_model_member_count(model) > 1);
    return model;
}

typedef struct {
    double mean[2], variance[2], covariance[4], mean_gradient[4], variance_gradient[4],
        covariance_gradient[8];
} answer;

static answer posterior_at(gpfit_model *model, const double *values) {
    answer found;
    gpfit_points points = points_of(values, 2);
    gpfit_posterior wanted = {.size = sizeof wanted,
                              .mean = found.mean,
                              .variance = found.variance,
                              .covariance = found.covariance,
                              .mean_gradient = found.mean_gradient,
                              .variance_gradient = found.variance_gradient,
                              .covariance_gradient = found.covariance_gradient};
    succeed(gpfit_model_posterior(model, &points, &wanted, NULL, &error));
    return found;
}

static void the_posterior_is_in_own_units_with_its_gradients(void **state) {
    (void)state;
    gpfit_model *model = fit_mixture(NULL);
    answer at = posterior_at(model, POINTS);
    assert_false(summary_of(model).log_target);
    assert_close(at.mean[0], predict_at(model, POINTS).mean, 1e-9);
    assert_close(at.variance[0], at.covariance[0], 1e-9);
    assert_close(at.covariance[1], at.covariance[2], 1e-12);
    for (size_t k = 0; k < 2; k++) {
        double up[4], down[4], step = 1e-4;
        memcpy(up, POINTS, sizeof up);
        memcpy(down, POINTS, sizeof down);
        up[k] += step;
        down[k] -= step;
        answer above = posterior_at(model, up), below = posterior_at(model, down);
        assert_close(at.mean_gradient[k], (above.mean[0] - below.mean[0]) / (2 * step), 1e-4);
        assert_close(at.variance_gradient[k], (above.variance[0] - below.variance[0]) / (2 * step), 1e-4);
        assert_close(at.covariance_gradient[2 + k], (above.covariance[1] - below.covariance[1]) / (2 * step),
                     1e-4);
    }
    gpfit_model_free(model);
}

static void a_written_logarithm_is_answered_in_logarithms(void **state) {
    (void)state;
    gpfit_model *model = fit_mixture("data: {transform: log}");
    assert_true(summary_of(model).log_target);
    assert_close(posterior_at(model, POINTS).mean[0], log(predict_at(model, POINTS).mean),
                 0.1); /* half the variance apart */
    gpfit_model_free(model);
}

static void the_choice_outlives_saving_adding_and_refitting(void **state) {
    (void)state;
    gpfit_model *model = fit_mixture(NULL);
    size_t members = gpfit_model_member_count(model);
    double before = predict_at(model, POINTS).mean;
    gpfit_arrays more = arrays_of((double[]){0.3, 0.6, 0.9, NAN, 0, 0}, (double[]){20, 5, 1}, 3, 2);
    succeed(gpfit_model_add_arrays(model, &more, NULL, &error));
    assert_true(predict_at(model, POINTS).mean > before + 0.1);
    for (int round = 0; round < 2; round++) {
        gpfit_model *loaded = reload(model);
        assert_int_equal(gpfit_model_member_count(loaded), members);
        assert_false(gpfit_config_has(gpfit_model_config(loaded), "kernel"));
        assert_close(predict_at(loaded, POINTS).sd, predict_at(model, POINTS).sd, 1e-9);
        gpfit_model_free(loaded);
        succeed(gpfit_model_refit(model, NULL, &error));
    }
    succeed(gpfit_model_set_parameter(model, "noise", 0.1, &error));
    assert_int_equal(gpfit_model_member_count(model), 1);
    succeed(gpfit_model_fit(model, NULL, &error));
    assert_int_equal(summary_of(model).rows, ROWS + 3);
    gpfit_model_free(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_posterior_is_in_own_units_with_its_gradients),
                                       cmocka_unit_test(a_written_logarithm_is_answered_in_logarithms),
                                       cmocka_unit_test(the_choice_outlives_saving_adding_and_refitting)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
