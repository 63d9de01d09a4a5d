#include "tests/kernels/backend_suite.h"

#include <string.h>

#include "tests/kernels/reference.h"
#include "tests/support/check.h"

static backend_suite current; /* cmocka's groups take no argument */

/* Around the widths of vectors, patches, tiles and strips. */
static const size_t SMALL_SIZES[] = {1,  33, 5,  17, 2, 49, 8,  25, 3,  12, 31, 7,
                                     24, 4,  13, 48, 9, 16, 32, 23, 15, 47, 65};
static const size_t LARGE_SIZES[] = {95, 96, 97, 193, 300, 620};

/* A card takes a batch of several datasets in another kernel, if they have no more rows than this. */
enum { BLOCK_ROWS = 160, BLOCK_TREES = 4 };

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define assert_agrees(actual, expected) assert_close(actual, expected, 1e-9 * (1 + fabs(expected)))

typedef struct {
    random_kernel *kernel;
    random_rows *rows;
    backend_model model;
    reference_model reference;
    const backend_operations *call;
    failure cause;
} test_case;

static test_case case_create(uint64_t seed, int depth, size_t rows) {
    test_case made = {.kernel = random_kernel_create(seed, depth),
                      .rows = random_rows_create(seed, rows),
                      .call = current.subject->operations};
    made.model = random_model(made.kernel, made.rows);
    made.reference = reference_create(made.kernel, &made.rows->dataset, &made.model);
    return made;
}

static void case_release(test_case *used) {
    reference_release(&used->reference);
    random_kernel_free(used->kernel);
    free(used->rows);
}

#define succeed(used, condition)                                                                             \
    do {                                                                                                     \
        if (!(condition)) {                                                                                  \
            fail_msg("%s", (used)->cause.message);                                                           \
            abort();                                                                                         \
        }                                                                                                    \
    } while (0)

static void for_small_cases(void (*check)(test_case *), uint64_t first_seed) {
    for (int tree = 0; tree < current.trees; tree++) {
        size_t rows = SMALL_SIZES[(size_t)tree % COUNT(SMALL_SIZES)];
        test_case made = case_create(first_seed + (uint64_t)tree, 3 - tree % 4,
                                     rows < current.most_rows ? rows : current.most_rows);
        check(&made);
        case_release(&made);
    }
}

static double likelihood_at(test_case *used, backend_batch *batch, size_t parameter, double value) {
    double original = used->kernel->values[parameter];
    used->kernel->values[parameter] = value;
    backend_evaluation evaluation = {.model = used->model};
    succeed(used, used->call->batch_evaluate(batch, &evaluation, 1, NULL, &used->cause));
    used->kernel->values[parameter] = original;
    return evaluation.log_likelihood;
}

/* Large cases check a spread of the parameters, since the reference takes a pass for each. */
static void check_evaluation(test_case *used) {
    const random_kernel *kernel = used->kernel;
    double gradient[RANDOM_MOST_PARAMETERS];
    size_t rows = used->rows->dataset.rows, stride = 1 + kernel->parameter_count * rows * rows / 60000;
    double *alpha = calloc(2 * rows, sizeof *alpha);
    require(alpha);
    backend_evaluation evaluation = {
        .model = used->model, .gradient = gradient, .alpha = alpha, .w_diagonal = alpha + rows};
    backend_batch *batch =
        used->call->batch_create(current.subject, kernel->compiled, &used->rows->dataset, 1, &used->cause);
    succeed(used, batch && used->call->batch_evaluate(batch, &evaluation, 1, NULL, &used->cause));
    require(evaluation.factored);
    assert_agrees(evaluation.log_likelihood, used->reference.log_likelihood);
    assert_agrees(evaluation.mean_diagonal, used->reference.mean_diagonal);
    assert_agrees(evaluation.w_trace, used->reference.w_trace);
    assert_agrees(evaluation.alpha_sum, used->reference.alpha_sum);
    for (size_t i = 0; i < rows; i++) {
        double expected = used->reference.alpha[i];
        assert_agrees(alpha[i], expected);
        assert_agrees(evaluation.w_diagonal[i],
                      (expected * expected - used->reference.inverse[i * rows + i]) / 2);
    }
    free(alpha);
    for (size_t p = 0, checked = 0; p < kernel->parameter_count; p += stride) {
        if (kernel->is_fixed[p])
            continue;
        double value = kernel->values[p], expected = value * reference_gradient(&used->reference, p),
               step = 1e-5;
        assert_agrees(value * gradient[p], expected);
        if (checked++ % 8 != 0)
            continue;
        double rise = likelihood_at(used, batch, p, value * (1 + step)) -
                      likelihood_at(used, batch, p, value * (1 - step));
        assert_close(value * gradient[p], rise / (2 * step), 1e-5 * (1 + fabs(expected)));
    }
    used->call->batch_free(batch);
}

