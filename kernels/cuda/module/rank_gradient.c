/* The gradient and the information of kernels/rank.h. The backward kernel gives the slots of each column of a
 * rectangle of pairs, and products do the rest. */
#include <stdlib.h>

#include "kernels/cuda/module/rank.h"
#include "kernels/cuda/module/slots.h"

enum { PIVOTS, ROWS, SIDES };

typedef struct {
    cuda_rank *self;
    long rows, rank, slots, extra, width; /* the last is the two before it together */
    long padded;                          /* the rows, to whole blocks of the grid */

    /* On the card. */
    cuda_model *sides; /* [SIDES] */
    double *sums;      /* [padded + rank][width]: for the gradient, and then V' */
    double *scaled;    /* as large: two sets of the pivots' sums, and then V' with scaled columns */
    double *tails;     /* [width][rank] */
    double *results;   /* the gradient's totals, and then the products */

    /* On the host. */
    cuda_model staged_sides[SIDES];
    double *own_results, *own_directions;
} rank_pass;

static size_t lay_out(rank_pass *pass, void *base) {
    cuda_arena arena = {base, 0};
    pass->sides = cuda_take(&arena, SIDES, sizeof(cuda_model));
    pass->sums = cuda_take(&arena, (pass->padded + pass->rank) * pass->width, sizeof(double));
    pass->scaled = cuda_take(&arena, (pass->padded + 2 * pass->rank) * pass->width, sizeof(double));
    pass->tails = cuda_take(&arena, pass->rank * pass->width, sizeof(double));
    pass->results = cuda_take(&arena, pass->slots + pass->width * pass->width, sizeof(double));
    return arena.used;
}

/* sums[column][width] = the sum over one side's rows of weights[row, column] dk(row, column) */
static bool pull(const rank_pass *pass, double *sums, int side, cuda_matrix weights, const double *inputs,
                 long columns) {
    cuda_wave_job job = {.models = pass->sides + side,
                         .vectors = weights.data,
                         .sums = sums,
                         .strips = cuda_divide_up(pass->staged_sides[side].rows, WARP),
                         .columns = columns,
                         .column_inputs = inputs,
                         .weights_leading = weights.leading,
                         .row_parameters = pass->extra};
    return cuda_launch(pass->self->pulling, KERNEL_BACKWARD, cuda_divide_up(columns, BLOCK_WARPS), 1, &job);
}

/* From minus the gradient without its last U, in `first`, to its sums. */
static bool pull_gradient(const rank_pass *pass, double *sums, double scale, const double *inputs,
                          long columns) {
    const cuda_rank *self = pass->self;
    cuda_matrix gradient = cuda_rank_slice(self, self->second);
    return cuda_multiply(self->kernels->device, gradient, -scale, cuda_turned(self->triangle),
                         cuda_plain(cuda_rank_slice(self, self->first)), 0, pass->rank, columns,
                         pass->rank) &&
           pull(pass, sums, PIVOTS, gradient, inputs, columns);
}

/* `first` gains scale beta vector'. */
static bool add_outer(const rank_pass *pass, double scale, double *vector, long columns) {
    const cuda_rank *self = pass->self;
    return cuda_multiply(self->kernels->device, cuda_rank_slice(self, self->first), scale,
                         cuda_plain(cuda_column(self->beta, pass->rank)),
                         cuda_turned(cuda_column(vector, columns)), 1, pass->rank, columns, 1);
}

/* Leaves in per_row what M takes from each weight. */
static bool queue_rows(const rank_pass *pass, bool has_gradient) {
    const cuda_rank *self = pass->self;
    cuda_device *device = self->kernels->device;
    cuda_matrix own = cuda_rank_slice(self, self->first);
    bool queued = true;
    for (long first = 0, rank = pass->rank; queued && first < pass->rows; first += self->slice) {
        long count = cuda_least(self->slice, pass->rows - first);
        queued = cuda_copy_scaled(self->kernels, own, cuda_block(self->factor, 0, first),
                                  self->weights + first, rank, count) &&
                 cuda_solve(device, own, self->core, CUBLAS_OP_N, rank, count) &&
                 cuda_column_dots(self->kernels, self->per_row + first, own, own, rank, count);
        if (queued && has_gradient)
            queued = cuda_solve(device, own, self->core, CUBLAS_OP_T, rank, count) &&
                     add_outer(pass, -1, self->alpha + first, count) &&
                     pull_gradient(pass, pass->sums + first * pass->width, 1,
                                   self->inputs + first * self->compiled->input_count, count);
    }
    return queued;
}

/* The pivots' part of the gradient, and then the totals. */
static bool queue_pivots(const rank_pass *pass) {
    const cuda_rank *self = pass->self;
    cuda_gather_job gather = {pass->results, pass->sums, pass->padded + pass->rank, pass->width};
    return cuda_rank_unlearned(self) && add_outer(pass, 1, self->gamma, pass->rank) &&
           pull_gradient(pass, pass->sums + pass->padded * pass->width, 0.5, self->chosen, pass->rank) &&
           cuda_launch(self->kernels, KERNEL_GATHER, 1, pass->slots / SLOT_GROUP, &gather);
}

