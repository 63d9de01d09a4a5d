/* A model's life: fitting, stopping early, adding rows, refitting, and looking inside. */
#include "core/base/options.h"
#include "core/model/model.h"
#include "tests/model/support.h"

static const double PROBE[] = {0.4, 0.6};

static void the_fit_ends_where_the_gradient_vanishes(void **state) {
    (void)state;
    wave data = make_wave(1);
    gpfit_model *model =
        fit_model("kernel: {mix: [{rbf: x0}, {matern52: x1}]}", data.x, data.y, WAVE_ROWS, 2);
    gpfit_summary fitted = summary_of(model);
    assert_true(fitted.fitted && fitted.converged);
    gpfit_parameter first = parameter_named(model, "kernel.weights[0]");
    gpfit_parameter second = parameter_named(model, "kernel.weights[1]");
    assert_close(first.value + second.value, 1, 1e-15);
    assert_close(first.value * second.value * (first.gradient - second.gradient), 0, 0.02);
    gpfit_parameter noise = parameter_named(model, "noise");
    assert_close(noise.value * noise.gradient, 0, 0.02);
    succeed(gpfit_model_set_parameter(model, "noise", noise.value, &error));
    assert_false(summary_of(model).fitted);
    succeed(gpfit_model_evaluate(model, &error));
    assert_true(summary_of(model).log_posterior == fitted.log_posterior);
    refuse(gpfit_model_set_parameter(model, "nosie", 1, &error), "noise");
    refuse(gpfit_model_set_parameter(model, "noise", -1, &error), "noise");
    gpfit_model_free(model);
}

static void no_iterations_keep_the_start(void **state) {
    (void)state;
    wave data = make_wave(1);
    gpfit_model *model = fit_model("{noise: 0.3, fit: {max_iterations: 0}}", data.x, data.y, WAVE_ROWS, 2);
    assert_true(parameter_named(model, "noise").value == 0.3);
    assert_int_equal(summary_of(model).evaluations, 1);
    gpfit_model_free(model);
}

static bool stop_after_four(const gpfit_progress *progress, void *best) {
    *(double *)best = progress->best;
    return progress->evaluations < 4;
}

static void stopping_early_keeps_the_best(void **state) {
    (void)state;
    wave data = make_wave(1);
    gpfit_model *model = make_model(NULL, data.x, data.y, WAVE_ROWS, 2);
    double best = NAN;
    gpfit_options options = {.size = sizeof options, .progress = stop_after_four, .context = &best};
    succeed(gpfit_model_fit(model, &options, &error));
    gpfit_summary summary = summary_of(model);
    assert_true(summary.interrupted && !summary.converged && summary.log_posterior == best);
    assert_int_equal(summary.evaluations, 4);
    gpfit_model_free(model);
}

static void neighbours_in_a_batch_change_nothing(void **state) {
    (void)state;
    enum { COUNT = 5 };
    const char *configs[COUNT] = {"kernel: rbf", PLAIN,
                                  "{kernel: rbf, fit: {starts: 300, max_iterations: 2}}",
                                  "{kernel: rbf, mean: {value: 1e300, fixed: true}}", PLAIN};
    gpfit_model *models[COUNT];
    gpfit_error errors[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        wave data = make_wave(i);
        models[i] = make_model(configs[i], data.x, data.y, WAVE_ROWS - i, 2);
    }
    gp_engine *engine;
    succeed(gp_engine_open(&engine, NULL, (job_size){0}, &error));
    succeed(model_fit_many(models, errors, COUNT, engine, NULL, &error));
    gp_engine_close(engine);
    for (size_t i = 0; i < COUNT; i++) {
        gpfit_summary together = summary_of(models[i]);
        assert_int_equal(errors[i].status, i == 3 ? GPFIT_FAILED : GPFIT_OK);
        assert_int_equal(gpfit_model_fit(models[i], NULL, NULL), errors[i].status);
        assert_true(i == 3 || summary_of(models[i]).log_posterior == together.log_posterior);
        assert_int_equal(summary_of(models[i]).evaluations, together.evaluations);
        gpfit_model_free(models[i]);
    }
}