/* V' K^-1 V, for a spread of the parameters, and for two more: a slope of the mean, and a noise. It is asked
 * of the second of two models. */
static void check_information(test_case *used) {
    enum { CHECKED = 6, EXTRA = 2 };
    program widened = *used->kernel->compiled;
    size_t n = used->rows->dataset.rows, own = widened.parameter_count,
           width = widened.parameter_count += EXTRA;
    size_t parameters[CHECKED + EXTRA] = {own, own + 1}, count = EXTRA;
    double *information = calloc((width + 2) * width + (2 * EXTRA + CHECKED + EXTRA) * n, sizeof(double));
    require(information);
    double *gradients = information + width * width, *slopes = gradients + 2 * width,
           *directions = slopes + 4 * n;
    for (size_t i = 0; i < n; i++) {
        directions[i] = slopes[4 * i] = sin((double)i);
        slopes[4 * i + 3] = 2 + cos((double)i);
        directions[n + i] = slopes[4 * i + 3] * used->reference.alpha[i];
    }
    for (size_t p = 0; p < own; p += 1 + own / CHECKED)
        if (!used->kernel->is_fixed[p]) {
            reference_direction(directions + n * count, &used->reference, p);
            parameters[count++] = p;
        }
    backend_evaluation both[] = {{.model = used->model, .gradient = gradients},
                                 {.model = used->model,
                                  .gradient = gradients + width,
                                  .information = information,
                                  .row_slopes = slopes,
                                  .row_parameters = EXTRA}};
    backend_batch *batch =
        used->call->batch_create(current.subject, &widened, &used->rows->dataset, 1, &used->cause);
    succeed(used, batch && used->call->batch_evaluate(batch, both, 2, NULL, &used->cause));
    require(both[1].has_information && !both[0].has_information);
    for (size_t pair = 0; pair < count * count; pair++) {
        size_t a = pair / count, b = pair % count;
        double expected = 0, size = sqrt(fabs(information[parameters[a] * (width + 1)] *
                                              information[parameters[b] * (width + 1)]));
        for (size_t i = 0; i < n * n; i++)
            expected += directions[a * n + i / n] * used->reference.inverse[i] * directions[b * n + i % n];
        assert_close(information[parameters[a] * width + parameters[b]], expected, 1e-9 * (1 + size));
    }
    used->call->batch_free(batch);
    free(information);
}

