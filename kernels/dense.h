/* Algebra on symmetric matrices that are stored by rows, for what needs no kernel. It runs on the calling
 * thread, in a copy of the matrix. False means no memory, or FAILURE_NOT_FACTORED. */
#ifndef GPFIT_KERNELS_DENSE_H
#define GPFIT_KERNELS_DENSE_H

#include <stddef.h>

#include "kernels/failure.h"

/* matrix[count][count] becomes its inverse, and vector[count], if given, that inverse times itself.
 * Only the lower triangle is read. */
bool dense_invert(double *matrix, double *vector, size_t count, failure *cause);

/* With S = covariance[count][count] and H = weights[count][width], adds H' S^-1 H to the lower triangle of
 * precision[width][width], and H' S^-1 residual to sums[width]. */
bool dense_add_information(double *precision, double *sums, const double *covariance, const double *weights,
                           const double *residual, size_t count, size_t width, failure *cause);

/* Finds L, for which (L L')[i][j] = matrix[pivots[i]][pivots[j]], and leaves it in the lower triangle. Each
 * step takes the row with the largest variance left, until none has more than `tolerance` or than rounding
 * explains. `*rank` gives the most steps to take, and gets the columns of L. */
bool dense_factor_pivoted(double *matrix, size_t count, double tolerance, size_t *pivots, size_t *rank,
                          failure *cause);

#endif
