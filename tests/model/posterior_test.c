/* Predictions against closed forms, and their gradients against finite differences. */
#include "tests/model/support.h"

static const char TWO_ROWS[] = "{data: {normalize: false, standardize: false, transform: %s},"
                               " kernel: {rbf: x0, scale: 2, lengthscale: 1}, noise: 0.5, mean: 1}";

/* K = [a b; b a], and the query 0.5 is equally far from both rows. */
static void matches_the_closed_form(void **state) {
    (void)state;
    double a = 2.5, b = 2 * exp(-0.5), k = 2 * exp(-0.125);
    double mean = 1 + k * (2 - 1 + 4 - 1) / (a + b), latent = 2 - 2 * k * k / (a + b), total = latent + 0.5;
    char yaml[200];
    snprintf(yaml, sizeof yaml, TWO_ROWS, "none");
    gpfit_model *model = make_model(yaml, (double[]){0, 1}, (double[]){2, 4}, 2, 1);
    forecast at = predict_at(model, (double[]){0.5});
    assert_close(at.mean, mean, 1e-12);
    assert_close(at.sd_latent, sqrt(latent), 1e-12);
    assert_close(at.sd, sqrt(total), 1e-12);
    assert_close(at.upper, mean + 1.959963984540054 * sqrt(total), 1e-12);
    gpfit_model_free(model);

    snprintf(yaml, sizeof yaml, TWO_ROWS, "log");
    model = make_model(yaml, (double[]){0, 1}, (double[]){exp(2), exp(4)}, 2, 1);
    at = predict_at(model, (double[]){0.5});
    assert_close(at.mean, exp(mean + total / 2), 1e-10);
    assert_close(at.sd, sqrt((exp(total) - 1) * exp(2 * mean + total)), 1e-10);
    assert_close(at.lower, exp(mean - 1.959963984540054 * sqrt(total)), 1e-10);

    gpfit_leave_one_out held_out = GPFIT_INIT(gpfit_leave_one_out);
    succeed(gpfit_model_leave_one_out(model, &held_out, &error));
    double variance = a - b * b / a, misses[] = {2 - (1 + 3 * b / a), 4 - (1 + b / a)};
    double nlpd = log(2 * M_PI * variance) / 2 + (pow(misses[0], 2) + pow(misses[1], 2)) / (4 * variance);
    assert_close(held_out.nlpd, nlpd + (2 + 4) / 2.0, 1e-12);
    assert_close(held_out.z[1], misses[1] / sqrt(variance), 1e-12);
    gpfit_model_free(model);
}

enum { POINTS = 3, RAW = 2 };

typedef struct {
    double mean[POINTS], variance[POINTS], covariance[POINTS][POINTS];
    double by_mean[POINTS][RAW], by_variance[POINTS][RAW], by_covariance[POINTS][POINTS][RAW];
} answers;

static answers ask(gpfit_model *model, const double *values) {
    answers got;
    gpfit_points points = points_of(values, POINTS);
    gpfit_posterior wanted = {.size = sizeof wanted,
                              .mean = got.mean,
                              .variance = got.variance,
                              .covariance = *got.covariance,
                              .mean_gradient = *got.by_mean,
                              .variance_gradient = *got.by_variance,
                              .covariance_gradient = **got.by_covariance};
    succeed(gpfit_model_posterior(model, &points, &wanted, NULL, &error));
    return got;
}

static gpfit_model *model_with_features(void) {
    wave data = make_wave(2);
    for (size_t i = 0; i < WAVE_ROWS; i++) {
        data.x[2 * i] = 1 + 50 * data.x[2 * i];
        data.y[i] = 100 + 30 * data.y[i];
    }
    return make_model("data: {log: [x0]}\nfeatures: {both: {log: {sum: [x0, x1]}}}\nnoise: 0.05\n"
                      "kernel: {sum: [{matern52: [x0, x1], lengthscale: 0.4}, {rq: both}, {linear: x1}]}",
                      data.x, data.y, WAVE_ROWS, 2);
}

