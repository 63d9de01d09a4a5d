/* Finding a kernel for a table: a greedy search over sums of products of leaves. Include gpfit.h. */
#ifndef GPFIT_KERNEL_SEARCH_H
#define GPFIT_KERNEL_SEARCH_H

#include "config.h"
#include "table.h"

typedef enum { GPFIT_SCORE_BIC = 0, GPFIT_SCORE_LOO = 1 } gpfit_kernel_score;

/* NULL stands for the defaults. */
typedef struct {
    size_t size;
    gpfit_kernel_score score;
    double max_seconds;        /* 0: 100, or no limit if max_fits is given. May be INFINITY. */
    size_t max_fits;           /* 0: no limit */
    size_t max_terms;          /* 0: 8 */
    size_t max_rows;           /* 0: 600. Of a longer table, so many are drawn by fit.seed. */
    const char *const *leaves; /* [leaf_count] types for the numeric inputs; none: all of them */
    size_t leaf_count;
} gpfit_kernel_search_settings;

/* Text that a search hands out lasts as long as the search. */
typedef struct gpfit_kernel_search gpfit_kernel_search;

/* Searches over the config's "all inputs"; its `kernel` is ignored. A NULL table reads data.file. When a
 * budget runs out, or the progress callback asks to stop, the result is the best kernel so far. Unless
 * the clock or the callback stops it, the result does not depend on the number of threads. */
GPFIT_API gpfit_status gpfit_find_kernel(gpfit_kernel_search **search, const gpfit_config *config,
                                         const gpfit_table *table,
                                         const gpfit_kernel_search_settings *settings,
                                         const gpfit_options *options, gpfit_error *error);
GPFIT_API void gpfit_kernel_search_free(gpfit_kernel_search *search);

/* The given config with the kernel that was found, starting at its fitted values. */
GPFIT_API const gpfit_config *gpfit_kernel_search_config(const gpfit_kernel_search *search);

typedef struct {
    size_t size;
    const char *formula;     /* "rbf(year) + rbf(year) * periodic(year)" */
    const char *stop_reason; /* a phrase for people */
    bool finished;           /* whether it stopped because no change improved the kernel */
    size_t rows;             /* that were searched on; every figure here is for those */
    size_t parameters;       /* the free ones */
    double log_marginal_likelihood, bic;
    double loo_rmse, loo_nlpd; /* in the target's own units */
    double noise_sd;           /* in the units of a term's sd; NaN if there is no one noise */
    size_t fits, evaluations;
    double seconds;
} gpfit_kernel_search_summary;

GPFIT_API void gpfit_kernel_search_summarize(const gpfit_kernel_search *search,
                                             gpfit_kernel_search_summary *summary);

/* One summand of the kernel. */
typedef struct {
    size_t size;
    const char *name; /* in the config: "trend", "cycle", ... */
    const char *formula;
    const char *description; /* one line, in the data's units */
    size_t input_count;
    const char *const *inputs; /* [input_count] */
    double period;             /* of its first periodic leaf, in that column's units; NaN if it has none */
    double sd; /* of its posterior mean over the rows, in the target's units (after any logarithm) */
} gpfit_kernel_term;

/* One kernel that was accepted on the way. */
typedef struct {
    size_t size;
    const char *formula;
    double score; /* the BIC, or the mean leave-one-out negative log density */
    size_t fits;  /* made up to then */
} gpfit_kernel_step;

/* Each is false past the last one. */
GPFIT_API bool gpfit_kernel_search_term(const gpfit_kernel_search *search, size_t index,
                                        gpfit_kernel_term *term);
GPFIT_API bool gpfit_kernel_search_step(const gpfit_kernel_search *search, size_t index,
                                        gpfit_kernel_step *step);

#endif
