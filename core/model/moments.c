#include "core/model/moments.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/definition/gaps.h"
#include "core/model/doubt.h"

gpfit_status member_average_over_gaps(latent_moments *moments, const gpfit_model *member,
                                      gp_posterior *posterior, const encoded_rows *rows, size_t row,
                                      gpfit_error *error) {
    size_t functions = model_function_count(member), width = member->definition->rows.data.input_count;
    double *points = zeros_create(GAP_DONORS, width);
    latent_moments *each = calloc(GAP_DONORS * functions, sizeof *each);
    gpfit_status status = points && each ? GPFIT_OK : fail_no_memory(error);
    if (!status) {
        gaps_complete(points, member->definition, rows, row);
        status =
            gp_predict_rows(posterior, &(dataset){GAP_DONORS, width, .inputs = points}, true, each, error);
    }
    for (size_t f = 0; !status && f < functions; f++) {
        moments[f].mean = moments[f].variance = 0;
        for (size_t d = f; d < GAP_DONORS * functions; d += functions)
            moments[f].mean += each[d].mean / GAP_DONORS;
        /* The row is one more draw, about a mean that is estimated. */
        for (size_t d = f; d < GAP_DONORS * functions; d += functions)
            moments[f].variance +=
                each[d].variance / GAP_DONORS + pow(each[d].mean - moments[f].mean, 2) / (GAP_DONORS - 2);
    }
    free(points);
    free(each);
    return status;
}

gpfit_status member_moments(latent_moments *moments, gpfit_model *member, gp_posterior *posterior,
                            const dataset *data, const encoded_rows *rows, bool means_alone,
                            gpfit_error *error) {
    bool widens = posterior == member->posterior && member_doubts(member) &&
                  (!means_alone || member->doubt.draws.count);
    size_t cells = widens ? data->rows * model_function_count(member) : 0;
    latent_moments *plain = calloc(cells + 1, sizeof *plain);
    gpfit_status status =
        plain ? gp_predict_rows(posterior, data, !means_alone, moments, error) : fail_no_memory(error);
    if (!status)
        memcpy(plain, moments, cells * sizeof *plain);
    for (size_t i = 0; !status && rows && i < data->rows; i++)
        if (row_has_gap(rows, i, data->input_count))
            status = member_average_over_gaps(moments + i * model_function_count(member), member, posterior,
                                              rows, i, error);
    if (!status && widens)
        status = member_widen(moments, plain, member, data, error);
    free(plain);
    return status;
}
