/* Folds from one factorization. With alpha = K^-1 (y - mean), and B the block of K^-1 at a fold's rows,
 * those rows given all the others have the covariance B^-1, and miss their mean by B^-1 alpha. */
#include <omp.h>
#include <stdlib.h>

#include "core/base/error.h"
#include "core/problem/problem.h"
#include "core/validation/validation.h"
#include "kernels/machine.h"

void dposv_(const char *triangle, const int *n, const int *columns, double *matrix, const int *stride,
            double *right, const int *right_stride, int *info, size_t triangle_length);
void dpotri_(const char *triangle, const int *n, double *matrix, const int *stride, int *info,
             size_t triangle_length);

typedef struct {
    backend_posterior *posterior;
    double *alpha, *precision; /* [rows] */
    double *block, *miss;      /* [size][size] and [size], for the largest fold */
} fold_solver;

/* Replaces one triangle of the block by its inverse, and `vector` by that times it. */
static bool invert_block(double *block, double *vector, int size) {
    const int one = 1;
    int info, threads = omp_get_max_threads();
    omp_set_num_threads(1); /* OpenBLAS's bits depend on its thread count */
    dposv_("U", &size, &one, block, &size, vector, &size, &info, 1);
    if (info == 0)
        dpotri_("U", &size, block, &size, &info, 1);
    omp_set_num_threads(threads);
    return info == 0;
}

static gpfit_status solve_fold(validation *run, const fold_solver *solver, size_t fold, gpfit_error *error) {
    const size_t *rows = fold_rows(&run->folds, fold), size = fold_size(&run->folds, fold);
    if (size == 1) {
        solver->block[0] = 1 / solver->precision[rows[0]];
        solver->miss[0] = solver->alpha[rows[0]] * solver->block[0];
    } else {
        failure cause;
        if (!run->model->engine->operations->posterior_inverse_block(solver->posterior, rows, size,
                                                                     solver->block, &cause))
            return fail_from_kernels(error, &cause);
        for (size_t i = 0; i < size; i++)
            solver->miss[i] = solver->alpha[rows[i]];
        if (!invert_block(solver->block, solver->miss, (int)size))
            return fail_with(error, GPFIT_FAILED,
                             "fold %zu: the matrix is too near singular for the closed form; give the noise "
                             "a higher lower bound, or refit each fold",
                             fold + 1);
    }
    const double *target = run->model->problem->rows.target;
    for (size_t i = 0; i < size; i++)
        validation_record(run, fold, rows[i], run->model, target[rows[i]] - solver->miss[i],
                          solver->block[i * size + i]);
    return GPFIT_OK;
}

static gpfit_status solve_folds(validation *run, fold_solver *solver, gpfit_error *error) {
    gpfit_status status = model_posterior(run->model, &solver->posterior, error);
    if (status)
        return status;
    failure cause;
    if (!run->model->engine->operations->posterior_weights(solver->posterior, solver->alpha,
                                                           solver->precision, &cause))
        return fail_from_kernels(error, &cause);
    for (size_t fold = 0; !status && fold < run->folds.count; fold++)
        status = validation_proceed(run, fold, 0) ? solve_fold(run, solver, fold, error)
                                                  : validation_interrupted(error);
    return status;
}

gpfit_status validate_in_closed_form(validation *run, gpfit_error *error) {
    size_t rows = run->folds.rows, largest = 1;
    for (size_t fold = 0; fold < run->folds.count; fold++)
        if (fold_size(&run->folds, fold) > largest)
            largest = fold_size(&run->folds, fold);
    size_t doubles = 2 * rows + largest * (largest + 1);
    failure cause;
    if (!machine_check_memory((double)doubles * sizeof(double), "the largest fold", &cause))
        return fail_from_kernels(error, &cause);
    double *memory = calloc(doubles, sizeof *memory);
    if (!memory)
        return fail_no_memory(error);
    fold_solver solver = {.alpha = memory,
                          .precision = memory + rows,
                          .miss = memory + 2 * rows,
                          .block = memory + 2 * rows + largest};
    gpfit_status status = solve_folds(run, &solver, error);
    free(memory);
    return status;
}