static void added_rows_match_a_model_that_always_had_them(void **state) {
    (void)state;
    const char *yaml = "{data: {normalize: false, standardize: false}, noise: 0.01, mean: 0,"
                       " kernel: {matern52: null, lengthscale: 0.5, scale: 1}}";
    wave data = make_wave(3);
    gpfit_model *whole = make_model(yaml, data.x, data.y, WAVE_ROWS, 2);
    gpfit_model *grown = make_model(yaml, data.x, data.y, 20, 2);
    for (size_t first = 20; first < WAVE_ROWS; first += 5) { /* before its matrix is factored, and after */
        gpfit_arrays more = arrays_of(data.x + 2 * first, data.y + first, 5, 2);
        succeed(gpfit_model_add_arrays(grown, &more, NULL, &error));
        predict_at(grown, PROBE);
    }
    gpfit_arrays bad = arrays_of((double[]){0.5, 0.5, 0.1, INFINITY}, (double[]){1, 1}, 2, 2);
    refuse(gpfit_model_add_arrays(grown, &bad, NULL, &error), "x1");
    assert_int_equal(gpfit_table_rows(gpfit_model_table(grown)), WAVE_ROWS);
    assert_close(predict_at(grown, PROBE).mean, predict_at(whole, PROBE).mean, 1e-12);
    assert_close(predict_at(grown, PROBE).sd, predict_at(whole, PROBE).sd, 1e-12);
    succeed(gpfit_model_evaluate(grown, &error));
    succeed(gpfit_model_evaluate(whole, &error));
    assert_true(summary_of(grown).log_posterior == summary_of(whole).log_posterior);
    gpfit_model_free(whole);
    gpfit_model_free(grown);
}

static void a_repeated_row_without_noise_gets_jitter(void **state) {
    (void)state;
    double x[] = {0, 1}, y[] = {1, 2};
    gpfit_model *model =
        make_model("{kernel: {rbf: x0, scale: 1}, noise: {value: 0, fixed: true}}", x, y, 2, 1);
    predict_at(model, x);
    gpfit_arrays again = arrays_of(x, y, 2, 1);
    succeed(gpfit_model_add_arrays(model, &again, NULL, &error));
    assert_close(predict_at(model, x).mean, 1, 1e-6);
    assert_true(summary_of(model).jitter > 0);
    gpfit_model_free(model);
}

static void a_refit_recomputes_the_transforms_and_starts_warm(void **state) {
    (void)state;
    wave data = make_wave(3);
    data.x[2 * WAVE_ROWS - 1] = 1.2;
    gpfit_model *cold = fit_model("fit: {starts: 1}", data.x, data.y, WAVE_ROWS, 2);
    gpfit_model *warm = fit_model(NULL, data.x, data.y, WAVE_ROWS - 1, 2);
    gpfit_parameter before = parameter_named(warm, "kernel.lengthscale[x1]");
    gpfit_arrays last = arrays_of(data.x + 2 * WAVE_ROWS - 2, data.y + WAVE_ROWS - 1, 1, 2);
    succeed(gpfit_model_add_arrays(warm, &last, NULL, &error));
    assert_true(parameter_named(warm, "kernel.lengthscale[x1]").own_value == before.own_value);
    succeed(gpfit_model_refit(warm, NULL, &error));
    assert_close(summary_of(warm).log_posterior, summary_of(cold).log_posterior, 1e-3);
    succeed(gpfit_model_refit(warm, NULL, &error));
    assert_in_range(summary_of(warm).evaluations, 1, 2);
    gpfit_model_free(cold);
    gpfit_model_free(warm);
}

