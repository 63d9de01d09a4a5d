/* V' K^-1 V of backend_evaluation, from the inverses that a wave has left. The backward kernel gives V', a
 * column for each row, and two products do the rest. The host adds up the slots and pulls back to the
 * parameters. */
#include <stdlib.h>
#include <string.h>

#include "kernels/cuda/module/batch.h"

/* On the card, each for all the wave's models. */
typedef struct {
    long width, rows; /* of V': slots and row parameters, by the rows of the grid */
    double *slopes, *directions, *solved, *products;
} information_layout;

static size_t lay_out(information_layout *self, const cuda_batch *batch, long count, long extra) {
    cuda_arena card = {batch->directions.data, 0};
    self->width = (long)batch->kernels->source.by_constant.count + extra;
    self->rows = BLOCK_WARPS * cuda_divide_up(batch->order, BLOCK_WARPS);
    self->slopes = cuda_take(&card, 2 * count * batch->order * extra, sizeof(double));
    self->directions = cuda_take(&card, count * self->width * self->rows, sizeof(double));
    self->solved = cuda_take(&card, count * self->width * self->rows, sizeof(double));
    self->products = cuda_take(&card, count * self->width * self->width, sizeof(double));
    return card.used;
}

/* From 46,341 rows on the inverse has over 2^31 entries, hence the calls with 64-bit sizes. */
static bool queue_products(const information_layout *card, const cuda_batch *batch, const cuda_wave *wave,
                           long extra) {
    cuda_device *device = batch->kernels->device;
    cuda_wave_job job = wave->job;
    job.sums = card->directions;
    job.strips = cuda_divide_up(batch->order, WARP);
    job.columns = batch->order;
    job.row_slopes = card->slopes;
    job.row_parameters = extra;
    const double one = 1, zero = 0;
    long width = card->width, rows = batch->order - 1, count = wave->stack.count,
         stride = card->width * card->rows;
    return cuda_launch(batch->kernels, KERNEL_BACKWARD, card->rows / BLOCK_WARPS, count, &job) &&
           cuda_launch(batch->kernels, KERNEL_COMPLETE_DIRECTIONS, card->rows / BLOCK_WARPS, count, &job) &&
           CALL_BLAS(device, cublasDgemmStridedBatched_64, CUBLAS_OP_N, CUBLAS_OP_N, width, rows, rows, &one,
                     card->directions, width, stride, job.matrices, batch->leading,
                     batch->order * batch->leading, &zero, card->solved, width, stride, count) &&
           CALL_BLAS(device, cublasDgemmStridedBatched_64, CUBLAS_OP_N, CUBLAS_OP_T, width, width, rows, &one,
                     card->solved, width, stride, card->directions, width, stride, &zero, card->products,
                     width, card->width * card->width, count);
}

static bool asks(const backend_evaluation *evaluation) {
    return evaluation->information && evaluation->factored;
}

bool cuda_wave_inform(cuda_batch *batch, const cuda_wave *wave, backend_evaluation *evaluations) {
    cuda_device *device = batch->kernels->device;
    long count = wave->stack.count, extra = -1;
    for (long i = 0; i < count; i++)
        extra = asks(&evaluations[i]) ? (long)evaluations[i].row_parameters : extra;
    if (extra < 0)
        return true;
    information_layout card;
    if (!cuda_reserve(device, &batch->directions, lay_out(&card, batch, count, extra)))
        return false;
    lay_out(&card, batch, count, extra);
    size_t slope_count = 2 * batch->order * extra, product_count = card.width * card.width;
    double *slopes =
        calloc(count * (slope_count + product_count) + cuda_information_scratch(batch->compiled, extra),
               sizeof *slopes);
    if (!slopes)
        return failure_no_memory(device->cause);
    double *products = slopes + count * slope_count;
    for (long i = 0; i < count; i++)
        if (asks(&evaluations[i]))
            memcpy(slopes + i * slope_count, evaluations[i].row_slopes,
                   2 * extra * wave->on_host.models[i].rows * sizeof *slopes);
    bool done = cuda_upload(device, card.slopes, slopes, count * slope_count * sizeof *slopes) &&
                queue_products(&card, batch, wave, extra) &&
                cuda_fetch(device, products, card.products, count * product_count * sizeof *products);
    cuda_settle(device, done);
    for (long i = 0; done && i < count; i++)
        if (asks(&evaluations[i]))
            cuda_read_information(&evaluations[i], cuda_batch_reader(batch, &evaluations[i]),
                                  products + i * product_count, products + count * product_count);
    free(slopes);
    return done;
}
