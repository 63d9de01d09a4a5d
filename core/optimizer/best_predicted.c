/* The trial that the model takes for the best. */
#include <math.h>

#include "core/optimizer/surrogate_set.h"

static double own_value(const surrogate_set *set, double cost) {
    double value = surrogate_value(set->models[MODEL_OBJECTIVE], cost);
    return set->owner->spec.goals->is_log ? exp(value) : value;
}

static gpfit_status predict_incumbent(const surrogate_set *set, double *value, double *sd,
                                      gpfit_error *error) {
    double cost = 0, variance = 0;
    predicted_cost predicted = {.mean = &cost, .variance = &variance};
    gpfit_status status =
        surrogate_predict(set->models[MODEL_OBJECTIVE], set->ranking[0].point, 1, &predicted, error);
    *value = own_value(set, cost);
    *sd = fabs(own_value(set, cost + sqrt(variance)) - own_value(set, cost - sqrt(variance))) / 2;
    return status;
}

gpfit_status gpfit_optimizer_best_predicted(gpfit_optimizer *optimizer, size_t *id, double *value, double *sd,
                                            gpfit_error *error) {
    size_t best = gpfit_optimizer_best_seen(optimizer);
    double mean = best ? optimizer->trials[best - 1].values[0] : NAN, deviation = NAN;
    surrogate_set set = {.owner = optimizer};
    gpfit_status status = best ? surrogates_fit(&set, optimizer, error) : GPFIT_OK;
    if (status == GPFIT_OK && set.knows_goals && set.ranking[0].feasible && !set.ranking[0].is_moved) {
        best = set.ranking[0].trial + 1;
        status = predict_incumbent(&set, &mean, &deviation, error);
    }
    surrogates_release(&set);
    *id = status == GPFIT_OK ? best : 0;
    if (value)
        *value = mean;
    if (sd)
        *sd = deviation;
    return status;
}
