#include "kernels/cuda/module/inverse.h"

enum { MOST_LOOPED_SOLVES = 8 };

static bool is_small(const cuda_device *device, long order) {
    return order <= device->limits.panel_width;
}

/* For one matrix the plain calls are the faster. */
static bool is_batched(const cuda_stack *stack) {
    return stack->count > 1 && is_small(stack->kernels->device, stack->order);
}

static cuda_matrix matrix_at(const cuda_stack *stack, long index) {
    return (cuda_matrix){stack->matrices + index * stack->order * stack->leading, stack->leading};
}

static cuda_matrix scratch_at(const cuda_stack *stack, long index) {
    return (cuda_matrix){stack->scratch + index * stack->order * stack->leading, stack->leading};
}

long cuda_stack_branches(const cuda_device *device, long order, long count) {
    return is_small(device, order) ? 1 : cuda_least(count, device->limits.branches);
}

static size_t panel_doubles(const cuda_device *device, long order) {
    long width = cuda_leading(device->limits.panel_width);
    return width * (width + cuda_leading(order));
}

size_t cuda_stack_scratch(const cuda_device *device, long order, long count) {
    if (is_small(device, order))
        return count * order * cuda_leading(order);
    return cuda_stack_branches(device, order, count) * panel_doubles(device, order);
}

void cuda_stack_list_addresses(const cuda_stack *stack, double **matrices, double **scratch) {
    for (long i = 0; is_batched(stack) && i < stack->count; i++) {
        matrices[i] = matrix_at(stack, i).data;
        scratch[i] = scratch_at(stack, i).data;
    }
}

static bool for_each_matrix(const cuda_stack *stack, cuda_step step) {
    cuda_device *device = stack->kernels->device;
    return cuda_fork_join(device, stack->count, cuda_stack_branches(device, stack->order, stack->count), step,
                          stack);
}

static bool factor_one(const void *context, long index, long branch) {
    const cuda_stack *stack = context;
    return cuda_factor(stack->kernels->device, matrix_at(stack, index), stack->order, stack->info + index,
                       &stack->workspaces[branch]);
}

bool cuda_stack_factor(const cuda_stack *stack) {
    if (!is_batched(stack))
        return for_each_matrix(stack, factor_one);
    return CALL_SOLVER(stack->kernels->device, cusolverDnDpotrfBatched, CUBLAS_FILL_MODE_LOWER,
                       (int)stack->order, stack->matrix_addresses, (int)stack->leading, stack->info,
                       (int)stack->count);
}

/* The batched solve is made for many tiny matrices. For a few of some size, plain solves are the faster. */
static bool solve_batch(const cuda_stack *stack) {
    cuda_device *device = stack->kernels->device;
    long order = stack->order, count = stack->count;
    if (count > MOST_LOOPED_SOLVES || order < device->limits.looped_order)
        return cuda_solve_batch(device, stack->scratch_addresses, stack->matrix_addresses, stack->leading,
                                CUBLAS_OP_N, order, order, count);
    for (long i = 0; i < count; i++)
        if (!cuda_solve(device, scratch_at(stack, i), matrix_at(stack, i), CUBLAS_OP_N, order, order))
            return false;
    return true;
}

/* X = L^-1 by one triangular solve, then X' X. There is no batched potri or syrk, and at this size
 * it is launches that cost time, not flops. */
static bool invert_batched(const cuda_stack *stack) {
    cuda_device *device = stack->kernels->device;
    long order = stack->order, leading = stack->leading, count = stack->count, stride = order * leading;
    const double one = 1, zero = 0;
    cuda_identity_job job = {stack->scratch, NULL, order, leading, stride};
    return cuda_launch(stack->kernels, KERNEL_SET_IDENTITY, order, count, &job) && solve_batch(stack) &&
           CALL_BLAS(device, cublasDgemmStridedBatched_64, CUBLAS_OP_T, CUBLAS_OP_N, order, order, order,
                     &one, stack->scratch, leading, stride, stack->scratch, leading, stride, &zero,
                     stack->matrices, leading, stride, count);
}

