/* The config's `inference`, and the sizes that it comes to. */
#ifndef GPFIT_CORE_INFERENCE_H
#define GPFIT_CORE_INFERENCE_H

#include <stdint.h>

#include "core/config/document.h"

typedef enum { INFERENCE_AUTO, INFERENCE_EXACT, INFERENCE_VECCHIA } inference_method;

enum { INFERENCE_MOST_ROWS = 100000 }; /* in any of the sizes */

/* A size of 0 is left to gpfit. */
typedef struct {
    inference_method method;
    size_t block, neighbours, prediction_neighbours, inducing;
    bool has_inducing; /* since none is a choice too */
} inference_settings;

gpfit_status inference_read(inference_settings *settings, const doc_node *node, gpfit_error *error);

/* All zeros are exact inference. */
typedef struct {
    size_t block, neighbours, prediction_neighbours, inducing;
    uint64_t seed;
    const double
        *anchor; /* the values that say which rows are near; NULL for those of the first evaluation */
    double estimated_loss; /* in nats for a row; NaN until it is known */
    size_t thinning;       /* above 1, the likelihood is estimated from one block in so many */
    bool scatters;         /* adds the likelihoods of groups of far-flung rows: a score, and no likelihood */
} approximation;

/* The sizes that a fit begins with. */
approximation approximation_from(const inference_settings *settings, uint64_t seed);

#endif
