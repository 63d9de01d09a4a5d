/* Joint draws: mean + L z, where L L' is the posterior covariance. */
#include <gsl/gsl_randist.h>
#include <omp.h>
#include <stdlib.h>

#include "core/fit/random.h"
#include "core/model/query.h"
#include "kernels/machine.h"

void dpstrf_(const char *triangle, const int *n, double *matrix, const int *stride, int *pivots, int *rank,
             const double *tolerance, double *work, int *info, size_t triangle_length);

typedef struct {
    int count, rank;
    double *mean, *factor; /* [count]; [count][count], row i for point pivots[i] - 1 */
    int *pivots;
    double *work; /* [2 count] */
} sampler;

/* Close points make the covariance singular. Pivoting stops at its rank, where jitter would add noise. */
static void factor_covariance(sampler *self) {
    const double automatic = -1;
    int info, threads = omp_get_max_threads();
    omp_set_num_threads(1); /* the bits would otherwise depend on the host program's setting */
    dpstrf_("U", &self->count, self->factor, &self->count, self->pivots, &self->rank, &automatic, self->work,
            &info, 1);
    omp_set_num_threads(threads);
}

static void draw(double *sample, sampler *self, const encoder_target *target, gsl_rng *random) {
    double *normals = self->work;
    for (int k = 0; k < self->rank; k++)
        normals[k] = gsl_ran_gaussian_ziggurat(random, 1);
    for (int i = 0; i < self->count; i++) {
        const double *row = self->factor + (size_t)i * self->count;
        int point = self->pivots[i] - 1;
        double value = self->mean[point];
        for (int k = 0; k <= i && k < self->rank; k++)
            value += row[k] * normals[k];
        sample[point] = encoder_target_decode(target, value);
    }
}

static gpfit_status sample_query(double *samples, size_t sample_count, uint64_t seed,
                                 const query_points *query, gpfit_model *model, gpfit_error *error) {
    size_t count = query->count;
    failure cause;
    if (!machine_check_memory((double)count * (double)count * sizeof(double), "joint samples at these points",
                              &cause))
        return fail_from_kernels(error, &cause);
    sampler self = {.count = (int)count,
                    .mean = zeros_create(count, 1),
                    .factor = zeros_create(count, count),
                    .pivots = calloc(count, sizeof(int)),
                    .work = zeros_create(count, 2)};
    backend_query asked = {.component = ALL_COMPONENTS, .mean = self.mean, .covariance = self.factor};
    gpfit_status status = self.mean && self.factor && self.pivots && self.work
                              ? query_answer(query, model, asked, error)
                              : fail_no_memory(error);
    if (!status) {
        factor_covariance(&self);
        random_storage storage;
        gsl_rng *random = random_stream(&storage, seed, 0);
        for (size_t i = 0; i < sample_count; i++) {
            draw(samples + i * count, &self, encoder_target_of(model->problem->encoder), random);
            query_blank_dropped(query, samples + i * count, 1);
        }
    }
    free(self.mean);
    free(self.factor);
    free(self.pivots);
    free(self.work);
    return status;
}

gpfit_status gpfit_model_sample(gpfit_model *model, const gpfit_points *points, size_t sample_count,
                                uint64_t seed, double *samples, const gpfit_options *options,
                                gpfit_error *error) {
    query_points query;
    gpfit_status status = query_read(&query, model, points, false, options, error);
    if (!status && query.count > 0)
        status = sample_query(samples, sample_count, seed, &query, model, error);
    query_release(&query);
    return status;
}