static void check_points(test_case *used, backend_posterior *posterior, size_t count, int component) {
    random_rows *points = random_rows_create(count, count);
    memcpy(points->storage, used->rows->storage, RANDOM_INPUTS * sizeof(double)); /* one on a training row */
    if (count > 2)
        points->storage[RANDOM_INPUTS] = -7; /* and one far outside */
    double *mean = calloc(count * (2 + 2 * RANDOM_INPUTS + count), sizeof *mean);
    require(mean);
    double *variance = mean + count, *mean_gradient = variance + count,
           *variance_gradient = mean_gradient + count * RANDOM_INPUTS,
           *covariance = variance_gradient + count * RANDOM_INPUTS;
    posterior_query query = {
        count,    points->storage, component,         mean,
        variance, mean_gradient,   variance_gradient, .covariance = count % 2 ? covariance : NULL};
    succeed(used, used->call->posterior_predict(posterior, &query, &used->cause));
    for (size_t i = 0; i < count; i += 1 + i / 3) {
        const double *x = points->storage + i * RANDOM_INPUTS;
        double expected_mean, expected;
        reference_posterior(&expected_mean, &expected, &used->reference, x, x, component, NO_INPUT);
        assert_agrees(mean[i], expected_mean);
        assert_agrees(variance[i], expected);
        for (int input = 0; input < RANDOM_INPUTS; input++) {
            reference_posterior(&expected_mean, &expected, &used->reference, x, x, component, input);
            assert_agrees(mean_gradient[i * RANDOM_INPUTS + input], expected_mean);
            assert_agrees(variance_gradient[i * RANDOM_INPUTS + input], 2 * expected);
        }
        size_t other = count - 1 - i;
        reference_posterior(&expected_mean, &expected, &used->reference, x,
                            points->storage + other * RANDOM_INPUTS, component, NO_INPUT);
        if (query.covariance)
            assert_agrees(covariance[i * count + other], expected);
    }
    /* Each output can be asked for alone. */
    double alone[RANDOM_INPUTS];
    posterior_query single = {
        .count = 1, .points = points->storage + (count - 1) * RANDOM_INPUTS, .component = component};
    double **outputs[] = {&single.mean, &single.variance, &single.mean_gradient, &single.variance_gradient};
    const double expected[] = {mean[count - 1], variance[count - 1],
                               mean_gradient[(count - 1) * RANDOM_INPUTS],
                               variance_gradient[(count - 1) * RANDOM_INPUTS]};
    for (size_t output = 0; output < COUNT(outputs); output++) {
        *outputs[output] = alone;
        succeed(used, used->call->posterior_predict(posterior, &single, &used->cause));
        assert_agrees(alone[0], expected[output]);
        *outputs[output] = NULL;
    }
    free(mean);
    free(points);
}

static void check_inverse(test_case *used, backend_posterior *posterior) {
    size_t n = used->rows->dataset.rows, count = (n + 1) / 2, *rows = calloc(count, sizeof *rows);
    double *alpha = calloc(2 * n + count * count, sizeof *alpha);
    require(rows && alpha);
    double *diagonal = alpha + n, *block = diagonal + n;
    for (size_t i = 0; i < count; i++)
        rows[i] = n - 1 - 2 * i;
    succeed(used, used->call->posterior_weights(posterior, alpha, diagonal, &used->cause));
    succeed(used, used->call->posterior_inverse_block(posterior, rows, count, block, &used->cause));
    for (size_t i = 0; i < n; i++) {
        assert_agrees(alpha[i], used->reference.alpha[i]);
        assert_agrees(diagonal[i], used->reference.inverse[i * n + i]);
    }
    for (size_t i = 0; i < count * count; i++)
        assert_agrees(block[i], used->reference.inverse[rows[i / count] * n + rows[i % count]]);
    double *vectors = memset(alpha, 0, 2 * n * sizeof *alpha);
    vectors[0] = vectors[2 * n - 1] = 1;
    succeed(used, used->call->posterior_solve(posterior, vectors, 2, &used->cause));
    for (size_t i = 0; i < n; i++) {
        assert_agrees(vectors[i], used->reference.inverse[i * n]);
        assert_agrees(vectors[n + i], used->reference.inverse[(n - 1) * n + i]);
    }
    free(alpha);
    free(rows);
}

