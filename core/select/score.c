#include "core/select/score.h"

#include <math.h>
#include <stdlib.h>

#include "core/likelihood/quadrature.h"
#include "core/model/forecast.h"

static const double PARAMETER_PRICE = 0.7; /* nats; by chance alone, each gains 0.5 */

/* No model is true, so a difference of scores has an error that grows with the root of the rows. The score is
 * that of predicting one step ahead, and so says less still about a forecast. */
double score_weight(double lead, size_t rows, bool forecasts) {
    return exp(-lead / ((forecasts ? 1.2 : 0.4) * sqrt((double)rows)));
}

/* Halfway from a bound to the nearest row that is not at it. */
static double edge_beside(double bound, const encoded_rows *rows) {
    double nearest = INFINITY;
    for (size_t i = 0; i < rows->data.rows; i++)
        if (rows->own_target[i] != bound && fabs(rows->own_target[i] - bound) < fabs(nearest))
            nearest = rows->own_target[i] - bound;
    return bound + nearest / 2;
}

/* A transform that is steep at a bound could make the density of the rows there as high as it liked. So each
 * one's leave-one-out density gives way to its probability of lying beyond the edge. */
static gpfit_status censor(double *score, gpfit_model *fitted, double bound, double most_reach,
                           gpfit_error *error) {
    const encoded_rows *rows = &fitted->definition->rows;
    double edge = edge_beside(bound, rows);
    edge = bound + copysign(fmin(fabs(edge - bound), most_reach), edge - bound);
    latent_moments *moments = NULL;
    gpfit_status status = GPFIT_OK;
    for (size_t i = 0; !status && i < rows->data.rows; i++) {
        if (rows->own_target[i] != bound)
            continue;
        if (!moments && (status = (moments = calloc(rows->data.rows, sizeof *moments))
                                      ? member_left_out(moments, fitted, error)
                                      : fail_no_memory(error)))
            break;
        forecast expected = {fitted, encoded_output(rows, i), .moments = moments + i};
        double z = fmax(forecast_z(expected, edge) * (edge > bound ? 1 : -1), -30);
        *score += forecast_nlpd(expected, bound) + log(normal_below(z));
    }
    free(moments);
    return status;
}

gpfit_status score_model(double *score, gpfit_model *fitted, value_range bounds, double reach_of_zero,
                         gpfit_error *error) {
    gpfit_summary summary = GPFIT_INIT(gpfit_summary);
    gpfit_model_summary(fitted, &summary);
    *score = summary.own_log_marginal_likelihood;
    const parameter_set *set = &fitted->definition->parameters;
    for (size_t i = 0; i < set->count; i++)
        *score -= set->items[i].fixed ? 0 : PARAMETER_PRICE;
    gpfit_status status = bounds.is_set ? censor(score, fitted, bounds.low, reach_of_zero, error) : GPFIT_OK;
    return status || !bounds.is_set || isinf(bounds.high)
               ? status
               : censor(score, fitted, bounds.high, INFINITY, error);
}
