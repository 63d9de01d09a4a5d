/* All that a solver which uses a card can be asked, to compare one hardware with another. */
#ifndef GPFIT_TESTS_CUDA_SOLVER_ANSWERS_H
#define GPFIT_TESTS_CUDA_SOLVER_ANSWERS_H

#include "core/solver/engine.h"
#include "tests/kernels/random_kernel.h"

enum { SOLVER_MOST_ROWS = 400, SOLVER_POINTS = 11, SOLVER_PARAMETERS = 6 };

/* Of the first few free parameters, each times its value, and one of the rows' means and variances. */
typedef struct {
    double likelihood, loss, gradient[SOLVER_PARAMETERS], information[SOLVER_PARAMETERS][SOLVER_PARAMETERS];
    double alpha[SOLVER_MOST_ROWS], w_diagonal[SOLVER_MOST_ROWS], precision[SOLVER_MOST_ROWS], block[4];
    double mean[2][SOLVER_POINTS], variance[2][SOLVER_POINTS]; /* of the kernel, and of its last component */
} solver_answers;

solver_answers solver_answers_of(backend *hardware, solver_plan plan, const random_kernel *kernel,
                                 const random_rows *rows);
void assert_solver_answers(const solver_answers *actual, const solver_answers *expected);

#endif
