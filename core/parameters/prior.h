/* Priors: normalized densities of a parameter's value itself. */
#ifndef GPFIT_CORE_PRIOR_H
#define GPFIT_CORE_PRIOR_H

#include <stddef.h>

typedef enum {
    PRIOR_NONE,
    PRIOR_GAMMA,       /* a: shape, b: rate */
    PRIOR_LOGNORMAL,   /* a: mu, b: sigma */
    PRIOR_NORMAL,      /* a: mean, b: sd */
    PRIOR_HALF_CAUCHY, /* a: scale */
    PRIOR_DIRICHLET    /* a: this weight's concentration, b: the sum of its group's */
} prior_family;

/* The density is of offset + unit * value, which is the value in the units the prior was given in. */
typedef struct {
    prior_family family;
    double a, b;
    double unit, offset;
    double log_constant; /* a Dirichlet's is shared out among its weights */
    /* 0, or the value above which a log-normal one levels off: its logarithm goes on, with the same slope, as
     * a linear function of value^-2. It is then no density. */
    double shoulder;
} prior;

prior prior_make(prior_family family, double a, double b); /* with unit 1 and offset 0 */
double prior_log_density(const prior *belief, double value, double *slope);

/* Minus its second derivative, as an optimizer sees it that moves a positive value by its logarithm and
 * weights by their logits, and carried back to the value as J' H J. It is never negative. `weights` counts a
 * Dirichlet's. */
double prior_curvature(const prior *belief, double value, size_t weights);

const char *prior_family_name(prior_family family); /* as a config spells it */

#endif
