/* A label without rows is one more of its kind: its mean is like those of the others. */
#include <math.h>

#include "core/model/doubt.h"

/* The means of a row's labels, or none; and its own among them, or GPFIT_NONE. */
static parameter_run means_of(size_t *own, const gpfit_model *member, dataset data, size_t function,
                              size_t row) {
    gp_values at = model_values(member);
    data.function = function;
    parameter_run run = observation_label_means(&at, &data, row);
    if (!member->definition->spec.mean_by.text || run.count == 0 || at.parameters->items[run.first].fixed)
        return (parameter_run){0};
    double code = data.inputs[row * data.input_count + (size_t)at.parameters->items[run.first].input];
    *own = code >= 0 && code < (double)run.count ? run.first + (size_t)code : GPFIT_NONE;
    return run;
}

void labels_count(double *counts, const gpfit_model *member, const dataset *data, const size_t *rows,
                  size_t count, double change) {
    size_t functions = model_function_count(member), own;
    for (size_t i = 0; i < count * functions; i++) {
        size_t row = rows ? rows[i / functions] : i / functions;
        if (means_of(&own, member, *data, i % functions, row).count && own != GPFIT_NONE &&
            dataset_row_reaches(data, row, i % functions))
            counts[own] += change;
    }
}

size_t labels_lost(const double *counts, const gpfit_model *member, const dataset *data, const size_t *rows,
                   size_t count, size_t function) {
    size_t lost = 0, own;
    for (size_t i = 0; i < count; i++)
        lost +=
            means_of(&own, member, *data, function, rows[i]).count && own != GPFIT_NONE && counts[own] == 0;
    return lost;
}

void labels_doubt(latent_moments *moments, const gpfit_model *member, const dataset *data, const size_t *rows,
                  size_t count, const double *counts) {
    const double *values = member->fit.values;
    size_t functions = model_function_count(member), own;
    for (size_t i = 0; member->definition->fit.max_iterations > 0 && i < count * functions; i++) {
        parameter_run run =
            means_of(&own, member, *data, i % functions, rows ? rows[i / functions] : i / functions);
        if (run.count == 0 || (own != GPFIT_NONE && (!counts || counts[own] > 0)))
            continue;
        double seen = 0, mean = 0, squares = 0;
        for (size_t k = run.first; k < run.first + run.count; k++) {
            if (counts && !(counts[k] > 0))
                continue;
            double step = values[k] - mean;
            mean += step / ++seen;
            squares += step * (values[k] - mean);
        }
        double natural = member->definition->parameters.items[run.first].natural,
               spread = seen > 1 ? squares / (seen - 1) * (1 + 1 / seen) : natural * natural;
        moments[i].mean += own == GPFIT_NONE ? 0 : mean - values[own];
        moments[i].variance += member_doubts(member) ? spread : 0;
        moments[i].widening += member_doubts(member) ? spread : 0;
    }
}
