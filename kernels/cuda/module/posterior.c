/* Builds and extends a posterior, and reads its inverse. Prediction is in predict.c. */
#include "kernels/cuda/module/posterior.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SPARE_ROWS = 64 };

static size_t lay_out_store(cuda_store *store, size_t input_count) {
    cuda_arena arena = {store->buffer.data, 0};
    long leading = cuda_leading(store->capacity);
    store->factor = (cuda_matrix){cuda_take(&arena, store->capacity * leading, sizeof(double)), leading};
    store->inputs = cuda_take(&arena, cuda_tiled_size(store->capacity, input_count), sizeof(double));
    store->residual = cuda_take(&arena, leading, sizeof(double));
    store->alpha = cuda_take(&arena, leading, sizeof(double));
    store->next_alpha = cuda_take(&arena, leading, sizeof(double));
    return arena.used;
}

static bool move_rows(const cuda_posterior *posterior, const cuda_store *to) {
    const cuda_kernels *kernels = posterior->kernels;
    const cuda_store *from = &posterior->store;
    long rows = posterior->rows;
    return cuda_copy(kernels, to->factor, from->factor, rows, rows) &&
           cuda_copy(kernels, cuda_column(to->residual, rows), cuda_column(from->residual, rows), rows, 1) &&
           cuda_copy(kernels, cuda_column(to->alpha, rows), cuda_column(from->alpha, rows), rows, 1) &&
           cuda_upload(kernels->device, to->inputs, posterior->inputs,
                       cuda_tiled_size(rows, posterior->compiled->input_count) * sizeof(double)) &&
           cuda_wait(kernels->device);
}

static bool make_room(cuda_posterior *posterior, long rows) {
    if (posterior->store.buffer.data && rows <= posterior->store.capacity)
        return true;
    cuda_device *device = posterior->kernels->device;
    size_t input_count = posterior->compiled->input_count;
    cuda_store grown = {.capacity = rows + SPARE_ROWS};
    if (!cuda_check_room(device, sizeof(double) * (double)grown.capacity * (double)grown.capacity, rows))
        return false;
    size_t kept = cuda_tiled_size(posterior->rows, input_count);
    size_t size = cuda_tiled_size(grown.capacity, input_count) + 1;
    double *inputs = realloc(posterior->inputs, size * sizeof(double));
    if (!inputs)
        return failure_no_memory(device->cause);
    memset(inputs + kept, 0, (size - kept) * sizeof(double));
    posterior->inputs = inputs;
    if (!cuda_reserve(device, &grown.buffer, lay_out_store(&grown, input_count)))
        return false;
    lay_out_store(&grown, input_count);
    bool moved = cuda_settle(device, move_rows(posterior, &grown));
    cuda_release(moved ? &posterior->store.buffer : &grown.buffer);
    if (moved)
        posterior->store = grown;
    return moved;
}

/* What adding rows needs for the while, on the device. */
typedef struct {
    double *constants, *noise, *pivots;
    int *info;
} extension;

static size_t lay_out_extension(extension *out, const cuda_posterior *posterior, long added) {
    cuda_arena arena = {posterior->scratch.data, 0};
    out->constants = cuda_take(&arena, cuda_source_constant_count(posterior->compiled), sizeof(double));
    out->noise = cuda_take(&arena, added, sizeof(double));
    out->pivots = cuda_take(&arena, added, sizeof(double));
    out->info = cuda_take(&arena, 1, sizeof(int));
    return arena.used;
}

static bool upload_rows(cuda_posterior *posterior, const extension *work, const backend_dataset *dataset,
                        const backend_model *model) {
    cuda_device *device = posterior->kernels->device;
    size_t old = posterior->rows, count = dataset->rows - old, input_count = posterior->compiled->input_count;
    cuda_tile_rows(posterior->inputs, old, dataset->inputs + old * input_count, count, input_count);
    size_t first = (old - old % WARP) * input_count, end = cuda_tiled_size(old + count, input_count);
    return cuda_upload(device, posterior->store.inputs + first, posterior->inputs + first,
                       (end - first) * sizeof(double)) &&
           cuda_upload(device, posterior->store.residual + old, model->residual + old,
                       count * sizeof(double)) &&
           cuda_upload(device, work->noise, model->variance + old, count * sizeof(double)) &&
           cuda_upload(device, work->constants, posterior->constants,
                       cuda_source_constant_count(posterior->compiled) * sizeof(double));
}

