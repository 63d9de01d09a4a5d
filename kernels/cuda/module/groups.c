/* A wave of groups is built by one kernel, and factored and solved by batched calls. With K = L L':
 *
 * A point with v = L^-1 k has the mean v' L^-1 r, the variance k(point, point) - v' v, and the weights L^-T
 * v. The last columns of L^-T begin with -H' S^-T/2, and with 0 at the inducing points K^-1 r begins with -H'
 * S^-1 r. */
#include "kernels/cuda/module/groups.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A batched factorization needs many matrices to fill a card, so a wave gets so many blocks of memory. */
enum { BLOCKS_OF_A_WAVE = 4 };

static size_t lay_out_table(cuda_model *model, void *base, const program *compiled) {
    cuda_arena arena = {base, 0};
    model->inputs = cuda_take(&arena, cuda_tiled_size(model->rows, compiled->input_count), sizeof(double));

    model->residual = cuda_take(&arena, model->rows, sizeof(double));
    model->variance = cuda_take(&arena, model->rows, sizeof(double));
    return arena.used;
}

bool cuda_table_prepare(cuda_table *table, const cuda_kernels *kernels, const program *compiled,
                        const backend_dataset *data, const backend_model *model) {
    cuda_device *device = kernels->device;
    *table = (cuda_table){kernels, compiled, .resident.rows = (long)data->rows};
    cuda_model staged = table->resident;
    size_t bytes = lay_out_table(&staged, NULL, compiled);
    if (!cuda_reserve(device, &table->rows, bytes))
        return false;
    char *memory = calloc(bytes, 1);
    table->constants = malloc((cuda_source_constant_count(compiled) + 1) * sizeof(double));
    bool sent = (memory && table->constants) || failure_no_memory(device->cause);
    if (sent) {
        lay_out_table(&table->resident, table->rows.data, compiled);
        lay_out_table(&staged, memory, compiled);
        cuda_source_bind(table->constants, compiled, model->values, data->units);
        cuda_tile_rows((double *)staged.inputs, 0, data->inputs, data->rows, compiled->input_count);

        memcpy((double *)staged.residual, model->residual, data->rows * sizeof(double));
        memcpy((double *)staged.variance, model->variance, data->rows * sizeof(double));
        sent = cuda_settle(device, cuda_upload(device, table->rows.data, memory, bytes) && cuda_wait(device));
    }
    free(memory);
    return sent;
}

void cuda_table_clear(cuda_table *table) {
    cuda_release(&table->rows);
    cuda_release(&table->wave);
    free(table->constants);
}

/* Laid out alike on both sides: what goes up once, what goes up for each wave, and what comes down. */
typedef struct {
    double *constants, *point_constants, *shared_inputs, *shared_mean, *shared_covariance;
    double **matrices, **residuals, **sides; /* the addresses of each group's */
    long *members;
    double *points;
    int *info;
    double *means, *priors, *explained, *spreads; /* [groups][sides] */
    double *precision, *solved;                   /* [shared]^2, and the residuals themselves */
    char *end;
} exchange;

typedef struct {
    cuda_table *table;
    const row_groups *groups;
    bool has_points;
    long shared, order, leading, sides, most; /* the last is a wave's groups */
    exchange on_host, on_device;
    cuda_groups_job job;
    double *weighted; /* C h, [groups][sides][shared] */
} group_waves;

