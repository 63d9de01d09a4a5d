/* Likelihoods that are not Gaussian, for the files of this folder alone. Each row gets a Gaussian site in its
 * place, on which a solver does ordinary regression. A site's cavity is its leave-one-out prediction, so a
 * sweep over all the sites needs only alpha and the diagonal of K^-1. */
#ifndef GPFIT_CORE_GP_SITES_H
#define GPFIT_CORE_GP_SITES_H

#include "core/inference/gp.h"

typedef struct {
    family_row row;
    double mean;     /* the prior's */
    site next, safe; /* proposed by the last sweep */
    site fallback;   /* the safe step from the sites before these */
    double drift[2];
} site_slot;

/* The search for the sites of some rows. */
typedef struct {
    const family *likelihood;
    size_t count;
    site *sites;
    site_slot *slots;
    double *residual, *variance; /* [count] the regression to make */
    double tolerance;
    int sweeps, most_sweeps;
    double step, gap, last_gap, last_value;
    bool was_cautious;

    /* At the sites of the last regression. */
    double log_terms, by_own, own_information;
} site_search;

/* The doubles that `storage` below needs. */
static inline size_t site_search_size(size_t count) {
    return count * (sizeof(site_slot) / sizeof(double) + 2);
}

/* For `count` listed rows of `data`, or with NULL its first. `share` is theirs of all the rows whose errors
 * add up. Unless `is_warm`, it guesses the sites. */
void site_search_begin(site_search *self, double *storage, site *sites, bool is_warm, const gp_values *at,
                       const dataset *data, const uint32_t *rows, size_t count, gp_accuracy accuracy,
                       double share);

/* Takes the regression's answer; its likelihood may be NaN if it has none. True if the search has ended. */
bool site_search_assess(site_search *self, const double *alpha, const double *precision,
                        double log_likelihood);

/* Moves the sites, and sets the next regression. */
void site_search_step(site_search *self);

/* Whether the next regression is likely to be the last. */
bool site_search_is_near(const site_search *self);

/* Whether a search that has ended got near enough for its value to be believed. */
bool site_search_has_settled(const site_search *self);

/* The rows that reach one of the model's functions, as a view of `all` or a copy, and at least one. *rows
 * lists them, unless it is the view. The caller frees that and the storage. False without memory. */
bool function_rows(dataset *part, size_t **rows, const dataset *all, size_t function);

#endif
