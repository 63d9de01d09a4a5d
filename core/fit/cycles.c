#include "core/fit/cycles.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/error.h"
#include "core/base/memory.h"

/* A cycle's strength at a lag is how far the covariance there stands above that half a period to either side.
 */
gpfit_status cycle_persists(bool *persists, size_t period, gp_engine *engine, const program *compiled,
                            const dataset *data, gp_values at, gpfit_error *error) {
    static const double LAGS[] = {0, 0.5, 1, 1.5, 4.5, 5, 5.5}, LEAST_SHARE = 0.2;
    enum { POINTS = sizeof LAGS / sizeof *LAGS };
    int input = at.parameters->items[period].input;
    *persists = true;
    if (input < 0)
        return GPFIT_OK;
    size_t width = data->input_count;
    double *points = zeros_create(POINTS, width), k[POINTS * POINTS];
    if (!points)
        return fail_no_memory(error);
    for (size_t p = 0; p < POINTS; p++) {
        memcpy(points + p * width, data->inputs, width * sizeof *points);
        points[p * width + (size_t)input] +=
            LAGS[p] * at.values[period] / dataset_unit(data, (size_t)input).span;
    }
    gp_posterior *untrained;
    dataset first = dataset_slice(data, 0, 1);
    gpfit_status status = gp_prior(&untrained, engine, compiled, &first, at, error);
    if (!status)
        status =
            gp_predict(untrained, &(posterior_query){POINTS, points, ALL_COMPONENTS, .covariance = k}, error);
    if (!status) {
        double early = 2 * k[2] - k[1] - k[3], late = 2 * k[5] - k[4] - k[6];
        *persists = early > 0 && late > LEAST_SHARE * early;
    }
    gp_posterior_free(untrained);
    free(points);
    return status;
}