static exchange lay_out_exchange(const group_waves *self, cuda_arena *arena) {
    size_t inputs = self->table->compiled->input_count, shared = self->shared, most = self->most;
    size_t points = self->has_points ? most * self->sides : 0;
    exchange out;
    out.constants = cuda_take(arena, cuda_source_constant_count(self->table->compiled), sizeof(double));
    out.point_constants = cuda_take(arena, cuda_source_constant_count(self->table->compiled), sizeof(double));
    out.shared_inputs = cuda_take(arena, cuda_tiled_size(shared, inputs), sizeof(double));
    out.shared_mean = cuda_take(arena, shared, sizeof(double));
    out.shared_covariance = cuda_take(arena, self->has_points ? shared * shared : 0, sizeof(double));
    out.matrices = cuda_take(arena, most, sizeof(double *));
    out.residuals = cuda_take(arena, most, sizeof(double *));
    out.sides = cuda_take(arena, most, sizeof(double *));
    out.members = cuda_take(arena, most * self->groups->width, sizeof(long));
    out.points = cuda_take(arena, cuda_tiled_size(points, inputs), sizeof(double));
    out.info = cuda_take(arena, most, sizeof(int));
    out.means = cuda_take(arena, points, sizeof(double));
    out.priors = cuda_take(arena, points, sizeof(double));
    out.explained = cuda_take(arena, points, sizeof(double));
    out.spreads = cuda_take(arena, points, sizeof(double));
    out.precision = cuda_take(arena, self->has_points ? 0 : shared * shared, sizeof(double));
    out.solved = cuda_take(arena, self->has_points ? 0 : most * self->leading, sizeof(double));
    out.end = cuda_take(arena, 0, 1);
    return out;
}

static size_t lay_out_device(group_waves *self, void *base) {
    cuda_arena arena = {base, 0};
    const exchange *card = &self->on_device;
    self->on_device = lay_out_exchange(self, &arena);
    self->job = (cuda_groups_job){.table = self->table->resident,
                                  .shared = {card->shared_inputs, card->shared_mean, .rows = self->shared},
                                  .members = card->members,
                                  .points = self->has_points ? card->points : NULL,
                                  .point_constants = card->point_constants,
                                  .width = (long)self->groups->width,
                                  .sides = self->sides,
                                  .leading = self->leading,
                                  .nugget = self->groups->shared.nugget,
                                  .jitter = self->has_points ? 0 : self->groups->shared.nugget};
    self->job.table.constants = card->constants;
    self->job.matrices = cuda_take(&arena, self->most * self->order * self->leading, sizeof(double));
    self->job.right_sides = cuda_take(&arena, self->most * self->sides * self->leading, sizeof(double));
    self->job.residuals =
        self->has_points ? cuda_take(&arena, self->most * self->leading, sizeof(double)) : card->solved;
    self->weighted =
        cuda_take(&arena, self->has_points ? self->most * self->sides * self->shared : 0, sizeof(double));
    return arena.used;
}

static size_t bytes_between(const void *first, const void *end) {
    return (size_t)((const char *)end - (const char *)first);
}

static void stage_shared(const group_waves *self) {
    const inducing_points *shared = &self->groups->shared;
    const exchange *host = &self->on_host;
    cuda_tile_rows(host->shared_inputs, 0, shared->inputs, shared->count, self->table->compiled->input_count);
    if (self->has_points && shared->count) {
        memcpy(host->shared_mean, shared->mean, shared->count * sizeof(double));
        memcpy(host->shared_covariance, shared->covariance, shared->count * shared->count * sizeof(double));
    }
    for (long i = 0; i < self->most; i++) {
        host->matrices[i] = self->job.matrices + i * self->order * self->leading;
        host->residuals[i] = self->job.residuals + i * self->leading;
        host->sides[i] = self->job.right_sides + i * self->sides * self->leading;
    }
}

