/* bench_posterior CONFIG POINTS THREADS: the median time of the posterior mean and variance, with
 * their gradients by the inputs, at the first training rows. With a fourth argument, the covariance too,
 * without and then with its gradient. For evaluation.py. */
#include <gpfit.h>
#include <stdio.h>
#include <stdlib.h>

#include "kernels/machine.h"

enum { REPEATS = 101 };

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static gpfit_status measure(gpfit_model *model, size_t count, int covariance, gpfit_error *error) {
    gpfit_summary summary = GPFIT_INIT(gpfit_summary);
    gpfit_model_summary(model, &summary);
    size_t inputs = gpfit_model_input_count(model);
    count = count < summary.rows ? count : summary.rows;
    double *rows = calloc(summary.rows * inputs + (2 + count) * count * (1 + inputs), sizeof *rows);
    if (!rows)
        return GPFIT_NO_MEMORY;
    gpfit_model_training_rows(model, rows, NULL);
    double *mean = rows + summary.rows * inputs, *gradients = mean + 2 * count, times[REPEATS];
    gpfit_points points = {.size = sizeof points, .count = count, .values = rows};
    gpfit_posterior posterior = {.size = sizeof posterior,
                                 .mean = mean,
                                 .variance = mean + count,
                                 .mean_gradient = gradients,
                                 .variance_gradient = gradients + count * inputs};
    posterior.covariance = covariance > 0 ? gradients + 2 * count * inputs : NULL;
    posterior.covariance_gradient = covariance > 1 ? posterior.covariance + count * count : NULL;
    gpfit_status status = GPFIT_OK;
    for (size_t repeat = 0; repeat < REPEATS && status == GPFIT_OK; repeat++) {
        double start = machine_seconds();
        status = gpfit_model_posterior(model, &points, &posterior, NULL, error);
        times[repeat] = machine_seconds() - start;
    }
    if (status == GPFIT_OK) {
        double total = 0;
        for (size_t i = 0; i < count; i++)
            total += mean[i];
        qsort(times, REPEATS, sizeof *times, ascending);
        printf("{\"value\": %.17g, \"ms\": %g}\n", total / (double)count, 1e3 * times[REPEATS / 2]);
    }
    free(rows);
    return status;
}

int main(int argc, char **argv) {
    if (argc != 4 && argc != 5) {
        fputs("usage: bench_posterior CONFIG POINTS THREADS [covariance]\n", stderr);
        return 2;
    }
    gpfit_options options = {
        .size = sizeof options, .backend = GPFIT_BACKEND_CPU, .threads = (int)strtol(argv[3], NULL, 10)};
    gpfit_error error = {.size = sizeof error, .message = "out of memory"};
    gpfit_config *config = NULL;
    gpfit_model *model = NULL;
    bool failed = gpfit_config_read(&config, argv[1], &error) ||
                  gpfit_model_create(&model, config, NULL, &options, &error) ||
                  measure(model, strtoul(argv[2], NULL, 10), argc - 4, &error) ||
                  (argc == 5 && measure(model, strtoul(argv[2], NULL, 10), 2, &error));
    if (failed)
        fprintf(stderr, "%s\n", error.message);
    gpfit_model_free(model);
    gpfit_config_free(config);
    return failed;
}