static bool invert_triangle(const cuda_kernels *kernels, cuda_matrix out, cuda_matrix factor, long order) {
    return cuda_identity(kernels, out, NULL, order, order) &&
           cuda_solve(kernels->device, out, factor, CUBLAS_OP_N, order, order);
}

static bool invert_whole(const cuda_stack *stack, cuda_matrix matrix) {
    cuda_matrix inverse = scratch_at(stack, 0);
    long order = stack->order;
    return invert_triangle(stack->kernels, inverse, matrix, order) &&
           cuda_multiply(stack->kernels->device, matrix, 1, cuda_turned(inverse), cuda_plain(inverse), 0,
                         order, order, order);
}

/* One large matrix, and scratch for a diagonal block and for a panel that lies either way. */
typedef struct {
    const cuda_kernels *kernels;
    cuda_matrix matrix, block, wide, tall;
    long order;
} panels;

/* A step of forward substitution on the identity, in place. With D the inverse of the diagonal
 * block, the block row becomes D [T I], and the rows below lose their block column times that. */
static bool eliminate_panel(const panels *self, long first, long width) {
    const cuda_kernels *kernels = self->kernels;
    cuda_device *device = kernels->device;
    cuda_matrix row = cuda_block(self->matrix, first, 0), diagonal = cuda_block(self->matrix, first, first);
    if (!invert_triangle(kernels, self->block, diagonal, width) ||
        !cuda_copy(kernels, diagonal, self->block, width, width) ||
        !cuda_multiply(device, self->wide, 1, cuda_plain(self->block), cuda_plain(row), 0, width, first,
                       width) ||
        !cuda_copy(kernels, row, self->wide, width, first))
        return false;
    long below = self->order - first - width;
    cuda_matrix rest = cuda_block(row, width, 0), column = cuda_block(diagonal, width, 0);
    return cuda_multiply(device, rest, -1, cuda_plain(column), cuda_plain(row), 1, below, first, width) &&
           cuda_multiply(device, self->tall, -1, cuda_plain(column), cuda_plain(self->block), 0, below, width,
                         width) &&
           cuda_copy(kernels, column, self->tall, below, width);
}

/* A block row of X' X needs only the rows of X from its own down, so it can replace its own. */
static bool square_panel(const panels *self, long first, long width) {
    cuda_matrix rows = cuda_block(self->matrix, first, 0), column = cuda_block(self->matrix, first, first);
    return cuda_multiply(self->kernels->device, self->wide, 1, cuda_turned(column), cuda_plain(rows), 0,
                         width, first + width, self->order - first) &&
           cuda_copy(self->kernels, rows, self->wide, width, first + width);
}

/* 2 n^3 / 3 flops, nearly all in large matrix products, with 64-bit sizes and no second matrix. */
static bool invert_in_panels(const void *context, long index, long branch) {
    const cuda_stack *stack = context;
    long order = stack->order, widest = stack->kernels->device->limits.panel_width;
    long leading = cuda_leading(widest);
    double *block = stack->scratch + branch * panel_doubles(stack->kernels->device, order);
    double *panel = block + leading * leading;
    panels self = {stack->kernels,   matrix_at(stack, index), {block, leading},
                   {panel, leading}, {panel, stack->leading}, order};
    for (long first = 0; first < order; first += widest)
        if (!eliminate_panel(&self, first, cuda_least(widest, order - first)))
            return false;
    for (long first = 0; first < order; first += widest)
        if (!square_panel(&self, first, cuda_least(widest, order - first)))
            return false;
    return true;
}

bool cuda_stack_invert(const cuda_stack *stack) {
    if (is_batched(stack))
        return invert_batched(stack);
    if (is_small(stack->kernels->device, stack->order))
        return invert_whole(stack, matrix_at(stack, 0));
    return for_each_matrix(stack, invert_in_panels);
}