static void the_tree_and_inputs_are_listed(void **state) {
    (void)state;
    gpfit_model *model = model_of_csv("data: {target: y}\nkernel: {mix: [{name: both, product: [{rq: t}, "
                                      "{hamming: kind}]}, {periodic: t}]}",
                                      "kind,t,y\na,1,1\nb,2,\nb,3,2\nb,9,0\n");
    assert_int_equal(gpfit_model_node_count(model), 5);
    gpfit_node node = GPFIT_INIT(gpfit_node);
    gpfit_parameter weight = GPFIT_INIT(gpfit_parameter);
    require(gpfit_model_node(model, 3, &node));
    assert_string_equal(node.type, "hamming");
    assert_true(node.parent == 1 && node.depth == 2 && node.weight == GPFIT_NONE && node.alpha == GPFIT_NONE);
    assert_string_equal(gpfit_model_kernel_input(model, node.inputs[0]), "kind");
    require(gpfit_model_node(model, 4, &node) && gpfit_model_parameter(model, node.weight, &weight));
    assert_string_equal(weight.name, "kernel.weights[1]");
    assert_false(gpfit_model_node(model, 5, &node));
    assert_string_equal(gpfit_model_component_name(model, 0), "both");
    gpfit_input input = GPFIT_INIT(gpfit_input);
    require(gpfit_model_input(model, 0, &input));
    assert_string_equal(input.labels[(size_t)input.median], "b");
    require(gpfit_model_input(model, 1, &input));
    assert_true(input.least == 1 && input.median == 3 && input.greatest == 9);
    gpfit_model_free(model);
}

static void a_benchmark_reports_what_it_ran(void **state) {
    (void)state;
    wave data = make_wave(1);
    gpfit_model *model = make_model(NULL, data.x, data.y, WAVE_ROWS, 2);
    gpfit_benchmark result = GPFIT_INIT(gpfit_benchmark);
    succeed(gpfit_model_benchmark(model, 3, 7, &result, &error));
    assert_true(result.models == 3 && result.repeats == 7 && result.ms_per_evaluation > 0 &&
                result.ms_factor > 0);
    assert_true(result.log_marginal_likelihood == summary_of(model).log_marginal_likelihood);
    gpfit_model_free(model);
}

static bool stop_at_once(const gpfit_progress *progress, void *evaluations) {
    *(size_t *)evaluations = progress->evaluations;
    return false;
}

static void many_starts_of_a_large_model_can_be_stopped_early(void **state) {
    (void)state;
    enum { ROWS = 1000 };
    double x[ROWS], y[ROWS];
    fill_uniform(x, ROWS, 1);
    fill_normal(y, ROWS, 1, 1);
    size_t evaluations = 0;
    gpfit_options options = {.size = sizeof options,
                             .backend = GPFIT_BACKEND_CPU,
                             .threads = 1,
                             .progress = stop_at_once,
                             .context = &evaluations};
    gpfit_arrays arrays = arrays_of(x, y, ROWS, 1);
    gpfit_model *model;
    succeed(gpfit_model_from_arrays(&model, &arrays, "fit: {starts: 200}", &options, &error));
    succeed(gpfit_model_fit(model, &options, &error));
    assert_in_range(evaluations, 1, 5);
    assert_true(summary_of(model).interrupted);
    gpfit_model_free(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(many_starts_of_a_large_model_can_be_stopped_early),
        cmocka_unit_test(the_fit_ends_where_the_gradient_vanishes),
        cmocka_unit_test(no_iterations_keep_the_start),
        cmocka_unit_test(stopping_early_keeps_the_best),
        cmocka_unit_test(neighbours_in_a_batch_change_nothing),
        cmocka_unit_test(added_rows_match_a_model_that_always_had_them),
        cmocka_unit_test(a_repeated_row_without_noise_gets_jitter),
        cmocka_unit_test(a_refit_recomputes_the_transforms_and_starts_warm),
        cmocka_unit_test(the_tree_and_inputs_are_listed),
        cmocka_unit_test(a_benchmark_reports_what_it_ran),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
