/* Leave-one-out in closed form: with alpha = K^-1 (y - mean), row i has the variance 1 / K^-1[i][i],
 * and misses by alpha[i] times that. Other likelihoods leave out the row's site, and keep the others as they
 * are. */
#include <math.h>
#include <stdlib.h>

#include "core/base/options.h"
#include "core/model/doubt.h"
#include "core/model/forecast.h"
#include "core/model/query.h"

static const double Z_95 = 1.959963984540054;

enum { ALPHA, PRECISION, MEAN, SD, LOWER, UPPER, Z, NLPD, WEIGHT, ACTUAL, TABLE_ROWS, ARRAYS };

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

gpfit_status member_left_out(latent_moments *moments, gpfit_model *member, gpfit_error *error) {
    const double *alpha, *precision;
    gpfit_status status =
        model_weights(member, &alpha, &precision, error); /* which makes room for the scores */
    held_out_folds folds = {.count = member->definition->rows.data.rows};
    bool joins = false;
    if (!status)
        status = member_joins_folds(&joins, member, folds, error);
    for (size_t i = 0; !status && i < (joins ? MOST_RELEARNED_FOLDS : folds.count); i++)
        status = joins ? member_held_out_joined(moments, member, folds, i, error)
                       : member_held_out(moments + i * model_function_count(member), member, &i, 1, error);
    return status;
}

/* Of one output, or with GPFIT_NONE of all, from moments[members][rows]. */
static void score_rows(gpfit_leave_one_out *result, gpfit_model *model, size_t output,
                       const latent_moments *moments) {
    const encoded_rows *training = &model->definition->rows;
    size_t rows = training->data.rows;
    gp_values at = model_values(model);
    double *array[ARRAYS];
    for (size_t k = 0; k < ARRAYS; k++)
        array[k] = model->leave_one_out + k * rows;
    size_t *table_rows = (size_t *)array[TABLE_ROWS], count = 0;
    double squares = 0, nlpd = 0, covered = 0, units[MOST_OUTPUTS];
    model_error_units(units, model);
    for (size_t i = 0; i < rows; i++) {
        if (output != GPFIT_NONE && encoded_output(training, i) != output)
            continue;
        forecast expected = forecast_of(model, encoded_output(training, i), moments, i, rows);
        double actual = array[ACTUAL][count] = training->own_target[i], weights[MOST_MEMBERS];
        forecast_unlearn(&expected, weights, actual);
        own_prediction own = forecast_summary(expected, Z_95);
        array[MEAN][count] = own.mean;
        array[SD][count] = own.sd;
        array[LOWER][count] = own.lower;
        array[UPPER][count] = own.upper;
        array[Z][count] = forecast_z(expected, actual);
        nlpd += array[NLPD][count] = forecast_nlpd(expected, actual);
        array[WEIGHT][count] = gp_row_weight(model->posterior, i);
        double miss = predictive_miss(&at, actual, own.mean, array[NLPD][count]) /
                      (output == GPFIT_NONE ? units[encoded_output(training, i)] : 1);
        table_rows[count++] = model->definition->table_rows[i];
        squares += miss * miss;
        covered += own.lower <= actual && actual <= own.upper;
    }
    gpfit_leave_one_out found = {
        .rows = count,
        .rmse = sqrt(squares / count),
        .nlpd = nlpd / count,
        .coverage95 = family_bounds_probability(observation_family(&at)) ? NAN : covered / count,
        .table_rows = table_rows,
        .actual = array[ACTUAL],
        .mean = array[MEAN],
        .sd = array[SD],
        .lower = array[LOWER],
        .upper = array[UPPER],
        .z = array[Z],
        .row_nlpd = array[NLPD],
        .weight = array[WEIGHT]};
    sized_struct_write(result, &found, sizeof found);
}

static gpfit_status leave_out_rows(gpfit_model *model, size_t output, gpfit_leave_one_out *result,
                                   gpfit_error *error) {
    size_t rows = model->definition->rows.data.rows;
    latent_moments *moments = moments_create(model, rows);
    gpfit_status status = moments ? GPFIT_OK : fail_no_memory(error);
    for (size_t k = 0; !status && k < model_member_count(model); k++)
        status = member_left_out(moments_of(moments, model, k, rows), model_member(model, k), error);
    if (!status)
        score_rows(result, model, output, moments);
    free(moments);
    return status;
}

gpfit_status gpfit_model_leave_one_out(gpfit_model *model, gpfit_leave_one_out *result, gpfit_error *error) {
    return leave_out_rows(model, GPFIT_NONE, result, error);
}

gpfit_status gpfit_model_output_leave_one_out(gpfit_model *model, size_t output, gpfit_leave_one_out *result,
                                              gpfit_error *error) {
    return model_check_output(model, output, error) ? GPFIT_BAD_INPUT
                                                    : leave_out_rows(model, output, result, error);
}
