/* Predictions in the units that the plots show. */
#include "app/cli/report/report.h"

gpfit_status report_predict(const model_report *report, const double *values, size_t count,
                            gpfit_prediction prediction, gpfit_error *error) {
    gpfit_points points = {.size = sizeof points, .count = count, .values = values, .output = report->output};
    prediction.size = sizeof prediction;
    gpfit_status status =
        gpfit_model_predict(report->model, &points, &prediction, &report->call->options, error);
    double *arrays[] = {prediction.mean, prediction.sd, prediction.lower, prediction.upper,
                        prediction.sd_latent};
    for (size_t k = 0; k < sizeof arrays / sizeof *arrays; k++)
        for (size_t i = 0; arrays[k] && i < count; i++)
            arrays[k][i] /= report->per;
    return status;
}
