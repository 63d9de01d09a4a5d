/* Exact inference on many small groups of one table's rows, which a card does side by side. */
#ifndef GPFIT_KERNELS_GROUPS_H
#define GPFIT_KERNELS_GROUPS_H

#include "kernels/backend.h"

/* Values u of the function at a few places, and what is known of them. */
typedef struct {
    size_t count;
    double nugget;      /* their noise variance */
    double *inputs;     /* [count][input_count] */
    double *mean;       /* [count] */
    double *covariance; /* [count][count] */
} inducing_points;

enum { NO_MEMBER = -1 };

/* Each group is the inducing points, at their mean, and then some rows. */
typedef struct {
    inducing_points shared;
    size_t count, width;
    const long *members; /* [count][width] of the table, or NO_MEMBER */
} row_groups;

typedef struct {
    size_t first, count;
} point_run;

typedef struct group_table group_table;

struct group_operations {
    group_table *(*create)(backend *side, const program *compiled, const backend_dataset *data,
                           const backend_model *model, failure *cause);
    void (*free)(group_table *self);

    /* The mean and variance of the query's points in runs[groups->count], each run from its own group. With h
     * a point's weights on the inducing points and C their covariance, the variance includes h' C h. Either
     * may be NULL. factored[groups->count] says which runs have been written. */
    bool (*predict)(group_table *self, const row_groups *groups, const point_run *runs,
                    const posterior_query *query, bool *factored, failure *cause);

    /* Given u, a group's rows have the mean H u and the covariance S, to which the nugget is added. Adds the
     * groups' H' S^-1 H to precision[shared.count]^2, and their H' S^-1 residual to sums[shared.count].
     * Neither the shared mean nor the covariance is read. */
    bool (*inform)(group_table *self, const row_groups *groups, double *precision, double *sums,
                   failure *cause);
};

#endif
