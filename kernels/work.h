/* What is asked of a back end, in plain data that the layers above it may use too. */
#ifndef GPFIT_KERNELS_WORK_H
#define GPFIT_KERNELS_WORK_H

#include "kernels/compiler/program.h"

enum { ALL_COMPONENTS = -1 };

/* The posterior of the latent function. Any output may be NULL. */
typedef struct {
    size_t count;
    const double *points;                      /* [count][input_count] */
    int component;                             /* ALL_COMPONENTS, or one top-level term alone */
    double *mean;                              /* [count] */
    double *variance;                          /* [count], never negative */
    double *mean_gradient, *variance_gradient; /* [count][input_count]; 0 for labels */
    double *covariance;                        /* [count][count] */
    double *solved;                            /* [count][rows]: K^-1 k(rows, point) */

    /* A mean is the sum of alpha[i] k(point, row i). Given weights[weight_count][rows] to use for alpha,
     * there is a mean and a mean_gradient for each in turn, and no other output. Or else there is a variance
     * alone: the prior's, less the products of the first half of those means with the second half. */
    const double *weights;
    size_t weight_count;
} posterior_query;

/* A sample is a few points. A swap is the first of them, with some inputs taken from another. Where a
 * distance reads one of those inputs and a second, the second must be among them or be the same in both
 * points. */
typedef struct {
    size_t point;
    const int *inputs;
    size_t input_count;
} input_swap;

typedef struct {
    const input_swap *items;
    size_t count, point_count;
} input_swaps;

enum { PHASE_PREPARE, PHASE_FORWARD, PHASE_FACTOR, PHASE_INVERSE, PHASE_BACKWARD, PHASE_COUNT };

typedef struct {
    double seconds[PHASE_COUNT]; /* added to what it holds */
} phase_times;

/* Roughly what will be asked. Promised to `auto`, it may open a GPU before any work has shown the need. */
typedef struct {
    const program *compiled; /* may be NULL */
    size_t rows;
    double evaluations; /* of all the fits together */
} job_size;

/* A solver's own arithmetic, as it counts it. */
typedef struct {
    const program *compiled;
    bool has_gradient;
    double pairs, flops;  /* through the kernel, and of dense algebra */
    double waits, copied; /* on a card; the second in doubles */
} solver_work;

/* What a back end is. Under `auto` any operation may change it: it names a GPU if the latest batch's kernel
 * has run on one. */
typedef struct {
    const char *name; /* "cpu" or "cuda" */
    char isa[32];     /* "avx2", "sm_90" */
    char detail[256]; /* for people: the card, or the state of the dense algebra */
    int threads;      /* of the host, which beside a GPU does what that does not */
    int gpus;         /* that are open */
    bool provisional; /* `auto` has opened no GPU yet, and still may */
} backend_traits;

#endif
