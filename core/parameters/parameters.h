/* A model's parameters: one flat vector of values, and what is known about each. */
#ifndef GPFIT_CORE_PARAMETERS_H
#define GPFIT_CORE_PARAMETERS_H

#include <stdbool.h>

#include "core/parameters/prior.h"
#include "kernels/compiler/tree.h"

typedef enum {
    PARAMETER_SCALE,
    PARAMETER_LENGTHSCALE,
    PARAMETER_PERIOD,
    PARAMETER_ALPHA,
    PARAMETER_WEIGHT,
    PARAMETER_NOISE,
    PARAMETER_MEAN,
    PARAMETER_KINDS
} parameter_kind;

enum { PARAMETER_MAX_ALTERNATIVES = 3 };

/* Every number is in the units that the back end sees. All kinds but the mean are positive. */
typedef struct {
    const char *name; /* kernel.0.lengthscale[lr] */
    parameter_kind kind;
    double start;
    bool given; /* the start is the config's, not the data's */
    bool fixed;
    double low, high; /* low <= start <= high unless fixed; low may be 0 or -inf, and high inf */
    prior belief;

    /* The weights of a mix are [group, group + group_size); they sum to 1, are fixed together, and
     * have the bounds 0 and 1. Both are 0 for other kinds. */
    size_t group, group_size;

    int node;                /* in definition.nodes; -1 for the noise and the mean */
    int input;               /* the one input that a lengthscale or period belongs to; otherwise -1 */
    const kernel_node *leaf; /* the one that it belongs to, or NULL */
    int amplitude;           /* the nearest scale or weight that multiplies its leaf, or NO_PARAMETER */
    bool follows_sampling; /* a periodic lengthscale with no lower bound of the config's: see resolution.h */

    /* own = offset + unit * value: a lengthscale in its column's units (after any log), a scale or
     * the noise as a variance of the target (after any log). The unit is 1 where there are no own
     * units to speak of, and has_units is then false. */
    double unit, offset;
    bool has_units;

    /* For further starts: the range, inside the bounds, that the data make plausible. Draw from it
     * log-uniformly, or uniformly for the mean. Chance seldom finds a period, so one that was not
     * given has the range [start, start], and the spectrum's next peaks as alternatives to try. */
    double plausible_low, plausible_high;
    double natural; /* what 1 in normalized and standardized units comes to */
    double alternatives[PARAMETER_MAX_ALTERNATIVES];
    size_t alternative_count;
} parameter;

typedef struct {
    parameter *items; /* the kernel's in pre-order, then the noise, then the mean */
    size_t count;
    size_t noise, mean; /* their indices */
} parameter_set;

/* The log prior of values[count]. Adds its derivative by each value to gradient, unless NULL. */
double parameters_log_prior(const parameter_set *set, const double *values, double *gradient);

void parameters_starting_values(const parameter_set *set, double *values);
int parameters_find(const parameter_set *set, const char *name); /* -1 if there is none */

static inline double parameter_in_own_units(const parameter *item, double value) {
    return item->offset + item->unit * value;
}

const char *parameter_kind_name(parameter_kind kind); /* its key in a config: "scale", "weights" */
parameter_kind parameter_kind_named(const char *key); /* which must be one */

#endif