/* Call finish_waves whatever the result. */
static bool begin_waves(group_waves *self, cuda_table *table, const row_groups *groups,
                        const posterior_query *query, long sides) {
    cuda_device *device = table->kernels->device;
    long shared = (long)groups->shared.count, order = shared + (long)groups->width,
         leading = cuda_leading(order);
    long fitting =
        cuda_divide_up(BLOCKS_OF_A_WAVE * device->limits.block_doubles, (order + 2 * sides) * leading);
    long count = (long)groups->count,
         waves = cuda_divide_up(count, cuda_least(fitting, device->limits.wave_models));
    *self = (group_waves){table, groups,  query != NULL, shared,
                          order, leading, sides,         .most = cuda_divide_up(count, waves)};
    cuda_arena sizes = {0};
    lay_out_exchange(self, &sizes);
    if (!cuda_reserve(device, &table->wave, lay_out_device(self, NULL)))
        return false;
    lay_out_device(self, table->wave.data);
    const exchange *card = &self->on_device;
    cuda_arena host = {calloc(sizes.used + 1, 1), 0};
    if (!host.base)
        return failure_no_memory(device->cause);
    self->on_host = lay_out_exchange(self, &host);
    cuda_source_select(self->on_host.constants, table->constants, table->compiled, ALL_COMPONENTS);
    cuda_source_select(self->on_host.point_constants, table->constants, table->compiled,
                       query ? query->component : ALL_COMPONENTS);
    stage_shared(self);
    return cuda_upload(device, card->constants, host.base, bytes_between(card->constants, card->members));
}

static bool finish_waves(const group_waves *self, bool done) {
    cuda_settle(self->table->kernels->device, done);
    free(self->on_host.constants);
    return done;
}

static bool solve_each(const group_waves *self, double *const *rights, cublasOperation_t operation,
                       long columns, long count) {
    return cuda_solve_batch(self->table->kernels->device, rights, self->on_device.matrices, self->leading,
                            operation, self->order, columns, count);
}

/* Leaves each group's L and L^-1 r. */
static bool queue_factors(group_waves *self, size_t first, long count) {
    cuda_device *device = self->table->kernels->device;
    const exchange *card = &self->on_device;
    size_t width = self->groups->width;
    memcpy(self->on_host.members, self->groups->members + first * width, count * width * sizeof(long));
    return cuda_upload(device, card->members, self->on_host.members,
                       bytes_between(card->members, card->info)) &&
           cuda_launch(self->table->kernels, KERNEL_BUILD_GROUPS,
                       cuda_divide_up(self->order, BLOCK_THREADS) * (self->order + self->sides), count,
                       &self->job) &&
           CALL_SOLVER(device, cusolverDnDpotrfBatched, CUBLAS_FILL_MODE_LOWER, (int)self->order,
                       card->matrices, (int)self->leading, card->info, (int)count) &&
           solve_each(self, card->residuals, CUBLAS_OP_N, 1, count);
}

static bool fetch_results(const group_waves *self) {
    const exchange *card = &self->on_device;
    return cuda_fetch(self->table->kernels->device, self->on_host.info, card->info,
                      bytes_between(card->info, card->end));
}

static bool queue_spreads(const group_waves *self, long count) {
    const cuda_kernels *kernels = self->table->kernels;
    const exchange *card = &self->on_device;
    cuda_matrix weights = {self->job.right_sides, self->leading}, weighted = {self->weighted, self->shared};
    long points = count * self->sides, shared = self->shared;
    return shared == 0 || (solve_each(self, card->sides, CUBLAS_OP_T, self->sides, count) &&
                           cuda_multiply(kernels->device, weighted, 1,
                                         cuda_plain((cuda_matrix){card->shared_covariance, shared}),
                                         cuda_plain(weights), 0, shared, points, shared) &&
                           cuda_column_dots(kernels, card->spreads, weighted, weights, shared, points));
}

static bool queue_moments(const group_waves *self, bool has_variance, long count) {
    const cuda_kernels *kernels = self->table->kernels;
    const exchange *card = &self->on_device;
    cuda_matrix whitened = {self->job.right_sides, self->leading};
    long points = count * self->sides;
    cuda_dots_job means = {card->means, whitened.data, self->job.residuals, self->order,
                           points,      self->leading, self->leading,       self->sides};
    cuda_cross_job priors = {card->priors,          card->points,   card->points,
                             card->point_constants, .rows = points, .shape = CROSS_DIAGONAL};
    return solve_each(self, card->sides, CUBLAS_OP_N, self->sides, count) &&
           cuda_launch(kernels, KERNEL_COLUMN_DOTS, cuda_divide_up(points, BLOCK_WARPS), 1, &means) &&
           (!has_variance ||
            (cuda_cross(kernels, priors, 1) &&
             cuda_column_dots(kernels, card->explained, whitened, whitened, self->order, points) &&
             queue_spreads(self, count)));
}

