/* The shortest x with lower <= x <= upper and rows * x = target. */
#ifndef GPFIT_OPTIMIZER_POLYTOPE_H
#define GPFIT_OPTIMIZER_POLYTOPE_H

#include <stdbool.h>

#include "core/base/memory.h"

typedef struct {
    size_t width, count;       /* at most as many as it was made for */
    double *rows, *target;     /* [count][width] and [count], scaled so that a residual of 1 is large */
    double *lower, *upper, *x; /* [width], finite */
    double *work;
} polytope;

bool polytope_allocate(polytope *self, arena *memory, size_t width, size_t count);

/* Fills in x. False if there is none. */
bool polytope_solve(polytope *self);

#endif
