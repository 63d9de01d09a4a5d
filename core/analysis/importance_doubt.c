/* The indices of draws from the posterior, against those of its mean on the same few points. A joint draw
 * costs the cube of its points, so the inputs after the first few take the errors of the last of those. */
#include "core/analysis/importance_doubt.h"

#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/random.h"
#include "core/model/doubt.h"

enum { MOST_INPUTS = 14, POINTS = 640, FUNCTIONS = 48, LEAST_SAMPLES = 4, STREAM = 1000 };

/* A sample is A, B, and then A with each listed input of B's. */
typedef struct {
    size_t inputs, samples;
    double *points; /* [samples][inputs + 2][kernel inputs] */
} design;

static gpfit_status make_design(design *self, const gpfit_input_importance *ranked, importance_question asked,
                                gsl_rng *random, gpfit_error *error) {
    const definition *source = asked.model->definition;
    size_t raws = gpfit_model_input_count(asked.model), rows = source->rows.data.rows,
           each = self->inputs + 2, width = source->program->input_count;
    double *raw = zeros_create(each, raws);
    gpfit_status status = raw ? GPFIT_OK : GPFIT_NO_MEMORY;
    for (size_t attempt = 0; status != GPFIT_NO_MEMORY && attempt < POINTS / each; attempt++) {
        for (size_t j = 0; j < 2 * raws; j++)
            raw[j] = asked.sorted[j % raws * rows + gsl_rng_uniform_int(random, rows)];
        for (size_t k = 0; k < self->inputs; k++) {
            double *mixed = memcpy(raw + (k + 2) * raws, raw, raws * sizeof *raw);
            mixed[ranked[k].input] = raw[raws + ranked[k].input];
        }
        status = encoder_encode_points(self->points + self->samples * each * width, source->encoder, raw,
                                       each, NULL);
        self->samples += status == GPFIT_OK;
    }
    for (size_t i = 0; i < self->samples * each; i++)
        model_aim_point(asked.model, self->points + i * width, asked.output);
    free(raw);
    return status == GPFIT_NO_MEMORY ? fail_no_memory(error) : GPFIT_OK;
}

/* indices[inputs][2]: the total and the main. */
static void find_indices(double (*indices)[2], const design *self, const double *values) {
    size_t each = self->inputs + 2;
    double mean = gsl_stats_mean(values, 1, self->samples * each), squares = 0;
    memset(indices, 0, self->inputs * sizeof *indices);
    for (const double *f = values; f < values + self->samples * each; f += each) {
        squares += (pow(f[0] - mean, 2) + pow(f[1] - mean, 2)) / 2;
        for (size_t k = 0; k < self->inputs; k++) {
            indices[k][0] += pow(f[k + 2] - f[0], 2) / 2;
            indices[k][1] += (f[1] - mean) * (f[k + 2] - f[0]);
        }
    }
    for (size_t k = 0; k < 2 * self->inputs; k++)
        indices[k / 2][k % 2] = squares > 0 ? indices[k / 2][k % 2] / squares : 0;
}

gpfit_status importance_add_doubt(gpfit_input_importance *ranked, size_t count, importance_question asked,
                                  gpfit_error *error) {
    if (count < 2) /* one input explains everything */
        return GPFIT_OK;
    gsl_rng *random = random_stream(asked.seed, STREAM);
    design self = {count < MOST_INPUTS ? count : MOST_INPUTS,
                   .points = zeros_create(POINTS, asked.model->definition->program->input_count)};
    double *means = zeros_create(FUNCTIONS + 1, POINTS), *draws = means + POINTS;
    gpfit_status status =
        self.points && means ? make_design(&self, ranked, asked, random, error) : fail_no_memory(error);
    size_t points = self.samples * (self.inputs + 2);
    if (!status && self.samples >= LEAST_SAMPLES &&
        !(status =
              model_predict(asked.model, asked.function,
                            &(posterior_query){points, self.points, ALL_COMPONENTS, .mean = means}, error)) &&
        !(status = member_draw(draws, FUNCTIONS, asked.model, asked.function, self.points, points, random,
                               error))) {
        double usual[MOST_INPUTS][2], drawn[MOST_INPUTS][2];
        find_indices(usual, &self, means);
        for (size_t s = 0; s < FUNCTIONS; s++) {
            find_indices(drawn, &self, draws + s * points);
            for (size_t i = 0; i < count; i++) {
                size_t k = i < self.inputs ? i : self.inputs - 1;
                ranked[i].total_se = hypot(ranked[i].total_se, (drawn[k][0] - usual[k][0]) / sqrt(FUNCTIONS));
                ranked[i].main_se = hypot(ranked[i].main_se, (drawn[k][1] - usual[k][1]) / sqrt(FUNCTIONS));
            }
        }
    }
    free(self.points);
    free(means);
    return status;
}
