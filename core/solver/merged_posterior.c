#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/solver/replicates.h"

/* It stays where it was made, since the inner posterior points into it. */
typedef struct {
    replicate_groups groups;
    merged_model model;
    double storage[];
} merged_rows;

typedef struct {
    backend *inner;
    const program *compiled;
    merged_rows *rows;
    backend_posterior *factor;
} merged_posterior;

static void free_rows(merged_rows *rows) {
    if (rows)
        replicate_groups_release(&rows->groups);
    free(rows);
}

static bool merge_rows(merged_rows **merged, const program *compiled, const backend_dataset *data,
                       const backend_model *model, failure *cause) {
    merged_rows *rows = *merged = calloc(1, sizeof *rows + 2 * data->rows * sizeof(double));
    if (!rows || !replicate_groups_find(&rows->groups, compiled, data))
        return failure_no_memory(cause);
    rows->model = replicates_merge(&rows->groups, model, rows->storage);
    return !isnan(rows->model.log_likelihood) ||
           failure_set(cause, FAILURE_NOT_FACTORED, "the covariance matrix is not positive definite");
}

/* The inner factor is extended only if no further row joins one of its groups. */
bool merged_posterior_extend(backend_posterior *posterior, const backend_dataset *data,
                             const backend_model *model, failure *cause) {
    merged_posterior *self = (merged_posterior *)posterior;
    merged_rows *rows;
    backend_posterior *factor = NULL;
    if (merge_rows(&rows, self->compiled, data, model, cause)) {
        const backend_dataset *distinct = &rows->groups.distinct;
        if (!self->factor || memcmp(self->rows->groups.sizes, rows->groups.sizes,
                                    self->rows->groups.distinct.rows * sizeof(uint32_t)) != 0)
            factor = backend_call(self->inner, posterior_create, self->inner, self->compiled, distinct,
                                  &rows->model.merged, cause);
        else if (backend_call(self->inner, posterior_extend, self->factor, distinct, &rows->model.merged,
                              cause))
            factor = self->factor;
    }
    if (factor && factor != self->factor)
        backend_call(self->inner, posterior_free, self->factor);
    free_rows(factor ? self->rows : rows);
    if (factor)
        *self = (merged_posterior){self->inner, self->compiled, rows, factor};
    return factor != NULL;
}

backend_posterior *merged_posterior_create(backend *engine, const program *compiled,
                                           const backend_dataset *data, const backend_model *model,
                                           failure *cause) {
    merged_posterior *self = malloc(sizeof *self);
    if (!self)
        return failure_null(cause);
    *self = (merged_posterior){((merging_engine *)engine)->inner, .compiled = compiled};
    if (merged_posterior_extend((backend_posterior *)self, data, model, cause))
        return (backend_posterior *)self;
    free(self);
    return NULL;
}

void merged_posterior_free(backend_posterior *posterior) {
    merged_posterior *self = (merged_posterior *)posterior;
    if (!self)
        return;
    backend_call(self->inner, posterior_free, self->factor);
    free_rows(self->rows);
    free(self);
}

backend_posterior *merged_posterior_inner(backend_posterior *posterior) {
    return ((merged_posterior *)posterior)->factor;
}

bool merged_posterior_predict(backend_posterior *posterior, const posterior_query *query, failure *cause) {
    merged_posterior *self = (merged_posterior *)posterior;
    const replicate_groups *groups = &self->rows->groups;
    size_t count = groups->distinct.rows, rows = groups->rows,
           sets = query->weights  ? query->weight_count
                  : query->solved ? query->count
                                  : 0;
    double *by_group = zeros_create(sets, sets ? count : 0);
    if (!by_group)
        return failure_no_memory(cause);
    posterior_query merged = *query;
    merged.weights = query->weights ? by_group : NULL;
    merged.solved = query->solved ? by_group : NULL;
    for (size_t set = 0; query->weights && set < sets; set++)
        for (size_t row = 0; row < rows; row++)
            by_group[set * count + groups->group_of[row]] += query->weights[set * rows + row];
    bool done = backend_call(self->inner, posterior_predict, self->factor, &merged, cause);
    for (size_t row = 0; query->solved && row < rows; row++) {
        replicate_row at = replicates_row(&self->rows->model, row);
        for (size_t set = 0; set < sets; set++)
            query->solved[set * rows + row] = at.share * by_group[set * count + at.group];
    }
    free(by_group);
    return done;
}

