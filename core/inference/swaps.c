/* The posterior mean at points that differ from a common one in a few inputs. */
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/inference/posterior.h"
#include "kernels/cpu/swaps.h"

struct gp_swaps {
    const gp_posterior *posterior;
    const input_swaps *swaps;
    swap_predictor *predictor;
    double *slopes; /* [input_count] of the prior mean */
};

gpfit_status gp_swaps_create(gp_swaps **created, gp_posterior *posterior, const input_swaps *swaps,
                             gpfit_error *error) {
    const dataset *data = &posterior->data;
    gp_swaps *self = *created = calloc(1, sizeof *self);
    double *alpha = zeros_create(data->rows, 1);
    if (self)
        *self = (gp_swaps){posterior, swaps, .slopes = zeros_create(data->input_count, 1)};
    gpfit_status status =
        self && self->slopes && alpha ? gp_weights(posterior, alpha, NULL, error) : fail_no_memory(error);
    if (!status) {

        failure cause;
        self->predictor = swap_predictor_create(
            posterior->compiled, posterior->values, &(backend_dataset){data->rows, data->inputs, data->units},
            alpha, swaps, gp_engine_traits(posterior->hardware)->threads, &cause);
        status = self->predictor ? GPFIT_OK : fail_from_kernels(error, &cause);
    }
    free(alpha);
    return status;
}

void gp_swaps_free(gp_swaps *self) {
    if (!self)
        return;
    swap_predictor_free(self->predictor);
    free(self->slopes);
    free(self);
}

/* The prior mean is a label's level, and otherwise linear. */
static void add_prior_means(double *means, const gp_swaps *self, const double *sample) {
    const gp_values *at = &self->posterior->at;
    size_t width = self->posterior->data.input_count;
    dataset points = {self->swaps->point_count, width, sample, .function = self->posterior->data.function};
    memset(self->slopes, 0, width * sizeof *self->slopes);
    observation_mean_gradient(self->slopes, at, &points, 0);
    parameter_run levels = at->parameters->observation.label_means;
    int label = levels.count ? at->parameters->items[levels.first].input : NO_INPUT;
    double common = observation_mean(at, &points, 0);
    for (size_t s = 0; s < self->swaps->count; s++) {
        const input_swap *swap = &self->swaps->items[s];
        means[s] += common;
        for (const int *input = swap->inputs; input < swap->inputs + swap->input_count; input++)
            means[s] += *input == label
                            ? observation_level(at, &points, swap->point) - observation_level(at, &points, 0)
                            : self->slopes[*input] * (sample[swap->point * width + *input] - sample[*input]);
    }
}

void gp_swaps_predict(gp_swaps *self, double *means, const double *samples, size_t count) {
    size_t each = self->swaps->point_count * self->posterior->data.input_count;
    swap_predictor_run(self->predictor, means, samples, count);
    for (size_t k = 0; k < count; k++)
        add_prior_means(means + k * self->swaps->count, self, samples + k * each);
}
