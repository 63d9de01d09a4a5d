/* One model's matrix, built, factored and solved in the space of a single n x n array.
 *
 * K = L L' goes below the diagonal, and U = inverse(L)' on and above it, so that inverse(K) = U U'.
 * The rows that pad it to a whole panel are those of the identity. */
#ifndef GPFIT_KERNELS_CPU_LINEAR_SYSTEM_H
#define GPFIT_KERNELS_CPU_LINEAR_SYSTEM_H

#include "kernels/cpu/training_set.h"

typedef struct {
    cpu_engine engine;
    bound_kernel *kernel;
    panels matrix;
    double *pivots;   /* see panel_solve */
    double *whitened; /* z = inverse(L) residual */
    double *alpha;    /* U z */
    double *tables;
    double *registers; /* for each thread */
    size_t register_count;
    double *tape; /* lent, for builds that a backward pass follows; see pair_block */
    size_t tape_capacity;

    /* Set by linear_system_build. */
    const training_set *set;
    row_set rows; /* the set's, with tables */
    size_t order; /* the rows, padded */
    size_t taped_rows;
    const double *residual;
    double mean_diagonal;
} linear_system;

/* With room for up to `capacity` rows. */
linear_system *linear_system_create(const cpu_engine *engine, const program *compiled, size_t capacity,
                                    failure *cause);
void linear_system_free(linear_system *system);

/* Copies the factors of another's whole panels, whose rows begin this one's. Returns how many rows that is.
 */
size_t linear_system_inherit(linear_system *system, const linear_system *earlier);

/* Fills in K, from row `first` on. */
void linear_system_build(linear_system *system, const training_set *set, const backend_model *model,
                         size_t first, phase_times *phases);

/* Works out L and z, and if `inverts` also U and alpha, given those before row and column `first`.
 * False if K is not positive definite. */
bool linear_system_solve(linear_system *system, size_t first, bool inverts, phase_times *phases);

/* The rows of one task of that. */
size_t linear_system_strip(size_t order, const cpu_engine *engine);

/* x[rows][order] = x inverse(L)', for at most LARGEST_BLOCK rows, on the calling thread. */
void linear_system_whiten(const linear_system *system, panels x, size_t rows);

/* Of the rows after the first `given`, given those. */
double linear_system_log_likelihood(const linear_system *system, size_t given);

/* How the lower triangle is cut into tasks: strips of rows, each in a few pieces. It depends on the
 * order alone, so sums over tasks come out the same on any number of threads. */
typedef struct {
    size_t order, strip, strips, piece, pieces;
} task_grid;

task_grid task_grid_of(size_t order, size_t lanes);

/* Its own rows against themselves, for the caller to say which. */
pair_block linear_system_pairs(const linear_system *system, int worker);

/* The pairs of a task, whose index is below strips * pieces. It has no columns if it lies above the diagonal.
 */
pair_block linear_system_task(const linear_system *system, task_grid grid, size_t index, int worker);

/* Once it is inverted: alpha and the diagonal of K^-1, each [rows]. Either may be NULL. */
void linear_system_weights(const linear_system *system, double *alpha, double *inverse_diagonal);

#endif
