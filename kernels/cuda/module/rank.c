/* Builds and solves a low-rank factor. Its derivatives are in rank_gradient.c. */
#include "kernels/cuda/module/rank.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static long whole_tiles(long rows) {
    return WARP * cuda_divide_up(rows, WARP);
}

static size_t lay_out_store(cuda_rank *self) {
    cuda_arena arena = {self->store.data, 0};
    size_t rows = self->base.rows, most = self->base.most, inputs = self->compiled->input_count;
    size_t slice = self->slice * (most > RANK_CANDIDATES ? most : RANK_CANDIDATES);
    self->inputs = cuda_take(&arena, cuda_tiled_size(rows, inputs), sizeof(double));
    self->chosen = cuda_take(&arena, cuda_tiled_size(most + RANK_CANDIDATES, inputs), sizeof(double));
    self->constants = cuda_take(&arena, cuda_source_constant_count(self->compiled), sizeof(double));
    self->factor = (cuda_matrix){cuda_take(&arena, rows * most, sizeof(double)), (long)most};
    self->triangle = (cuda_matrix){cuda_take(&arena, most * most, sizeof(double)), (long)most};
    self->core = (cuda_matrix){cuda_take(&arena, most * most, sizeof(double)), (long)most};
    self->first = cuda_take(&arena, slice, sizeof(double));
    self->second = cuda_take(&arena, slice, sizeof(double));
    double **vectors[] = {&self->weights, &self->roots, &self->alpha,
                          &self->per_row, &self->beta,  &self->gamma};
    for (size_t i = 0; i < sizeof vectors / sizeof *vectors; i++)
        *vectors[i] = cuda_take(&arena, rows + most, sizeof(double));
    self->picks = cuda_take(&arena, RANK_CANDIDATES, sizeof(long));
    self->info = cuda_take(&arena, 1, sizeof(int));
    return arena.used;
}

bool cuda_rank_prepare(cuda_rank *self, const cuda_kernels *kernels, const program *compiled,
                       const backend_dataset *data, size_t most) {
    cuda_device *device = kernels->device;
    self->kernels = kernels;
    self->compiled = compiled;
    self->data = *data;
    long least = most > RANK_CANDIDATES ? (long)most : RANK_CANDIDATES,
         fitting = cuda_least(device->limits.block_doubles / (long)most, (long)data->rows);
    self->slice = whole_tiles(fitting > least ? fitting : least);
    size_t rows = data->rows + most + RANK_CANDIDATES;
    self->staged =
        calloc(cuda_tiled_size(rows, compiled->input_count) + 2 * rows + cuda_source_constant_count(compiled),
               sizeof(double));
    if (!rank_factor_init(&self->base, data->rows, most) || !self->staged)
        return failure_no_memory(device->cause);
    size_t bytes = lay_out_store(self);
    if (!cuda_check_room(device, (double)bytes, data->rows) || !cuda_reserve(device, &self->store, bytes))
        return false;
    lay_out_store(self);
    cuda_tile_rows(self->staged, 0, data->inputs, data->rows, compiled->input_count);
    return cuda_upload(device, self->inputs, self->staged,
                       cuda_tiled_size(data->rows, compiled->input_count) * sizeof(double)) &&
           cuda_wait(device);
}

void cuda_rank_clear(cuda_rank *self) {
    cuda_release(&self->store);
    cuda_release(&self->scratch);
    cuda_workspace_release(&self->workspace);
    rank_factor_release(&self->base);
    free(self->staged);
}

/* U' starts as the identity. Each block's own columns are then the right side that it grows from. */
bool cuda_rank_begin(cuda_rank *self, const double *values) {
    cuda_device *device = self->kernels->device;
    long rows = (long)self->base.rows, most = (long)self->base.most;
    self->base.rank = 0;
    cuda_source_bind(self->staged, self->compiled, values, self->data.units);
    bool queued = cuda_upload(device, self->constants, self->staged,
                              cuda_source_constant_count(self->compiled) * sizeof(double)) &&
                  cuda_identity(self->kernels, self->triangle, NULL, most, most);
    for (long first = 0; queued && first < rows; first += self->slice)
        queued = cuda_cross(self->kernels,
                            (cuda_cross_job){self->per_row + first, self->inputs, self->inputs,
                                             self->constants, .rows = cuda_least(self->slice, rows - first),
                                             .left_first = first, .shape = CROSS_DIAGONAL},
                            1);
    return queued && cuda_fetch(device, self->base.left, self->per_row, rows * sizeof(double));
}

