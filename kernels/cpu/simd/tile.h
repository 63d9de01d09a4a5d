/* A tile is one panel of rows, in the lanes, against a run of columns. A register holds one vector
 * for each of its columns, and each instruction is a loop over them. */
#ifndef GPFIT_KERNELS_CPU_TILE_H
#define GPFIT_KERNELS_CPU_TILE_H

#include "kernels/cpu/routines.h"
#include "kernels/cpu/simd/vector.h"

#include "kernels/leaves/metrics.h"
#include "kernels/leaves/profiles.h"

typedef struct {
    const pair_block *block;
    size_t row, column, columns;
    const program_term *term; /* the one being run */
    real *tape;               /* its own part, [slot][columns]; or NULL */
    const char *ahead;        /* the next tile's, or NULL */
    size_t ahead_share;       /* the bytes of that to fetch for each instruction */
} tile;

/* The statement runs for c = 0 to columns - 1, unrolled; u = c % LANES picks an accumulator. */
#define EACH_COLUMN(columns)                                                                                 \
    for (size_t group = 0, end = (columns); group < end; group += LANES)                                     \
        UNROLLED                                                                                             \
    for (size_t u = 0, c = group; u < LANES; u++, c++)

LEAF bool tile_step(tile *at) {
    const pair_block *block = at->block;
    size_t row = at->columns ? at->row : block->row,
           column = at->columns ? at->column + at->columns : block->column;
    for (; row < block->row + block->rows; row += LANES, column = block->column) {
        size_t end = smaller(block->column + block->columns, block->lower ? row + LANES : SIZE_MAX);
        if (column < end) {
            *at = (tile){.block = block,
                         .row = row,
                         .column = column,
                         .columns = smaller(block->kernel->tile, end - column)};
            if (row < block->taped_rows && column + at->columns <= row + LANES)
                at->tape = (real *)(block->tape + tape_length(block->kernel, row, LANES)) +
                           column * block->kernel->slot_count;
            return true;
        }
    }
    return false;
}

/* Steps through a block's tiles, starting from (tile){.block = block}. */
LEAF bool tile_next(tile *at) {
    if (!tile_step(at))
        return false;
    tile next = *at;
    const bound_kernel *kernel = at->block->kernel;
    if (at->tape && tile_step(&next)) {
        at->ahead = (const char *)next.tape;
        at->ahead_share = round_up(
            next.columns * kernel->slot_count * sizeof(real) / kernel->compiled->instruction_count + 1, 64);
    }
    return true;
}

/* The tape is used in bursts, each of which would wait for memory. So every instruction fetches a share of
 * the next tile's part, into the second level of cache. */
LEAF void tile_fetch_ahead(const tile *at, int instruction) {
    for (size_t byte = 0; at->ahead && byte < at->ahead_share; byte += 64)
        __builtin_prefetch(at->ahead + (size_t)instruction * at->ahead_share + byte, 0, 2);
}

/* Steps through the terms that the block asks for. */
LEAF bool tile_next_term(tile *at) {
    const program *compiled = at->block->kernel->compiled;
    int component = at->block->component;
    for (at->term = at->term ? at->term + 1 : compiled->terms;
         at->term < compiled->terms + compiled->term_count; at->term++)
        if (component == ALL_COMPONENTS || component == at->term->component)
            return true;
    return false;
}

LEAF real *tile_register(const tile *at, int bank, int instruction) {
    int slot = at->block->kernel->instructions[instruction].slots[bank];
    if (at->tape && slot != NO_SLOT)
        return at->tape + (size_t)slot * at->columns;
    return (real *)at->block->registers +
           (size_t)(bank * at->term->count + instruction - at->term->first) * at->block->kernel->tile;
}

/* The tile's part of a matrix that has the block's shape. */
LEAF real *tile_part(const tile *at, panels matrix) {
    return (real *)(matrix.data + (at->row - at->block->row) / LANES * matrix.stride) +
           (at->column - at->block->column);
}

/* One input or table at the tile's rows and at its columns. */
typedef struct {
    real a;
    const double *b;
} tile_operands;

LEAF tile_operands tile_input(const tile *at, int input) {
    const row_set *a = at->block->a, *b = at->block->b;
    return (tile_operands){*(const real *)(a->inputs + input * a->stride + at->row),
                           b->inputs + input * b->stride + at->column};
}

LEAF tile_operands tile_table(const tile *at, int distance, int which) {
    const row_set *a = at->block->a, *b = at->block->b;
    int table = 2 * at->block->kernel->distances[distance].table + which;
    return (tile_operands){*(const real *)(a->tables + table * a->stride + at->row),
                           b->tables + table * b->stride + at->column};
}

/* Squared differences are most of the distances, and loads and stores most of their cost, so several that
 * stand together share one pass over the tile. This counts them, from `first` up to `end`. */
enum { MOST_FUSED = 6 }; /* each takes two of AVX2's 16 registers */
#define FUSED_COUNTS(X) X(1) X(2) X(3) X(4) X(5) X(6)
LEAF int tile_fused_squares(const tile *at, int first, int end) {
    const program_distance *distances = at->block->kernel->compiled->distances + first;
    int count = 0;
    while (count < MOST_FUSED && first + count < end && distances[count].metric == METRIC_SQUARED)
        count++;
    return count;
}

/* The first two are summed over the columns. TO_SLOPES is by the inputs too, and keeps the columns apart. */
typedef enum { TO_CONSTANTS, TO_INPUTS, TO_SLOPES } destination;

/* The tile's part of slopes[input][the block's columns]. */
LEAF real *tile_slopes(real *slopes, const tile *at, int input) {
    return slopes + (size_t)input * at->block->columns + (at->column - at->block->column);
}

/* For a distance whose metric is shaped or tabled: q += weight * metric, and the reverse from q's adjoint. */
void PER_ISA(shaped_add)(real *q, const tile *at, const program_distance *distance, bool is_first);
void PER_ISA(shaped_pull)(real *sums, const tile *at, const program_distance *distance, const real *by_q,
                          double path_factor, destination to);

/* q = weight * metric, for any of the program's distances. */
void PER_ISA(tile_distance)(real *q, const tile *at, int index);

/* Runs the tile's term, keeping the values and slopes that its backward pass reads. */
void PER_ISA(run_term)(const tile *at);

#endif
