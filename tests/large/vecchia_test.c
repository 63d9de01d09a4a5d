/* Block Vecchia over random kernels, against the exact back end that it stands on. */
#include "core/solver/vecchia.h"
#include "tests/kernels/random_kernel.h"
#include "tests/support/check.h"

enum { TREES = 24, ROWS = 70, POINTS = 9 };

#define assert_agrees(actual, expected) assert_close(actual, expected, 1e-8 * (1 + fabs(expected)))

typedef struct {
    random_kernel *kernel;
    random_rows *rows;
    backend_model model;
    backend *exact, *approximate;
    solver_engine wrapper;
    failure cause;
} pair;

static void for_random_trees(void (*check)(pair *), solver_plan sizes) {
    sizes.solver = &vecchia_solver;
    for (uint64_t seed = 0; seed < TREES; seed++) {
        pair made = {random_kernel_create(seed, 3 - (int)seed % 4), .rows = random_rows_create(seed, ROWS)};
        made.model = random_model(made.kernel, made.rows);
        made.exact = backend_open(&(backend_options){BACKEND_CPU, .threads = 2}, (job_size){0}, &made.cause);
        require(made.exact);
        sizes.block = 1 + seed % 13;
        sizes.seed = seed;
        made.approximate = solver_open(&made.wrapper, made.exact,
                                       &(dataset){.target = made.rows->residual, .inference = sizes});
        check(&made);
        backend_close(made.exact);
        random_kernel_free(made.kernel);
        free(made.rows);
    }
}

typedef struct {
    backend_evaluation evaluation;
    double gradient[RANDOM_MOST_PARAMETERS], alpha[ROWS], diagonal[ROWS];
} outputs;

/* The batch stays open. */
static backend_batch *evaluate(outputs *out, pair *used, backend *engine) {
    out->evaluation = (backend_evaluation){
        .model = used->model, .gradient = out->gradient, .alpha = out->alpha, .w_diagonal = out->diagonal};
    backend_batch *batch = backend_call(engine, batch_create, engine, used->kernel->compiled,
                                        &used->rows->dataset, 1, &used->cause);
    require(batch && backend_call(engine, batch_evaluate, batch, &out->evaluation, 1, NULL, &used->cause) &&
            out->evaluation.factored);
    return batch;
}

static void check_likelihood(pair *used) {
    outputs got, expected;
    backend_call(used->approximate, batch_free, evaluate(&got, used, used->approximate));
    backend_call(used->exact, batch_free, evaluate(&expected, used, used->exact));
    assert_agrees(got.evaluation.log_likelihood, expected.evaluation.log_likelihood);
    assert_agrees(got.evaluation.w_trace, expected.evaluation.w_trace);
    assert_agrees(got.evaluation.alpha_sum, expected.evaluation.alpha_sum);
    for (size_t p = 0; p < used->kernel->parameter_count; p++)
        if (!used->kernel->is_fixed[p])
            assert_agrees(got.gradient[p], expected.gradient[p]);
    for (size_t row = 0; row < ROWS; row++) {
        assert_agrees(got.alpha[row], expected.alpha[row]);
        assert_agrees(got.diagonal[row], expected.diagonal[row]);
    }
}

typedef struct {
    double mean[POINTS], variance[POINTS], mean_gradient[POINTS * RANDOM_INPUTS],
        variance_gradient[POINTS * RANDOM_INPUTS], part[POINTS], covariance[POINTS * POINTS], alpha[ROWS],
        precision[ROWS];
} predictions;

static void predict(predictions *out, pair *used, backend *engine, const double *points) {
    backend_posterior *posterior = backend_call(engine, posterior_create, engine, used->kernel->compiled,
                                                &used->rows->dataset, &used->model, &used->cause);
    posterior_query queries[] = {{POINTS, points, ALL_COMPONENTS, out->mean, out->variance,
                                  out->mean_gradient, .variance_gradient = out->variance_gradient},
                                 {POINTS, points, 0, .mean = out->part},
                                 {POINTS, points, ALL_COMPONENTS, .covariance = out->covariance}};
    require(posterior);
    for (size_t i = 0; i < sizeof queries / sizeof *queries; i++)
        require(backend_call(engine, posterior_predict, posterior, &queries[i], &used->cause));
    require(backend_call(engine, posterior_weights, posterior, out->alpha, out->precision, &used->cause));
    backend_call(engine, posterior_free, posterior);
}

static void check_predictions(pair *used) {
    random_rows *points = random_rows_create(999, POINTS);
    union {
        predictions named;
        double all[sizeof(predictions) / sizeof(double)];
    } got, expected;
    predict(&got.named, used, used->approximate, points->storage);
    predict(&expected.named, used, used->exact, points->storage);
    for (size_t i = 0; i < sizeof got.all / sizeof(double); i++)
        assert_agrees(got.all[i], expected.all[i]);
    free(points);
}

static double slope_by(double *value, pair *used, backend_batch *batch) {
    double original = *value, step = 1e-5, sides[2];
    for (int side = 0; side < 2; side++) {
        *value = original * (side ? 1 + step : 1 - step);
        backend_evaluation evaluation = {.model = used->model};
        require(backend_call(used->approximate, batch_evaluate, batch, &evaluation, 1, NULL, &used->cause));
        sides[side] = evaluation.log_likelihood;
    }
    *value = original;
    return (sides[1] - sides[0]) / (2 * step);
}

static void check_differences(pair *used) {
    outputs got;
    backend_batch *batch = evaluate(&got, used, used->approximate);
    random_kernel *kernel = used->kernel;
    for (size_t p = 0; p < kernel->parameter_count; p += 1 + kernel->parameter_count / 12) {
        double expected = slope_by(&kernel->values[p], used, batch);
        if (!kernel->is_fixed[p])
            assert_close(kernel->values[p] * got.gradient[p], expected, 1e-5 * (1 + fabs(expected)));
    }
    for (size_t row = 0; row < ROWS; row += 17) {
        double *variance = &used->rows->variance[row], *residual = &used->rows->residual[row];
        assert_close(*variance * got.diagonal[row], slope_by(variance, used, batch), 1e-5);
        assert_close(-*residual * got.alpha[row], slope_by(residual, used, batch), 1e-5);
    }
    backend_call(used->approximate, batch_free, batch);
}

static void with_every_earlier_row_it_is_exact(void **state) {
    (void)state;
    solver_plan sizes = {.neighbours = ROWS, .prediction_neighbours = ROWS, .inducing = 5};
    for_random_trees(check_likelihood, sizes);
    for_random_trees(check_predictions, sizes);
}

static void gradients_agree_with_differences(void **state) {
    (void)state;
    for_random_trees(check_differences, (solver_plan){.neighbours = 11});
    for_random_trees(check_differences, (solver_plan){.neighbours = 16, .thinning = 3});
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(with_every_earlier_row_it_is_exact),
                                       cmocka_unit_test(gradients_agree_with_differences)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
