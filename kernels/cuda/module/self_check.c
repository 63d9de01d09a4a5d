#include "kernels/cuda/module/self_check.h"

#include <limits.h>
#include <math.h>
#include <string.h>

#include "kernels/cuda/module/batch.h"
#include "kernels/cuda/module/groups.h"
#include "kernels/cuda/module/made_up.h"
#include "kernels/cuda/module/posterior.h"
#include "kernels/rank.h"

enum { ROWS = WARP + 3, NARROW_PANEL = 16 };

typedef struct {
    const char *name;
    size_t models;
    long panel_width, looped_order;
    size_t given;
    bool informs;
} method;

static const method likelihood_methods[] = {{"one matrix", 1, ROWS + 1, .looped_order = 0},
                                            {"a batch", MODELS, ROWS + 1, .looped_order = LONG_MAX},
                                            {"a batch of plain solves", MODELS, ROWS + 1, .informs = true},
                                            {"panels on two streams", MODELS, NARROW_PANEL, .informs = true},
                                            {"given rows", 1, ROWS + 1, .given = 9}};
static const method block_methods[] = {{"blocks", MODELS, MOST_ROWS + 1, .given = 0},
                                       {"blocks with given rows", MODELS, MOST_ROWS + 1, .given = 48}};
static const method prediction_method = {"a posterior", 1, NARROW_PANEL, .looped_order = 0};

/* The last model asks for the value alone. */
static void request_evaluations(const made_up *self, const method *used, backend_evaluation *evaluations,
                                double *results) {
    for (size_t i = 0; i < MODELS; i++) {
        evaluations[i] = made_up_request(self, i, results + i * self->result_count, used->informs && i == 0);
        evaluations[i].given = used->given;
    }
    evaluations[MODELS - 1].gradient = evaluations[MODELS - 1].alpha = evaluations[MODELS - 1].w_diagonal =
        NULL;
}

static bool evaluate_on_card(const made_up *self, backend_evaluation *evaluations, size_t count) {
    cuda_batch batch = {0};
    bool evaluated = cuda_batch_prepare(&batch, self->kernels, self->compiled, self->datasets, count) &&
                     cuda_batch_evaluate(&batch, evaluations, count, NULL);
    cuda_settle(self->kernels->device, evaluated);
    cuda_batch_clear(&batch);
    return evaluated;
}

/* The solves have a scale of their own, so they take the place of a third model's results. */
static posterior_query request_prediction(const made_up *self, double *results) {
    size_t slopes = POINTS * self->compiled->input_count;
    return (posterior_query){.count = POINTS,
                             .points = self->points,
                             .component = ALL_COMPONENTS,
                             .mean = results,
                             .variance = results + POINTS,
                             .mean_gradient = results + SCALARS,
                             .variance_gradient = results + SCALARS + slopes,
                             .covariance = results + SCALARS + 2 * slopes,
                             .solved = results + 2 * self->result_count};
}

/* The diagonal of the inverse has a scale of its own, so it takes the place of a second model's results. */
static bool predict_on_cpu(const made_up *self) {
    const backend_operations *cpu = self->cpu->operations;
    failure *cause = self->kernels->device->cause;
    posterior_query query = request_prediction(self, self->expected);
    backend_posterior *posterior =
        cpu->posterior_create(self->cpu, self->compiled, self->datasets, &self->model, cause);
    bool predicted = posterior && cpu->posterior_predict(posterior, &query, cause) &&
                     cpu->posterior_weights(posterior, NULL, self->expected + self->result_count, cause);
    cpu->posterior_free(posterior);
    return predicted;
}

static bool predict_on_card(const made_up *self) {
    cuda_posterior posterior = {0};
    posterior_query query = request_prediction(self, self->actual);
    bool predicted =
        cuda_posterior_prepare(&posterior, self->kernels, self->compiled, self->datasets, &self->model) &&
        cuda_posterior_predict(&posterior, &query) &&
        cuda_posterior_weights(&posterior, NULL, self->actual + self->result_count);
    cuda_settle(self->kernels->device, predicted);
    cuda_posterior_clear(&posterior);
    return predicted;
}

static void force_method(const made_up *self, const method *wanted) {
    cuda_limits *limits = &self->kernels->device->limits;
    limits->panel_width = wanted->panel_width;
    limits->looped_order = wanted->looped_order;
    limits->branches = 2;
}

static bool evaluate_with(const made_up *self, const method *used, double *results,
                          bool (*evaluate)(const made_up *, backend_evaluation *, size_t)) {
    backend_evaluation evaluations[MODELS];
    request_evaluations(self, used, evaluations, results);
    if (!evaluate(self, evaluations, used->models))
        return false;
    for (size_t model = 0; model < used->models; model++)
        made_up_record(self, results + model * self->result_count, &evaluations[model]);
    return true;
}

static bool check_methods(const made_up *self, const method *methods, size_t count) {
    bool passed = true;
    for (const method *used = methods; passed && used < methods + count; used++) {
        force_method(self, used);
        passed = evaluate_with(self, used, self->expected, made_up_evaluate_on_cpu) &&
                 evaluate_with(self, used, self->actual, evaluate_on_card);
        for (size_t model = 0; passed && model < used->models; model++)
            passed = made_up_agrees(self, used->name, model);
    }
    return passed;
}

