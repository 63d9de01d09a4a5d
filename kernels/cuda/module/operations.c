/* The back end's operations, each inside the card's context. */
#include <stdlib.h>

#include "kernels/cuda/module/batch.h"
#include "kernels/cuda/module/posterior.h"
#include "kernels/cuda/module/self_check.h"
#include "kernels/cuda/module/solver_operations.h"

struct backend_batch {
    cuda_device *device;
    const cuda_kernels *parts[PART_COUNT]; /* each from when it is first needed */
    cuda_batch batch;
};

struct backend_posterior {
    cuda_device *device;
    cuda_posterior posterior;
};

static void close_device(backend *self) {
    cuda_device *device = (cuda_device *)self;
    if (device->loaded)
        FREE_IN_CONTEXT(device, cuda_kernels_unload_all(device));
    cuda_device_close(device);
    free(device);
}

static void batch_free(backend_batch *self) {
    if (self)
        FREE_IN_CONTEXT(self->device, cuda_batch_clear(&self->batch));
    free(self);
}

static const cuda_kernels *kernels_for(backend_batch *self, const program *compiled, size_t datasets,
                                       size_t rows, const backend_evaluation *evaluations, size_t count) {
    cuda_part part =
        part_of_batch(datasets, rows, (size_t)self->device->limits.fused_rows, evaluations, count);
    if (!self->parts[part])
        self->parts[part] = cuda_kernels_get(self->device, compiled, part, cuda_self_check);
    return self->parts[part];
}

static backend_batch *batch_create(backend *base, const program *compiled, const backend_dataset *datasets,
                                   size_t count, failure *cause) {
    cuda_device *device = (cuda_device *)base;
    backend_batch *self = calloc(1, sizeof *self);
    if (!self)
        return failure_null(cause);
    self->device = device;
    if (cuda_enter(device, cause)) {
        const cuda_kernels *kernels =
            kernels_for(self, compiled, count, datasets_most_rows(datasets, count), NULL, 0);
        if (cuda_leave(device,
                       kernels && cuda_batch_prepare(&self->batch, kernels, compiled, datasets, count)))
            return self;
    }
    batch_free(self);
    return NULL;
}

static bool batch_evaluate(backend_batch *self, backend_evaluation *evaluations, size_t count,
                           phase_times *phases, failure *cause) {
    if (!cuda_enter(self->device, cause))
        return false;
    cuda_batch *batch = &self->batch;
    const cuda_kernels *kernels = kernels_for(self, batch->compiled, batch->dataset_count,
                                              (size_t)batch->order - 1, evaluations, count);
    batch->kernels = kernels ? kernels : batch->kernels;
    return cuda_leave(self->device, kernels && cuda_batch_evaluate(batch, evaluations, count, phases));
}

static void posterior_free(backend_posterior *self) {
    if (self)
        FREE_IN_CONTEXT(self->device, cuda_posterior_clear(&self->posterior));
    free(self);
}

static backend_posterior *posterior_create(backend *base, const program *compiled,
                                           const backend_dataset *dataset, const backend_model *model,
                                           failure *cause) {
    cuda_device *device = (cuda_device *)base;
    backend_posterior *self = calloc(1, sizeof *self);
    if (!self)
        return failure_null(cause);
    self->device = device;
    if (cuda_enter(device, cause)) {
        const cuda_kernels *kernels = cuda_kernels_get(device, compiled, PART_PREDICTION, cuda_self_check);
        if (cuda_leave(device, kernels && cuda_posterior_prepare(&self->posterior, kernels, compiled, dataset,
                                                                 model)))
            return self;
    }
    posterior_free(self);
    return NULL;
}

static bool posterior_extend(backend_posterior *self, const backend_dataset *dataset,
                             const backend_model *model, failure *cause) {
    return IN_CONTEXT(self->device, cuda_posterior_extend(&self->posterior, dataset, model));
}

static bool posterior_predict(backend_posterior *self, const posterior_query *query, failure *cause) {
    return IN_CONTEXT(self->device, cuda_posterior_predict(&self->posterior, query));
}

static bool posterior_weights(backend_posterior *self, double *alpha, double *inverse_diagonal,
                              failure *cause) {
    return IN_CONTEXT(self->device, cuda_posterior_weights(&self->posterior, alpha, inverse_diagonal));
}

static bool posterior_inverse_block(backend_posterior *self, const size_t *rows, size_t count, double *block,
                                    failure *cause) {
    return IN_CONTEXT(self->device, cuda_posterior_inverse_block(&self->posterior, rows, count, block));
}

static bool posterior_solve(backend_posterior *self, double *vectors, size_t count, failure *cause) {
    return IN_CONTEXT(self->device, cuda_posterior_solve(&self->posterior, vectors, count));
}

static const backend_operations operations = {
    .close = close_device,
    .batch_create = batch_create,
    .batch_evaluate = batch_evaluate,
    .batch_free = batch_free,
    .posterior_create = posterior_create,
    .posterior_extend = posterior_extend,
    .posterior_predict = posterior_predict,
    .posterior_weights = posterior_weights,
    .posterior_inverse_block = posterior_inverse_block,
    .posterior_solve = posterior_solve,
    .posterior_free = posterior_free,
    .rank = &cuda_rank_operations,
    .groups = &cuda_group_operations,
};

static bool holds_rows(cuda_device *device, size_t rows, failure *cause) {
    return rows == 0 ||
           (IN_CONTEXT(device, cuda_check_room(device, cuda_batch_matrix_bytes(device, rows), rows)));
}

static backend *open_device(const cuda_request *request, failure *cause) {
    cuda_device *device = calloc(1, sizeof *device);
    if (!device)
        return failure_null(cause);
    device->base = (backend){.operations = &operations, .traits = {.name = "cuda", .threads = 1, .gpus = 1}};
    if (cuda_device_open(device, request, cause) && holds_rows(device, request->rows, cause))
        return &device->base;
    close_device(&device->base);
    return NULL;
}

const cuda_module gpfit_cuda_module = {GPFIT_KERNELS_VERSION, cuda_list_cards, open_device};
