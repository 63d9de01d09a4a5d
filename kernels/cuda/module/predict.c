/* With C = k(rows, points) and V = L^-1 C, the mean is C' alpha and the covariance k(points, points) - V' V.
 */
#include <stdlib.h>
#include <string.h>

#include "kernels/cuda/module/posterior.h"

enum { MOST_BLOCK_POINTS = 16384, MOST_SLOPE_BLOCKS = 8 };

/* What goes up for a block of points and what comes down, laid out alike on both sides. */
typedef struct {
    double *constants, *points;
    size_t upload_bytes;
    double *mean; /* [points][sets] */
    double *prior, *explained, *variance_slopes;
    double *mean_slopes; /* [sets][points][slots] */
    size_t download_bytes;
} exchange;

typedef struct {
    cuda_posterior *posterior;
    const posterior_query *query;
    long slots, slope_blocks, sets;
    cuda_matrix weights; /* a column for each set, or alpha */
    double *halves;      /* the means, where they only make a variance */
    exchange on_host, on_device;
    cuda_matrix cross, covariance;
    cuda_matrix solved; /* without the padding of `cross`, so that one copy brings it down */
    double *sums;
} prediction;

static exchange lay_out_exchange(const prediction *self, cuda_arena *arena, long points) {
    const program *compiled = self->posterior->compiled;
    exchange out;
    out.constants = cuda_take(arena, cuda_source_constant_count(compiled), sizeof(double));
    out.points = cuda_take(arena, cuda_tiled_size(points, compiled->input_count), sizeof(double));
    out.upload_bytes = arena->used;
    out.mean = cuda_take(arena, self->query->mean ? points * self->sets : 0, sizeof(double));
    out.prior = cuda_take(arena, points, sizeof(double));
    out.explained = cuda_take(arena, points, sizeof(double));
    out.mean_slopes = cuda_take(arena, self->sets * points * self->slots, sizeof(double));
    out.variance_slopes = cuda_take(arena, points * self->slots, sizeof(double));
    out.download_bytes = arena->used - out.upload_bytes;
    return out;
}

static size_t lay_out_device(prediction *self, void *base, long points) {
    cuda_arena arena = {base, 0};
    long leading = cuda_leading(self->posterior->rows);
    self->on_device = lay_out_exchange(self, &arena, points);
    self->cross = (cuda_matrix){cuda_take(&arena, points * leading, sizeof(double)), leading};
    self->sums = cuda_take(&arena, points * self->slope_blocks * BLOCK_WARPS * self->slots, sizeof(double));
    self->weights = (cuda_matrix){self->posterior->store.alpha, self->posterior->rows};
    if (self->query->weights) {
        self->weights.data = cuda_take(&arena, self->sets * self->posterior->rows, sizeof(double));
        self->halves = cuda_take(&arena, self->query->variance ? self->sets * points : 0, sizeof(double));
    }
    if (self->query->covariance)
        self->covariance = (cuda_matrix){cuda_take(&arena, points * points, sizeof(double)), points};
    if (self->query->solved)
        self->solved = (cuda_matrix){cuda_take(&arena, points * self->posterior->rows, sizeof(double)),
                                     self->posterior->rows};
    return arena.used;
}

static long block_points(const prediction *self) {
    long count = (long)self->query->count;
    if (self->query->covariance)
        return count;
    const cuda_posterior *posterior = self->posterior;
    long each = (self->query->solved ? 2 : 1) * cuda_leading(posterior->rows) +
                (long)posterior->compiled->input_count +
                (self->slope_blocks * BLOCK_WARPS + 1) * self->slots + self->sets * (1 + self->slots);
    long fitting = cuda_divide_up(posterior->kernels->device->limits.block_doubles, each);
    return cuda_least(cuda_least(fitting, MOST_BLOCK_POINTS), count);
}

static bool queue_slopes(const prediction *self, double *totals, cuda_matrix weights, double factor,
                         double own_weight, long points) {
    const cuda_posterior *posterior = self->posterior;
    cuda_slopes_job slopes = {
        self->sums,   self->on_device.points, posterior->store.inputs, self->on_device.constants,
        weights.data, posterior->rows,        weights.leading,         factor,
        own_weight};
    cuda_gather_job gather = {totals, self->sums, self->slope_blocks * BLOCK_WARPS, self->slots};
    return cuda_launch(posterior->kernels, KERNEL_SLOPES, points, self->slope_blocks, &slopes) &&
           cuda_launch(posterior->kernels, KERNEL_GATHER, points, self->slots / SLOT_GROUP, &gather);
}

