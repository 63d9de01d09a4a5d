#include "tests/cuda/card_suite.h"

#include <string.h>

#include "kernels/cpu/cpu_backend.h"
#include "kernels/groups.h"
#include "tests/cuda/solver_answers.h"
#include "tests/kernels/reference.h"
#include "tests/support/check.h"

static backend_suite current; /* cmocka's groups take no argument */
static size_t current_largest;

/* The kernels are among those of the back ends' suite, which are compiled already. */
static random_kernel *kernel_of(int tree) {
    return random_kernel_create(100 + (uint64_t)tree, 3 - tree % 4);
}

static void compare_with_cpu(solver_plan plan, size_t count, int first_tree) {
    failure cause;
    backend *cpu = cpu_backend_open(1, &cause);
    require(cpu);
    for (int tree = first_tree; tree < current.trees && tree <= 3; tree++) {
        random_kernel *kernel = kernel_of(tree);
        random_rows *rows = random_rows_create((uint64_t)tree, count);
        solver_answers expected = solver_answers_of(cpu, plan, kernel, rows),
                       actual = solver_answers_of(current.subject, plan, kernel, rows);
        assert_solver_answers(&actual, &expected);
        random_kernel_free(kernel);
        free(rows);
    }
    backend_close(cpu);
}

static void a_low_rank_is_as_on_the_cpu(void **state) {
    (void)state;
    compare_with_cpu((solver_plan){&low_rank_solver, .inducing = 96, .is_forced = true}, 135, 1);
}

static void vecchia_with_its_usual_blocks_is_as_on_the_cpu(void **state) {
    (void)state;
    compare_with_cpu(
        vecchia_solver.plan(&(inference_settings){.prediction_neighbours = 30, .inducing = 5}, 1), 135, 1);
}

static void vecchia_with_its_usual_predictions_is_as_on_the_cpu(void **state) {
    (void)state;
    if (current.trees < 20) /* the suite is brief, or in pieces */
        skip();
    compare_with_cpu(vecchia_solver.plan(&(inference_settings){.inducing = 384}, 1), SOLVER_MOST_ROWS, 3);
}

enum { SHARED = 3, OWN = 34, ROWS = SHARED + OWN, POINTS = 5, GROUPS = 4 };

/* The table has a last row whose variance is negative. Every group lacks one member, or else has that row. */
typedef struct {
    random_kernel *kernel;
    random_rows *rows;
    backend_dataset good;
    long members[GROUPS][OWN + 1];
    double covariance[SHARED * SHARED];
    row_groups groups;
    const group_operations *call;
    group_table *table;
} group_case;

static void begin_groups(group_case *self) {
    *self = (group_case){kernel_of(1), random_rows_create(2, ROWS + 1),
                         .covariance = {2, 1, 0, 1, 3, 1, 0, 1, 4}};
    self->good = self->rows->dataset;
    self->good.rows = ROWS;
    self->rows->variance[ROWS] = -1e6;
    for (long group = 0; group < GROUPS; group++)
        for (long i = 0; i <= OWN; i++)
            self->members[group][(i + 5 * group) % (OWN + 1)] = i < OWN ? SHARED + i : NO_MEMBER;
    self->groups = (row_groups){
        {SHARED, self->rows->variance[0], self->rows->storage, self->rows->residual, self->covariance},
        GROUPS,
        OWN + 1,
        self->members[0]};
    failure cause;
    backend_model model = random_model(self->kernel, self->rows);
    backend *card = backend_side(current.subject, (solver_work){0});
    self->call = card->operations->groups;
    require((self->table =
                 self->call->create(card, self->kernel->compiled, &self->rows->dataset, &model, &cause)));
}

static void end_groups(group_case *self, reference_model *reference) {
    self->call->free(self->table);
    reference_release(reference);
    random_kernel_free(self->kernel);
    free(self->rows);
}

/* Runs of uneven length, out of order, of which one has a matrix that does not factor. */
static void groups_predict_their_own_points(void **state) {
    (void)state;
    group_case used;
    begin_groups(&used);
    used.members[1][4] = ROWS;
    memset(used.covariance, 0, sizeof used.covariance);
    random_rows *points = random_rows_create(3, POINTS + 1);
    double mean[POINTS + 1], variance[POINTS + 1];
    bool factored[GROUPS];
    failure cause;
    require(used.call->predict(
        used.table, &used.groups, (point_run[]){{4, 1}, {POINTS, 1}, {0, 3}, {3, 1}},
        &(posterior_query){POINTS + 1, points->storage, ALL_COMPONENTS, mean, .variance = variance}, factored,
        &cause));
    assert_memory_equal(factored, ((bool[]){true, false, true, true}), sizeof factored);
    backend_model model = random_model(used.kernel, used.rows);
    reference_model reference = reference_create(used.kernel, &used.good, &model);
    for (size_t i = 0; i < POINTS; i++) {
        const double *x = points->storage + i * RANDOM_INPUTS;
        double expected_mean, expected;
        reference_posterior(&expected_mean, &expected, &reference, x, x, ALL_COMPONENTS, NO_INPUT);
        assert_close(mean[i], expected_mean, 1e-9 * (1 + fabs(expected_mean)));
        assert_close(variance[i], expected, 1e-9 * (1 + expected));
    }
    free(points);
    end_groups(&used, &reference);
}