static bool check_likelihood(const made_up *self) {
    return check_methods(self, likelihood_methods, sizeof likelihood_methods / sizeof *likelihood_methods);
}

static bool check_blocks(const made_up *self) {
    return check_methods(self, block_methods, sizeof block_methods / sizeof *block_methods);
}

static bool check_posterior(const made_up *self) {
    force_method(self, &prediction_method);
    return predict_on_cpu(self) && predict_on_card(self) && made_up_agrees(self, prediction_method.name, 0) &&
           made_up_agrees(self, prediction_method.name, 1) && made_up_agrees(self, prediction_method.name, 2);
}

/* Two groups of all the rows, each with one member missing, of which the first few are the inducing points.
 * The CPU's posterior, which is already known, lacks only h' C h. */
static bool check_groups(const made_up *self) {
    enum { SHARED = 2, WIDTH = ROWS - SHARED + 1 };
    double *expected = self->expected, variance = self->variance[0],
           mean[SHARED] = {self->residual[0], self->residual[1]};
    double covariance[SHARED * SHARED] = {4 * variance, variance, variance, 2 * variance};
    for (size_t point = 0; point < POINTS; point++) {
        const double *weights = expected + 2 * self->result_count + point * ROWS;
        for (size_t i = 0; i < SHARED; i++)
            for (size_t j = 0; j < SHARED; j++)
                expected[POINTS + point] += weights[i] * covariance[i * SHARED + j] * weights[j];
    }
    long members[POINTS][WIDTH];
    for (long i = 0; i < WIDTH; i++) {
        members[0][i] = i + 1 < WIDTH ? SHARED + i : NO_MEMBER;
        members[1][WIDTH - 1 - i] = members[0][i];
    }
    row_groups groups = {
        {SHARED, variance, (double *)self->datasets->inputs, mean, covariance}, POINTS, WIDTH, members[0]};
    posterior_query query = {POINTS, self->points, ALL_COMPONENTS, self->actual,
                             .variance = self->actual + POINTS};
    memset(self->actual, 0, SCALARS * sizeof(double));
    cuda_table table = {0};
    bool predicted =
        cuda_table_prepare(&table, self->kernels, self->compiled, self->datasets, &self->model) &&
        cuda_table_predict(&table, &groups, (point_run[]){{0, 1}, {1, 1}}, &query, (bool[POINTS]){0});
    cuda_table_clear(&table);
    return predicted && made_up_agrees(self, "neighbourhoods", 0);
}

static bool check_predictions(const made_up *self) {
    return check_posterior(self) && check_groups(self);
}

bool cuda_self_check(const cuda_kernels *kernels, const program *compiled) {
    return kernels->part == PART_BLOCKS
               ? made_up_run(kernels, compiled, MOST_ROWS, check_blocks)
               : made_up_run(kernels, compiled, ROWS,
                             kernels->part == PART_LIKELIHOOD ? check_likelihood : check_predictions);
}

/* One block of pivots, in which rows repeat. Any triangle will do for the inverse of their factor. */
static bool factor_pivots(const made_up *self, backend *side, double *results) {
    const rank_operations *call = side->operations->rank;
    failure *cause = self->kernels->device->cause;
    rank_factor *factor = call->create(side, self->compiled, self->datasets, RANK_BLOCK, cause);
    double inverse[RANK_BLOCK][RANK_BLOCK] = {0};
    for (size_t i = 0; factor && i < RANK_BLOCK; i++) {
        factor->pivots[i] = 3 * i % ROWS;
        inverse[i][i / 2] = inverse[i][i] = 0.02 / sqrt(self->variance[0]);
    }
    for (size_t row = 0; factor && row < ROWS; row++)
        factor->weights[row] = 1 / self->variance[row];
    backend_evaluation evaluation = made_up_request(self, 0, results, true);
    evaluation.factored = true;
    bool done = factor && call->begin(factor, self->model.values, cause) &&
                call->extend(factor, (double *)inverse, cause) &&
                call->solve(factor, self->residual, &evaluation.log_likelihood, cause);
    for (size_t row = 0; done && row < ROWS; row++)
        evaluation.alpha[row] = factor->alpha[row] =
            (self->residual[row] - factor->alpha[row]) * factor->weights[row];
    if ((done = done && call->differentiate(factor, &evaluation, cause))) {
        memcpy(evaluation.w_diagonal, factor->precision, ROWS * sizeof(double));
        made_up_record(self, results, &evaluation);
    }
    if (factor)
        call->free(factor);
    return done;
}

static bool check_rank(const made_up *self) {
    return factor_pivots(self, self->cpu, self->expected) &&
           factor_pivots(self, &self->kernels->device->base, self->actual) &&
           made_up_agrees(self, "a low rank", 0);
}

bool cuda_self_check_rank(const cuda_kernels *kernels, const program *compiled) {
    return made_up_run(kernels, compiled, ROWS, check_rank);
}
