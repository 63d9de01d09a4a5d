/* The LAPACK routines of this folder. Call them, and the BLAS, SERIALLY. */
#ifndef GPFIT_CORE_LAPACK_H
#define GPFIT_CORE_LAPACK_H

#include <stddef.h>

#include "kernels/threads/serial.h"

void dpstrf_(const char *triangle, const int *n, double *matrix, const int *stride, int *pivots, int *rank,
             const double *tolerance, double *work, int *info, size_t triangle_length);
void dposv_(const char *triangle, const int *n, const int *columns, double *matrix, const int *stride,
            double *right, const int *right_stride, int *info, size_t triangle_length);
void dpotrf_(const char *triangle, const int *n, double *matrix, const int *stride, int *info,
             size_t triangle_length);
void dpotri_(const char *triangle, const int *n, double *matrix, const int *stride, int *info,
             size_t triangle_length);

#endif
