/* With H the mean's derivatives by its free parameters, their covariance is (H' K^-1 H + the priors'
 * precisions)^-1, at the other parameters' values. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/inference/posterior.h"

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

/* information[parameter_count]^2, a column for each solve. work is [4][rows] and then [2][parameter_count]
 * zeros. */
static bool solve_for_information(double *information, backend *engine, backend_batch *batch,
                                  const dataset *data, gp_values at, double *work, failure *cause) {
    const parameter_set *set = at.parameters;
    double *column = work, *variance = column + data->rows, *alpha = variance + data->rows,
           *unwanted = alpha + data->rows, *unit = unwanted + data->rows;
    observation_rows(column, variance, &at, data);
    gp_values probe = {set, unit, 0};
    for (size_t i = 0; i < set->count; i++) {
        if (!is_coefficient(&set->items[i]))
            continue;
        for (size_t row = 0; row < data->rows; row++) {
            unit[i] = 1;
            column[row] = observation_mean(&probe, data, row);
            unit[i] = 0;
            column[row] -= observation_mean(&probe, data, row);
        }
        backend_evaluation regression = {.model = {at.values, column, variance},
                                         .gradient = unit + set->count,
                                         .alpha = alpha,
                                         .w_diagonal = unwanted,
                                         .only_weights = true};
        if (!backend_call(engine, batch_evaluate, batch, &regression, 1, NULL, cause))
            return false;
        if (regression.factored)
            observation_pull_back(information + i * set->count, &at, data, alpha, NULL);
    }
    return true;
}

/* Sites give it with one evaluation. It stays 0 if that fails. */
static gpfit_status find_information(double *information, gp_engine *hardware, const program *compiled,
                                     const dataset *data, gp_values at, gpfit_error *error) {
    size_t width = at.parameters->count;
    double *work = zeros_create(4 * data->rows + 2 * width, 1);
    gpfit_status status = work ? GPFIT_OK : fail_no_memory(error);
    if (!status && observation_family(&at)->sites) {
        gp_batch *batch;
        gp_evaluation asked = {
            .at = at, .gradient = work, .information = information, .accuracy = ACCURACY_ROUGH};
        if (!(status = gp_batch_create(&batch, hardware, compiled, data, 1, error)))
            status = gp_evaluate(batch, &asked, 1, NULL, error);
        if (!asked.has_information)
            memset(information, 0, width * width * sizeof *information);
        gp_batch_free(batch);
    } else if (!status) {
        solver_engine storage;
        failure cause;
        backend *engine = solver_open(&storage, hardware, data);
        backend_dataset inputs = {data->rows, data->inputs, data->units};
        backend_batch *batch = backend_call(engine, batch_create, engine, compiled, &inputs, 1, &cause);
        if (!batch || !solve_for_information(information, engine, batch, data, at, work, &cause))
            status = fail_from_kernels(error, &cause);
        backend_call(engine, batch_free, batch);
    }
    free(work);
    return status;
}

gpfit_status gp_mean_errors(double *errors, gp_engine *engine, const program *compiled, const dataset *data,
                            gp_values at, gpfit_error *error) {
    const parameter_set *set = at.parameters;
    size_t size = 0;
    double *information = zeros_create(set->count + 1, set->count), *packed = information;
    gpfit_status status = information ? find_information(information, engine, compiled, data, at, error)
                                      : fail_no_memory(error);
    for (size_t i = 0; !status && i < set->count; i++) {
        const prior *belief = &set->items[i].belief;
        information[i * set->count + i] +=
            belief->family == PRIOR_NORMAL ? pow(belief->unit / belief->b, 2) : 0;
        size += is_coefficient(&set->items[i]);
        for (size_t j = 0; j < set->count; j++)
            if (is_coefficient(&set->items[i]) && is_coefficient(&set->items[j]))
                *packed++ = information[i * set->count + j];
    }
    bool is_known = !status && invert(information, size, information + size * size);
    for (size_t i = 0, k = 0; i < set->count; i++)
        errors[i] = is_known && is_coefficient(&set->items[i]) ? sqrt(information[k++ * (size + 1)]) : NAN;
    free(information);
    return status;
}
