/* Each warning appears when it should, with its subject, and not on ordinary data. */
#include "tests/model/support.h"

enum { ROWS = 60 };

typedef struct {
    double x[2 * ROWS], y[ROWS];
} sample;

static sample ordinary(uint64_t seed) {
    sample data;
    fill_uniform(data.x, 2 * ROWS, seed);
    fill_normal(data.y, ROWS, 0.1, seed);
    for (size_t i = 0; i < ROWS; i++)
        data.y[i] += sin(5 * data.x[2 * i]) + sin(3 * data.x[2 * i + 1]);
    return data;
}

static bool warns(const char *yaml, const sample *data, const char *words) {
    gpfit_model *model = fit_model(yaml, data->x, data->y, ROWS, 2);
    bool found = warning_with(model, words) != NULL;
    gpfit_model_free(model);
    return found;
}

static void ordinary_data_get_none(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 5; seed++) {
        sample data = ordinary(seed);
        for (size_t i = 0; i < ROWS; i += 4)
            data.y[i] = NAN;
        assert_false(warns(NULL, &data, ""));
    }
}

static void parameters_on_their_bounds(void **state) {
    (void)state;
    sample data = ordinary(1);
    assert_true(warns("noise: {value: 0.6, bounds: [0.5, 1]}", &data, "noise is at its lower bound"));
    assert_true(warns("kernel: {rbf: null, lengthscale: {value: 0.05, bounds: [0.01, 0.1]}}", &data,
                      "kernel.lengthscale[x0] and kernel.lengthscale[x1] are at their upper bounds"));
    assert_true(warns("kernel: {rbf: null, scale: {value: 0.05, bounds: [0.01, 0.1]}}", &data,
                      "kernel.scale is at its upper bound"));
    assert_false(warns("noise: {value: 0.5, bounds: [0.5, 1], fixed: true}", &data, "noise is at"));
}

static void a_fit_that_ran_out_of_iterations(void **state) {
    (void)state;
    sample data = ordinary(1);
    assert_true(warns("fit: {max_iterations: 2}", &data, "after 2 iterations: raise fit.max_iterations"));
    assert_false(warns("fit: {max_iterations: 0}", &data, ""));
}

static void a_poor_first_start_is_no_cause_for_alarm(void **state) {
    (void)state;
    sample data = ordinary(1);
    /* The first start is on the plateau where no two rows are related, and stays there. */
    gpfit_model *model =
        fit_model("{kernel: {rbf: null, lengthscale: 0.0001}, fit: {starts: 2}}", data.x, data.y, ROWS, 2);
    assert_int_equal(summary_of(model).best_start, 1);
    assert_int_equal(gpfit_model_warning_count(model), 0);
    gpfit_model_free(model);
}

static void noise_that_explains_everything(void **state) {
    (void)state;
    sample data = ordinary(1);
    fill_normal(data.y, ROWS, 1, 9);
    assert_true(warns(NULL, &data, "noise alone explains y"));
    assert_true(warns("kernel: rbf", &data, "noise alone explains y"));
}

static void an_outlier_in_arrays_is_named_by_its_row(void **state) {
    (void)state;
    sample data = ordinary(1);
    data.y[2] = NAN;
    data.y[17] += 2;
    assert_true(warns(NULL, &data, "target y has an outlier at row 18 "));
    data.x[2 * 4 + 1] = -999;
    assert_true(warns(NULL, &data, "input x1 has an outlier at row 5 (-999)"));
}

static void a_row_number(void **state) {
    (void)state;
    sample data = ordinary(1);
    for (size_t i = 0; i < ROWS; i++)
        data.x[2 * i + 1] = (double)(i * 7 % ROWS + 1);
    assert_true(warns(NULL, &data, "input x1 looks like a row number"));
    assert_false(warns("data: {inputs: [x1]}", &data, "row number"));
    for (size_t i = 0; i < ROWS; i++)
        data.x[2 * i + 1] += 1950;
    assert_false(warns(NULL, &data, "row number"));
}

static void an_input_that_wants_log(void **state) {
    (void)state;
    sample data = ordinary(1);
    for (size_t i = 0; i < ROWS; i++)
        data.x[2 * i] = pow(10, -4 * data.x[2 * i]);
    assert_true(warns(PLAIN, &data, "x0 spans decades"));
    assert_false(warns("data: {log: [x0]}", &data, ""));
}

static void ties_and_constants(void **state) {
    (void)state;
    sample data = ordinary(1);
    for (size_t i = 0; i < ROWS; i++)
        data.y[i] = fmin(data.y[i], 1);
    assert_true(warns(NULL, &data, "at its greatest value, 1:"));
    for (size_t i = 0; i < ROWS; i++)
        data.y[i] = data.x[2 * i] = 3;
    assert_true(warns(NULL, &data, "target y is 3 in every row"));
    assert_true(warns(NULL, &data, "x0 is constant"));
}

static void missing_targets_that_follow_a_number(void **state) {
    (void)state;
    sample data = ordinary(1);
    for (size_t i = 0; i < ROWS; i++)
        data.y[i] = data.x[2 * i + 1] > 0.7 ? NAN : data.y[i];
    assert_true(warns(NULL, &data, "most often where x1 is large"));
    assert_false(warns(NULL, &data, "most often where x0"));
}

static void missing_targets_that_follow_a_label(void **state) {
    (void)state;
    char csv[2000] = "x,solver,y\n";
    for (int i = 0; i < ROWS; i++) {
        char *end = csv + strlen(csv);
        end += sprintf(end, "%d.5,%s,", i % 7, i % 3 ? "adam" : "sgd");
        sprintf(end, i % 3 == 0 && i % 5 ? "\n" : "%d\n", i % 7 * 10 + i % 11);
    }
    gpfit_model *model = model_of_csv("data: {target: y}", csv);
    succeed(gpfit_model_fit(model, NULL, &error));
    assert_non_null(warning_with(model, "y is missing in 16 rows, most often where solver is sgd"));
    gpfit_model_free(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ordinary_data_get_none),
        cmocka_unit_test(parameters_on_their_bounds),
        cmocka_unit_test(a_fit_that_ran_out_of_iterations),
        cmocka_unit_test(a_poor_first_start_is_no_cause_for_alarm),
        cmocka_unit_test(noise_that_explains_everything),
        cmocka_unit_test(an_outlier_in_arrays_is_named_by_its_row),
        cmocka_unit_test(a_row_number),
        cmocka_unit_test(an_input_that_wants_log),
        cmocka_unit_test(ties_and_constants),
        cmocka_unit_test(missing_targets_that_follow_a_number),
        cmocka_unit_test(missing_targets_that_follow_a_label),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
