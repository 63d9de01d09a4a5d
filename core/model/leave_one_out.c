/* Leave-one-out in closed form: with alpha = K^-1 (y - mean), row i has the variance 1 / K^-1[i][i],
 * and misses by alpha[i] times that. */
#include <math.h>
#include <stdlib.h>

#include "core/base/options.h"
#include "core/model/query.h"

static const double Z_95 = 1.959963984540054;

enum { ALPHA, PRECISION, MEAN, SD, LOWER, UPPER, Z, ARRAYS };

static gpfit_status find_weights(gpfit_model *model, size_t rows, gpfit_error *error) {
    gp_posterior *posterior;
    gpfit_status status = model_posterior(model, &posterior, error);
    if (status)
        return status;
    double *arrays = zeros_create(ARRAYS, rows);
    if (!arrays)
        return fail_no_memory(error);
    if ((status = gp_weights(posterior, arrays + ALPHA * rows, arrays + PRECISION * rows, error))) {
        free(arrays);
        return status;
    }
    model->leave_one_out = arrays;
    return GPFIT_OK;
}

gpfit_status model_weights(gpfit_model *model, const double **alpha, const double **precision,
                           gpfit_error *error) {
    size_t rows = model->definition->rows.data.rows;
    gpfit_status status = model->leave_one_out ? GPFIT_OK : find_weights(model, rows, error);
    if (!status) {
        *alpha = model->leave_one_out + ALPHA * rows;
        *precision = model->leave_one_out + PRECISION * rows;
    }
    return status;
}

gpfit_status gpfit_model_leave_one_out(gpfit_model *model, gpfit_leave_one_out *result, gpfit_error *error) {
    const encoded_rows *training = &model->definition->rows;
    size_t rows = training->data.rows;
    gpfit_status status = model->leave_one_out ? GPFIT_OK : find_weights(model, rows, error);
    if (status)
        return status;
    double *array[ARRAYS];
    for (size_t k = 0; k < ARRAYS; k++)
        array[k] = model->leave_one_out + k * rows;
    const encoder_target *target = encoder_target_of(model->definition->encoder);
    double squares = 0, nlpd = 0, covered = 0;
    for (size_t i = 0; i < rows; i++) {
        double variance = 1 / array[PRECISION][i], miss = array[ALPHA][i] * variance;
        double mean = training->target[i] - miss, actual = training->own_target[i];
        own_prediction own = observation_predict(target, mean, variance, 0, Z_95);
        array[MEAN][i] = own.mean;
        array[SD][i] = own.sd;
        array[LOWER][i] = own.lower;
        array[UPPER][i] = own.upper;
        array[Z][i] = miss / sqrt(variance);
        squares += (actual - own.mean) * (actual - own.mean);
        nlpd += observation_nlpd(target, actual, mean, variance);
        covered += fabs(array[Z][i]) <= Z_95;
    }
    gpfit_leave_one_out found = {.rows = rows,
                                 .rmse = sqrt(squares / rows),
                                 .nlpd = nlpd / rows,
                                 .coverage95 = covered / rows,
                                 .table_rows = model->definition->table_rows,
                                 .actual = training->own_target,
                                 .mean = array[MEAN],
                                 .sd = array[SD],
                                 .lower = array[LOWER],
                                 .upper = array[UPPER],
                                 .z = array[Z]};
    sized_struct_write(result, &found, sizeof found);
    return GPFIT_OK;
}