bool cuda_rank_send_pivots(cuda_rank *self, size_t first, size_t count) {
    size_t inputs = self->compiled->input_count;
    for (size_t i = 0; i < count; i++)
        cuda_tile_rows(self->staged, i, self->data.inputs + self->base.pivots[first + i] * inputs, 1, inputs);
    return cuda_upload(self->kernels->device, self->chosen, self->staged,
                       cuda_tiled_size(count, inputs) * sizeof(double));
}

static cuda_matrix at_pivots(const cuda_rank *self) {
    return (cuda_matrix){self->first, (long)self->base.most};
}

/* The inputs of so many of the next pivots, and F' at them. */
static bool gather(cuda_rank *self, size_t count) {
    size_t rank = self->base.rank;
    return cuda_rank_send_pivots(self, rank, count) &&
           cuda_upload(self->kernels->device, self->picks, self->base.pivots + rank, count * sizeof(long)) &&
           cuda_copy_picked(self->kernels, at_pivots(self), self->factor, self->picks, (long)rank,
                            (long)count);
}

bool cuda_rank_covary(cuda_rank *self, double *covariance) {
    enum { COUNT = RANK_CANDIDATES };
    cuda_device *device = self->kernels->device;
    cuda_matrix among = {self->second, COUNT};
    cuda_cross_job job = {among.data,      self->chosen,  self->chosen,
                          self->constants, .rows = COUNT, .leading = COUNT};
    return gather(self, COUNT) && cuda_cross(self->kernels, job, COUNT) &&
           cuda_multiply(device, among, -1, cuda_turned(at_pivots(self)), cuda_plain(at_pivots(self)), 1,
                         COUNT, COUNT, (long)self->base.rank) &&
           cuda_fetch(device, covariance, among.data, sizeof(double[COUNT][COUNT]));
}

/* The next block of rows in so many columns of F' or U', from the right side in `second`. The inverse, which
 * the host stores by rows, lies in the core. */
static bool grow_columns(const cuda_rank *self, cuda_matrix columns, long count) {
    cuda_device *device = self->kernels->device;
    long rank = (long)self->base.rank;
    cuda_matrix right = {self->second, RANK_BLOCK}, inverse = {self->core.data, RANK_BLOCK};
    return cuda_multiply(device, right, -1, cuda_turned(at_pivots(self)), cuda_plain(columns), 1, RANK_BLOCK,
                         count, rank) &&
           cuda_multiply(device, cuda_block(columns, rank, 0), 1, cuda_turned(inverse), cuda_plain(right), 0,
                         RANK_BLOCK, count, RANK_BLOCK);
}

bool cuda_rank_extend(cuda_rank *self, const double *inverse) {
    const cuda_kernels *kernels = self->kernels;
    long rows = (long)self->base.rows, rank = (long)self->base.rank, grown = rank + RANK_BLOCK;
    long slice = self->slice * (long)(self->base.most / RANK_BLOCK);
    cuda_matrix right = {self->second, RANK_BLOCK}, added = cuda_block(self->factor, rank, 0);
    bool queued =
        gather(self, RANK_BLOCK) &&
        cuda_upload(kernels->device, self->core.data, inverse, sizeof(double[RANK_BLOCK][RANK_BLOCK])) &&
        cuda_copy(kernels, right, cuda_block(self->triangle, rank, 0), RANK_BLOCK, grown) &&
        grow_columns(self, self->triangle, grown);
    for (long first = 0; queued && first < rows; first += slice) {
        cuda_cross_job job = {right.data,         self->chosen,          self->inputs,        self->constants,
                              .rows = RANK_BLOCK, .leading = RANK_BLOCK, .right_first = first};
        long count = cuda_least(slice, rows - first);
        queued =
            cuda_cross(kernels, job, count) && grow_columns(self, cuda_block(self->factor, 0, first), count);
    }
    if (!queued || !cuda_column_dots(kernels, self->per_row, added, added, RANK_BLOCK, rows) ||
        !cuda_fetch(kernels->device, self->base.precision, self->per_row, rows * sizeof(double)))
        return false;
    for (long row = 0; row < rows; row++)
        self->base.left[row] -= self->base.precision[row];
    self->base.rank += RANK_BLOCK;
    return true;
}

