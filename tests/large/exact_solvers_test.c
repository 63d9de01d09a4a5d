/* The solvers of one matrix against the dense one, over random kernels and awkward rows. */
#include <string.h>

#include "core/solver/engine.h"
#include "tests/kernels/random_kernel.h"
#include "tests/support/check.h"

enum { ROWS = 128, FIRST_ROWS = 77, POINTS = 9, BLOCK = 7, EXTRA = 2, MOST_PARAMETERS = 64, SETS = 2 };

typedef struct {
    const program *compiled;
    double values[MOST_PARAMETERS];
    const bool *is_fixed;
    random_rows *rows, *points;
    double slopes[ROWS * 2 * EXTRA];
} problem;

typedef struct {
    double scalars[4], gradient[MOST_PARAMETERS], information[MOST_PARAMETERS * MOST_PARAMETERS];
    double alpha[ROWS], w_diagonal[ROWS], sweep_alpha[ROWS], sweep_w[ROWS], weights[ROWS], precision[ROWS];
    double block[BLOCK * BLOCK], mean[2][POINTS], variance[2][POINTS], covariance[2][POINTS * POINTS];
    double mean_gradient[2][POINTS * RANDOM_INPUTS], variance_gradient[2][POINTS * RANDOM_INPUTS];
    double solved[POINTS * ROWS], sums[SETS * POINTS];
} answers;

static void evaluate(answers *out, backend *engine, const problem *given) {
    failure cause;
    double unused[MOST_PARAMETERS];
    backend_model model = {given->values, given->rows->residual, given->rows->variance};
    backend_evaluation asked[] = {{.model = model,
                                   .gradient = out->gradient,
                                   .alpha = out->alpha,
                                   .w_diagonal = out->w_diagonal,
                                   .information = out->information,
                                   .row_slopes = given->slopes,
                                   .row_parameters = EXTRA},
                                  {.model = model,
                                   .gradient = unused,
                                   .alpha = out->sweep_alpha,
                                   .w_diagonal = out->sweep_w,
                                   .only_weights = true},
                                  {.model = model}};
    backend_batch *batch =
        backend_call(engine, batch_create, engine, given->compiled, &given->rows->dataset, 1, &cause);
    require(batch && backend_call(engine, batch_evaluate, batch, asked, 3, NULL, &cause));
    require(asked[0].factored && asked[0].has_information && asked[1].factored && asked[2].factored);
    assert_close(asked[1].log_likelihood, asked[2].log_likelihood, 1e-9 * fabs(asked[2].log_likelihood));
    memcpy(out->scalars,
           (double[]){asked->log_likelihood, asked->mean_diagonal, asked->alpha_sum, asked->w_trace},
           sizeof out->scalars);
    size_t width = given->compiled->parameter_count;
    for (size_t p = 0; p < width; p++) {
        out->gradient[p] *= given->is_fixed[p] ? 0 : given->values[p];
        for (size_t q = 0; q < width; q++)
            out->information[p * width + q] *=
                given->is_fixed[p] || given->is_fixed[q] ? 0 : given->values[p] * given->values[q];
    }
    backend_call(engine, batch_free, batch);
}