/* The new rows of the factor are [B C], with B = k(new, old) L^-T and C C' = K(new, new) - B B'.
 * Nothing that the posterior holds so far is written to. */
static bool extend_factor(const cuda_posterior *posterior, const extension *work, long added) {
    const cuda_kernels *kernels = posterior->kernels;
    cuda_device *device = kernels->device;
    const cuda_store *store = &posterior->store;
    long old = posterior->rows, leading = store->factor.leading;
    cuda_matrix side = cuda_block(store->factor, old, 0), corner = cuda_block(store->factor, old, old);
    cuda_cross_job to_old = {side.data, store->inputs,  store->inputs, work->constants,
                             NULL,      added,          leading,       old,
                             0,         CROSS_RECTANGLE};
    cuda_cross_job to_new = {corner.data, store->inputs, store->inputs, work->constants, work->noise, added,
                             leading,     old,           old,           CROSS_LOWER};
    const double one = 1;
    return cuda_cross(kernels, to_old, old) && cuda_cross(kernels, to_new, added) &&
           (old == 0 || CALL_BLAS(device, cublasDtrsm_64, CUBLAS_SIDE_RIGHT, CUBLAS_FILL_MODE_LOWER,
                                  CUBLAS_OP_T, CUBLAS_DIAG_NON_UNIT, added, old, &one, store->factor.data,
                                  leading, side.data, leading)) &&
           cuda_add_square(device, corner, -1, cuda_plain(side), added, old) &&
           cuda_factor(device, corner, added, work->info, &posterior->workspace) &&
           cuda_copy(kernels, (cuda_matrix){work->pivots, 1}, (cuda_matrix){corner.data, leading + 1}, 1,
                     added);
}

static bool solve_alpha(const cuda_posterior *posterior, long rows) {
    const cuda_store *store = &posterior->store;
    cuda_device *device = posterior->kernels->device;
    cuda_matrix alpha = cuda_column(store->next_alpha, rows);
    return cuda_copy(posterior->kernels, alpha, cuda_column(store->residual, rows), rows, 1) &&
           cuda_solve(device, alpha, store->factor, CUBLAS_OP_N, rows, 1) &&
           cuda_solve(device, alpha, store->factor, CUBLAS_OP_T, rows, 1);
}

/* A matrix with NaN in it can factor with info = 0, hence the look at the pivots. */
static bool check_factor(cuda_device *device, const extension *work, long added, double *pivots) {
    int info = 0;
    if (!cuda_fetch(device, &info, work->info, sizeof info) ||
        !cuda_fetch(device, pivots, work->pivots, added * sizeof(double)))
        return false;
    bool factored = info == 0;
    for (long i = 0; i < added; i++)
        factored = factored && isfinite(pivots[i]) && pivots[i] > 0;
    return factored ||
           failure_set(device->cause, FAILURE_NOT_FACTORED, "the covariance matrix is not positive definite");
}

bool cuda_posterior_extend(cuda_posterior *posterior, const backend_dataset *dataset,
                           const backend_model *model) {
    cuda_device *device = posterior->kernels->device;
    cuda_store *store = &posterior->store;
    long old = posterior->rows, count = (long)dataset->rows - old;
    if (!make_room(posterior, old + count))
        return false;
    if (count == 0)
        return true;
    extension work;
    if (!cuda_reserve(device, &posterior->scratch, lay_out_extension(&work, posterior, count)) ||
        !cuda_workspace_reserve(device, &posterior->workspace, cuda_block(store->factor, old, old), count))
        return false;
    lay_out_extension(&work, posterior, count);
    double *pivots = malloc(count * sizeof(double));
    if (!pivots)
        return failure_no_memory(device->cause);
    bool extended = upload_rows(posterior, &work, dataset, model) && extend_factor(posterior, &work, count) &&
                    solve_alpha(posterior, old + count) && check_factor(device, &work, count, pivots);
    cuda_settle(device, extended);
    free(pivots);
    if (!extended)
        return false;
    double *previous = store->alpha;
    store->alpha = store->next_alpha;
    store->next_alpha = previous;
    posterior->rows += count;
    return true;
}

