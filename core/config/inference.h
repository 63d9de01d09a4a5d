/* The config's `inference`, and the sizes that it comes to. */
#ifndef GPFIT_CORE_INFERENCE_H
#define GPFIT_CORE_INFERENCE_H

#include <stdint.h>

#include "core/config/document.h"

enum { INFERENCE_MOST_ROWS = 100000 }; /* in any of the sizes */

/* All zeros are `auto`. A size of 0 is left to gpfit. */
typedef struct {
    const char *solver; /* the one that the config insists on, or NULL */
    bool is_exact;      /* it allows no approximation */
    size_t block, neighbours, prediction_neighbours, inducing;
    bool has_inducing; /* since none is a choice too */
} inference_settings;

gpfit_status inference_read(inference_settings *settings, const doc_node *node, gpfit_error *error);

/* A solver, and the sizes that it works with. All zeros are the dense one. */
typedef struct {
    const struct solver *solver;
    size_t block, neighbours, prediction_neighbours, inducing;
    uint64_t seed;
    const double
        *anchor; /* the values that say which rows are near; NULL for those of the first evaluation */
    double estimated_loss; /* in nats for a row; NaN until it is known */
    size_t thinning;       /* above 1, the likelihood is estimated from one block in so many */
    size_t sites;          /* unless 0, replicates are merged, and leave about so many rows */
    double row_operations; /* of a solver that is linear in the rows */
    bool is_forced;        /* it may not hand the work to another that would be faster */
    bool is_tentative;     /* it fails as soon as it sees that it would lose much */
    bool scatters;         /* adds the likelihoods of groups of far-flung rows: a score, and no likelihood */
} solver_plan;

#endif
