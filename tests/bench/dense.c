/* bench_dense [ROWS...]: gpfit's factor and inverse beside OpenBLAS's dpotrf and dpotri, on one thread
 * and on all. Prints the best of several runs, as a Markdown table. */
#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "kernels/cpu/cpu_backend.h"
#include "kernels/machine.h"

static const double NOISE = 0.1;

static int repeats_for(size_t rows) {
    return 2 + (int)fmin(200, 2e10 / pow((double)rows, 3));
}

/* Both times are NaN if anything fails. */
static double gpfit_seconds(const double *x, size_t rows, int threads) {
    kernel_node leaf = {.kind = NODE_LEAF,
                        .scale = NO_PARAMETER,
                        .leaf = leaf_type_named("matern12"),
                        .inputs = (int[]){0},
                        .input_count = 1};
    failure cause;
    program *compiled = program_compile(&leaf, 1, 1, NULL, &cause);
    backend *cpu = compiled ? cpu_backend_open(threads, &cause) : NULL;
    backend_dataset dataset = {rows, x, NULL};
    double *variance = malloc(rows * sizeof *variance);
    for (size_t i = 0; variance && i < rows; i++)
        variance[i] = NOISE;
    backend_batch *batch =
        cpu && variance ? cpu->operations->batch_create(cpu, compiled, &dataset, 1, &cause) : NULL;
    double best = NAN, lengthscale = 1, gradient;
    for (int repeat = 0; batch && repeat < repeats_for(rows); repeat++) {
        backend_evaluation evaluation = {.model = {&lengthscale, x, variance}, .gradient = &gradient};
        phase_times phases = {0};
        if (cpu->operations->batch_evaluate(batch, &evaluation, 1, &phases, &cause) && evaluation.factored)
            best = fmin(best, phases.seconds[PHASE_FACTOR] + phases.seconds[PHASE_INVERSE]);
    }
    if (cpu)
        cpu->operations->batch_free(batch);
    backend_close(cpu);
    program_free(compiled);
    free(variance);
    return best;
}

static double lapack_seconds(const double *x, size_t rows, int threads) {
    double best = NAN, *matrix = calloc(rows * rows, sizeof *matrix);
    openblas_set_num_threads(threads);
    for (int repeat = 0, n = (int)rows; matrix && repeat < repeats_for(rows); repeat++) {
        for (size_t j = 0; j < rows; j++)
            for (size_t i = j; i < rows; i++)
                matrix[j * rows + i] = exp(-fabs(x[i] - x[j])) + (i == j) * NOISE;
        double start = machine_seconds();
        if (LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', n, matrix, n) == 0 &&
            LAPACKE_dpotri_work(LAPACK_COL_MAJOR, 'L', n, matrix, n) == 0)
            best = fmin(best, machine_seconds() - start);
    }
    free(matrix);
    return best;
}

static void print_row(size_t rows, int cores) {
    double *x = calloc(rows, sizeof *x);
    if (!x)
        return;
    for (size_t i = 0; i < rows; i++)
        x[i] = sin((double)i);
    printf("| %zu | %.4g", rows, 1e3 * gpfit_seconds(x, rows, 1));
    printf(" | %.4g", 1e3 * gpfit_seconds(x, rows, cores));
    printf(" | %.4g", 1e3 * lapack_seconds(x, rows, 1));
    printf(" | %.4g |\n", 1e3 * lapack_seconds(x, rows, cores));
    free(x);
}

int main(int argc, char **argv) {
    static const size_t usual[] = {100, 379, 521, 1000, 2000, 5000};
    int cores = machine_cores();
    printf("%s, in ms\n\n| rows | gpfit, 1 thread | %d threads | OpenBLAS, 1 thread | %d threads |\n| --- | "
           "--- | --- | --- | --- |\n",
           openblas_get_config(), cores, cores);
    for (size_t i = 0; i < (argc > 1 ? (size_t)argc - 1 : sizeof usual / sizeof *usual); i++)
        print_row(argc > 1 ? strtoul(argv[i + 1], NULL, 10) : usual[i], cores);
    return 0;
}
