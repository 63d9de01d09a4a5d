#include "kernels/cuda/module/self_check.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/cuda/module/batch.h"
#include "kernels/cuda/module/posterior.h"

enum { ROWS = WARP + 3, POINTS = 2, MODELS = 3, SCALARS = 2 * POINTS, NARROW_PANEL = 16 };
_Static_assert(POINTS >= 2, "the room for the solves also holds alpha and the diagonal of W");
static const double TOLERANCE = 1e-8;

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
static const method prediction_method = {"a posterior", 1, NARROW_PANEL, .looped_order = 0};

typedef struct {
    const cuda_kernels *kernels;
    const program *compiled; /* with one more parameter, of the rows' means and variances */
    backend *cpu;
    backend_dataset datasets[MODELS]; /* each is a few rows shorter than the last */
    backend_model model;
    double residual[ROWS], variance[ROWS], row_slopes[ROWS][2];
    double *information; /* of the first model */
    const double *points;
    double *expected, *actual; /* [MODELS][result_count] each */
    size_t result_count;
} self_check;

/* Multiples of the golden ratio spread evenly over [0, 1); their squares do so without a pattern. */
static double scattered(size_t index) {
    return fmod((double)((index + 1) * (index + 1)) * 0.6180339887498949, 1);
}

/* Rows lie close together near 1, and labels mostly agree, so that even a leaf of hundreds of inputs,
 * or a product of hundreds of linear leaves, is far from 0. */
static void make_up_inputs(double *inputs, const program *compiled) {
    size_t width = compiled->input_count;
    for (size_t i = 0; i < (ROWS + POINTS) * width; i++)
        inputs[i] = 1 + (scattered(i) - 0.5) / sqrt((double)compiled->distance_count + 1);
    for (size_t d = 0; d < compiled->distance_count; d++) {
        size_t input = compiled->distances[d].input;
        for (size_t row = 0; metric_reads_labels(compiled->distances[d].metric) && row < ROWS + POINTS; row++)
            inputs[row * width + input] = row % 5 == input % 5 && row % 7 != input % 7 ? 1 : 0;
    }
}

/* A model's results, after its scalars. The last two are the diagonal and last row of the information. */
typedef struct {
    double *alpha, *w_diagonal, *gradient, *diagonal, *last_row;
} model_results;

static model_results lay_out_results(const self_check *self, double *results) {
    double *alpha = results + SCALARS, *w_diagonal = alpha + ROWS, *gradient = w_diagonal + ROWS;
    size_t count = self->compiled->parameter_count;
    return (model_results){alpha, w_diagonal, gradient, gradient + count, gradient + 2 * count};
}

/* The last model asks for the value alone. */
static void request_evaluations(const self_check *self, const method *used, backend_evaluation *evaluations,
                                double *results) {
    memset(results, 0, MODELS * self->result_count * sizeof *results);
    for (size_t i = 0; i < MODELS; i++)
        evaluations[i] = (backend_evaluation){.dataset = i, .model = self->model, .given = used->given};
    for (size_t i = 0; i + 1 < MODELS; i++) {
        model_results own = lay_out_results(self, results + i * self->result_count);
        evaluations[i].gradient = own.gradient;
        evaluations[i].alpha = own.alpha;
        evaluations[i].w_diagonal = own.w_diagonal;
    }
    if (used->informs) {
        evaluations->information = self->information;
        evaluations->row_slopes = self->row_slopes[0];
        evaluations->row_parameters = 1;
    }
}

/* What belongs to fixed parameters means nothing, and is left out. The rows' results lose their units. */
static void record_evaluation(const self_check *self, double *results, const backend_evaluation *evaluation) {
    const program *compiled = self->compiled;
    size_t count = compiled->parameter_count;
    model_results own = lay_out_results(self, results);
    results[0] = evaluation->factored ? evaluation->log_likelihood : NAN;
    results[1] = evaluation->w_trace * self->variance[0];
    results[2] = evaluation->alpha_sum;
    for (size_t row = 0; row < ROWS; row++) {
        own.alpha[row] *= sqrt(self->variance[0]);
        own.w_diagonal[row] *= self->variance[0];
    }
    own.gradient[count - 1] = 0;
    for (size_t p = 0; evaluation->has_information && p < count; p++) {
        own.diagonal[p] = self->information[p * count + p];
        own.last_row[p] = self->information[(count - 1) * count + p];
    }
    for (const program_constant *constant = compiled->constants;
         constant < compiled->constants + compiled->constant_count; constant++)
        for (int i = 0; !constant->is_free && i < constant->count; i++) {
            int p = compiled->factors[constant->first + i];
            own.gradient[p] = own.diagonal[p] = own.last_row[p] = 0;
        }
}

static bool evaluate_on_cpu(const self_check *self, backend_evaluation *evaluations, size_t count) {
    const backend_operations *cpu = self->cpu->operations;
    failure *cause = self->kernels->device->cause;
    backend_batch *batch = cpu->batch_create(self->cpu, self->compiled, self->datasets, count, cause);
    bool evaluated = batch && cpu->batch_evaluate(batch, evaluations, count, NULL, cause);
    cpu->batch_free(batch);
    return evaluated;
}

static bool evaluate_on_card(const self_check *self, backend_evaluation *evaluations, size_t count) {
    cuda_batch batch = {0};
    bool evaluated = cuda_batch_prepare(&batch, self->kernels, self->compiled, self->datasets, count) &&
                     cuda_batch_evaluate(&batch, evaluations, count, NULL);
    cuda_settle(self->kernels->device, evaluated);
    cuda_batch_clear(&batch);
    return evaluated;
}

