/* Fits that often die or quietly go wrong, each with its right answer. */
#include <gsl/gsl_statistics_double.h>

#include "tests/model/support.h"

static void rows_that_nearly_coincide(void **state) {
    (void)state;
    double x[45] = {[40] = 0, 0.2, 0.4, 0.8, 1}, y[45];
    for (size_t i = 0; i < 45; i++) {
        x[i] = i < 40 ? 0.6 + 1e-9 * (double)i / 40 : x[i];
        y[i] = sin(3 * x[i]);
    }
    const char *configs[] = {PLAIN, "kernel: rbf", "{kernel: rbf, noise: {value: 0, fixed: true}}"};
    for (size_t k = 0; k < 3; k++) {
        gpfit_model *model = fit_model(configs[k], x, y, 45, 1), *loaded = reload(model);
        assert_close(predict_at(model, (double[]){0.6}).mean, sin(1.8), 1e-4);
        assert_close(predict_at(model, (double[]){0.5}).mean, sin(1.5), 0.01);
        double jitter = summary_of(model).jitter;
        assert_true((jitter > 0) == (k == 2));
        assert_true((jitter > 0) == (warning_with(model, "jitter of") != NULL));
        assert_true(summary_of(loaded).jitter == jitter);
        assert_true(predict_at(loaded, (double[]){0.5}).sd == predict_at(model, (double[]){0.5}).sd);
        gpfit_model_free(model);
        gpfit_model_free(loaded);
    }
}

static void jitter_is_noise_to_a_prediction_too(void **state) {
    (void)state;
    double x[] = {0.3, 0.3, 0, 0.7, 1}, y[] = {0.8, 0.8, 0, -0.4, 0.1};
    gpfit_model *model =
        make_model("{kernel: {rbf: x0, scale: 1}, noise: {value: 0, fixed: true}}", x, y, 5, 1);
    forecast at = predict_at(model, x + 1);
    double jitter = summary_of(model).jitter * gsl_stats_variance(y, 1, 5);
    assert_true(jitter > 0);
    assert_close(at.sd * at.sd - at.sd_latent * at.sd_latent, jitter, 1e-6 * jitter);
    gpfit_model_free(model);
}

static void repeated_inputs_become_noise(void **state) {
    (void)state;
    double x[60], y[60];
    for (size_t i = 0; i < 60; i++) {
        x[i] = (double)(i % 6);
        y[i] = 3 * sin(x[i]) + (i / 6 % 2 ? 0.5 : -0.5);
    }
    for (size_t k = 0; k < 2; k++) {
        gpfit_model *model = fit_model(k ? "kernel: rbf" : NULL, x, y, 60, 1);
        assert_close(sqrt(parameter_named(model, "noise").own_value), 0.5, 0.05);
        assert_close(predict_at(model, (double[]){2}).mean, 3 * sin(2), 0.1);
        gpfit_model_free(model);
    }
}

typedef struct {
    double offset, input_factor, target_factor;
} change_of_units;

static forecast forecast_in_units(const char *yaml, change_of_units units) {
    double x[25], y[25];
    fill_normal(y, 25, 0.1, 3);
    for (size_t i = 0; i < 25; i++) {
        x[i] = units.offset + units.input_factor * 200 * (double)i;
        y[i] = units.target_factor * (y[i] + sin(0.3 * (double)i));
    }
    gpfit_model *model = fit_model(yaml, x, y, 25, 1);
    forecast at = predict_at(model, (double[]){units.offset + units.input_factor * 1300});
    gpfit_model_free(model);
    return (forecast){.mean = at.mean / units.target_factor, .sd = at.sd / units.target_factor};
}

static void units_do_not_matter(void **state) {
    (void)state;
    const change_of_units changes[] = {{1e13, 1, 1}, {0, 1e9, 1}, {0, 1e-9, 1}, {0, 1, 1e9}, {0, 1, 1e-9}};
    const char *configs[] = {NULL, "kernel: rbf", "data: {normalize: false, standardize: false}"};
    for (size_t k = 0; k < 3; k++) {
        forecast plain = forecast_in_units(configs[k], (change_of_units){0, 1, 1});
        assert_close(plain.mean, sin(0.3 * 6.5), 0.15);
        for (size_t i = 0; i < sizeof changes / sizeof *changes; i++) {
            forecast changed = forecast_in_units(configs[k], changes[i]);
            assert_close(changed.mean, plain.mean, 1e-4);
            assert_close(changed.sd, plain.sd, 1e-4);
        }
    }
}

static void a_sine_keeps_its_lengthscale(void **state) {
    (void)state;
    double x[20], y[20];
    for (size_t i = 0; i < 20; i++) {
        x[i] = (double)i / 19;
        y[i] = sin(6 * x[i]);
    }
    const char *configs[] = {NULL, "kernel: rbf", "{kernel: matern32, fit: {starts: 1}}"};
    for (size_t k = 0; k < 3; k++) {
        gpfit_model *model = fit_model(configs[k], x, y, 20, 1);
        assert_close(predict_at(model, (double[]){0.25}).mean, 0.997, 0.01);
        assert_true(parameter_named(model, "kernel.lengthscale[x0]").value > 0.2);
        gpfit_model_free(model);
    }
}

static void check_degenerate(const double *x, const double *y, size_t rows, const double *far) {
    for (size_t k = 0; k < 2; k++) {
        gpfit_model *model = fit_model(k ? "kernel: rbf" : NULL, x, y, rows, 2);
        forecast near = predict_at(model, x), away = predict_at(model, far);
        assert_close(near.mean, y[0], 0.05);
        assert_true(isfinite(away.mean) && isfinite(away.sd));
        assert_true(away.sd_latent > 1.2 * near.sd_latent && away.sd_latent > 1e-4);
        gpfit_model_free(model);
    }
}