static bool queue_mean(const prediction *self, long points) {
    const cuda_posterior *posterior = self->posterior;
    const exchange *card = &self->on_device;

    cuda_cross_job cross = {self->cross.data,
                            posterior->store.inputs,
                            card->points,
                            card->constants,
                            NULL,
                            posterior->rows,
                            self->cross.leading,
                            0,
                            0,
                            CROSS_RECTANGLE};
    double *means = self->query->mean ? card->mean : self->query->variance ? self->halves : NULL;
    bool queued = cuda_cross(posterior->kernels, cross, points) &&
                  (!means || cuda_multiply(posterior->kernels->device, (cuda_matrix){means, self->sets}, 1,
                                           cuda_turned(self->weights), cuda_plain(self->cross), 0, self->sets,
                                           points, posterior->rows));
    for (long set = 0; queued && self->query->mean_gradient && set < self->sets; set++)
        queued = queue_slopes(self, card->mean_slopes + set * points * self->slots,
                              (cuda_matrix){cuda_block(self->weights, 0, set).data, 0}, 1, 0, points);
    return queued;
}

static bool queue_prior(const prediction *self, cuda_matrix out, cuda_cross_shape shape, long points) {
    const exchange *card = &self->on_device;
    cuda_cross_job job = {out.data, card->points, card->points, card->constants, NULL, points, out.leading, 0,
                          0,        shape};
    return cuda_cross(self->posterior->kernels, job, shape == CROSS_DIAGONAL ? 1 : points);
}

/* The variance's gradient is 2 k'(p, p) - 2 sum_i (K^-1 C)[i, p] k'(p, i). */
static bool queue_spread(const prediction *self, long points) {
    const posterior_query *query = self->query;
    if (!query->variance && !query->variance_gradient && !query->covariance && !query->solved)
        return true;
    const cuda_kernels *kernels = self->posterior->kernels;
    cuda_device *device = kernels->device;
    const exchange *card = &self->on_device;
    cuda_matrix factor = self->posterior->store.factor, cross = self->cross;
    long rows = self->posterior->rows;
    if (query->weights) {
        cuda_matrix halves = {self->halves, self->sets};
        return queue_prior(self, (cuda_matrix){card->prior, 0}, CROSS_DIAGONAL, points) &&
               cuda_column_dots(kernels, card->explained, halves, cuda_block(halves, self->sets / 2, 0),
                                self->sets / 2, points);
    }
    if (!cuda_solve(device, cross, factor, CUBLAS_OP_N, rows, points))
        return false;
    if (query->variance && !(queue_prior(self, (cuda_matrix){card->prior, 0}, CROSS_DIAGONAL, points) &&
                             cuda_column_dots(kernels, card->explained, cross, cross, rows, points)))
        return false;
    if (query->covariance &&
        !(queue_prior(self, self->covariance, CROSS_RECTANGLE, points) &&
          cuda_add_square(device, self->covariance, -1, cuda_turned(cross), points, rows)))
        return false;
    if ((query->variance_gradient || query->solved) &&
        !cuda_solve(device, cross, factor, CUBLAS_OP_T, rows, points))
        return false;
    if (query->solved && !cuda_copy(kernels, self->solved, cross, rows, points))
        return false;
    return !query->variance_gradient || queue_slopes(self, card->variance_slopes, cross, -2, 2, points);
}

static double not_negative(double variance) {
    return variance < 0 ? 0 : variance;
}

static void read_gradient(const prediction *self, double *gradients, size_t point, const double *slopes) {
    const cuda_slots *slots = &self->posterior->kernels->source.by_input;
    size_t input_count = self->posterior->compiled->input_count;
    double *gradient = memset(gradients + point * input_count, 0, input_count * sizeof(double));
    for (size_t slot = 0; slot < slots->count; slot++)
        if (slots->targets[slot] >= 0)
            gradient[slots->targets[slot]] += slopes[slot];
}

