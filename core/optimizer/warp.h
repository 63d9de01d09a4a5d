/* Keeping a few terrible results from flattening the model of the good ones. Lower is better here. */
#ifndef GPFIT_OPTIMIZER_WARP_H
#define GPFIT_OPTIMIZER_WARP_H

#include <stdbool.h>
#include <stddef.h>

enum { WARP_MAX_LEVEL = 24 };

/* g(y) = least + knee * log(1 + (y - least) / knee) above `least`, and y below. Its slope is 1 at the
 * best result, so a noise level in the target's own units keeps its meaning there. */
typedef struct {
    double least, knee; /* an infinite knee leaves values alone */
} warp;

/* Level 0 is the identity, and each further one bends sooner. */
warp warp_at_level(double least, double greatest, int level);

/* The last level whose knee still lies above the best few of sorted[count]. */
int warp_deepest_level(const double *sorted, size_t count);

double warp_apply(const warp *bend, double value);
double warp_slope(const warp *bend, double value);
double warp_invert(const warp *bend, double warped);

/* The greatest of sorted[count] that belongs with the rest: any above it lie beyond a gap so wide that
 * they measure a breakdown, not the function. */
double warp_last_ordinary(const double *sorted, size_t count);

#endif