/* With K^-1 k(rows, b) for weights, the mean at a is the part of k(a, b) that the rows explain. */
static void check_weights(test_case *used, backend_posterior *posterior, size_t count, size_t sets) {
    size_t rows = used->rows->dataset.rows;
    random_rows *points = random_rows_create(1, count);
    double *solved = calloc(sets * (rows + count * (1 + RANDOM_INPUTS)), sizeof *solved);
    require(solved);
    double *sums = solved + sets * rows, *slopes = sums + sets * count;
    posterior_query solve = {sets, points->storage, ALL_COMPONENTS, .solved = solved};
    posterior_query sum = {count,
                           points->storage,
                           ALL_COMPONENTS,
                           sums,
                           .mean_gradient = slopes,
                           .weights = solved,
                           .weight_count = sets};
    succeed(used, used->call->posterior_predict(posterior, &solve, &used->cause));
    for (size_t i = 0; i < sets * rows; i++) /* the emulator would take a subnormal for a host address */
        solved[i] = isnormal(solved[i]) ? solved[i] : 0;
    succeed(used, used->call->posterior_predict(posterior, &sum, &used->cause));
    reference_model unconditioned = used->reference;
    unconditioned.dataset = &(backend_dataset){0, NULL, used->rows->units};
    for (size_t set = 0; set < sets; set++) {
        size_t point = (3 * set + 2) % count, pair = set * count + point;
        const double *a = points->storage + point * RANDOM_INPUTS, *b = points->storage + set * RANDOM_INPUTS;
        for (int input = NO_INPUT; input < RANDOM_NUMERIC_INPUTS; input++) {
            double mean, before, after;
            reference_posterior(&mean, &before, &unconditioned, a, b, ALL_COMPONENTS, input);
            reference_posterior(&mean, &after, &used->reference, a, b, ALL_COMPONENTS, input);
            assert_agrees(input == NO_INPUT ? sums[pair] : slopes[pair * RANDOM_INPUTS + (size_t)input],
                          before - after);
        }
    }
    /* Or they make a variance, of the products of the means' two halves. */
    double *variance = slopes;
    posterior_query less = {count,
                            points->storage,
                            ALL_COMPONENTS,
                            .variance = variance,
                            .weights = solved,
                            .weight_count = sets / 2 * 2};
    succeed(used, sets == 1 || used->call->posterior_predict(posterior, &less, &used->cause));
    for (size_t point = 0; sets > 1 && point < count; point += 2) {
        const double *a = points->storage + point * RANDOM_INPUTS;
        double mean, expected;
        reference_posterior(&mean, &expected, &unconditioned, a, a, ALL_COMPONENTS, NO_INPUT);
        for (size_t set = 0; set < sets / 2; set++)
            expected -= sums[set * count + point] * sums[(sets / 2 + set) * count + point];
        assert_agrees(variance[point], fmax(expected, 0));
    }
    free(solved);
    free(points);
}

static void check_posterior(test_case *used) {
    const program *compiled = used->kernel->compiled;
    backend_posterior *posterior = used->call->posterior_create(
        current.subject, compiled, &used->rows->dataset, &used->model, &used->cause);
    succeed(used, posterior);
    size_t rows = used->rows->dataset.rows;
    check_points(used, posterior, rows % 3 == 0 ? 101 : 1 + rows % 14, ALL_COMPONENTS);
    check_points(used, posterior, 3, (int)compiled->component_count - 1);
    check_inverse(used, posterior);
    check_weights(used, posterior, 3, 1);
    check_weights(used, posterior, rows % 3 == 0 ? 29 : 5, rows % 3 == 0 ? 9 : 5);
    used->call->posterior_free(posterior);
}

static backend_dataset rows_between(const backend_dataset *all, size_t first, size_t end) {
    return (backend_dataset){end - first, all->inputs + first * RANDOM_INPUTS, all->units};
}

static void check_appending(test_case *used) {
    const backend_dataset *all = &used->rows->dataset;
    size_t held = (all->rows + 1) / 2;
    backend_dataset part = rows_between(all, 0, held);
    backend_posterior *posterior = used->call->posterior_create(current.subject, used->kernel->compiled,
                                                                &part, &used->model, &used->cause);
    succeed(used, posterior);
    double *variance = used->rows->variance;
    for (size_t step = 1; held < all->rows; step *= 5) {
        part = rows_between(all, 0, held + step < all->rows ? held + step : all->rows);
        double kept = variance[held];
        variance[held] = -1e6; /* a failure leaves it as it was */
        assert_false(used->call->posterior_extend(posterior, &part, &used->model, &used->cause));
        assert_int_equal(used->cause.kind, FAILURE_NOT_FACTORED);
        variance[held] = kept;
        succeed(used, used->call->posterior_extend(posterior, &part, &used->model, &used->cause));
        held = part.rows;
    }
    check_points(used, posterior, 3, ALL_COMPONENTS);
    check_inverse(used, posterior);
    used->call->posterior_free(posterior);
}

