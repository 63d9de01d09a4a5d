/* bench_scaling [ROWS OPERATIONS_PER_PAIR PARAMETERS]...: what would hold many threads back in one step of a
 * fit. Nothing is timed. It counts the multiply-adds of the back end's own tasks, and deals those out in
 * their order to the first free thread, so caches, memory and waking cost nothing. Prints a Markdown table.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "kernels/cpu/linear_system.h"

enum { MOST_THREADS = 64, LANES = 8, MOST_STRIPS = 4096 };
enum { FORWARD, FACTOR, BACKWARD, STEP, STAGES };

/* In the time of a vector's multiply-adds: the kernel's operations, and scalar work. */
static const double KERNEL_SLOWNESS = 1.5, SCALAR_SLOWNESS = 8;

typedef struct {
    size_t order;
    double operations, parameters;
} job;

typedef struct {
    double free_at[MOST_THREADS], work, serial, end, chain;
    int threads;
} schedule;

static double *first_free(schedule *self) {
    double *first = self->free_at;
    for (int i = 1; i < self->threads; i++)
        first = self->free_at[i] < *first ? self->free_at + i : first;
    return first;
}

static void deal_pairs(schedule *self, job size, int stage) {
    linear_system system = {0};
    task_grid grid = task_grid_of(size.order, LANES);
    for (size_t index = 0; index < grid.strips * grid.pieces; index++) {
        pair_block block = linear_system_task(&system, grid, index, 0);
        double each = KERNEL_SLOWNESS * size.operations * (stage == FORWARD ? 1.0 : 2.0) / 3 +
                      (stage == FORWARD ? 0 : (double)(size.order - block.row));
        double cost = (double)(block.rows * block.columns) * each;
        self->work += cost;
        self->chain = fmax(self->chain, cost);
        self->end = fmax(self->end, *first_free(self) += cost);
        self->serial += stage == BACKWARD && block.columns ? SCALAR_SLOWNESS * size.parameters : 0;
    }
    self->serial += SCALAR_SLOWNESS * 20 * (double)size.order; /* the diagonal, and its logarithms */
}

/* A block of a strip waits for the factor's strip of its column. `finished` has each strip's time, under the
 * schedule and with no lack of threads. */
static void deal_strips(schedule *self, job size) {
    static double finished[2][MOST_STRIPS];
    cpu_engine engine = {.routines = &(cpu_routines){.lanes = LANES}, .threads = self->threads};
    size_t height = linear_system_strip(size.order, &engine), strips = (size.order + height - 1) / height;
    double block = pow((double)size.order / (double)strips, 3);
    for (size_t index = 0; index < 2 * strips; index++) {
        bool inverts = index >= strips;
        size_t strip = inverts ? index - strips : index, first = inverts ? strip : 0;
        double *thread = first_free(self), unhindered = 0;
        for (size_t column = first; column < (inverts ? strips : strip + 1); column++) {
            bool waits = inverts || column < strip;
            double cost = block * ((double)(column - first) + 0.5) * (waits ? 1 : 0.5);
            *thread = fmax(*thread, waits ? finished[0][column] : 0) + cost;
            unhindered = fmax(unhindered, waits ? finished[1][column] : 0) + cost;
            self->work += cost;
        }
        if (!inverts) {
            finished[0][strip] = *thread;
            finished[1][strip] = unhindered;
        }
        self->end = fmax(self->end, *thread);
        self->chain = fmax(self->chain, unhindered);
    }
}

static schedule deal(job size, int stage, int threads) {
    schedule self = {.threads = threads};
    if (stage == FACTOR)
        deal_strips(&self, size);
    else if (stage == STEP) /* about five factors of Newton's matrix */
        self.serial = SCALAR_SLOWNESS * 5 * pow(size.parameters, 3) / 6;
    else
        deal_pairs(&self, size, stage);
    return self;
}

static void print_job(size_t rows, double operations, double parameters) {
    static const char *const names[] = {"forward", "factor and its inverse", "backward", "optimizer"};
    job size = {round_up(rows, LANES), operations, parameters};
    double work = 0, ends[2] = {0};
    for (int stage = 0; stage < STAGES; stage++) {
        schedule few = deal(size, stage, 16), many = deal(size, stage, MOST_THREADS);
        double all = many.work + many.serial;
        printf("| %zu | %s | %.3g%% | %.3g%% | %.3g | %.3g |\n", rows, names[stage], 100 * many.serial / all,
               100 * (many.chain + many.serial) / all, (few.work + few.serial) / (few.end + few.serial),
               all / (many.end + many.serial));
        work += all;
        ends[0] += few.end + few.serial;
        ends[1] += many.end + many.serial;
    }
    printf("| %zu | all | | | %.3g | %.3g |\n", rows, work / ends[0], work / ends[1]);
}

int main(int argc, char **argv) {
    puts("| rows | stage | serial | longest chain | speed-up on 16 | on 64 |\n| --- | --- | --- | --- | --- "
         "| --- |");
    for (int i = 1; i + 2 < argc; i += 3) {
        size_t rows = strtoul(argv[i], NULL, 10);
        if (rows == 0 || rows > (size_t)24 * MOST_STRIPS)
            return 2;
        print_job(rows, strtod(argv[i + 1], NULL), strtod(argv[i + 2], NULL));
    }
    return 0;
}
