#include "core/inference/information.h"

#include <string.h>

void information_ask(backend_evaluation *question, double *slopes, double *information, const gp_values *at,
                     const dataset *data) {
    const double one = 1;
    size_t first = at->parameters->noise, count = at->parameters->count - first;
    double *scratch = information;
    size_t own =
        observation_varies(at->parameters) ? 2 * data->rows : 2; /* the other rows are as the first */
    for (size_t i = 0; i < own; i++) {
        dataset row = {1, data->input_count, data->inputs + i / 2 * data->input_count,
                       .trials = data->trials ? data->trials + i / 2 : NULL, .function = data->function};
        observation_pull_back(scratch, at, &row, i % 2 ? NULL : &one, i % 2 ? &one : NULL);
        memcpy(slopes + i * count, scratch + first, count * sizeof *slopes);
    }
    for (size_t i = own * count; i < 2 * data->rows * count; i++)
        slopes[i] = slopes[i - 2 * count];
    question->information = information;
    question->row_slopes = slopes;
    question->row_parameters = count;
}

/* The covariance's parameters get half of V' K^-1 V, and in expectation share nothing with the mean's. */
void information_finish(double *information, const parameter_set *set) {
    for (size_t i = 0; i < set->count; i++)
        for (size_t j = 0; j < set->count; j++) {
            bool is_mean = parameter_shifts_mean(set->items[i].kind);
            information[i * set->count + j] *= is_mean != parameter_shifts_mean(set->items[j].kind) ? 0
                                               : is_mean                                            ? 1
                                                                                                    : 0.5;
        }
}

/* The kernel's operations take about three times as long as those of dense algebra. */
double gp_information_cost(const program *compiled, size_t rows) {
    double kernel = 1.5 * program_operations(compiled);
    return (1.2 * kernel + 1.5 * (double)compiled->constant_count) / ((double)rows + kernel);
}