bool merged_posterior_weights(backend_posterior *posterior, double *alpha, double *inverse_diagonal,
                              failure *cause) {
    merged_posterior *self = (merged_posterior *)posterior;
    size_t count = self->rows->groups.distinct.rows;
    double *by_group = zeros_create(2, count);
    bool done = (by_group || failure_no_memory(cause)) &&
                backend_call(self->inner, posterior_weights, self->factor, alpha ? by_group : NULL,
                             inverse_diagonal ? by_group + count : NULL, cause);
    for (size_t row = 0; done && row < self->rows->groups.rows; row++) {
        replicate_row at = replicates_row(&self->rows->model, row);
        if (alpha)
            alpha[row] = at.alpha + at.share * by_group[at.group];
        if (inverse_diagonal)
            inverse_diagonal[row] = at.precision + at.share * at.share * by_group[count + at.group];
    }
    free(by_group);
    return done;
}

/* places[groups] gets one more than each needed group's place in `listed`. Gives their number. */
static size_t list_groups(size_t *listed, size_t *places, const replicate_groups *groups, const size_t *rows,
                          size_t count) {
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        size_t group = groups->group_of[rows[i]];
        if (!places[group]) {
            listed[found] = group;
            places[group] = ++found;
        }
    }
    return found;
}

bool merged_posterior_predict_without(const solver *inner, backend_posterior *posterior, const size_t *rows,
                                      size_t count, const posterior_query *query, failure *cause) {
    merged_posterior *self = (merged_posterior *)posterior;
    const replicate_groups *groups = &self->rows->groups;
    size_t *listed = calloc(count + groups->distinct.rows, sizeof *listed), members = 0;
    if (!listed)
        return failure_no_memory(cause);
    size_t found = list_groups(listed, listed + count, groups, rows, count);
    for (size_t i = 0; i < found; i++)
        members += groups->sizes[listed[i]];
    bool done = members == count ? inner->predict_without(self->factor, listed, found, query, cause)
                                 : failure_set(cause, FAILURE_REQUEST, "part of a group is left out");
    free(listed);
    return done;
}

bool merged_posterior_inverse_block(backend_posterior *posterior, const size_t *rows, size_t count,
                                    double *block, failure *cause) {
    merged_posterior *self = (merged_posterior *)posterior;
    const merged_model *model = &self->rows->model;
    size_t *listed = calloc(count + model->groups->distinct.rows, sizeof *listed);
    if (!listed)
        return failure_no_memory(cause);
    size_t *places = listed + count, found = list_groups(listed, places, model->groups, rows, count);
    double *inner = zeros_create(found, found);
    bool done = (inner || failure_no_memory(cause)) &&
                backend_call(self->inner, posterior_inverse_block, self->factor, listed, found, inner, cause);
    for (size_t i = 0; done && i < count; i++) {
        replicate_row a = replicates_row(model, rows[i]);
        for (size_t j = 0; j < count; j++) {
            replicate_row b = replicates_row(model, rows[j]);
            double within = rows[i] == rows[j]   ? a.precision
                            : a.group == b.group ? -a.share / model->rows.variance[rows[j]]
                                                 : 0;
            block[i * count + j] =
                within + a.share * b.share * inner[(places[a.group] - 1) * found + places[b.group] - 1];
        }
    }
    free(inner);
    free(listed);
    return done;
}
