/* Making models for tests, from arrays or CSV text. Any failure fails the test. */
#ifndef GPFIT_TESTS_MODEL_SUPPORT_H
#define GPFIT_TESTS_MODEL_SUPPORT_H

#include <gsl/gsl_randist.h>
#include <stdio.h>
#include <string.h>

#include "core/base/random.h"
#include "gpfit.h"
#include "tests/support/check.h"

/* Runs a call that ends with `&error`. */
#define succeed(call)                                                                                        \
    do {                                                                                                     \
        gpfit_error error = GPFIT_INIT(gpfit_error);                                                         \
        if ((call) != GPFIT_OK) {                                                                            \
            fail_msg("%s", error.message);                                                                   \
            abort();                                                                                         \
        }                                                                                                    \
    } while (0)

#define refuse(call, words)                                                                                  \
    do {                                                                                                     \
        gpfit_error error = GPFIT_INIT(gpfit_error);                                                         \
        assert_int_equal(call, GPFIT_BAD_INPUT);                                                             \
        if (!strstr(error.message, words))                                                                   \
            fail_msg("'%s' is not in: %s", words, error.message);                                            \
    } while (0)

/* The model that a choice starts from, for numeric inputs. */
#define PLAIN "{kernel: matern52, priors: weak}"

static inline gpfit_arrays arrays_of(const double *inputs, const double *target, size_t rows,
                                     size_t columns) {
    return (gpfit_arrays){
        .size = sizeof(gpfit_arrays), .rows = rows, .columns = columns, .inputs = inputs, .target = target};
}

static inline gpfit_points points_of(const double *values, size_t count) {
    return (gpfit_points){.size = sizeof(gpfit_points), .count = count, .values = values};
}

static inline gpfit_model *make_model(const char *yaml, const double *inputs, const double *target,
                                      size_t rows, size_t columns) {
    gpfit_arrays arrays = arrays_of(inputs, target, rows, columns);
    gpfit_model *model;
    succeed(gpfit_model_from_arrays(&model, &arrays, yaml, NULL, &error));
    return model;
}

static inline gpfit_model *fit_model(const char *yaml, const double *inputs, const double *target,
                                     size_t rows, size_t columns) {
    gpfit_model *model = make_model(yaml, inputs, target, rows, columns);
    succeed(gpfit_model_fit(model, NULL, &error));
    return model;
}

static inline gpfit_model *reload(const gpfit_model *model) {
    char *text;
    gpfit_model *loaded;
    succeed(gpfit_model_to_string(model, &text, &error));
    succeed(gpfit_model_from_string(&loaded, text, strlen(text), NULL, &error));
    gpfit_free(text);
    return loaded;
}

static inline gpfit_table *table_of(const char *csv) {
    FILE *stream = fmemopen((char *)csv, strlen(csv), "r");
    require(stream);
    gpfit_table *table;
    succeed(gpfit_table_read_stream(&table, stream, "rows.csv", NULL, &error));
    fclose(stream);
    return table;
}

static inline gpfit_model *model_of_csv(const char *yaml, const char *csv) {
    gpfit_config *config;
    gpfit_table *table = table_of(csv);
    gpfit_model *model;
    succeed(gpfit_config_parse(&config, yaml, NULL, &error));
    succeed(gpfit_model_create(&model, config, table, NULL, &error));
    gpfit_config_free(config);
    gpfit_table_free(table);
    return model;
}

static inline gpfit_summary summary_of(const gpfit_model *model) {
    gpfit_summary summary = GPFIT_INIT(gpfit_summary);
    gpfit_model_summary(model, &summary);
    return summary;
}

static inline gpfit_parameter parameter_named(const gpfit_model *model, const char *name) {
    gpfit_parameter found = GPFIT_INIT(gpfit_parameter);
    for (size_t i = 0; gpfit_model_parameter(model, i, &found); i++)
        if (strcmp(found.name, name) == 0)
            return found;
    fail_msg("there is no parameter %s", name);
    abort();
}

typedef struct {
    double mean, sd, lower, upper, sd_latent;
} forecast;

static inline forecast predict_at(gpfit_model *model, const double *point) {
    forecast at;
    gpfit_points points = points_of(point, 1);
    gpfit_prediction wanted = {sizeof wanted, 0, &at.mean, &at.sd, &at.lower, &at.upper, &at.sd_latent, NULL};
    succeed(gpfit_model_predict(model, &points, &wanted, NULL, &error));
    return at;
}

/* The first warning that holds these words, or NULL. */
static inline const char *warning_with(const gpfit_model *model, const char *words) {
    for (size_t i = 0; i < gpfit_model_warning_count(model); i++)
        if (strstr(gpfit_model_warning(model, i), words))
            return gpfit_model_warning(model, i);
    return NULL;
}

static inline void fill_uniform(double *values, size_t count, uint64_t seed) {
    gsl_rng *random = random_stream(seed, 0);
    for (size_t i = 0; i < count; i++)
        values[i] = gsl_rng_uniform(random);
}

static inline void fill_normal(double *values, size_t count, double sd, uint64_t seed) {
    gsl_rng *random = random_stream(seed, 1);
    for (size_t i = 0; i < count; i++)
        values[i] = gsl_ran_gaussian(random, sd);
}

enum { WAVE_ROWS = 30 };

/* y = sin(5 x0) + x1^2 + noise, on the unit square. */
typedef struct {
    double x[2 * WAVE_ROWS], y[WAVE_ROWS];
} wave;

static inline wave make_wave(uint64_t seed) {
    wave data;
    fill_uniform(data.x, 2 * WAVE_ROWS, seed);
    fill_normal(data.y, WAVE_ROWS, 0.1, seed);
    for (size_t i = 0; i < WAVE_ROWS; i++)
        data.y[i] += sin(5 * data.x[2 * i]) + data.x[2 * i + 1] * data.x[2 * i + 1];
    return data;
}

#endif
