/* OpenBLAS, loaded by the first computation that needs it.
 *
 * It maps 128 MB for each thread as it loads, and as much for each call that is in progress. If a mapping is
 * refused it retries for ever, so a program that merely linked it would hang under `ulimit -v`. */
#ifndef GPFIT_KERNELS_OPENBLAS_H
#define GPFIT_KERNELS_OPENBLAS_H

#include <gsl/gsl_cblas.h> /* the standard declarations; OpenBLAS's own would clash with GSL's headers */
#include <stddef.h>

#include "kernels/failure.h"

char *openblas_get_corename(void);
void dpstrf_(const char *triangle, const int *n, double *matrix, const int *stride, int *pivots, int *rank,
             const double *tolerance, double *work, int *info, size_t triangle_length);
void dposv_(const char *triangle, const int *n, const int *columns, double *matrix, const int *stride,
            double *right, const int *right_stride, int *info, size_t triangle_length);
void dpotrf_(const char *triangle, const int *n, double *matrix, const int *stride, int *info,
             size_t triangle_length);
void dpotri_(const char *triangle, const int *n, double *matrix, const int *stride, int *info,
             size_t triangle_length);

#define OPENBLAS_ROUTINES(ROUTINE)                                                                           \
    ROUTINE(cblas_dgemm)                                                                                     \
    ROUTINE(cblas_dgemv)                                                                                     \
    ROUTINE(cblas_dsyrk)                                                                                     \
    ROUTINE(cblas_dtrsm)                                                                                     \
    ROUTINE(cblas_dtrsv)                                                                                     \
    ROUTINE(dposv_)                                                                                          \
    ROUTINE(dpotrf_)                                                                                         \
    ROUTINE(dpotri_)                                                                                         \
    ROUTINE(dpstrf_)                                                                                         \
    ROUTINE(openblas_get_corename)

#define OPENBLAS_MEMBER(name) __typeof__(name) *(name);
typedef struct {
    OPENBLAS_ROUTINES(OPENBLAS_MEMBER)
} openblas;

/* NULL if it is missing, or if there is no room for its buffers. Cheap after the first success. */
const openblas *openblas_load(failure *cause);

int openblas_enter(void);
void openblas_leave(int threads_before);

/* Every call goes through this. It holds the call to the calling thread, since OpenBLAS's bits vary with its
 * threads. That setting is the thread's own, so the host program's is left alone. */
#define SERIALLY(statement)                                                                                  \
    do {                                                                                                     \
        int threads_before = openblas_enter();                                                               \
        statement;                                                                                           \
        openblas_leave(threads_before);                                                                      \
    } while (0)

#endif
