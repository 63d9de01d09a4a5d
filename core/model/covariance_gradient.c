/* The gradient of the posterior covariance, from the back end's gradient of a mean.
 *
 * With targets and constant mean 0, the posterior mean is 0. Add an observation y at x_j, with a noise
 * variance t, and the mean becomes cov(x, x_j) y / (t + var(x_j)). For y = t, so large that var(x_j) is
 * lost beside it, that is cov(x, x_j) itself, and the covariance does not change. So each point in turn
 * adds its column of the covariance to the mean. */
#include <stdlib.h>
#include <string.h>

#include "core/model/query.h"

static const double VAGUE = 0x1p400;

typedef struct {
    const backend_operations *operations;
    backend_posterior *posterior;
    double *before, *after; /* [count][input_count] gradients of the mean */
    double *raw;            /* [count][raw inputs] */
} probe;

static gpfit_status open_probe(probe *self, gpfit_model *model, gpfit_error *error) {
    const problem *source = model->problem;
    backend_dataset data = source->rows.dataset;
    backend_parameters parameters =
        fit_backend_parameters(&source->parameters, model->fit.values, model->fit.jitter);
    double *zeros = zeros_create(data.rows, 1);
    if (!zeros)
        return fail_no_memory(error);
    data.target = zeros;
    parameters.mean = 0;
    failure cause;
    self->posterior =
        self->operations->posterior_create(model->engine, source->program, &data, &parameters, &cause);
    free(zeros);
    return self->posterior ? GPFIT_OK : fail_from_kernels(error, &cause);
}

/* Leaves in self->raw the gradient of column j. */
static gpfit_status probe_column(probe *self, const query_points *query, const encoder *coder, size_t j,
                                 gpfit_error *error) {
    size_t width = encoder_input_count(coder);
    backend_dataset added = {
        .rows = 1, .inputs = query->encoded.inputs + j * width, .target = &VAGUE, .known_noise = &VAGUE};
    backend_query asked = {.count = query->count,
                           .points = query->encoded.inputs,
                           .component = ALL_COMPONENTS,
                           .mean_gradient = self->after};
    failure cause;
    if (!self->operations->posterior_append(self->posterior, &added, &cause) ||
        !self->operations->posterior_predict(self->posterior, &asked, &cause))
        return fail_from_kernels(error, &cause);
    double *change = self->before;
    for (size_t k = 0; k < query->count * width; k++)
        change[k] = self->after[k] - change[k];
    self->before = self->after;
    self->after = change;
    return encoder_pull_back(self->raw, coder, query->raw, change, query->count, error);
}

gpfit_status query_covariance_gradient(double *gradient, const query_points *query, gpfit_model *model,
                                       gpfit_error *error) {
    const encoder *coder = model->problem->encoder;
    size_t count = query->count, raw_count = encoder_raw_count(coder);
    backend_posterior *settled; /* which settles the jitter, and opens the back end */
    gpfit_status status = model_posterior(model, &settled, error);
    if (status)
        return status;
    probe self = {.operations = model->engine->operations,
                  .before = zeros_create(count, encoder_input_count(coder)),
                  .after = zeros_create(count, encoder_input_count(coder)),
                  .raw = zeros_create(count, raw_count)};
    status = self.before && self.after && self.raw ? open_probe(&self, model, error) : fail_no_memory(error);
    for (size_t j = 0; !status && j < count; j++) {
        status = probe_column(&self, query, coder, j, error);
        for (size_t i = 0; !status && i < count; i++)
            memcpy(gradient + (i * count + j) * raw_count, self.raw + i * raw_count,
                   raw_count * sizeof(double));
    }
    self.operations->posterior_free(self.posterior);
    free(self.before);
    free(self.after);
    free(self.raw);
    return status;
}
