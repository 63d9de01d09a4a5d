/* Jitter, failed starts and shortened steps. A real matrix nearly always factors with enough jitter, so
 * these run on the CPU back end with a rule added that refuses some of its answers. */
#include "core/model/model.h"
#include "kernels/backend.h"
#include "tests/model/support.h"

enum { SCALE, LENGTHSCALE, NOISE };

static const double LONGEST = 0.38; /* lengthscale that is_long lets through */

static const backend_operations *real_operations;
static bool (*is_refused)(const backend_model *model);
static size_t refusals;

static bool evaluate_and_refuse(backend_batch *batch, backend_evaluation *evaluations, size_t count,
                                phase_times *phases, failure *cause) {
    bool done = real_operations->batch_evaluate(batch, evaluations, count, phases, cause);
    for (size_t i = 0; i < count; i++) {
        bool refused = is_refused(&evaluations[i].model);
        evaluations[i].factored &= !refused;
        refusals += refused;
    }
    return done;
}

static gpfit_status fit_refusing(gpfit_model *model, bool (*rule)(const backend_model *)) {
    backend *engine;
    gpfit_options on_cpu = {.size = sizeof on_cpu, .backend = GPFIT_BACKEND_CPU};
    succeed(gp_engine_open(&engine, &on_cpu, (job_size){0}, &error));
    backend_operations refusing = *(real_operations = engine->operations);
    refusing.batch_evaluate = evaluate_and_refuse;
    engine->operations = &refusing;
    is_refused = rule;
    refusals = 0;
    model_lend_engine(model, engine);
    gpfit_status status = gpfit_model_fit(model, NULL, NULL);
    model_lend_engine(model, NULL);
    backend_close(engine);
    return status;
}

static gpfit_model *five_rows(const char *yaml) {
    return make_model(yaml, (double[]){0, 0.2, 0.5, 0.7, 1}, (double[]){0, 0.6, 1, 0.85, 0.1}, 5, 1);
}

static bool is_long(const backend_model *model) {
    return model->values[LENGTHSCALE] > LONGEST;
}

static bool needs_jitter(const backend_model *model) {
    return model->variance[0] - model->values[NOISE] < 5e-9;
}

static bool always(const backend_model *model) {
    return model != NULL;
}

static void failed_starts_are_counted_and_the_best_wins(void **state) {
    (void)state;
    const char *yaml = "{kernel: {matern52: x0, lengthscale: 5}, fit: {starts: 20}}";
    gpfit_model *model = five_rows("{kernel: matern12, fit: {starts: 20}}");
    succeed(gpfit_model_fit(model, NULL, &error));
    double optimum = summary_of(model).log_posterior;
    gpfit_model_free(model);
    model = five_rows("{kernel: {matern12: x0, lengthscale: 5}, fit: {starts: 20}}");
    assert_int_equal(fit_refusing(model, is_long), GPFIT_OK);
    gpfit_summary summary = summary_of(model);
    size_t count, without_trace = 0;
    for (size_t start = 0; start < 20; start++)
        without_trace += !gpfit_model_trace(model, start, &count);
    assert_true(summary.failed_starts > 1 && summary.failed_starts < 20 && summary.best_start > 0);
    assert_int_equal(summary.failed_starts, without_trace);
    assert_close(summary.log_posterior, optimum, 1e-3);
    assert_non_null(warning_with(model, "of 20 starts failed"));
    gpfit_model_free(model);

    model = five_rows(yaml);
    assert_int_equal(fit_refusing(model, always), GPFIT_FAILED);
    assert_true(refusals >= 20 * 10 && refusals % 10 == 0); /* each try: no jitter, then nine amounts */
    assert_false(summary_of(model).fitted);
    gpfit_model_free(model);
}

static void jitter_is_the_first_that_works_and_then_stays(void **state) {
    (void)state;
    gpfit_model *model = five_rows("{kernel: {rbf: x0, scale: 2}, noise: 0.5, fit: {starts: 1}}");
    assert_int_equal(fit_refusing(model, needs_jitter), GPFIT_OK);
    assert_close(summary_of(model).jitter, 1e-8 * 2.5, 1e-20);
    assert_int_equal(refusals, 5);
    assert_true(summary_of(model).converged);
    gpfit_model_free(model);
}

static void an_optimum_out_of_reach_is_not_convergence(void **state) {
    (void)state;
    const char *yaml = "{kernel: {matern52: x0, lengthscale: 0.3}, noise: 0.001, fit: {starts: 1}}";
    gpfit_model *model = five_rows(yaml);
    succeed(gpfit_model_fit(model, NULL, &error));
    require(parameter_named(model, "kernel.lengthscale[x0]").value > LONGEST + 0.05);
    assert_int_equal(fit_refusing(model, is_long), GPFIT_OK);
    assert_false(summary_of(model).converged);
    assert_close(parameter_named(model, "kernel.lengthscale[x0]").value, LONGEST, 0.01);
    assert_non_null(warning_with(model, "stopped short"));
    gpfit_model_free(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(failed_starts_are_counted_and_the_best_wins),
        cmocka_unit_test(jitter_is_the_first_that_works_and_then_stays),
        cmocka_unit_test(an_optimum_out_of_reach_is_not_convergence),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
