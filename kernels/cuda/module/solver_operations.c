#include "kernels/cuda/module/solver_operations.h"

#include <stdlib.h>

#include "kernels/cuda/module/groups.h"
#include "kernels/cuda/module/rank.h"
#include "kernels/cuda/module/self_check.h"

/* ---- Low rank ---- */

typedef struct {
    cuda_rank rank;
    cuda_device *device;
} rank_on_device;

static cuda_device *device_of(rank_factor *base) {
    return ((rank_on_device *)base)->device;
}

static void free_factor(rank_factor *base) {
    FREE_IN_CONTEXT(device_of(base), cuda_rank_clear((cuda_rank *)base));
    free(base);
}

static bool prepare_factor(rank_on_device *self, const program *compiled, const backend_dataset *data,
                           size_t most) {
    const cuda_kernels *kernels = cuda_kernels_get(self->device, compiled, PART_PREDICTION, cuda_self_check);
    return kernels && cuda_rank_prepare(&self->rank, kernels, compiled, data, most);
}

static rank_factor *create_factor(backend *side, const program *compiled, const backend_dataset *data,
                                  size_t most, failure *cause) {
    rank_on_device *self = calloc(1, sizeof *self);
    if (!self)
        return failure_null(cause);
    self->device = (cuda_device *)side;
    if (IN_CONTEXT(self->device, prepare_factor(self, compiled, data, most)))
        return &self->rank.base;
    free_factor(&self->rank.base);
    return NULL;
}

static bool begin(rank_factor *base, const double *values, failure *cause) {
    return IN_CONTEXT(device_of(base), cuda_rank_begin((cuda_rank *)base, values));
}

static bool covary(rank_factor *base, double *covariance, failure *cause) {
    return IN_CONTEXT(device_of(base), cuda_rank_covary((cuda_rank *)base, covariance));
}

static bool extend(rank_factor *base, const double *inverse, failure *cause) {
    return IN_CONTEXT(device_of(base), cuda_rank_extend((cuda_rank *)base, inverse));
}

static bool solve(rank_factor *base, const double *residual, double *logarithm, failure *cause) {
    return IN_CONTEXT(device_of(base), cuda_rank_solve((cuda_rank *)base, residual, logarithm));
}

/* The two parts meet only here, so they are checked together once in a process, whatever the cache holds. */
static bool prepare_gradient(cuda_rank *self) {
    cuda_kernels *pulling =
        cuda_kernels_get(self->kernels->device, self->compiled, PART_LIKELIHOOD, cuda_self_check);
    if (pulling && !pulling->has_checked_rank) {
        pulling->has_checked_rank = true; /* for the check's own gradient */
        pulling->has_checked_rank = cuda_self_check_rank(self->kernels, self->compiled);
    }
    self->pulling = pulling && pulling->has_checked_rank ? pulling : NULL;
    return self->pulling != NULL;
}

static bool differentiate(rank_factor *base, backend_evaluation *evaluation, failure *cause) {
    cuda_rank *self = (cuda_rank *)base;
    bool is_ready = self->pulling || !evaluation->gradient || evaluation->only_weights;
    return IN_CONTEXT(device_of(base),
                      (is_ready || prepare_gradient(self)) && cuda_rank_differentiate(self, evaluation));
}

static bool square(rank_factor *base, double *sum, failure *cause) {
    return IN_CONTEXT(device_of(base), cuda_rank_square((cuda_rank *)base, sum));
}

static bool write_sets(rank_factor *base, double *sets, failure *cause) {
    return IN_CONTEXT(device_of(base), cuda_rank_write_sets((cuda_rank *)base, sets));
}

static bool explain(rank_factor *base, const size_t *rows, size_t count, double *block, failure *cause) {
    return IN_CONTEXT(device_of(base), cuda_rank_explain((cuda_rank *)base, rows, count, block));
}

const rank_operations cuda_rank_operations = {.create = create_factor,
                                              .free = free_factor,
                                              .begin = begin,
                                              .covary = covary,
                                              .extend = extend,
                                              .solve = solve,
                                              .differentiate = differentiate,
                                              .square = square,
                                              .write_sets = write_sets,
                                              .explain = explain};

/* ---- Groups ---- */

struct group_table {
    cuda_device *device;
    cuda_table table;
};

static void free_table(group_table *self) {
    FREE_IN_CONTEXT(self->device, cuda_table_clear(&self->table));
    free(self);
}

static bool prepare_table(group_table *self, const program *compiled, const backend_dataset *data,
                          const backend_model *model) {
    const cuda_kernels *kernels = cuda_kernels_get(self->device, compiled, PART_PREDICTION, cuda_self_check);
    return kernels && cuda_table_prepare(&self->table, kernels, compiled, data, model);
}

static group_table *create_table(backend *side, const program *compiled, const backend_dataset *data,
                                 const backend_model *model, failure *cause) {
    group_table *self = calloc(1, sizeof *self);
    if (!self)
        return failure_null(cause);
    self->device = (cuda_device *)side;
    if (IN_CONTEXT(self->device, prepare_table(self, compiled, data, model)))
        return self;
    free_table(self);
    return NULL;
}

static bool predict(group_table *self, const row_groups *groups, const point_run *runs,
                    const posterior_query *query, bool *factored, failure *cause) {
    return IN_CONTEXT(self->device, cuda_table_predict(&self->table, groups, runs, query, factored));
}

static bool inform(group_table *self, const row_groups *groups, double *precision, double *sums,
                   failure *cause) {
    return IN_CONTEXT(self->device, cuda_table_inform(&self->table, groups, precision, sums));
}

const group_operations cuda_group_operations = {create_table, free_table, predict, inform};