static void predict(answers *out, backend *engine, const problem *given) {
    failure cause;
    backend_model model = {given->values, given->rows->residual, given->rows->variance};
    backend_dataset first = given->rows->dataset;
    first.rows = FIRST_ROWS;
    backend_posterior *posterior =
        backend_call(engine, posterior_create, engine, given->compiled, &first, &model, &cause);
    require(posterior &&
            backend_call(engine, posterior_extend, posterior, &given->rows->dataset, &model, &cause));
    const double *points = given->points->storage;
    for (int k = 0; k < 2; k++) {
        posterior_query query = {POINTS,
                                 points,
                                 k ? (int)given->compiled->component_count - 1 : ALL_COMPONENTS,
                                 out->mean[k],
                                 out->variance[k],
                                 out->mean_gradient[k],
                                 out->variance_gradient[k],
                                 .covariance = out->covariance[k]};
        require(backend_call(engine, posterior_predict, posterior, &query, &cause));
    }
    posterior_query by_row[] = {
        {POINTS, points, ALL_COMPONENTS, .solved = out->solved},
        {POINTS, points, ALL_COMPONENTS, out->sums, .weights = given->slopes, .weight_count = SETS}};
    for (int k = 0; k < 2; k++)
        require(backend_call(engine, posterior_predict, posterior, &by_row[k], &cause));
    require(backend_call(engine, posterior_weights, posterior, out->weights, out->precision, &cause));
    require(backend_call(engine, posterior_inverse_block, posterior, (size_t[]){90, 3, 4, 127, 0, 64, 5},
                         BLOCK, out->block, &cause));
    backend_call(engine, posterior_free, posterior);
}

/* In nats for all the rows. */
static double loss_of(const solver *chosen, backend *engine, const problem *given) {
    failure cause;
    double loss = 0;
    backend_posterior *posterior =
        backend_call(engine, posterior_create, engine, given->compiled, &given->rows->dataset,
                     &(backend_model){given->values, given->rows->residual, given->rows->variance}, &cause);
    require(posterior && chosen->estimate_loss(posterior, &loss, &cause));
    backend_call(engine, posterior_free, posterior);
    return ROWS * loss;
}

