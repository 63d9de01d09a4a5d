#include "kernels/cuda/module/self_check.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/cuda/module/batch.h"
#include "kernels/cuda/module/posterior.h"

enum { ROWS = WARP + 3, POINTS = 2, MODELS = 3, SCALARS = 2 * POINTS, NARROW_PANEL = 16 };
static const double TOLERANCE = 1e-8;

typedef struct {
    const char *name;
    size_t models;
    long panel_width, looped_order;
} method;

static const method likelihood_methods[] = {{"one matrix", 1, ROWS + 1, 0},
                                            {"a batch", MODELS, ROWS + 1, LONG_MAX},
                                            {"a batch of plain solves", MODELS, ROWS + 1, 0},
                                            {"panels on two streams", MODELS, NARROW_PANEL, 0}};
static const method prediction_method = {"a posterior", 1, NARROW_PANEL, 0};

typedef struct {
    const cuda_kernels *kernels;
    const program *compiled;
    backend *cpu;
    backend_dataset datasets[MODELS]; /* each is a few rows shorter than the last */
    backend_model model;
    double residual[ROWS], variance[ROWS];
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

/* The last model asks for the value alone. */
static void request_evaluations(const self_check *self, backend_evaluation *evaluations, double *results) {
    memset(results, 0, MODELS * self->result_count * sizeof *results);
    for (size_t i = 0; i < MODELS; i++, results += self->result_count)
        evaluations[i] = (backend_evaluation){
            .dataset = i, .model = self->model, .gradient = i + 1 < MODELS ? results + SCALARS : NULL};
}

/* Gradients by fixed parameters mean nothing, and are left out. */
static void record_evaluations(const self_check *self, double *results,
                               const backend_evaluation *evaluations) {
    const program *compiled = self->compiled;
    for (size_t model = 0; model < MODELS; model++, results += self->result_count) {
        results[0] = evaluations[model].factored ? evaluations[model].log_likelihood : NAN;
        results[1] = evaluations[model].w_trace * self->variance[0];
        results[2] = evaluations[model].alpha_sum;
        for (const program_constant *constant = compiled->constants;
             constant < compiled->constants + compiled->constant_count; constant++)
            for (int i = 0; !constant->is_free && i < constant->count; i++)
                results[SCALARS + compiled->factors[constant->first + i]] = 0;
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
    }
    return true;
}

static posterior_query request_prediction(const self_check *self, double *results) {
    return (posterior_query){.count = POINTS,
                             .points = self->points,
                             .component = ALL_COMPONENTS,
                             .mean = results,
                             .variance = results + POINTS,
                             .mean_gradient = results + SCALARS,
                             .variance_gradient = results + SCALARS + POINTS * self->compiled->input_count};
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

static bool check_likelihood(const self_check *self) {
    backend_evaluation evaluations[MODELS];
    request_evaluations(self, evaluations, self->expected);
    bool passed = evaluate_on_cpu(self, evaluations, MODELS);
    record_evaluations(self, self->expected, evaluations);
    for (size_t i = 0; passed && i < sizeof likelihood_methods / sizeof *likelihood_methods; i++) {
        const method *used = &likelihood_methods[i];
        force_method(self, used);
        request_evaluations(self, evaluations, self->actual);
        passed = evaluate_on_card(self, evaluations, used->models);
        record_evaluations(self, self->actual, evaluations);
        for (size_t model = 0; passed && model < used->models; model++)
            passed = compare(self, used, model);
    }
    return passed;
}

static bool check_prediction(const self_check *self) {
    force_method(self, &prediction_method);
    return predict_on_cpu(self) && predict_on_card(self) && compare(self, &prediction_method, 0) &&
           compare(self, &prediction_method, 1);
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
    return scale_to_kernel(self) &&
           (self->kernels->part == PART_LIKELIHOOD ? check_likelihood(self) : check_prediction(self));
}

bool cuda_self_check(const cuda_kernels *kernels, const program *compiled) {
    cuda_device *device = kernels->device;
    self_check self = {.kernels = kernels, .compiled = compiled};
    self.result_count = SCALARS + ROWS + compiled->parameter_count + compiled->input_count * 2 * POINTS;
    self.cpu = device->open_reference(1, device->cause);
    if (!self.cpu)
        return false;
    size_t doubles =
        compiled->parameter_count + (ROWS + POINTS) * compiled->input_count + 2 * self.result_count * MODELS;
    double *memory = calloc(doubles, sizeof(double));
    cuda_limits usual = device->limits;
    bool passed = memory ? run(&self, memory) : failure_no_memory(device->cause);
    device->limits = usual;
    free(memory);
    backend_call(self.cpu, close, self.cpu);
    return passed;
}