bool cuda_posterior_prepare(cuda_posterior *posterior, const cuda_kernels *kernels, const program *compiled,
                            const backend_dataset *dataset, const backend_model *model) {
    posterior->kernels = kernels;
    posterior->compiled = compiled;
    posterior->constants = malloc((cuda_source_constant_count(compiled) + 1) * sizeof(double));
    if (!posterior->constants)
        return failure_no_memory(kernels->device->cause);
    cuda_source_bind(posterior->constants, compiled, model->values, dataset->units);
    return cuda_posterior_extend(posterior, dataset, model);
}

/* K^-1[j, j] = |L^-1 e_j|^2, a panel of columns at a time. Each is 0 above the panel's first row. */
static bool fetch_inverse_diagonal(cuda_posterior *posterior, double *out) {
    const cuda_kernels *kernels = posterior->kernels;
    cuda_device *device = kernels->device;
    long rows = posterior->rows, leading = cuda_leading(rows);
    long widest = cuda_least(device->limits.panel_width, rows);
    if (!cuda_reserve(device, &posterior->scratch, (widest + 1) * leading * sizeof(double)))
        return false;
    double *diagonal = posterior->scratch.data;
    cuda_matrix panel = {diagonal + leading, leading};
    for (long first = 0; first < rows; first += widest) {
        long height = rows - first, width = cuda_least(widest, height);
        if (!cuda_identity(kernels, panel, NULL, height, width) ||
            !cuda_solve(device, panel, cuda_block(posterior->store.factor, first, first), CUBLAS_OP_N, height,
                        width) ||
            !cuda_column_dots(kernels, diagonal + first, panel, panel, height, width))
            return false;
    }
    return cuda_fetch(device, out, diagonal, rows * sizeof(double));
}

bool cuda_posterior_weights(cuda_posterior *posterior, double *alpha, double *inverse_diagonal) {
    return (!alpha || cuda_fetch(posterior->kernels->device, alpha, posterior->store.alpha,
                                 posterior->rows * sizeof(double))) &&
           (!inverse_diagonal || fetch_inverse_diagonal(posterior, inverse_diagonal));
}

_Static_assert(sizeof(size_t) == sizeof(long), "row numbers go to the device as they are");

/* The block is V' V, with V = L^-1 times the chosen columns of the identity. */
bool cuda_posterior_inverse_block(cuda_posterior *posterior, const size_t *rows, size_t count,
                                  double *block) {
    const cuda_kernels *kernels = posterior->kernels;
    cuda_device *device = kernels->device;
    long height = posterior->rows, leading = cuda_leading(height), width = (long)count;
    if (!cuda_reserve(device, &posterior->scratch, count * (leading + count + 1) * sizeof(double)))
        return false;
    cuda_matrix panel = {posterior->scratch.data, leading}, product = {panel.data + count * leading, width};
    long *ones = (long *)(product.data + count * count);
    return cuda_upload(device, ones, rows, count * sizeof *rows) &&
           cuda_identity(kernels, panel, ones, height, width) &&
           cuda_solve(device, panel, posterior->store.factor, CUBLAS_OP_N, height, width) &&
           cuda_multiply(device, product, 1, cuda_turned(panel), cuda_plain(panel), 0, width, width,
                         height) &&
           cuda_fetch(device, block, product.data, count * count * sizeof(double));
}

bool cuda_posterior_solve(cuda_posterior *posterior, double *vectors, size_t count) {
    cuda_device *device = posterior->kernels->device;
    long rows = posterior->rows;
    size_t bytes = count * rows * sizeof(double);
    if (!cuda_reserve(device, &posterior->scratch, bytes))
        return false;
    cuda_matrix panel = {posterior->scratch.data, rows};
    return cuda_upload(device, panel.data, vectors, bytes) &&
           cuda_solve(device, panel, posterior->store.factor, CUBLAS_OP_N, rows, (long)count) &&
           cuda_solve(device, panel, posterior->store.factor, CUBLAS_OP_T, rows, (long)count) &&
           cuda_fetch(device, vectors, panel.data, bytes);
}

void cuda_posterior_clear(cuda_posterior *posterior) {
    cuda_release(&posterior->store.buffer);
    cuda_release(&posterior->scratch);
    cuda_workspace_release(&posterior->workspace);
    free(posterior->constants);
    free(posterior->inputs);
}
