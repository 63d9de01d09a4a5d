/* The likelihood and gradient of many models. These run between cuda_enter and cuda_leave. */
#ifndef GPFIT_KERNELS_CUDA_BATCH_H
#define GPFIT_KERNELS_CUDA_BATCH_H

#include "kernels/cuda/module/inverse.h"
#include "kernels/cuda/module/slots.h"

typedef struct {
    cuda_model resident;     /* its rows, on the device */
    const input_unit *units; /* on the host, or NULL */
} cuda_dataset;

/* What goes up for the models of one wave, and what comes down. Each is one block, laid out alike
 * on the device and in pinned host memory. */
typedef struct {
    cuda_model *models;
    double **matrix_addresses, **scratch_addresses;
    double *constants, *observed; /* the second is [models][2][leading]: residuals and variances */
    size_t upload_bytes;
    cuda_summary *summaries;
    double *totals;
    size_t download_bytes;
    double *vectors; /* [2][models][leading]: alphas and diagonals of W, which come down only if asked for */
} cuda_exchange;

typedef struct {
    const cuda_kernels *kernels; /* of either part that evaluates, which may change between calls */
    bool has_matrices;           /* whether a wave has room for them, which the fused kernel does not need */
    const program *compiled;
    cuda_dataset *datasets;
    size_t dataset_count;
    long order, leading;     /* of every bordered matrix */
    long strips, sum_blocks; /* the blocks of the forward and backward kernels, for one model */
    cuda_buffer rows, wave, directions;
    void *pinned;
    long capacity; /* the models that wave and pinned have room for */
    long most;     /* the capacity beyond which it is no use asking again */
    cuda_workspace workspaces[MOST_BRANCHES];
    double *constant_gradient;
} cuda_batch;

/* Fills in a zeroed batch, which is to be cleared even if this fails. */
bool cuda_batch_prepare(cuda_batch *batch, const cuda_kernels *kernels, const program *compiled,
                        const backend_dataset *datasets, size_t count);
bool cuda_batch_evaluate(cuda_batch *batch, backend_evaluation *evaluations, size_t count,
                         phase_times *phases);
void cuda_batch_clear(cuda_batch *batch);

static inline bool cuda_batch_is_fused(const cuda_batch *batch) {
    return batch->kernels->part == PART_BLOCKS;
}

static inline cuda_slot_reader cuda_batch_reader(const cuda_batch *batch,
                                                 const backend_evaluation *evaluation) {
    return (cuda_slot_reader){&batch->kernels->source.by_constant, batch->compiled,
                              batch->datasets[evaluation->dataset].units};
}

/* The memory that the matrices of one model take. */
double cuda_batch_matrix_bytes(const cuda_device *device, size_t rows);

/* The models that are on the card together. */
typedef struct {
    cuda_exchange on_host, on_device;
    cuda_wave_job job;
    cuda_stack stack;
} cuda_wave;

/* Makes room for `wanted` models, or as many as fit, and lays out a wave of that many. */
bool cuda_batch_next_wave(cuda_batch *batch, cuda_wave *wave, size_t wanted);

/* After a wave has been read, for those of its evaluations that ask. */
bool cuda_wave_inform(cuda_batch *batch, const cuda_wave *wave, backend_evaluation *evaluations);

#endif
