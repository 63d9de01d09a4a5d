/* With H the mean's derivatives by its free parameters, their covariance is (H' K^-1 H + the priors'
 * precisions)^-1, at the other parameters' values. */
#include <math.h>
#include <stdlib.h>

#include "core/base/memory.h"
#include "core/inference/sites.h"

static const double CONFOUNDED =
    1e-10; /* of a coefficient's information: what is left once the others are known */

static bool is_coefficient(const parameter *item) {
    return !item->fixed && (item->kind == PARAMETER_MEAN || item->kind == PARAMETER_SLOPE);
}

/* Gauss and Jordan's elimination on the diagonal. False if the columns of H are not independent. */
static bool invert(double *matrix, size_t size, double *diagonal) {
    for (size_t k = 0; k < size; k++)
        diagonal[k] = matrix[k * size + k];
    for (size_t k = 0; k < size; k++) {
        double *row = matrix + k * size, pivot = row[k];
        if (!(pivot > CONFOUNDED * diagonal[k]))
            return false;
        row[k] = 1;
        for (size_t j = 0; j < size; j++)
            row[j] /= pivot;
        for (double *other = matrix; other < matrix + size * size; other += size) {
            if (other == row)
                continue;
            double ratio = other[k];
            other[k] = 0;
            for (size_t j = 0; j < size; j++)
                other[j] -= ratio * row[j];
        }
    }
    return true;
}

/* information[size][size], a column for each solve. work is [3][rows] and then [2][parameter_count] zeros. */
static gpfit_status find_information(double *information, gp_batch *batch, const dataset *data, gp_values at,
                                     double *work, gpfit_error *error) {
    const parameter_set *set = at.parameters;
    double *column = work, *variance = column + data->rows, *alpha = variance + data->rows,
           *unit = alpha + data->rows, *pulled = unit + set->count;
    gpfit_status status = GPFIT_OK;
    if (observation_likelihood(&at) == LIKELIHOOD_GAUSSIAN)
        observation_rows(column, variance, &at, data);
    else
        status = gp_evaluate(batch, &(gp_evaluation){.at = at, .sites = work}, 1, NULL, error);
    gp_values probe = {set, unit, 0};
    for (size_t i = 0; !status && i < set->count; i++) {
        if (!is_coefficient(&set->items[i]))
            continue;
        for (size_t row = 0; row < data->rows; row++) {
            unit[i] = 1;
            column[row] = observation_mean(&probe, data, row);
            unit[i] = 0;
            column[row] -= observation_mean(&probe, data, row);
        }
        status = gp_solve(batch, &at, column, variance, alpha, error);
        observation_pull_back(pulled, &at, data, alpha, NULL);
        const prior *belief = &set->items[i].belief;
        pulled[i] += belief->family == PRIOR_NORMAL ? pow(belief->unit / belief->b, 2) : 0;
        for (size_t j = 0; j < set->count; j++)
            if (is_coefficient(&set->items[j]))
                *information++ = pulled[j];
    }
    return status;
}

gpfit_status gp_mean_errors(double *errors, gp_engine *engine, const program *compiled, const dataset *data,
                            gp_values at, gpfit_error *error) {
    const parameter_set *set = at.parameters;
    size_t size = 0;
    for (size_t i = 0; i < set->count; i++)
        size += is_coefficient(&set->items[i]);
    double *information = zeros_create(size + 1, size),
           *work = zeros_create(3 * data->rows + 2 * set->count, 1);
    gp_batch *batch = NULL;
    gpfit_status status = information && work ? gp_batch_create(&batch, engine, compiled, data, 1, error)
                                              : fail_no_memory(error);
    if (!status)
        status = find_information(information, batch, data, at, work, error);
    bool is_known = !status && invert(information, size, information + size * size);
    for (size_t i = 0, k = 0; i < set->count; i++)
        errors[i] = is_known && is_coefficient(&set->items[i]) ? sqrt(information[k++ * (size + 1)]) : NAN;
    gp_batch_free(batch);
    free(information);
    free(work);
    return status;
}