static void check(const problem *given, solver_plan plan) {
    failure cause;
    backend *hardware = backend_open(&(backend_options){BACKEND_CPU, .threads = 2}, (job_size){0}, &cause);
    answers *both = calloc(2, sizeof *both);
    require(hardware && both);
    solver_engine storage;
    backend *engines[] = {solver_open(&storage, hardware, &(dataset){.inference = plan}), hardware};
    for (int k = 0; k < 2; k++) {
        evaluate(&both[k], engines[k], given);
        predict(&both[k], engines[k], given);
    }
    double loss = solver_is_exact(&plan) ? 0 : loss_of(plan.solver, engines[0], given);
    assert_true(loss < SOLVER_NEGLIGIBLE_LOSS);
    assert_close(both[0].scalars[0], both[1].scalars[0], loss + 1e-8 * fabs(both[1].scalars[0]));
#define COMPARE(part)                                                                                        \
    check_all_close(#part, &both[0].part, &both[1].part, sizeof both->part, 1e-8 + sqrt(loss))
    for (int k = 0; k < 4; k++)
        if (k != 1 ||
            !plan.sites) /* the mean diagonal, which only scales the jitter, is then of the groups */
            COMPARE(scalars[k]);
    COMPARE(gradient), COMPARE(information), COMPARE(alpha), COMPARE(w_diagonal), COMPARE(sweep_alpha);
    COMPARE(sweep_w), COMPARE(weights), COMPARE(precision), COMPARE(block), COMPARE(mean), COMPARE(variance);
    COMPARE(covariance), COMPARE(mean_gradient), COMPARE(variance_gradient), COMPARE(solved), COMPARE(sums);
    free(both);
    backend_close(hardware);
}

/* The rows are unsorted, and some repeat the one before, wholly or nearly. So do two of the points. */
static void make_rows(problem *made, uint64_t seed) {
    made->rows = random_rows_create(seed, ROWS);
    made->points = random_rows_create(seed + 1000, POINTS);
    double *inputs = made->rows->storage, *points = made->points->storage;
    for (size_t row = 1; row < ROWS; row++) {
        double kind = random_uniform(&seed, 0, 1);
        if (kind < 0.4)
            memcpy(inputs + row * RANDOM_INPUTS, inputs + (row - 1) * RANDOM_INPUTS,
                   RANDOM_INPUTS * sizeof *inputs);
        inputs[row * RANDOM_INPUTS + 1] += kind < 0.1 ? 1e-9 : 0;
    }
    memcpy(points, inputs + (size_t)5 * RANDOM_INPUTS, RANDOM_INPUTS * sizeof *inputs);
    points[RANDOM_INPUTS + 1] = points[2 * RANDOM_INPUTS + 1];
    points[3 * RANDOM_INPUTS + 1] = -0.5;
    points[4 * RANDOM_INPUTS + 1] = 1.5;
    for (size_t i = 0; i < sizeof made->slopes / sizeof(double); i++)
        made->slopes[i] = random_uniform(&seed, -1, 1);
}

/* Moves every leaf to one input. False if one has no finite state. */
static bool make_series(random_kernel *kernel) {
    for (kernel_node *node = kernel->nodes; node < kernel->nodes + kernel->node_count; node++) {
        if (node->kind != NODE_LEAF)
            continue;
        if (leaf_reads_labels(node->leaf) || strcmp(node->leaf->name, "rbf") == 0)
            node->leaf = leaf_type_named(node->lengthscale % 2 ? "matern32" : "matern52");
        if (node->lengthscale == NO_PARAMETER && node->leaf->role == ROLE_DISTANCE)
            return false;
        node->input_count = 1;
        node->inputs[0] = 1;
        node->rotates = false;
    }
    return true;
}

static size_t for_random_kernels(solver_plan plan, uint64_t seeds, double noise) {
    size_t checked = 0;
    for (uint64_t seed = 0; seed < seeds; seed++) {
        random_kernel *kernel = random_kernel_create(seed, (int)(seed % 3));
        size_t width = kernel->parameter_count + EXTRA;
        problem made = {.is_fixed = kernel->is_fixed};
        failure cause;
        program *compiled =
            width <= MOST_PARAMETERS && (plan.solver != &state_space_solver || make_series(kernel))
                ? program_compile(kernel->nodes, RANDOM_INPUTS, width, kernel->is_fixed, &cause)
                : NULL;
        for (size_t p = 0; p < MOST_PARAMETERS; p++)
            made.values[p] = p < kernel->parameter_count ? kernel->values[p] : 1;
        make_rows(&made, seed);
        for (size_t row = 0; row < ROWS;
             row++) { /* a misfit far above the noise would cost the dense one its digits */
            made.rows->variance[row] *= noise;
            made.rows->residual[row] *= sqrt(noise);
        }
        if ((made.compiled = compiled) && (plan.solver != &state_space_solver ||
                                           (plan.solver->suits(&plan, compiled, &(dataset){0}, made.values) &&
                                            plan.row_operations < 5e5))) {
            check(&made, plan);
            checked++;
        }
        free(made.rows);
        free(made.points);
        program_free(compiled);
        random_kernel_free(kernel);
    }
    return checked;
}

static void the_filter_is_exact(void **state) {
    (void)state;
    assert_true(for_random_kernels((solver_plan){&state_space_solver, .is_forced = true}, 120, 1) > 60);
}

static void the_filter_is_exact_with_little_noise(void **state) {
    (void)state;
    assert_true(for_random_kernels((solver_plan){&state_space_solver, .is_forced = true}, 45, 1e-3) > 20);
}

static void merged_replicates_are_exact(void **state) {
    (void)state;
    assert_true(for_random_kernels((solver_plan){.sites = ROWS}, 30, 1) > 20);
    assert_true(for_random_kernels((solver_plan){.sites = ROWS}, 15, 1e-3) > 10);
    assert_true(for_random_kernels((solver_plan){&state_space_solver, .sites = ROWS}, 30, 1) > 15);
}

static void a_low_rank_loses_no_more_than_it_says(void **state) {
    (void)state;
    assert_true(for_random_kernels((solver_plan){&low_rank_solver, .inducing = 2 * ROWS, .is_forced = true},
                                   30, 1) > 20);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_filter_is_exact),
                                       cmocka_unit_test(the_filter_is_exact_with_little_noise),
                                       cmocka_unit_test(a_low_rank_loses_no_more_than_it_says),
                                       cmocka_unit_test(merged_replicates_are_exact)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
