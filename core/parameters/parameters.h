/* A model's parameters: one flat vector of values, and what is known about each. */
#ifndef GPFIT_CORE_PARAMETERS_H
#define GPFIT_CORE_PARAMETERS_H

#include <stdbool.h>

#include "core/config/data_spec.h"
#include "core/likelihood/splits.h"
#include "core/parameters/prior.h"
#include "kernels/compiler/tree.h"

enum { PARAMETER_MAX_ALTERNATIVES = 3 };

/* Every number is in the units that the back end sees. */
typedef struct {
    const char *name; /* kernel.0.lengthscale[lr] */
    parameter_kind kind;
    double start;
    bool given; /* the start is the config's, not the data's */
    bool fixed;
    bool is_absent;   /* a noise or mean that this model lacks: fixed at 0, and never shown */
    double low, high; /* low <= start <= high unless fixed; low may be 0 or -inf, and high inf */
    prior belief;
    prior proper; /* for draws: the config's, or else the weak one as a density */

    /* The weights of a mix are [group, group + group_size); they sum to 1, are fixed together, and
     * have the bounds 0 and 1. Both are 0 for other kinds. */
    size_t group, group_size;

    size_t output;           /* the group whose noise, mean or slope it is: see observation_layout */
    int node;                /* in definition.nodes; -1 outside the kernel */
    int input;               /* the one input that it belongs to; otherwise -1 */
    const kernel_node *leaf; /* the one that it belongs to, or NULL */
    int amplitude;           /* the nearest scale or weight that multiplies its leaf, or NO_PARAMETER */
    double input_least, input_range; /* of a variation's input, as the back end sees it */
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

/* Consecutive parameters. */
typedef struct {
    size_t first, count;
} parameter_run;

enum { VARIATION_TERMS = 8 }; /* for each input of noise.varies_with */

/* What the parameters after the mean are, and which inputs go with them. */
typedef struct {
    const family *likelihood;
    size_t own; /* the family's own parameter, if it has one */
    class_splits splits;
    /* Each output, or each split, is a group. The runs of noises, means and slopes have an equal part for
     * each.
     */
    size_t groups;
    int output_input; /* or -1 */
    parameter_run label_noises, variations, label_means, slopes;
    bool has_exposure;
    size_t exposure; /* an input: log exposure = exposure_offset + exposure_span * it */
    double exposure_offset, exposure_span;
} observation_layout;

typedef struct {
    parameter *items; /* the kernel's in pre-order, the noise, the mean, and then those of `observation` */
    size_t count;
    size_t noise, mean; /* their indices */
    observation_layout observation;
} parameter_set;

/* The noise, or else the first label's. */
static inline size_t parameters_first_noise(const parameter_set *set) {
    return set->observation.label_noises.count ? set->observation.label_noises.first : set->noise;
}

/* The latent functions: one, or with several classes one for each split. */
static inline size_t parameters_function_count(const parameter_set *set) {
    return set->observation.splits.classes ? set->observation.splits.classes - 1 : 1;
}

/* The input whose labels are outputs or tasks, which may move against each other; -1 if there is none. */
int parameters_task_input(const parameter_set *set);

/* The log prior of values[count]. Adds its derivative by each value to gradient, unless NULL. */
double parameters_log_prior(const parameter_set *set, const double *values, double *gradient);

void parameters_starting_values(const parameter_set *set, double *values);
int parameters_find(const parameter_set *set, const char *name); /* -1 if there is none */

/* Of the index-th of those that are not absent. */
size_t parameters_index_of_shown(const parameter_set *set, size_t index);

bool parameter_is_possible(const parameter *item, double value);

static inline double parameter_in_own_units(const parameter *item, double value) {
    return item->offset + item->unit * value;
}

const char *parameter_kind_name(parameter_kind kind); /* its key in a config: "scale", "weights" */

#endif