static void gradients_pass_through_transforms_and_features(void **state) {
    (void)state;
    gpfit_model *model = model_with_features();
    double values[POINTS * RAW] = {7, 0.3, 9, 0.45, 40, 0.9}, step = 1e-5;
    answers here = ask(model, values);
    for (size_t at = 0; at < POINTS * RAW; at++) {
        size_t i = at / RAW, k = at % RAW;
        values[at] += step;
        answers above = ask(model, values);
        values[at] -= 2 * step;
        answers below = ask(model, values);
        values[at] += step;
        assert_true(fabs(here.by_mean[i][k]) > 1e-3);
        assert_close(here.by_mean[i][k], (above.mean[i] - below.mean[i]) / (2 * step), 1e-5);
        assert_close(here.by_variance[i][k], (above.variance[i] - below.variance[i]) / (2 * step), 1e-5);
        for (size_t j = 0; j < POINTS; j++) {
            double slope = (above.covariance[i][j] - below.covariance[i][j]) / (2 * step);
            assert_close(here.by_covariance[i][j][k], i == j ? slope / 2 : slope, 1e-5);
        }
    }
    gpfit_model_free(model);
}

static void components_add_up(void **state) {
    (void)state;
    gpfit_model *model = model_with_features();
    double point[] = {7, 0.3}, part, sum = parameter_named(model, "mean").own_value;
    gpfit_points points = points_of(point, 1);
    gpfit_posterior wanted = {.size = sizeof wanted, .one_component = true, .mean = &part};
    assert_int_equal(gpfit_model_component_count(model), 3);
    assert_string_equal(gpfit_model_component_name(model, 2), "kernel.2");
    for (; wanted.component < 3; wanted.component++) {
        succeed(gpfit_model_posterior(model, &points, &wanted, NULL, &error));
        sum += part;
    }
    assert_close(sum, predict_at(model, point).mean, 1e-9);
    refuse(gpfit_model_posterior(model, &points, &wanted, NULL, &error), "no component 3");
    gpfit_model_free(model);
}

static void samples_follow_the_posterior(void **state) {
    (void)state;
    enum { DRAWS = 20000 };
    static double samples[DRAWS][POINTS];
    gpfit_model *model = model_with_features();
    double values[] = {7, 0.3, 7, 0.3, 9, 0.45}, again[POINTS];
    answers exact = ask(model, values);
    gpfit_points points = points_of(values, POINTS);
    succeed(gpfit_model_sample(model, &points, DRAWS, 4, *samples, NULL, &error));
    for (size_t i = 0; i < POINTS; i++) {
        for (size_t j = 0; j < POINTS; j++) {
            double sum = 0;
            for (size_t s = 0; s < DRAWS; s++)
                sum += (samples[s][i] - exact.mean[i]) * (samples[s][j] - exact.mean[j]);
            assert_close(sum / DRAWS, exact.covariance[i][j],
                         0.04 * sqrt(exact.variance[i] * exact.variance[j]));
        }
    }
    assert_close(samples[5][0], samples[5][1], 1e-5);
    succeed(gpfit_model_sample(model, &points, 1, 4, again, NULL, &error));
    assert_true(again[2] == samples[0][2]);
    succeed(gpfit_model_sample(model, &points, 1, 5, again, NULL, &error));
    assert_true(again[2] != samples[0][2]);
    gpfit_model_free(model);
}

static void count_note(const char *text, void *count) {
    *(int *)count += strstr(text, "green") != NULL;
}

static void tables_bring_labels_gaps_and_known_noise(void **state) {
    (void)state;
    gpfit_model *model = model_of_csv("data: {target: y, noise_variance: v, empty_inputs: drop}",
                                      "x,colour,v,y\n0,red,1,10\n1,blue,1,30\n2,red,4,20\n3,red,1,50\n");
    gpfit_table *table = table_of("colour,v,x\nred,,1.5\nred,9,1.5\ngreen,0,1\nred,0,\n");
    double mean[4], sd[4];
    int notes = 0;
    gpfit_points points = {.size = sizeof points, .table = table};
    gpfit_prediction wanted = {.size = sizeof wanted, .mean = mean, .sd = sd};
    gpfit_options options = {.size = sizeof options, .note = count_note, .context = &notes};
    succeed(gpfit_model_predict(model, &points, &wanted, &options, &error));
    assert_true(mean[0] == predict_at(model, (double[]){1.5, 0}).mean);
    assert_close(sd[1] * sd[1] - sd[0] * sd[0], 9, 1e-9);
    assert_true(isfinite(mean[2]) && isnan(mean[3]) && isnan(sd[3]));
    assert_int_equal(notes, 1);
    wanted.level = 95;
    refuse(gpfit_model_predict(model, &points, &wanted, NULL, &error), "between 0 and 1");
    gpfit_table_free(table);
    gpfit_model_free(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(matches_the_closed_form),
        cmocka_unit_test(gradients_pass_through_transforms_and_features),
        cmocka_unit_test(components_add_up),
        cmocka_unit_test(samples_follow_the_posterior),
        cmocka_unit_test(tables_bring_labels_gaps_and_known_noise),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
