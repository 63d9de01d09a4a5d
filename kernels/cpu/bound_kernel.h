/* A program with its constants, and the rows that it runs on, as the tile interpreter reads them. */
#ifndef GPFIT_KERNELS_CPU_BOUND_KERNEL_H
#define GPFIT_KERNELS_CPU_BOUND_KERNEL_H

#include "kernels/backend.h"

enum { NO_TABLE = -1, NO_SLOT = -1, TERM_ADJOINT = -1 };

/* Each instruction of a term has a register, one tile long, in each of these banks. */
enum { BANK_VALUE, BANK_SLOPE, BANK_ADJOINT, BANK_SHAPE_SLOPE, BANK_COUNT };

/* The operands of a sum share its adjoint: theirs differ from it only by a coefficient, which is
 * the same for all pairs, and so is applied once, as part of a path factor. */
typedef struct {
    int adjoint;           /* the instruction whose adjoint register this one reads, or TERM_ADJOINT */
    double path_factor;    /* the product of the coefficients above it */
    bool has_tables;       /* a separable leaf whose tables are in range */
    bool is_summand;       /* an operand of a sum, or a whole term */
    int slots[BANK_COUNT]; /* where a tape keeps each of its registers, or NO_SLOT */
} bound_instruction;

typedef struct {
    int table;       /* a pair of per-row tables (sine and cosine, or exponentials), or NO_TABLE */
    double rate;     /* of a separable leaf whose tables are in range: s = rate |a - b|; else 0 */
    double value[2]; /* k = (1 + value[0] d + value[1] d^2) exp(-rate d), with d = |a - b| */
    double slope[3]; /* dk/dweight = (slope[0] d + slope[1] d^2 + slope[2] d^3) exp(-rate d) */
} bound_distance;

typedef struct {
    const program *compiled;
    double *constants;
    double *path_factors; /* for each constant */
    bound_instruction *instructions;
    bound_distance *distances;
    int *table_distances; /* which distance each pair of tables serves */
    size_t table_count;
    size_t longest_term; /* in instructions */
    size_t tile;         /* columns */
    size_t slot_count;   /* the numbers for each pair that the backward pass reads of the forward one */
    double operations;   /* see program_operations */
} bound_kernel;

/* Rows by columns, padded to a whole panel with copies of the last. */
typedef struct {
    size_t count, stride;
    double *inputs; /* [input_count][stride] */
    double *tables; /* [table_count][2][stride], where they have been made */
} row_set;

typedef struct {
    double centre, half_width;
} input_range;

bound_kernel *bound_kernel_create(const program *compiled, size_t lanes);
void bound_kernel_free(bound_kernel *kernel);

/* `ranges` are those of the training rows. */
void bound_kernel_set(bound_kernel *kernel, const double *values, const input_unit *units,
                      const input_range *ranges);

/* How many doubles of scratch a thread needs to run it. */
size_t bound_kernel_registers(const bound_kernel *kernel, size_t lanes);

#endif
