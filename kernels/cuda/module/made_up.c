#include "kernels/cuda/module/made_up.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double TOLERANCE = 1e-8;

/* Multiples of the golden ratio spread evenly over [0, 1); their squares do so without a pattern. */
static double scattered(size_t index) {
    return fmod((double)((index + 1) * (index + 1)) * 0.6180339887498949, 1);
}

/* Rows lie close together near 1, and labels mostly agree, so that even a leaf of hundreds of inputs,
 * or a product of hundreds of linear leaves, is far from 0. */
static void make_up_inputs(double *inputs, const program *compiled) {
    size_t width = compiled->input_count;
    for (size_t i = 0; i < (MOST_ROWS + POINTS) * width; i++)
        inputs[i] = 1 + (scattered(i) - 0.5) / sqrt((double)compiled->distance_count + 1);
    for (size_t d = 0; d < compiled->distance_count; d++) {
        size_t input = compiled->distances[d].input;
        for (size_t row = 0; metric_reads_labels(compiled->distances[d].metric) && row < MOST_ROWS + POINTS;
             row++)
            inputs[row * width + input] = row % 5 == input % 5 && row % 7 != input % 7 ? 1 : 0;
    }
}

/* A model's results, after its scalars. The last two are the diagonal and last row of the information. */
typedef struct {
    double *alpha, *w_diagonal, *gradient, *diagonal, *last_row;
} model_results;

static model_results lay_out_results(const made_up *self, double *results) {
    double *alpha = results + SCALARS, *w_diagonal = alpha + MOST_ROWS, *gradient = w_diagonal + MOST_ROWS;
    size_t count = self->compiled->parameter_count;
    return (model_results){alpha, w_diagonal, gradient, gradient + count, gradient + 2 * count};
}

backend_evaluation made_up_request(const made_up *self, size_t model, double *results, bool informs) {
    model_results own = lay_out_results(self, memset(results, 0, self->result_count * sizeof *results));
    return (backend_evaluation){.dataset = model,
                                .model = self->model,
                                .gradient = own.gradient,
                                .alpha = own.alpha,
                                .w_diagonal = own.w_diagonal,
                                .information = informs ? self->information : NULL,
                                .row_slopes = self->row_slopes[0],
                                .row_parameters = 1};
}

/* What belongs to fixed parameters means nothing, and is left out. The rows' results lose their units. */
void made_up_record(const made_up *self, double *results, const backend_evaluation *evaluation) {
    const program *compiled = self->compiled;
    size_t count = compiled->parameter_count;
    model_results own = lay_out_results(self, results);
    results[0] = evaluation->factored ? evaluation->log_likelihood : NAN;
    results[1] = evaluation->w_trace * self->variance[0];
    results[2] = evaluation->alpha_sum;
    for (size_t row = 0; row < MOST_ROWS; row++) {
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

bool made_up_evaluate_on_cpu(const made_up *self, backend_evaluation *evaluations, size_t count) {
    const backend_operations *cpu = self->cpu->operations;
    failure *cause = self->kernels->device->cause;
    backend_batch *batch = cpu->batch_create(self->cpu, self->compiled, self->datasets, count, cause);
    bool evaluated = batch && cpu->batch_evaluate(batch, evaluations, count, NULL, cause);
    cpu->batch_free(batch);
    return evaluated;
}

/* Sets the variance and residual to the kernel's own size, which keeps the matrix well conditioned. */
static bool scale_to_kernel(made_up *self) {
    backend_evaluation evaluation = {.model = self->model};
    if (!made_up_evaluate_on_cpu(self, &evaluation, 1))
        return false;
    for (size_t row = 0; row < MOST_ROWS; row++) {
        self->variance[row] = 0.1 * evaluation.mean_diagonal;
        self->residual[row] = (2 * scattered(row) - 1) * sqrt(evaluation.mean_diagonal);
        self->row_slopes[row][0] = sqrt(self->variance[row]);
        self->row_slopes[row][1] = self->variance[row] * scattered(row + MOST_ROWS);
    }
    return true;
}

/* A result may be small by cancellation, so each is also allowed the rounding of the largest. */
bool made_up_agrees(const made_up *self, const char *what, size_t model) {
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
                self->kernels->device->number, what, i, actual[i], expected[i]);
    return true;
}

static bool make_up(made_up *self, size_t rows, double *memory) {
    const program *compiled = self->compiled;
    double *values = memory, *inputs = values + compiled->parameter_count;
    for (size_t i = 0; i < compiled->parameter_count; i++)
        values[i] = 0.6 + 0.5 * scattered(MOST_ROWS + i);
    make_up_inputs(inputs, compiled);
    for (size_t i = 0; i < MODELS; i++)
        self->datasets[i] = (backend_dataset){.rows = rows - 2 * i, .inputs = inputs};
    self->model = (backend_model){values, self->residual, self->variance};
    self->points = inputs + MOST_ROWS * compiled->input_count;
    self->expected = inputs + (MOST_ROWS + POINTS) * compiled->input_count;
    self->actual = self->expected + MODELS * self->result_count;
    self->information = self->actual + MODELS * self->result_count;
    return scale_to_kernel(self);
}

bool made_up_run(const cuda_kernels *kernels, const program *compiled, size_t rows,
                 bool (*check)(const made_up *)) {
    cuda_device *device = kernels->device;
    program widened = *compiled;
    size_t parameters = ++widened.parameter_count;
    made_up self = {.kernels = kernels, .compiled = &widened};
    self.result_count = SCALARS + POINTS * MOST_ROWS + 3 * parameters + compiled->input_count * 2 * POINTS;
    self.cpu = device->open_reference(1, device->cause);
    if (!self.cpu)
        return false;
    size_t doubles = parameters * (1 + parameters) + (MOST_ROWS + POINTS) * compiled->input_count +
                     2 * self.result_count * MODELS;
    double *memory = calloc(doubles, sizeof(double));
    cuda_limits usual = device->limits;
    bool passed = memory ? make_up(&self, rows, memory) && check(&self) : failure_no_memory(device->cause);
    device->limits = usual;
    free(memory);
    backend_call(self.cpu, close, self.cpu);
    return passed;
}
