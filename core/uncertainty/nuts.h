/* One chain of the No-U-Turn sampler (Hoffman and Gelman, 2014), in its multinomial form (Betancourt, 2017).
 * It asks for one gradient at a time, so that many chains can share a batch of evaluations. */
#ifndef GPFIT_CORE_UNCERTAINTY_NUTS_H
#define GPFIT_CORE_UNCERTAINTY_NUTS_H

#include <gsl/gsl_rng.h>
#include <stdbool.h>
#include <stdint.h>

enum { NUTS_MOST_DEPTH = 10 };

/* A stretch of the path. Its momenta are whitened, and point towards the end that grows. */
typedef struct {
    double *first, *last, *sum; /* momenta */
    double *draw, *gradient;    /* the point that it has chosen */
    double log_density, log_weight;
    int depth;
} nuts_tree;

typedef struct {
    double *point, *gradient;
} nuts_end;

typedef struct {
    size_t dimension;
    const double *root; /* [dimension]^2: R, where R R' is about the target's covariance */
    double step;
    gsl_rng random;

    nuts_end growing, other; /* the next gradient is wanted at growing.point */
    double *momentum;
    nuts_tree trees[NUTS_MOST_DEPTH +
                    2]; /* the whole path, whose draw is the chain's; then parts of the next half */
    size_t tree_count, steps;
    double first_energy;

    double acceptance; /* these two are of the last transition, once it has ended */
    bool has_diverged;
    void *storage;
} nuts_chain;

/* False without memory. Release it either way. */
bool nuts_create(nuts_chain *self, size_t dimension, const double *root, uint64_t seed, uint64_t stream);
void nuts_release(nuts_chain *self);

/* Puts the chain at growing.point, where the target has this finite log density and gradient. */
void nuts_place(nuts_chain *self, double log_density, const double *gradient);

void nuts_begin_transition(nuts_chain *self);
/* Of growing.point; a log density that is not finite is a divergence. True when the transition has ended. */
bool nuts_tell(nuts_chain *self, double log_density, const double *gradient);

#endif
