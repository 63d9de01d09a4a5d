/* A family is a likelihood: how a row's target arises from the latent function's value there. Each is one
 * file of this folder, and one table of traits and operations. Nothing above tests its name. */
#ifndef GPFIT_CORE_FAMILY_H
#define GPFIT_CORE_FAMILY_H

#include <stdbool.h>
#include <stddef.h>

typedef struct family family;

typedef enum {
    SUPPORT_REALS,  /* with a noise; they may be transformed and standardized */
    SUPPORT_COUNTS, /* for each unit of an exposure */
    SUPPORT_SHARES, /* successes over trials */
    SUPPORT_CLASSES
} family_support;

typedef enum { LINK_IDENTITY, LINK_LOG, LINK_LOGIT } family_link;

enum { MOST_CLASSES = 100, MOST_FAMILIES = 16 };

/* A normal belief about the latent function at one row. */
typedef struct {
    double mean, variance;
} latent_belief;

typedef struct {
    double y;       /* on the modelled scale; of trials, the share that succeeded; of classes, 0 or 1 */
    double trials;  /* 1 unless the table gives them; 0 for a row that tells nothing */
    double noise;   /* the row's noise variance */
    double own;     /* the value of the family's own parameter */
    double freedom; /* of a Gaussian prediction whose variance is itself uncertain; otherwise 0 */
} family_row;

/* Of a new observation. Where the link is the logit, the interval bounds the probability instead. */
typedef struct {
    double mean, sd, lower, upper, sd_latent;
} own_prediction;

/* A positive parameter, whose key in a config is its name. */
typedef struct {
    const char *name;
    double start, low, high;
    double below, above;            /* further starts lie within these factors of the first */
    double prior_mode, prior_sigma; /* of its weak, log-normal prior */
    bool has_units;                 /* whether it is reported as an own value too */
} family_parameter;

/* ---- Sites: the Gaussian pseudo-observations on which an ordinary regression stands in for the rows ---- */

/* Its variance is the row's noise over its weight, or for a family without noise 1 over it. */
typedef struct {
    double mean, weight;
} site;

typedef struct {
    site next;
    site safe;       /* where the value is a bound: a step that cannot lower it */
    double log_term; /* what the row adds to the regression's likelihood, with its site as it is */
    double drift[2]; /* from the site to the next; the sum of all squares is about the value's error */
    double by_own, own_information;
} site_update;

typedef struct {
    /* Whether the sites maximize a lower bound, which may have several optima. Otherwise they seek a fixed
     * point. Either way the value is stationary there, so its gradient has no implicit terms. */
    bool is_bound;
    site (*first)(const family *self, const family_row *row, double prior_mean);
    /* The cavity is what all the other sites say of the row. */
    site_update (*update)(const family *self, const family_row *row, site current, latent_belief cavity);
} site_rules;

typedef struct row_density row_density;

struct family {
    const char *name; /* as a config spells it */
    family_support support;
    family_link link;
    size_t most_classes;         /* with more than two, see splits.h */
    const family_parameter *own; /* or NULL */
    bool has_heavy_tails;        /* so that it discounts wild rows, and its moments may not exist */
    const site_rules *sites;     /* NULL if a regression on the rows themselves is exact */

    /* The interval holds what a normal has within `z` deviations. With z = 0, only `mean` is to be read. */
    own_prediction (*summary)(const family_row *row, latent_belief latent, double z);
    double (*log_predictive)(const family *self, const family_row *row, latent_belief latent);
    /* The normal score of y's place in the distribution. Where that has a step, `within` says how far up. */
    double (*normal_score)(const family_row *row, latent_belief latent, double within);
    row_density (*density)(const family_row *row); /* if it is log-concave; see quadrature.h */
};

/* The first is the usual one. NULL past the last. */
const family *family_at(size_t index);

/* Lists the names of their own parameters, and gives their number. */
size_t family_list_parameters(const char **names);

/* The plainest that takes such a target, and so many classes of it. */
const family *family_for(family_support support, size_t classes);

/* One for the same targets that lets them scatter more widely; NULL if there is none. */
const family *family_wider(const family *self);

static inline bool family_is_discrete(const family *self) {
    return self->support != SUPPORT_REALS;
}

static inline bool family_bounds_probability(const family *self) {
    return self->link == LINK_LOGIT;
}

/* The mean of an observation, from the function's value. */
double family_unlink(const family *self, double f);

/* About where one target alone puts the function, for starting values. */
double family_rough_link(const family *self, double y);

#endif