/* By the inverse in blocks, H' S^-1 H is the whole inverse's corner less the inducing points' own inverse. */
static void groups_inform_the_inducing_points(void **state) {
    (void)state;
    group_case used;
    begin_groups(&used);
    double precision[SHARED * SHARED] = {0}, sums[SHARED] = {0};
    failure cause;
    require(used.call->inform(used.table, &used.groups, precision, sums, &cause));
    for (size_t row = 0; row < ROWS; row++) {
        used.rows->variance[row] += row < SHARED ? 0 : used.groups.shared.nugget;
        used.rows->residual[row] *= row >= SHARED;
    }
    backend_model model = random_model(used.kernel, used.rows);
    backend_dataset first = {SHARED, used.good.inputs, used.good.units};
    reference_model whole = reference_create(used.kernel, &used.good, &model),
                    own = reference_create(used.kernel, &first, &model);
    for (size_t i = 0; i < SHARED; i++) {
        assert_close(sums[i] / GROUPS, -whole.alpha[i], 1e-9 * (1 + fabs(whole.alpha[i])));
        for (size_t j = 0; j < SHARED; j++)
            assert_close(precision[i * SHARED + j] / GROUPS,
                         whole.inverse[i * ROWS + j] - own.inverse[i * SHARED + j],
                         1e-9 * (1 + whole.inverse[i * ROWS + i]));
    }
    used.members[GROUPS - 1][0] = ROWS;
    assert_false(used.call->inform(used.table, &used.groups, precision, sums, &cause));
    assert_int_equal(cause.kind, FAILURE_NOT_FACTORED);
    reference_release(&own);
    end_groups(&used, &whole);
}

enum { COPY_ROWS = 20, PARAMETERS = 3 };

/* Of copies of one small table, so far apart that they are independent. */
static void inform_copies(double *results, backend *side, const program *compiled, size_t copies) {
    size_t rows = copies * COPY_ROWS;
    double *inputs = calloc(5 * rows, sizeof *inputs);
    require(inputs);
    double *residual = inputs + rows, *variance = residual + rows, *slopes = variance + rows;
    for (size_t row = 0; row < rows; row++) {
        size_t own = row % COPY_ROWS;
        inputs[row] = (double)own / 8 + 8 * (double)(row - own);
        residual[row] = sin((double)own);
        variance[row] = 0.25;
        slopes[2 * row + 1] = 1;
    }
    failure cause;
    backend_evaluation asked = {.model = {(double[]){1.5, 0.7, 0.25}, residual, variance},
                                .gradient = results + 1,
                                .information = results + 1 + PARAMETERS,
                                .row_slopes = slopes,
                                .row_parameters = 1};
    backend_dataset data = {rows, .inputs = inputs};
    backend_batch *batch = backend_call(side, batch_create, side, compiled, &data, 1, &cause);
    bool done = batch && backend_call(side, batch_evaluate, batch, &asked, 1, NULL, &cause);
    backend_call(side, batch_free, batch);
    free(inputs);
    if (!done && cause.kind == FAILURE_MEMORY) {
        print_message("%s\n", cause.message);
        skip();
    }
    require(done && asked.has_information);
    results[0] = asked.log_likelihood;
    results[PARAMETERS] = asked.w_trace;
}

/* On a card the inverse has over 2^31 entries. */
static void the_largest_information_is_the_sum_of_its_parts(void **state) {
    (void)state;
    kernel_node leaf = {NODE_LEAF, .leaf = leaf_type_named("matern52"), .inputs = (int[]){0},
                        .input_count = 1};
    for (size_t kind = 0; kind < sizeof leaf.first / sizeof *leaf.first; kind++)
        leaf.first[kind] = NO_PARAMETER;
    leaf.scale = 0;
    leaf.lengthscale = 1;
    failure cause;
    program *compiled = program_compile(&leaf, 1, PARAMETERS, NULL, &cause);
    backend *cpu = cpu_backend_open(1, &cause);
    require(compiled && cpu);
    double one[1 + PARAMETERS * (1 + PARAMETERS)], all[1 + PARAMETERS * (1 + PARAMETERS)];
    size_t copies = current_largest / COPY_ROWS;
    inform_copies(one, cpu, compiled, 1);
    inform_copies(all, current.subject, compiled, copies);
    for (size_t i = 0; i < sizeof one / sizeof *one; i++)
        assert_close(all[i] / (double)copies, one[i], 1e-8 * (1 + fabs(one[i])));
    backend_close(cpu);
    program_free(compiled);
}

int card_suite_run(backend_suite suite, size_t largest_rows) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(groups_predict_their_own_points),
                                       cmocka_unit_test(groups_inform_the_inducing_points),
                                       cmocka_unit_test(a_low_rank_is_as_on_the_cpu),
                                       cmocka_unit_test(vecchia_with_its_usual_blocks_is_as_on_the_cpu),
                                       cmocka_unit_test(vecchia_with_its_usual_predictions_is_as_on_the_cpu),
                                       cmocka_unit_test(the_largest_information_is_the_sum_of_its_parts)};
    current = suite;
    current_largest = largest_rows;
    return cmocka_run_group_tests_name("a card's own", tests, NULL, NULL);
}
