/* The textbook computation, in scalars and straight from the tree. It shares no formula with the
 * library: its derivatives come from a complex step, f'(x) = Im f(x + ih) / h, which is exact to rounding. */
#ifndef GPFIT_TESTS_REFERENCE_H
#define GPFIT_TESTS_REFERENCE_H

#include "tests/kernels/random_kernel.h"

typedef struct {
    const random_kernel *kernel;
    const backend_dataset *dataset;
    double log_likelihood, mean_diagonal, w_trace, alpha_sum;
    double *inverse, *alpha; /* [rows][rows], [rows] */
} reference_model;

reference_model reference_create(const random_kernel *kernel, const backend_dataset *dataset,
                                 const backend_model *given);
void reference_release(reference_model *model);

double reference_gradient(const reference_model *model, size_t parameter);

/* direction[rows] = (dK/dparameter) alpha */
void reference_direction(double *direction, const reference_model *model, size_t parameter);

/* The posterior mean at a, and the covariance of a with b, of one component or of all. If `input`
 * is not NO_INPUT, their derivatives by that input of a instead. */
void reference_posterior(double *mean, double *covariance, const reference_model *model, const double *a,
                         const double *b, int component, int input);

#endif
