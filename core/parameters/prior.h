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
} prior;

prior prior_make(prior_family family, double a, double b); /* with unit 1 and offset 0 */
double prior_log_density(const prior *belief, double value, double *slope);

const char *prior_family_name(prior_family family); /* as a config spells it */

#endif
