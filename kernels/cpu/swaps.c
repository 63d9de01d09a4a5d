#include "kernels/cpu/swaps.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/cpu/training_set.h"

/* One thread's scratch, for a sample in each lane. */
typedef struct {
    row_set *points;    /* [point_count] */
    pair_block *blocks; /* each of those against the training rows */
    double *storage;    /* what all the rest point into */
    double *gathered, *sums;
} swap_scratch;

struct swap_predictor {
    cpu_engine engine;
    swap_steps built;
    bound_kernel *kernel;
    training_set set;
    row_set *tiles; /* its rows again, with each tile's inputs together, so that they are read in order */
    double *tile_storage;
    size_t tile_count;
    double *weights; /* with zeros up to a whole tile */
    size_t swap_count, point_count;

    /* Of the run in hand. */
    const double *samples;
    double *sums;
    size_t count;

    swap_scratch scratches[];
};

static void tabulate_angles(const row_set *rows, const swap_predictor *self) {
    const bound_kernel *kernel = self->kernel;
    for (size_t table = 0; table < kernel->table_count; table++)
        if (metric_has_period(kernel->compiled->distances[kernel->table_distances[table]].metric))
            row_set_tabulate(rows, table, kernel, self->set.ranges, self->engine.routines);
}

static bool make_tiles(swap_predictor *self, const backend_dataset *rows) {
    size_t inputs = self->kernel->compiled->input_count,
           each = (inputs + 2 * self->kernel->table_count) * SWAP_TILE;
    self->tiles = calloc(self->tile_count, sizeof *self->tiles);
    self->tile_storage = doubles_create(self->tile_count * each);
    if (!self->tiles || !self->tile_storage)
        return false;
    for (size_t t = 0; t < self->tile_count; t++) {
        double *first = self->tile_storage + t * each;
        self->tiles[t] =
            (row_set){.stride = SWAP_TILE, .inputs = first, .tables = first + inputs * SWAP_TILE};
        row_set_load(&self->tiles[t], rows->inputs + t * SWAP_TILE * inputs,
                     smaller(SWAP_TILE, rows->rows - t * SWAP_TILE), inputs);
        tabulate_angles(&self->tiles[t], self);
    }
    return true;
}

static bool scratch_init(swap_scratch *own, const swap_predictor *self) {
    size_t inputs = self->kernel->compiled->input_count, per_point = inputs + 2 * self->kernel->table_count;
    size_t registers = self->built.register_count * SWAP_TILE;
    own->points = calloc(self->point_count, sizeof *own->points);
    own->blocks = calloc(self->point_count, sizeof *own->blocks);
    own->storage =
        doubles_create(MOST_LANES * (registers + self->swap_count + inputs + self->point_count * per_point));
    if (!own->points || !own->blocks || !own->storage)
        return false;
    own->sums = own->storage + MOST_LANES * registers;
    own->gathered = own->sums + MOST_LANES * self->swap_count;
    for (size_t p = 0; p < self->point_count; p++) {
        double *first = own->gathered + MOST_LANES * (inputs + p * per_point);
        own->points[p] =
            (row_set){.stride = MOST_LANES, .inputs = first, .tables = first + MOST_LANES * inputs};
        own->blocks[p] =
            (pair_block){.kernel = self->kernel, .a = &own->points[p], .registers = own->storage};
    }
    return true;
}

static bool prepare(swap_predictor *self, const program *compiled, const double *values,
                    const backend_dataset *rows, const input_swaps *swaps) {
    self->tile_count = (rows->rows + SWAP_TILE - 1) / SWAP_TILE;
    if ((self->engine.threads > 1 && !(self->engine.pool = pool_create(self->engine.threads))) ||
        !swap_steps_build(&self->built, compiled, swaps) ||
        !(self->kernel = bound_kernel_create(compiled, self->engine.routines->lanes)) ||
        !training_set_init(&self->set, compiled->input_count, rows) ||
        !(self->weights = doubles_create(self->tile_count * SWAP_TILE)))
        return false;
    bound_kernel_set(self->kernel, values, rows->units, self->set.ranges);
    if (!make_tiles(self, rows))
        return false;
    for (int worker = 0; worker < self->engine.threads; worker++)
        if (!scratch_init(&self->scratches[worker], self))
            return false;
    return true;
}

swap_predictor *swap_predictor_create(const program *compiled, const double *values,
                                      const backend_dataset *rows, const double *weights,
                                      const input_swaps *swaps, int threads, failure *cause) {
    cpu_engine engine = {.routines = cpu_routines_choose(cause), .threads = threads > 1 ? threads : 1};
    if (!engine.routines)
        return NULL;
    swap_predictor *self = calloc(1, sizeof *self + engine.threads * sizeof(swap_scratch));
    if (self)
        *self =
            (swap_predictor){.engine = engine, .swap_count = swaps->count, .point_count = swaps->point_count};
    if (self && prepare(self, compiled, values, rows, swaps)) {
        memcpy(self->weights, weights, rows->rows * sizeof *weights);
        return self;
    }
    swap_predictor_free(self);
    (void)failure_no_memory(cause);
    return NULL;
}

void swap_predictor_free(swap_predictor *self) {
    if (!self)
        return;
    for (swap_scratch *own = self->scratches; own < self->scratches + self->engine.threads; own++) {
        free(own->points);
        free(own->blocks);
        free(own->storage);
    }
    pool_free(self->engine.pool);
    free(self->built.steps);
    bound_kernel_free(self->kernel);
    free(self->tiles);
    free(self->tile_storage);
    training_set_release(&self->set);
    free(self->weights);
    free(self);
}

static void run_task(void *context, size_t index, int worker) {
    swap_predictor *self = context;
    const swap_scratch *own = &self->scratches[worker];
    size_t lanes = self->engine.routines->lanes, inputs = self->kernel->compiled->input_count;
    size_t first = index * lanes, count = smaller(lanes, self->count - first);
    for (size_t p = 0; p < self->point_count; p++) {
        for (size_t lane = 0; lane < count; lane++)
            memcpy(own->gathered + lane * inputs,
                   self->samples + ((first + lane) * self->point_count + p) * inputs,
                   inputs * sizeof(double));
        row_set_load(&own->points[p], own->gathered, count, inputs);
        tabulate_angles(&own->points[p], self);
    }
    memset(own->sums, 0, self->swap_count * lanes * sizeof(double));
    for (size_t t = 0; t < self->tile_count; t++) {
        for (size_t p = 0; p < self->point_count; p++)
            own->blocks[p].b = &self->tiles[t];
        self->engine.routines->swap_sums(own->sums, &self->built, own->blocks, self->weights + t * SWAP_TILE);
    }
    for (size_t lane = 0; lane < count; lane++)
        for (size_t s = 0; s < self->swap_count; s++)
            self->sums[(first + lane) * self->swap_count + s] = own->sums[s * lanes + lane];
}

void swap_predictor_run(swap_predictor *self, double *sums, const double *samples, size_t count) {
    size_t lanes = self->engine.routines->lanes;
    self->samples = samples;
    self->sums = sums;
    self->count = count;
    double operations = 4 * (double)count * (double)self->set.rows.count * (double)self->built.count;
    engine_run(&self->engine, operations, (count + lanes - 1) / lanes, run_task, self);
}