/* A matrix with NaN in it can factor with info = 0, hence the look at the means. */
static bool read_run(const posterior_query *query, const group_waves *self, long group, point_run run) {
    const exchange *host = &self->on_host;
    bool factored = host->info[group] == 0;
    for (size_t i = 0, at = group * self->sides; factored && i < run.count; i++, at++) {
        factored = isfinite(host->means[at]);
        if (query->mean)
            query->mean[run.first + i] = host->means[at];
        if (query->variance)
            query->variance[run.first + i] = fmax(host->priors[at] - host->explained[at], 0) +
                                             (self->shared ? fmax(host->spreads[at], 0) : 0);
    }
    return factored;
}

/* A short run is padded with whatever points lie in its place. */
bool cuda_table_predict(cuda_table *table, const row_groups *groups, const point_run *runs,
                        const posterior_query *query, bool *factored) {
    size_t longest = 0, inputs = table->compiled->input_count;
    for (size_t i = 0; i < groups->count; i++)
        longest = runs[i].count > longest ? runs[i].count : longest;
    if (longest == 0)
        return true;
    group_waves self;
    bool done = begin_waves(&self, table, groups, query, (long)longest);
    for (size_t first = 0; done && first < groups->count; first += self.most) {
        long count = cuda_least(self.most, (long)(groups->count - first));
        for (long i = 0; i < count; i++)
            cuda_tile_rows(self.on_host.points, i * longest, query->points + runs[first + i].first * inputs,
                           runs[first + i].count, inputs);
        done = queue_factors(&self, first, count) && queue_moments(&self, query->variance != NULL, count) &&
               fetch_results(&self);
        for (long i = 0; done && i < count; i++)
            factored[first + i] = read_run(query, &self, i, runs[first + i]);
    }
    return finish_waves(&self, done);
}

static bool queue_information(const group_waves *self, long count) {
    const exchange *card = &self->on_device;
    cuda_matrix columns = {self->job.right_sides, self->leading};
    return solve_each(self, card->residuals, CUBLAS_OP_T, 1, count) &&
           solve_each(self, card->sides, CUBLAS_OP_T, self->sides, count) &&
           cuda_multiply(self->table->kernels->device, (cuda_matrix){card->precision, self->shared}, 1,
                         cuda_plain(columns), cuda_turned(columns), 0, self->shared, self->shared,
                         count * self->sides);
}

static bool add_information(double *precision, double *sums, const group_waves *self, long count) {
    const exchange *host = &self->on_host;
    bool factored = true;
    for (long group = 0; group < count; group++) {
        factored = factored && host->info[group] == 0 && isfinite(host->solved[group * self->leading]);
        for (long i = 0; i < self->shared; i++)
            sums[i] -= host->solved[group * self->leading + i];
    }
    for (long i = 0; i < self->shared * self->shared; i++)
        precision[i] += host->precision[i];
    return factored || failure_set(self->table->kernels->device->cause, FAILURE_NOT_FACTORED,
                                   "the covariance matrix is not positive definite");
}

bool cuda_table_inform(cuda_table *table, const row_groups *groups, double *precision, double *sums) {
    group_waves self;
    bool done = begin_waves(&self, table, groups, NULL, (long)groups->width);
    for (size_t first = 0; done && first < groups->count; first += self.most) {
        long count = cuda_least(self.most, (long)(groups->count - first));
        done = queue_factors(&self, first, count) && queue_information(&self, count) &&
               fetch_results(&self) && add_information(precision, sums, &self, count);
    }
    finish_waves(&self, done);
    cuda_release(&table->wave); /* this pass is made once, and predictions may need far less */
    return done;
}
