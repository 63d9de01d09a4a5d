/* The made-up models of the self-check, and how their results are compared. */
#ifndef GPFIT_KERNELS_CUDA_MADE_UP_H
#define GPFIT_KERNELS_CUDA_MADE_UP_H

#include "kernels/cuda/module/kernels.h"

enum { MOST_ROWS = 64, POINTS = 2, MODELS = 3, SCALARS = 2 * POINTS };
_Static_assert(POINTS >= 2, "the room for the solves also holds alpha and the diagonal of W");

typedef struct {
    const cuda_kernels *kernels;
    const program *compiled; /* with one more parameter, of the rows' means and variances */
    backend *cpu;
    backend_dataset datasets[MODELS]; /* each is a few rows shorter than the last */
    backend_model model;
    double residual[MOST_ROWS], variance[MOST_ROWS], row_slopes[MOST_ROWS][2]; /* the variances are equal */
    double *information;                                                       /* of the first model */
    const double *points;
    double *expected, *actual; /* [MODELS][result_count] each */
    size_t result_count;
} made_up;

/* Makes up models of about so many rows for `check`, which may change the device's limits. */
bool made_up_run(const cuda_kernels *kernels, const program *compiled, size_t rows,
                 bool (*check)(const made_up *));

/* An evaluation of one model that leaves its vectors in that model's results, and its record there. */
backend_evaluation made_up_request(const made_up *self, size_t model, double *results, bool informs);
void made_up_record(const made_up *self, double *results, const backend_evaluation *evaluation);

bool made_up_evaluate_on_cpu(const made_up *self, backend_evaluation *evaluations, size_t count);

/* Whether one model's actual results are as expected; if not, the failure names `what` was checked. */
bool made_up_agrees(const made_up *self, const char *what, size_t model);

#endif
