#include "core/inference/information.h"

#include <gsl/gsl_sf_psi.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

void information_ask(backend_evaluation *question, double *slopes, const gp_evaluation *asked,
                     const dataset *data) {
    const double one = 1;
    size_t first = asked->at.parameters->noise, count = asked->at.parameters->count - first;
    double *scratch = asked->information;
    for (size_t i = 0; i < 2 * data->rows; i++) {
        dataset row = {
            .rows = 1, .input_count = data->input_count, .inputs = data->inputs + i / 2 * data->input_count};
        observation_pull_back(scratch, &asked->at, &row, i % 2 ? NULL : &one, i % 2 ? &one : NULL);
        memcpy(slopes + i * count, scratch + first, count * sizeof *slopes);
    }
    question->information = asked->information;
    question->row_slopes = slopes;
    question->row_parameters = count;
}

/* The covariance's parameters get half of V' K^-1 V, and in expectation share nothing with the mean's. */
void information_take(gp_evaluation *asked, const backend_evaluation *answer) {
    const parameter_set *set = asked->at.parameters;
    asked->has_information = answer->has_information;
    for (size_t i = 0; answer->has_information && i < set->count; i++)
        for (size_t j = 0; j < set->count; j++) {
            bool is_mean = parameter_shifts_mean(set->items[i].kind);
            asked->information[i * set->count + j] *= is_mean != parameter_shifts_mean(set->items[j].kind) ? 0
                                                      : is_mean                                            ? 1
                                                                : 0.5;
        }
}

/* Fisher's, of one draw of Student's t (Lange, Little and Taylor, 1989). */
static double freedom_information(double v) {
    return (gsl_sf_psi_1(v / 2) - gsl_sf_psi_1((v + 1) / 2)) / 4 - (v + 5) / (2 * v * (v + 1) * (v + 3));
}

gpfit_status information_of_sites(const site_problem *problem, gp_evaluation *asked, double *slopes,
                                  gpfit_error *error) {
    const parameter_set *set = asked->at.parameters;
    const dataset *data = problem->data;
    bool is_student = set->observation.likelihood == LIKELIHOOD_STUDENT_T;
    backend_evaluation regression = {.gradient = calloc(set->count, sizeof(double))};
    if (!regression.gradient)
        return fail_no_memory(error);
    information_ask(&regression, slopes, asked, data);
    for (size_t row = 0, count = regression.row_parameters; is_student && row < data->rows; row++)
        for (size_t k = 0; k < count; k++) /* a site's variance is the noise over the row's weight */
            slopes[(2 * row + 1) * count + k] *=
                problem->variance[row] / observation_variance(&asked->at, data, row);
    gpfit_status status = sites_regress(&regression, problem, asked, problem->residual, error);
    free(regression.gradient);
    information_take(asked, &regression);
    size_t freedom = set->observation.freedom;
    if (is_student && asked->has_information)
        asked->information[freedom * set->count + freedom] +=
            (double)data->rows * fmax(freedom_information(asked->at.values[freedom]), 0);
    return status;
}

/* The kernel's operations take about three times as long as those of dense algebra. */
double gp_information_cost(const program *compiled, size_t rows) {
    double kernel = 1.5 * program_operations(compiled);
    return (1.2 * kernel + 1.5 * (double)compiled->constant_count) / ((double)rows + kernel);
}