/* V', whose last rows the host has worked out. */
static bool queue_directions(const rank_pass *pass) {
    const cuda_rank *self = pass->self;
    cuda_device *device = self->kernels->device;
    long rows = pass->rows, rank = pass->rank, slots = pass->slots, extra = pass->extra;
    cuda_matrix directions = {pass->sums, pass->width}, tails = {pass->tails, rank}, gamma = {self->gamma, 0};
    cuda_matrix by_rows = {pass->scaled, pass->width}, by_pivots = cuda_block(by_rows, 0, rank);
    return pull(pass, directions.data, PIVOTS, gamma, self->inputs, rows) &&
           pull(pass, by_rows.data, ROWS, (cuda_matrix){self->alpha, 0}, self->chosen, rank) &&
           pull(pass, by_pivots.data, PIVOTS, gamma, self->chosen, rank) &&
           cuda_multiply(device, tails, 1, cuda_plain(self->triangle), cuda_turned(by_rows), 0, rank, slots,
                         rank) &&
           cuda_multiply(device, tails, -1, cuda_plain(self->triangle), cuda_turned(by_pivots), 1, rank,
                         slots, rank) &&
           cuda_multiply(device, directions, 1, cuda_turned(tails), cuda_plain(self->factor), 1, slots, rows,
                         rank) &&
           cuda_upload(device, pass->scaled, pass->own_directions, rows * extra * sizeof(double)) &&
           cuda_copy(self->kernels, cuda_block(directions, slots, 0), (cuda_matrix){pass->scaled, extra},
                     extra, rows);
}

static bool queue_products(const rank_pass *pass) {
    const cuda_rank *self = pass->self;
    cuda_device *device = self->kernels->device;
    long rows = pass->rows, rank = pass->rank, width = pass->width;
    cuda_matrix directions = {pass->sums, width}, scaled = {pass->scaled, width}, tails = {pass->tails, rank},
                products = {pass->results + pass->slots, width};
    return cuda_copy_scaled(self->kernels, scaled, directions, self->weights, width, rows) &&
           cuda_multiply(device, tails, 1, cuda_plain(self->factor), cuda_turned(scaled), 0, rank, width,
                         rows) &&
           cuda_rank_divide(self, tails, width) &&
           cuda_multiply(device, directions, -1, cuda_turned(tails), cuda_plain(self->factor), 1, width, rows,
                         rank) &&
           cuda_copy_scaled(self->kernels, scaled, directions, self->roots, width, rows) &&
           cuda_multiply(device, products, 1, cuda_plain(scaled), cuda_turned(scaled), 0, width, width,
                         rows) &&
           cuda_multiply(device, products, 1, cuda_turned(tails), cuda_plain(tails), 1, width, width, rank);
}

static void stage(rank_pass *pass, const backend_evaluation *asked) {
    const cuda_rank *self = pass->self;
    pass->staged_sides[PIVOTS] = (cuda_model){self->chosen, .constants = self->constants, .rows = pass->rank};
    pass->staged_sides[ROWS] = (cuda_model){self->inputs, .constants = self->constants, .rows = pass->rows};
    for (long row = 0, extra = pass->extra; row < pass->rows; row++)
        for (long k = 0; k < extra; k++)
            pass->own_directions[row * extra + k] =
                asked->row_slopes[2 * row * extra + k] +
                asked->row_slopes[(2 * row + 1) * extra + k] * self->base.alpha[row];
}

static bool run_gradient(rank_pass *pass, const backend_evaluation *asked) {
    cuda_rank *self = pass->self;
    cuda_device *device = self->kernels->device;
    if (!cuda_reserve(device, &self->scratch, lay_out(pass, NULL)))
        return false;
    lay_out(pass, self->scratch.data);
    stage(pass, asked);
    size_t results = pass->slots + (pass->extra ? pass->width * pass->width : 0);
    return cuda_upload(device, pass->sides, pass->staged_sides, sizeof pass->staged_sides) &&
           cuda_upload(device, self->alpha, self->base.alpha, pass->rows * sizeof(double)) &&
           cuda_rank_send_pivots(self, 0, (size_t)pass->rank) && queue_rows(pass, true) &&
           queue_pivots(pass) && (!pass->extra || (queue_directions(pass) && queue_products(pass))) &&
           cuda_wait(device) &&
           cuda_download(device, pass->own_results, pass->results, results * sizeof(double));
}

bool cuda_rank_differentiate(cuda_rank *self, backend_evaluation *evaluation) {
    cuda_device *device = self->kernels->device;
    const program *compiled = self->compiled;
    bool has_gradient = evaluation->gradient && !evaluation->only_weights;
    cuda_slot_reader reader = {&self->kernels->source.by_constant, compiled, self->data.units};
    rank_pass pass = {self, (long)self->base.rows, (long)self->base.rank, (long)reader.slots->count,
                      .extra =
                          has_gradient && evaluation->information ? (long)evaluation->row_parameters : 0};
    pass.width = pass.slots + pass.extra;
    pass.padded = BLOCK_WARPS * cuda_divide_up(pass.rows, BLOCK_WARPS);
    size_t results = pass.slots + pass.width * pass.width, directions = pass.rows * pass.extra;
    pass.own_results = calloc(results + directions + compiled->constant_count +
                                  cuda_information_scratch(compiled, pass.extra),
                              sizeof(double));
    if (!pass.own_results)
        return failure_no_memory(device->cause);
    pass.own_directions = pass.own_results + results;
    bool done = cuda_settle(
        device,
        (has_gradient ? run_gradient(&pass, evaluation) : queue_rows(&pass, false) && cuda_wait(device)) &&
            cuda_download(device, self->base.precision, self->per_row, pass.rows * sizeof(double)) &&
            cuda_wait(device));
    for (long row = 0; done && row < pass.rows; row++)
        self->base.precision[row] = self->base.weights[row] - self->base.precision[row];
    double *scratch = pass.own_directions + directions;
    if (done && has_gradient)
        evaluation->factored &= cuda_read_gradient(evaluation, reader, pass.own_results, scratch);
    if (done && pass.extra && evaluation->factored)
        cuda_read_information(evaluation, reader, pass.own_results + pass.slots, scratch);
    free(pass.own_results);
    return done;
}
