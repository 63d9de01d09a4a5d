/* A batch's memory. Its evaluation is in evaluate.c. */
#include "kernels/cuda/module/batch.h"

#include <stdlib.h>
#include <string.h>

/* A wave leaves the rest of the free memory to posteriors and to other programs. */
static const double WAVE_SHARE = 0.5;

static cuda_exchange lay_out_exchange(const cuda_batch *batch, cuda_arena *arena, long count) {
    cuda_exchange exchange;
    exchange.models = cuda_take(arena, count, sizeof(cuda_model));
    exchange.matrix_addresses = cuda_take(arena, count, sizeof(double *));
    exchange.scratch_addresses = cuda_take(arena, count, sizeof(double *));
    exchange.constants =
        cuda_take(arena, count * cuda_source_constant_count(batch->compiled), sizeof(double));
    exchange.observed = cuda_take(arena, 2 * count * batch->leading, sizeof(double));
    exchange.upload_bytes = arena->used;
    exchange.summaries = cuda_take(arena, count, sizeof(cuda_summary));
    exchange.totals = cuda_take(arena, count * batch->kernels->source.by_constant.count, sizeof(double));
    exchange.download_bytes = arena->used - exchange.upload_bytes;
    exchange.vectors = cuda_take(arena, 2 * count * batch->leading, sizeof(double));
    return exchange;
}

/* Returns the bytes it takes on the device. */
static size_t lay_out_wave(cuda_wave *wave, const cuda_batch *batch, long count) {
    cuda_arena host = {batch->pinned, 0}, card = {batch->wave.data, 0};
    wave->on_host = lay_out_exchange(batch, &host, count);
    wave->on_device = lay_out_exchange(batch, &card, count);
    cuda_stack *stack = &wave->stack;
    *stack = (cuda_stack){.kernels = batch->kernels,
                          .count = count,
                          .order = batch->order,
                          .leading = batch->leading,
                          .matrix_addresses = wave->on_device.matrix_addresses,
                          .scratch_addresses = wave->on_device.scratch_addresses,
                          .workspaces = batch->workspaces};
    stack->info = cuda_take(&card, count, sizeof(int));
    if (batch->has_matrices) {
        stack->matrices = cuda_take(&card, count * batch->order * batch->leading, sizeof(double));
        stack->scratch =
            cuda_take(&card, cuda_stack_scratch(batch->kernels->device, batch->order, count), sizeof(double));
    }
    wave->job = (cuda_wave_job){.models = wave->on_device.models,
                                .matrices = stack->matrices,
                                .info = stack->info,
                                .summaries = wave->on_device.summaries,
                                .order = batch->order,
                                .leading = batch->leading,
                                .strips = batch->strips};
    size_t sums = (batch->has_matrices ? batch->sum_blocks : 1) * BLOCK_WARPS *
                  batch->kernels->source.by_constant.count;
    wave->job.vectors = wave->on_device.vectors;
    wave->job.w_diagonals = wave->job.vectors ? wave->job.vectors + count * batch->leading : NULL;
    wave->job.sums = cuda_take(&card, count * sums, sizeof(double));
    return card.used;
}

static void release_wave(cuda_batch *batch) {
    cuda_release(&batch->wave);
    cuda_release(&batch->directions);
    for (int branch = 0; branch < MOST_BRANCHES; branch++)
        cuda_workspace_release(&batch->workspaces[branch]);
    if (batch->pinned)
        cuMemFreeHost(batch->pinned);
    batch->pinned = NULL;
    batch->capacity = 0;
}

static bool allocate_wave(cuda_batch *batch, long count) {
    cuda_device *device = batch->kernels->device;
    release_wave(batch);
    cuda_wave sizes;
    size_t bytes = lay_out_wave(&sizes, batch, count);
    cuda_arena host = {0};
    lay_out_exchange(batch, &host, count);
    size_t pinned_bytes = host.used;
    void *pinned;
    if (!cuda_reserve(device, &batch->wave, bytes) ||
        !CALL_DRIVER(device, cuMemAllocHost, &pinned, pinned_bytes))
        return false;
    batch->pinned = memset(pinned, 0, pinned_bytes);
    for (long branch = 0; batch->has_matrices && branch < cuda_stack_branches(device, batch->order, count);
         branch++)
        if (!cuda_workspace_reserve(device, &batch->workspaces[branch],
                                    (cuda_matrix){batch->wave.data, batch->leading}, batch->order))
            return false;
    batch->capacity = count;
    return true;
}