/* Given its first rows, a set's every output is that of all its rows less that of those. */
static void check_given_rows_among(test_case *used, size_t datasets) {
    enum { SETS = 4, MOST_ROWS = BLOCK_ROWS };
    const backend_dataset *all = &used->rows->dataset;
    size_t rows = all->rows, given[SETS] = {rows / 2, 0, rows - 1, rows * 3 / 4 / 8 * 8};
    static double gradients[SETS][RANDOM_MOST_PARAMETERS], alpha[SETS][MOST_ROWS], diagonal[SETS][MOST_ROWS];
    backend_evaluation evaluations[SETS];
    for (size_t i = 0; i < SETS; i++)
        evaluations[i] = (backend_evaluation){.model = used->model,
                                              .given = given[i],
                                              .gradient = gradients[i],
                                              .alpha = alpha[i],
                                              .w_diagonal = diagonal[i]};
    backend_dataset copies[] = {*all, *all};
    backend_batch *batch =
        used->call->batch_create(current.subject, used->kernel->compiled, copies, datasets, &used->cause);
    succeed(used, batch && used->call->batch_evaluate(batch, evaluations, SETS, NULL, &used->cause));
    const reference_model *whole = &used->reference;
    for (size_t i = 0; i < SETS; i++) {
        if (given[i] == 0) {
            assert_agrees(evaluations[i].log_likelihood, whole->log_likelihood);
            assert_agrees(evaluations[i].mean_diagonal, whole->mean_diagonal);
            assert_agrees(evaluations[i].w_trace, whole->w_trace);
            continue;
        }
        backend_dataset first = rows_between(all, 0, given[i]);
        reference_model part = reference_create(used->kernel, &first, &used->model);
        assert_agrees(evaluations[i].log_likelihood, whole->log_likelihood - part.log_likelihood);
        assert_agrees(evaluations[i].w_trace, whole->w_trace - part.w_trace);
        assert_agrees(evaluations[i].alpha_sum, whole->alpha_sum - part.alpha_sum);
        for (size_t row = 0; row < rows; row++) {
            double a = whole->alpha[row], w = row < given[i] ? part.alpha[row] : 0;
            double inverse =
                whole->inverse[row * rows + row] - (row < given[i] ? part.inverse[row * given[i] + row] : 0);
            assert_agrees(alpha[i][row], a - w);
            assert_agrees(diagonal[i][row], (a * a - w * w - inverse) / 2);
        }
        for (size_t p = i; p < used->kernel->parameter_count; p += 1 + used->kernel->parameter_count / 4)
            if (!used->kernel->is_fixed[p])
                assert_agrees(used->kernel->values[p] * gradients[i][p],
                              used->kernel->values[p] *
                                  (reference_gradient(whole, p) - reference_gradient(&part, p)));
        reference_release(&part);
    }
    used->call->batch_free(batch);
}

static void check_given_rows(test_case *used) {
    check_given_rows_among(used, 1);
}

static void blocks_of_every_size_match(void **state) {
    (void)state;
    static const size_t sizes[] = {2, 64, 1, BLOCK_ROWS, 17, 33, 127, 3};
    for (int i = 0; i < (int)COUNT(sizes) && i < current.trees; i++) {
        test_case made = case_create(100 + (uint64_t)(i % BLOCK_TREES), 3 - i % 4,
                                     sizes[i] < current.most_rows ? sizes[i] : current.most_rows);
        check_given_rows_among(&made, 2);
        case_release(&made);
    }
}

static void given_rows_only_condition(void **state) {
    (void)state;
    for_small_cases(check_given_rows, 100);
}

static void likelihood_and_gradient_match(void **state) {
    (void)state;
    for_small_cases(check_evaluation, 100);
}

static void information_matches(void **state) {
    (void)state;
    for_small_cases(check_information, 100);
}

static void posterior_matches(void **state) {
    (void)state;
    for_small_cases(check_posterior, 100);
}

static void appended_rows_match(void **state) {
    (void)state;
    for_small_cases(check_appending, 100);
}