/* Sets the variance and residual to the kernel's own size, which keeps the matrix well conditioned. */
static bool scale_to_kernel(self_check *self) {
    backend_evaluation evaluation = {.model = self->model};
    if (!evaluate_on_cpu(self, &evaluation, 1))
        return false;
    for (size_t row = 0; row < ROWS; row++) {
        self->variance[row] = 0.1 * evaluation.mean_diagonal;
        self->residual[row] = (2 * scattered(row) - 1) * sqrt(evaluation.mean_diagonal);
        self->row_slopes[row][0] = sqrt(self->variance[row]);
        self->row_slopes[row][1] = self->variance[row] * scattered(row + ROWS);
    }
    return true;
}

/* The solves have a scale of their own, so they take the place of a third model's results. */
static posterior_query request_prediction(const self_check *self, double *results) {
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
static bool predict_on_cpu(const self_check *self) {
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

static bool predict_on_card(const self_check *self) {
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

/* A result may be small by cancellation, so each is also allowed the rounding of the largest. */
static bool compare(const self_check *self, const method *used, size_t model) {
    const double *expected = self->expected + model * self->result_count;
    const double *actual = self->actual + model * self->result_count;
    double largest = 0;
    for (size_t i = 0; i < self->result_count; i++)
        largest = fmax(largest, fabs(expected[i]));
    for (size_t i = 0; i < self->result_count; i++)
        if (!(fabs(actual[i] - expected[i]) <= TOLERANCE * (fabs(expected[i]) + 1e-3 * largest)))
            return failure_set(
                self->kernels->device->cause, FAILURE_DEVICE,
                "the kernel compiled for GPU %d disagrees with the CPU in its self-check of %s "
                "(result %zu is %.12g, not %.12g), so it is not used",
                self->kernels->device->number, used->name, i, actual[i], expected[i]);
    return true;
}

static void force_method(const self_check *self, const method *wanted) {
    cuda_limits *limits = &self->kernels->device->limits;
    limits->panel_width = wanted->panel_width;
    limits->looped_order = wanted->looped_order;
    limits->branches = 2;
}

static bool evaluate_with(const self_check *self, const method *used, double *results,
                          bool (*evaluate)(const self_check *, backend_evaluation *, size_t)) {
    backend_evaluation evaluations[MODELS];
    request_evaluations(self, used, evaluations, results);
    if (!evaluate(self, evaluations, used->models))
        return false;
    for (size_t model = 0; model < used->models; model++)
        record_evaluation(self, results + model * self->result_count, &evaluations[model]);
    return true;
}

static bool check_likelihood(const self_check *self) {
    bool passed = true;
    for (size_t i = 0; passed && i < sizeof likelihood_methods / sizeof *likelihood_methods; i++) {
        const method *used = &likelihood_methods[i];
        force_method(self, used);
        passed = evaluate_with(self, used, self->expected, evaluate_on_cpu) &&
                 evaluate_with(self, used, self->actual, evaluate_on_card);
        for (size_t model = 0; passed && model < used->models; model++)
            passed = compare(self, used, model);
    }
    return passed;
}

static bool check_prediction(const self_check *self) {
    force_method(self, &prediction_method);
    return predict_on_cpu(self) && predict_on_card(self) && compare(self, &prediction_method, 0) &&
           compare(self, &prediction_method, 1) && compare(self, &prediction_method, 2);
}

static bool run(self_check *self, double *memory) {
    const program *compiled = self->compiled;
    double *values = memory, *inputs = values + compiled->parameter_count;
    for (size_t i = 0; i < compiled->parameter_count; i++)
        values[i] = 0.6 + 0.5 * scattered(ROWS + i);
    make_up_inputs(inputs, compiled);
    for (size_t i = 0; i < MODELS; i++)
        self->datasets[i] = (backend_dataset){.rows = ROWS - 2 * i, .inputs = inputs};
    self->model = (backend_model){values, self->residual, self->variance};
    self->points = inputs + ROWS * compiled->input_count;
    self->expected = inputs + (ROWS + POINTS) * compiled->input_count;
    self->actual = self->expected + MODELS * self->result_count;
    self->information = self->actual + MODELS * self->result_count;
    return scale_to_kernel(self) &&
           (self->kernels->part == PART_LIKELIHOOD ? check_likelihood(self) : check_prediction(self));
}

bool cuda_self_check(const cuda_kernels *kernels, const program *compiled) {
    cuda_device *device = kernels->device;
    program widened = *compiled;
    size_t parameters = ++widened.parameter_count;
    self_check self = {.kernels = kernels, .compiled = &widened};
    self.result_count = SCALARS + POINTS * ROWS + 3 * parameters + compiled->input_count * 2 * POINTS;
    self.cpu = device->open_reference(1, device->cause);
    if (!self.cpu)
        return false;
    size_t doubles = parameters * (1 + parameters) + (ROWS + POINTS) * compiled->input_count +
                     2 * self.result_count * MODELS;
    double *memory = calloc(doubles, sizeof(double));
    cuda_limits usual = device->limits;
    bool passed = memory ? run(&self, memory) : failure_no_memory(device->cause);
    device->limits = usual;
    free(memory);
    backend_call(self.cpu, close, self.cpu);
    return passed;
}
