/* A symmetric matrix sign * (S - R R') for the caller: a posterior covariance, or a block of the inverse. */
#ifndef GPFIT_KERNELS_CPU_GRAM_H
#define GPFIT_KERNELS_CPU_GRAM_H

#include "kernels/cpu/engine.h"

typedef struct {
    const cpu_engine *engine;
    size_t count, depth;
    panels rows;    /* R, [count][depth]: zeros, for the caller to fill */
    panels scratch; /* a block for each thread */
} gram_matrix;

/* Writes S's block at the pair_block's rows and columns, which are all that is set of it. */
typedef void (*gram_start)(panels out, pair_block block, int worker, void *context);

/* Release it even if this fails. */
bool gram_init(gram_matrix *gram, const cpu_engine *engine, size_t count, size_t depth, failure *cause);
void gram_release(gram_matrix *gram);

/* out[count][count]. Without `start`, S is 0. */
void gram_finish(double *out, const gram_matrix *gram, double sign, gram_start start, void *context);

#endif