static void larger_models_match(void **state) {
    (void)state;
    if (current.most_rows < LARGE_SIZES[0])
        skip();
    for (size_t i = 0; i < COUNT(LARGE_SIZES) && LARGE_SIZES[i] <= current.most_rows; i++) {
        test_case made = case_create(700 + i, 1, LARGE_SIZES[i]);
        check_evaluation(&made);
        if (LARGE_SIZES[i] < 200)
            check_information(&made);
        check_posterior(&made);
        check_appending(&made);
        case_release(&made);
    }
}

/* Models of several sizes, among which one is indefinite, one is NaN, and one wants its value alone. */
static void check_failures(size_t dataset_count) {
    enum { MODELS = 7, INDEFINITE = 2, UNDEFINED = 4, VALUE_ALONE = 3 };
    test_case used = case_create(102, 2, current.most_rows < 90 ? current.most_rows : 90);
    const backend_dataset *all = &used.rows->dataset;
    backend_dataset datasets[] = {rows_between(all, 0, all->rows / 2), *all, rows_between(all, 1, all->rows)};
    static double gradients[MODELS][RANDOM_MOST_PARAMETERS], variances[MODELS][90];
    backend_evaluation evaluations[MODELS];
    for (size_t i = 0; i < MODELS; i++) {
        double noise = i == INDEFINITE ? -1e3 : i == UNDEFINED ? NAN : 0.2 + 0.1 * (double)i;
        for (size_t row = 0; row < all->rows; row++)
            variances[i][row] = noise;
        evaluations[i] =
            (backend_evaluation){.dataset = i % dataset_count,
                                 .model = {used.kernel->values, used.rows->residual, variances[i]},
                                 .gradient = i == VALUE_ALONE ? NULL : gradients[i]};
    }
    backend_batch *batch =
        used.call->batch_create(current.subject, used.kernel->compiled, datasets, dataset_count, &used.cause);
    phase_times phases = {0};
    backend_evaluation values[MODELS]; /* the same batch without any gradient */
    for (size_t i = 0; i < MODELS; i++)
        values[i] = (backend_evaluation){.dataset = evaluations[i].dataset, .model = evaluations[i].model};
    succeed(&used, batch && used.call->batch_evaluate(batch, values, MODELS, NULL, &used.cause) &&
                       used.call->batch_evaluate(batch, evaluations, MODELS, &phases, &used.cause));
    size_t parameter = 0;
    while (used.kernel->is_fixed[parameter])
        parameter++;
    for (size_t i = 0; i < MODELS; i++) {
        assert_int_equal(evaluations[i].factored, i != INDEFINITE && i != UNDEFINED);
        assert_int_equal(values[i].factored, evaluations[i].factored);
        if (!evaluations[i].factored)
            continue;
        reference_model expected =
            reference_create(used.kernel, &datasets[i % dataset_count], &evaluations[i].model);
        double slope = reference_gradient(&expected, parameter);
        assert_agrees(evaluations[i].log_likelihood, expected.log_likelihood);
        assert_agrees(values[i].log_likelihood, expected.log_likelihood);
        if (i != VALUE_ALONE) {
            assert_agrees(evaluations[i].w_trace, expected.w_trace);
            assert_agrees(gradients[i][parameter], slope);
        }
        reference_release(&expected);
    }
    assert_true(isfinite(evaluations[INDEFINITE].mean_diagonal));
    used.call->batch_free(batch);
    assert_null(used.call->posterior_create(current.subject, used.kernel->compiled, all,
                                            &evaluations[INDEFINITE].model, &used.cause));
    assert_int_equal(used.cause.kind, FAILURE_NOT_FACTORED);
    case_release(&used);
}

static void failures_leave_the_batch_alone(void **state) {
    (void)state;
    check_failures(1);
    check_failures(3);
}

int backend_suite_run(const char *name, backend_suite suite) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(likelihood_and_gradient_match),
                                       cmocka_unit_test(information_matches),
                                       cmocka_unit_test(posterior_matches),
                                       cmocka_unit_test(appended_rows_match),
                                       cmocka_unit_test(larger_models_match),
                                       cmocka_unit_test(failures_leave_the_batch_alone),
                                       cmocka_unit_test(given_rows_only_condition),
                                       cmocka_unit_test(blocks_of_every_size_match)};
    current = suite;
    return cmocka_run_group_tests_name(name, tests, NULL, NULL);
}