/* Another program may take memory at any moment, so a refusal halves the wave too. */
static bool grow_wave(cuda_batch *batch, long wanted) {
    cuda_device *device = batch->kernels->device;
    double available;
    release_wave(batch);
    if (!cuda_open_branches(device, cuda_stack_branches(device, batch->order, wanted)) ||
        !cuda_available(device, &available))
        return false;
    for (long count = wanted;; batch->most = count = (count + 1) / 2) {
        cuda_wave sizes;
        release_wave(batch);
        if (count > 1 && (double)lay_out_wave(&sizes, batch, count) > WAVE_SHARE * available)
            continue;
        if (allocate_wave(batch, count))
            return true;
        if (count == 1 || device->cause->kind != FAILURE_MEMORY)
            return false;
    }
}

bool cuda_batch_next_wave(cuda_batch *batch, cuda_wave *wave, size_t wanted) {
    if (!batch->has_matrices && !cuda_batch_is_fused(batch)) {
        batch->has_matrices = true;
        release_wave(batch);
    }
    long count = cuda_least((long)wanted, batch->most);
    if (count > batch->capacity && !grow_wave(batch, count))
        return false;
    lay_out_wave(wave, batch, cuda_least(count, batch->capacity));
    return true;
}

double cuda_batch_matrix_bytes(const cuda_device *device, size_t rows) {
    long order = (long)rows + 1;
    return sizeof(double) *
           ((double)order * (double)cuda_leading(order) + (double)cuda_stack_scratch(device, order, 1));
}

static bool upload_datasets(cuda_batch *batch, const backend_dataset *datasets) {
    cuda_device *device = batch->kernels->device;
    size_t input_count = batch->compiled->input_count, total = 0;
    for (size_t i = 0; i < batch->dataset_count; i++)
        total += cuda_tiled_size(datasets[i].rows, input_count);
    if (!cuda_reserve(device, &batch->rows, total * sizeof(double)))
        return false;
    double *staged = calloc(total + 1, sizeof(double)), *resident = batch->rows.data;
    for (size_t i = 0, offset = 0; staged && i < batch->dataset_count; i++) {
        cuda_tile_rows(staged + offset, 0, datasets[i].inputs, datasets[i].rows, input_count);
        batch->datasets[i] =
            (cuda_dataset){{.inputs = resident + offset, .rows = (long)datasets[i].rows}, datasets[i].units};
        offset += cuda_tiled_size(datasets[i].rows, input_count);
    }
    bool sent = staged ? cuda_upload(device, resident, staged, total * sizeof(double)) && cuda_wait(device)
                       : failure_no_memory(device->cause);
    cuda_settle(device, sent);
    free(staged);
    return sent;
}

/* The backward grid depends on the order alone, and with it the order of every sum. */
static void choose_shape(cuda_batch *batch, size_t rows) {
    const cuda_limits *limits = &batch->kernels->device->limits;
    batch->order = (long)rows + 1;
    batch->leading = cuda_leading(batch->order);
    long tiles = cuda_divide_up(batch->order, WARP);
    long unused_strips = TILE_STRIPS * tiles - cuda_divide_up(batch->order, BLOCK_WARPS);
    batch->strips = tiles * (tiles + 1) / 2 * TILE_STRIPS - unused_strips;
    batch->sum_blocks = cuda_divide_up(batch->strips, cuda_divide_up(batch->strips, limits->sum_blocks));
    batch->most = limits->wave_models;
}

bool cuda_batch_prepare(cuda_batch *batch, const cuda_kernels *kernels, const program *compiled,
                        const backend_dataset *datasets, size_t count) {
    cuda_device *device = kernels->device;
    batch->kernels = kernels;
    batch->compiled = compiled;
    batch->datasets = calloc(count + 1, sizeof *batch->datasets);
    batch->constant_gradient = calloc(compiled->constant_count + 1, sizeof(double));
    if (!batch->datasets || !batch->constant_gradient)
        return failure_no_memory(device->cause);
    batch->dataset_count = count;
    size_t rows = datasets_most_rows(datasets, count);
    if (!cuda_check_room(device, cuda_batch_matrix_bytes(device, rows), rows))
        return false;
    choose_shape(batch, rows);
    cuda_wave wave;
    return upload_datasets(batch, datasets) && cuda_batch_next_wave(batch, &wave, 1);
}

void cuda_batch_clear(cuda_batch *batch) {
    release_wave(batch);
    cuda_release(&batch->rows);
    free(batch->datasets);
    free(batch->constant_gradient);
}