static void data_with_nothing_in_them(void **state) {
    (void)state;
    double x[20], flat[10], y[10];
    fill_uniform(x, 20, 1);
    for (size_t i = 0; i < 10; i++)
        flat[i] = 7;
    check_degenerate(x, flat, 10, (double[]){20, 20});
    check_degenerate(x, flat, 1, (double[]){20, 20});
    for (size_t i = 0; i < 10; i++) {
        x[2 * i + 1] = 3;
        y[i] = sin(3 * x[2 * i]);
    }
    check_degenerate(x, y, 10, (double[]){x[0], 20});
}

static void the_best_of_twenty_starts_wins(void **state) {
    (void)state;
    double x[] = {0, 0.3, 0.3, 0.7, 1}, y[] = {0, 0.8, 0.8, -0.4, 0.1};
    gpfit_model *model =
        fit_model("{kernel: rbf, noise: {value: 0, fixed: true}, fit: {starts: 20}}", x, y, 5, 1);
    gpfit_summary summary = summary_of(model);
    assert_int_equal(summary.starts, 20);
    size_t without_result = 0, count;
    double best = -INFINITY;
    for (size_t start = 0; start < 20; start++) {
        const double *trace = gpfit_model_trace(model, start, &count);
        without_result += !trace;
        best = trace ? fmax(best, trace[count - 1]) : best;
    }
    assert_true(summary.log_posterior == best);
    assert_int_equal(summary.failed_starts, without_result);
    assert_close(predict_at(model, (double[]){0.7}).mean, -0.4, 1e-3);
    gpfit_model_free(model);
}

static void queries_on_training_points(void **state) {
    (void)state;
    wave data = make_wave(1);
    const char *leaves[] = {"rbf", "matern12", "matern32", "matern52", "rq", "periodic", "linear"};
    for (size_t k = 0; k < sizeof leaves / sizeof *leaves; k++) {
        char yaml[100];
        snprintf(yaml, sizeof yaml, "{kernel: %s, noise: {value: 0, fixed: true}}", leaves[k]);
        gpfit_model *model = make_model(yaml, data.x, data.y, WAVE_ROWS, 2);
        double variance[WAVE_ROWS], by_mean[2 * WAVE_ROWS], by_variance[2 * WAVE_ROWS];
        gpfit_points points = points_of(data.x, WAVE_ROWS);
        gpfit_posterior wanted = {.size = sizeof wanted,
                                  .variance = variance,
                                  .mean_gradient = by_mean,
                                  .variance_gradient = by_variance};
        succeed(gpfit_model_posterior(model, &points, &wanted, NULL, &error));
        for (size_t i = 0; i < 2 * WAVE_ROWS; i++) {
            assert_true(variance[i / 2] >= 0 && variance[i / 2] < 1e-6);
            assert_true(isfinite(by_mean[i]) && isfinite(by_variance[i]));
        }
        gpfit_model_free(model);
    }
}

static void three_inputs_among_a_hundred(void **state) {
    (void)state;
    enum { ROWS = 300, INPUTS = 100 };
    static double x[ROWS * INPUTS], y[ROWS];
    fill_uniform(x, ROWS * INPUTS, 5);
    fill_normal(y, ROWS, 0.1, 5);
    for (size_t i = 0; i < ROWS; i++) {
        const double *row = x + i * INPUTS;
        y[i] += sin(6 * row[7]) + 4 * pow(row[40] - 0.5, 2) + row[91];
    }
    gpfit_model *model = fit_model(NULL, x, y, ROWS, INPUTS);
    double longest_active = 0, shortest_idle = INFINITY;
    for (int k = 0; k < INPUTS; k++) {
        char name[40];
        snprintf(name, sizeof name, "kernel.lengthscale[x%d]", k);
        double lengthscale = parameter_named(model, name).value;
        if (k == 7 || k == 40 || k == 91)
            longest_active = fmax(longest_active, lengthscale);
        else
            shortest_idle = fmin(shortest_idle, lengthscale);
    }
    assert_true(shortest_idle > 2 * longest_active);
    gpfit_model_free(model);
}

static void a_period_is_found(void **state) {
    (void)state;
    const double periods[] = {0.83, 3.7, 11};
    for (size_t k = 0; k < 3; k++) {
        double x[80], y[80];
        fill_uniform(x, 80, k);
        fill_normal(y, 80, 0.2, k);
        for (size_t i = 0; i < 80; i++) {
            x[i] = 100 + 40 * x[i];
            y[i] += exp(sin(2 * M_PI * x[i] / periods[k]));
        }
        gpfit_model *model = fit_model("kernel: periodic", x, y, 80, 1);
        assert_close(parameter_named(model, "kernel.period[x0]").value / periods[k], 1, 0.01);
        gpfit_model_free(model);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_that_nearly_coincide),  cmocka_unit_test(repeated_inputs_become_noise),
        cmocka_unit_test(units_do_not_matter),        cmocka_unit_test(a_sine_keeps_its_lengthscale),
        cmocka_unit_test(data_with_nothing_in_them),  cmocka_unit_test(the_best_of_twenty_starts_wins),
        cmocka_unit_test(queries_on_training_points), cmocka_unit_test(three_inputs_among_a_hundred),
        cmocka_unit_test(a_period_is_found),          cmocka_unit_test(jitter_is_noise_to_a_prediction_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
