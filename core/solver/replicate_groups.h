/* Rows that the kernel cannot tell apart, and the one row that stands for each such group.
 *
 * With a row's share s = V / variance, where 1 / V is the sum of its group's precisions, that row has the
 * residual sum of s y and the variance V. What is left of a row, y less that, is independent of all else:
 *
 *     alpha = left / variance + s (the group's alpha)
 *     K^-1 = [i = j] / variance + s_i s_j ((the groups' K^-1) - [same group] / V) */
#ifndef GPFIT_CORE_REPLICATE_GROUPS_H
#define GPFIT_CORE_REPLICATE_GROUPS_H

#include <stdint.h>

#include "kernels/backend.h"

typedef struct {
    size_t rows;
    backend_dataset distinct; /* in the order in which they first occur */
    uint32_t *group_of;       /* [rows] */
    uint32_t *sizes;          /* [groups] */
} replicate_groups;

/* False without memory. Release it either way. */
bool replicate_groups_find(replicate_groups *groups, const program *compiled, const backend_dataset *data);
void replicate_groups_release(replicate_groups *groups);

/* A model's rows, and its groups'. */
typedef struct {
    const replicate_groups *groups;
    backend_model rows, merged;
    double log_likelihood; /* of what is left; NaN if a replicate has no noise */
} merged_model;

/* storage[2][groups] */
merged_model replicates_merge(const replicate_groups *groups, const backend_model *model, double *storage);

/* A row's share; its part of alpha and of K^-1's diagonal that no other group has a part in. */
typedef struct {
    size_t group;
    double share, alpha, precision;
    bool is_alone;
} replicate_row;

static inline replicate_row replicates_row(const merged_model *model, size_t row) {
    size_t group = model->groups->group_of[row];
    if (model->groups->sizes[group] == 1)
        return (replicate_row){group, 1, .is_alone = true};
    double precision = 1 / model->rows.variance[row], share = model->merged.variance[group] * precision;
    return (replicate_row){group, share,
                           (model->rows.residual[row] - model->merged.residual[group]) * precision,
                           (1 - share) * precision, false};
}

#endif