bool cuda_rank_divide(const cuda_rank *self, cuda_matrix right, long columns) {
    cuda_device *device = self->kernels->device;
    long rank = (long)self->base.rank;
    return cuda_solve(device, right, self->core, CUBLAS_OP_N, rank, columns) &&
           cuda_solve(device, right, self->core, CUBLAS_OP_T, rank, columns);
}

static bool factor_core(const cuda_rank *self) {
    const cuda_kernels *kernels = self->kernels;
    long rows = (long)self->base.rows, rank = (long)self->base.rank;
    cuda_matrix scaled = cuda_rank_slice(self, self->first);
    bool queued = cuda_identity(kernels, self->core, NULL, rank, rank);
    for (long first = 0; queued && first < rows; first += self->slice) {
        long count = cuda_least(self->slice, rows - first);
        queued = cuda_copy_scaled(kernels, scaled, cuda_block(self->factor, 0, first), self->roots + first,
                                  rank, count) &&
                 cuda_add_square(kernels->device, self->core, 1, cuda_plain(scaled), rank, count);
    }
    return queued && cuda_factor(kernels->device, self->core, rank, self->info, &self->workspace);
}

/* Of beta, gamma, and F beta followed by the diagonal of M's factor. D^-1 y lies in `alpha`. */
static bool queue_solution(const cuda_rank *self) {
    cuda_device *device = self->kernels->device;
    long rows = (long)self->base.rows, rank = (long)self->base.rank;
    cuda_matrix beta = cuda_column(self->beta, rank);
    return cuda_multiply(device, beta, 1, cuda_plain(self->factor),
                         cuda_plain(cuda_column(self->alpha, rows)), 0, rank, 1, rows) &&
           cuda_rank_divide(self, beta, 1) &&
           cuda_multiply(device, cuda_column(self->gamma, rank), 1, cuda_turned(self->triangle),
                         cuda_plain(beta), 0, rank, 1, rank) &&
           cuda_multiply(device, cuda_column(self->per_row, rows), 1, cuda_turned(self->factor),
                         cuda_plain(beta), 0, rows, 1, rank) &&
           cuda_copy(self->kernels, (cuda_matrix){self->per_row + rows, 1},
                     (cuda_matrix){self->core.data, self->core.leading + 1}, 1, rank);
}

bool cuda_rank_solve(cuda_rank *self, const double *residual, double *logarithm) {
    cuda_device *device = self->kernels->device;
    size_t rows = self->base.rows, rank = self->base.rank, bytes = rows * sizeof(double);
    double *roots = self->staged, *weighted = roots + rows, *pivots = weighted + rows;
    for (size_t row = 0; row < rows; row++) {
        roots[row] = sqrt(self->base.weights[row]);
        weighted[row] = residual[row] * self->base.weights[row];
    }
    int info = 0;
    if (!cuda_settle(device, cuda_workspace_reserve(device, &self->workspace, self->core, (long)rank) &&
                                 cuda_upload(device, self->weights, self->base.weights, bytes) &&
                                 cuda_upload(device, self->roots, roots, bytes) &&
                                 cuda_upload(device, self->alpha, weighted, bytes) && factor_core(self) &&
                                 queue_solution(self) && cuda_wait(device) &&
                                 cuda_download(device, &info, self->info, sizeof info) &&
                                 cuda_download(device, self->base.beta, self->beta, rank * sizeof(double)) &&
                                 cuda_download(device, self->base.alpha, self->per_row, bytes) &&
                                 cuda_download(device, pivots, self->per_row + rows, rank * sizeof(double)) &&
                                 cuda_wait(device)))
        return false;
    *logarithm = info == 0 ? 0 : NAN;
    for (size_t i = 0; i < rank; i++)
        *logarithm += 2 * log(pivots[i]);
    return true;
}

