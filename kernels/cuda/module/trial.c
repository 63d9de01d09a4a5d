#include "kernels/cuda/module/trial.h"

#include <math.h>
#include <stdlib.h>

#include "kernels/cuda/module/batch.h"
#include "kernels/cuda/module/posterior.h"

enum { ROWS = WARP + 3, POINTS = 2, SCALARS = 2 * POINTS };
static const double TOLERANCE = 1e-8;

typedef struct {
    const cuda_kernels *kernels;
    const program *compiled;
    backend *cpu;
    backend_dataset dataset;
    backend_parameters parameters;
    const double *points;
    double *expected, *actual; /* [result_count] each */
    size_t result_count;
} trial;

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
        for (size_t row = 0; compiled->distances[d].metric == METRIC_MISMATCH && row < ROWS + POINTS; row++)
            inputs[row * width + input] = row % 5 == input % 5 && row % 7 != input % 7 ? 1 : 0;
    }
}

static backend_evaluation request_evaluation(const trial *self, double *results) {
    return (backend_evaluation){.parameters = self->parameters, .gradient = results + SCALARS};
}

/* Gradients by fixed parameters mean nothing, and are left out. */
static void record_evaluation(const trial *self, double *results, const backend_evaluation *evaluation) {
    const program *compiled = self->compiled;
    results[0] = evaluation->factored ? evaluation->log_likelihood : NAN;
    results[1] = evaluation->noise_gradient * self->parameters.noise;
    results[2] = evaluation->mean_gradient;
    for (const program_constant *constant = compiled->constants;
         constant < compiled->constants + compiled->constant_count; constant++)
        for (int i = 0; !constant->is_free && i < constant->count; i++)
            results[SCALARS + compiled->factors[constant->first + i]] = 0;
}

/* Also sets the noise and target to the kernel's own size, which keeps the matrix well conditioned. */
static bool evaluate_on_cpu(trial *self, double *target) {
    const backend_operations *cpu = self->cpu->operations;
    failure *cause = self->kernels->device->cause;
    backend_evaluation evaluation = {.parameters = self->parameters};
    backend_batch *batch = cpu->batch_create(self->cpu, self->compiled, &self->dataset, 1, cause);
    bool evaluated = batch && cpu->batch_evaluate(batch, &evaluation, 1, NULL, cause);
    cpu->batch_free(batch);
    if (!evaluated)
        return false;
    self->parameters.noise = 0.1 * evaluation.mean_diagonal;
    for (size_t row = 0; row < ROWS; row++)
        target[row] *= sqrt(evaluation.mean_diagonal);
    if (self->kernels->part != PART_LIKELIHOOD)
        return true;
    evaluation = request_evaluation(self, self->expected);
    batch = cpu->batch_create(self->cpu, self->compiled, &self->dataset, 1, cause);
    evaluated = batch && cpu->batch_evaluate(batch, &evaluation, 1, NULL, cause);
    cpu->batch_free(batch);
    record_evaluation(self, self->expected, &evaluation);
    return evaluated;
}

static bool evaluate_on_card(const trial *self) {
    cuda_batch batch = {0};
    backend_evaluation evaluation = request_evaluation(self, self->actual);
    bool evaluated = cuda_batch_prepare(&batch, self->kernels, self->compiled, &self->dataset, 1) &&
                     cuda_batch_evaluate(&batch, &evaluation, 1, NULL);
    cuda_settle(self->kernels->device, evaluated);
    cuda_batch_clear(&batch);
    record_evaluation(self, self->actual, &evaluation);
    return evaluated;
}

static backend_query request_prediction(const trial *self, double *results) {
    return (backend_query){.count = POINTS,
                           .points = self->points,
                           .component = ALL_COMPONENTS,
                           .mean = results,
                           .variance = results + POINTS,
                           .mean_gradient = results + SCALARS,
                           .variance_gradient = results + SCALARS + POINTS * self->compiled->input_count};
}

static bool predict_on_cpu(const trial *self) {
    const backend_operations *cpu = self->cpu->operations;
    failure *cause = self->kernels->device->cause;
    backend_query query = request_prediction(self, self->expected);
    backend_posterior *posterior =
        cpu->posterior_create(self->cpu, self->compiled, &self->dataset, &self->parameters, cause);
    bool predicted = posterior && cpu->posterior_predict(posterior, &query, cause);
    cpu->posterior_free(posterior);
    return predicted;
}

static bool predict_on_card(const trial *self) {
    cuda_posterior posterior = {0};
    backend_query query = request_prediction(self, self->actual);
    bool predicted = cuda_posterior_prepare(&posterior, self->kernels, self->compiled, &self->dataset,
                                            &self->parameters) &&
                     cuda_posterior_predict(&posterior, &query);
    cuda_settle(self->kernels->device, predicted);
    cuda_posterior_clear(&posterior);
    return predicted;
}

/* A result may be small by cancellation, so each is also allowed the rounding of the largest. */
static bool compare(const trial *self) {
    double largest = 0;
    for (size_t i = 0; i < self->result_count; i++)
        largest = fmax(largest, fabs(self->expected[i]));
    for (size_t i = 0; i < self->result_count; i++) {
        double expected = self->expected[i], actual = self->actual[i];
        if (!(fabs(actual - expected) <= TOLERANCE * (fabs(expected) + 1e-3 * largest)))
            return failure_set(
                self->kernels->device->cause, FAILURE_DEVICE,
                "the kernel compiled for GPU %d disagrees with the CPU on a small trial (result %zu is "
                "%.12g, not %.12g), so it is not used; the CPU back end can do this job",
                self->kernels->device->number, i, actual, expected);
    }
    return true;
}

static bool run(trial *self, double *memory) {
    const program *compiled = self->compiled;
    double *target = memory, *values = target + ROWS, *inputs = values + compiled->parameter_count;
    for (size_t i = 0; i < ROWS + compiled->parameter_count; i++)
        memory[i] = i < ROWS ? 2 * scattered(i) - 1 : 0.6 + 0.5 * scattered(i);
    make_up_inputs(inputs, compiled);
    self->dataset = (backend_dataset){.rows = ROWS, .inputs = inputs, .target = target};
    self->parameters = (backend_parameters){.values = values};
    self->points = inputs + ROWS * compiled->input_count;
    self->expected = inputs + (ROWS + POINTS) * compiled->input_count;
    self->actual = self->expected + self->result_count;
    if (!evaluate_on_cpu(self, target))
        return false;
    bool ran = self->kernels->part == PART_LIKELIHOOD ? evaluate_on_card(self)
                                                      : predict_on_cpu(self) && predict_on_card(self);
    return ran && compare(self);
}

bool cuda_trial(const cuda_kernels *kernels, const program *compiled) {
    cuda_device *device = kernels->device;
    trial self = {.kernels = kernels, .compiled = compiled};
    self.result_count = SCALARS + compiled->parameter_count + compiled->input_count * 2 * POINTS;
    self.cpu = device->open_reference(1, device->cause);
    if (!self.cpu)
        return false;
    size_t doubles =
        ROWS + compiled->parameter_count + (ROWS + POINTS) * compiled->input_count + 2 * self.result_count;
    double *memory = calloc(doubles, sizeof(double));
    bool passed = memory ? run(&self, memory) : failure_no_memory(device->cause);
    free(memory);
    self.cpu->operations->close(self.cpu);
    return passed;
}
