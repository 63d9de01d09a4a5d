/* The CPU's side of kernels/rank.h. */
#ifndef GPFIT_KERNELS_CPU_RANK_H
#define GPFIT_KERNELS_CPU_RANK_H

#include "kernels/cpu/gram.h"
#include "kernels/cpu/training_set.h"
#include "kernels/rank.h"

extern const rank_operations cpu_rank_operations;

typedef struct {
    rank_factor base;
    cpu_engine engine;
    bound_kernel *kernel;
    training_set set;
    row_set all, chosen; /* the second has the pivots and candidates */
    panels factor;       /* F, and below it U */
    panels at_pivots;    /* F at the candidates, and then at the new pivots */
    panels undo;         /* minus the inverse of their own factor */
    panels scratch;      /* [threads][2][RANK_STRIP][most] */
    double *registers;

    /* Once it is solved. */
    gram_matrix turned; /* its rows are F' D^-1/2 */
    panels inverse;     /* M^-1 */
} cpu_rank;

bool cpu_rank_differentiate(rank_factor *base, backend_evaluation *evaluation, failure *cause);

pair_block cpu_rank_pairs(const cpu_rank *self, const row_set *a, const row_set *b, int worker);
panels cpu_rank_scratch(const cpu_rank *self, int worker, size_t which);

/* c[rows][columns] -= a b', over `depth` columns of each, for at most a strip of rows. */
void cpu_rank_subtract(const cpu_rank *self, panels c, panels a, panels b, size_t rows, size_t columns,
                       size_t depth);

/* out[rows] = matrix[rows][columns] vector */
void cpu_rank_apply(double *out, const cpu_rank *self, panels matrix, size_t rows, size_t columns,
                    const double *vector);

static inline panels cpu_rank_triangle(const cpu_rank *self) {
    return panels_from(self->factor, self->base.order, 0);
}

#endif