bool cuda_rank_square(cuda_rank *self, double *square) {
    const cuda_kernels *kernels = self->kernels;
    long rows = (long)self->base.rows, leading = cuda_leading(rows);
    long slice = cuda_least(cuda_divide_up(kernels->device->limits.block_doubles, leading), rows);
    bool done = cuda_reserve(kernels->device, &self->scratch, slice * leading * sizeof(double)) &&
                cuda_upload(kernels->device, self->alpha, self->base.alpha, rows * sizeof(double));
    cuda_matrix pairs = {self->scratch.data, leading};
    for (long first = 0; done && first < rows; first += slice) {
        cuda_cross_job job = {pairs.data,   self->inputs,       self->inputs,        self->constants,
                              .rows = rows, .leading = leading, .right_first = first};
        long count = cuda_least(slice, rows - first);
        done =
            cuda_cross(kernels, job, count) && cuda_column_dots(kernels, self->per_row + first, pairs,
                                                                (cuda_matrix){self->alpha, 0}, rows, count);
    }
    done = done && cuda_fetch(kernels->device, self->base.precision, self->per_row, rows * sizeof(double));
    *square = 0;
    for (long row = 0; done && row < rows; row++)
        *square += self->base.alpha[row] * self->base.precision[row];
    return done;
}

bool cuda_rank_unlearned(const cuda_rank *self) {
    long rank = (long)self->base.rank;
    cuda_matrix out = cuda_rank_slice(self, self->first), identity = cuda_rank_slice(self, self->second);
    return cuda_copy(self->kernels, out, self->triangle, rank, rank) && cuda_rank_divide(self, out, rank) &&
           cuda_identity(self->kernels, identity, NULL, rank, rank) &&
           cuda_multiply(self->kernels->device, out, -1, cuda_plain(identity), cuda_plain(self->triangle), 1,
                         rank, rank, rank);
}

/* The host stores by rows, so each matrix is transposed by a product with the identity. */
bool cuda_rank_write_sets(cuda_rank *self, double *sets) {
    cuda_device *device = self->kernels->device;
    long rank = (long)self->base.rank;
    size_t bytes = (1 + 2 * rank) * rank * sizeof(double);
    if (!cuda_reserve(device, &self->scratch, bytes))
        return false;
    cuda_matrix out = {self->scratch.data, rank};
    cuda_operand identity = cuda_plain(cuda_rank_slice(self, self->second));
    return cuda_rank_unlearned(self) &&
           cuda_copy(self->kernels, out, cuda_column(self->gamma, rank), rank, 1) &&
           cuda_multiply(device, cuda_block(out, 0, 1), 1, cuda_turned(self->triangle), identity, 0, rank,
                         rank, rank) &&
           cuda_multiply(device, cuda_block(out, 0, 1 + rank), -1,
                         cuda_turned(cuda_rank_slice(self, self->first)), identity, 0, rank, rank, rank) &&
           cuda_fetch(device, sets, out.data, bytes);
}

bool cuda_rank_explain(cuda_rank *self, const size_t *rows, size_t count, double *block) {
    cuda_device *device = self->kernels->device;
    long rank = (long)self->base.rank, width = (long)count;
    if (!cuda_reserve(device, &self->scratch, count * (rank + count + 1) * sizeof(double)))
        return false;
    cuda_matrix picked = {self->scratch.data, rank}, product = {picked.data + count * rank, width};
    long *picks = (long *)(product.data + count * count);
    return cuda_upload(device, picks, rows, count * sizeof *rows) &&
           cuda_copy_picked(self->kernels, picked, self->factor, picks, rank, width) &&
           cuda_solve(device, picked, self->core, CUBLAS_OP_N, rank, width) &&
           cuda_multiply(device, product, 1, cuda_turned(picked), cuda_plain(picked), 0, width, width,
                         rank) &&
           cuda_fetch(device, block, product.data, count * count * sizeof(double));
}