static void read_block(const prediction *self, size_t first, long points) {
    const posterior_query *query = self->query;
    const exchange *host = &self->on_host;
    for (long i = 0; i < points; i++) {
        for (long set = 0; set < self->sets && (query->mean || query->mean_gradient); set++) {
            size_t point = set * query->count + first + i;
            if (query->mean)
                query->mean[point] = host->mean[i * self->sets + set];
            if (query->mean_gradient)
                read_gradient(self, query->mean_gradient, point,
                              host->mean_slopes + (set * points + i) * self->slots);
        }
        if (query->variance)
            query->variance[first + i] = not_negative(host->prior[i] - host->explained[i]);

        if (query->variance_gradient)
            read_gradient(self, query->variance_gradient, first + i, host->variance_slopes + i * self->slots);
    }
}

/* It waits first, for cuda_fetch's reason. A query with a covariance is one block. */
static bool fetch_block(const prediction *self, size_t first, size_t points) {
    cuda_device *device = self->posterior->kernels->device;
    const posterior_query *query = self->query;
    size_t rows = (size_t)self->posterior->rows;
    return cuda_wait(device) &&
           cuda_download(device, self->on_host.mean, self->on_device.mean, self->on_host.download_bytes) &&
           (!query->solved || cuda_download(device, query->solved + first * rows, self->solved.data,
                                            points * rows * sizeof(double))) &&
           (!query->covariance || cuda_download(device, query->covariance, self->covariance.data,
                                                points * points * sizeof(double))) &&
           cuda_wait(device);
}

static void mirror_covariance(double *covariance, size_t count) {
    for (size_t column = 0; column < count; column++) {
        covariance[column * count + column] = not_negative(covariance[column * count + column]);
        for (size_t row = column + 1; row < count; row++)
            covariance[row * count + column] = covariance[column * count + row];
    }
}

static bool predict_blocks(const prediction *self, long block) {
    cuda_device *device = self->posterior->kernels->device;
    const posterior_query *query = self->query;
    const exchange *host = &self->on_host, *card = &self->on_device;
    size_t input_count = self->posterior->compiled->input_count;
    size_t rows = (size_t)self->posterior->rows;
    cuda_source_select(host->constants, self->posterior->constants, self->posterior->compiled,
                       query->component);
    if (query->weights &&
        !cuda_upload(device, self->weights.data, query->weights, self->sets * rows * sizeof(double)))
        return false;
    for (size_t first = 0; first < query->count; first += block) {
        long points = cuda_least(block, (long)(query->count - first));
        if (input_count)
            cuda_tile_rows(host->points, 0, query->points + first * input_count, points, input_count);
        if (!cuda_upload(device, card->constants, host->constants, host->upload_bytes) ||
            !queue_mean(self, points) || !queue_spread(self, points) ||
            !fetch_block(self, first, (size_t)points))
            return false;
        read_block(self, first, points);
    }
    if (query->covariance)
        mirror_covariance(query->covariance, query->count);
    return true;
}

bool cuda_posterior_predict(cuda_posterior *posterior, const posterior_query *query) {
    if (query->count == 0 || (query->weights && query->weight_count == 0))
        return true;
    cuda_device *device = posterior->kernels->device;
    prediction self = {
        .posterior = posterior, .query = query, .sets = query->weights ? (long)query->weight_count : 1};
    if (query->mean_gradient || query->variance_gradient)
        self.slots = (long)posterior->kernels->source.by_input.count;
    self.slope_blocks = cuda_least(cuda_divide_up(posterior->rows + 1, BLOCK_THREADS), MOST_SLOPE_BLOCKS);
    long block = block_points(&self);
    if (!cuda_reserve(device, &posterior->scratch, lay_out_device(&self, NULL, block)))
        return false;
    lay_out_device(&self, posterior->scratch.data, block);
    cuda_arena host = {calloc(self.on_device.upload_bytes + self.on_device.download_bytes, 1), 0};
    if (!host.base)
        return failure_no_memory(device->cause);
    self.on_host = lay_out_exchange(&self, &host, block);
    bool predicted = cuda_settle(device, predict_blocks(&self, block));
    free(host.base);
    return predicted;
}
