/* What the host and the GPU's kernels agree on: shapes, layouts, and the one argument of each kernel.
 *
 * This text is compiled into both, so it includes nothing. Every pointer is to device memory.
 * Matrices are column-major, and symmetric ones keep their lower triangle. Inputs are stored in
 * tiles of WARP rows, [tile][input][row in the tile], so that a warp reads one input of its rows
 * in one access, at an offset known when the kernel is compiled. */
#ifndef GPFIT_KERNELS_CUDA_LAUNCH_H
#define GPFIT_KERNELS_CUDA_LAUNCH_H

enum {
    WARP = 32,
    BLOCK_WARPS = 4,
    BLOCK_THREADS = WARP * BLOCK_WARPS, /* of every kernel */
    TILE_STRIPS = WARP / BLOCK_WARPS,   /* a block takes WARP rows by BLOCK_WARPS columns of a tile */
    SLOT_GROUP = 8                      /* how many sums a warp reduces at once */
};

/* The first sums of the backward kernel. Those of the program's free constants follow. */
enum { SLOT_W_TRACE, SLOT_ALPHA_SUM, FIRST_CONSTANT_SLOT };

enum { WANTS_VALUE, WANTS_WEIGHTS, WANTS_GRADIENT };

typedef struct {
    const double *inputs, *residual, *variance, *constants;
    long rows;
    long given, wants; /* which only the fused kernel reads */
} cuda_model;

typedef struct {
    double log_determinant, quadratic_form, diagonal_sum;
    long info;
} cuda_summary;

/* Models that are evaluated together. Each has a bordered matrix of the same order,
 *     [ K  0  r ]
 *     [ 0  I  0 ]      r is the residual, and c huge.
 *     [ r' 0  c ]
 * The last row of its Cholesky factor is L^-1 r, and that of its inverse is a multiple of
 * alpha = K^-1 r, beside K^-1 itself. So no system is solved, and models may differ in rows. */
typedef struct {
    const cuda_model *models;
    double *matrices;        /* [models][order][leading] */
    double *vectors;         /* [models][leading]: the diagonal of K, and later alpha */
    double *w_diagonals;     /* [models][leading] */
    double *sums;            /* [models][warps of the grid][slots] */
    const int *info;         /* [models], from the factorization */
    cuda_summary *summaries; /* [models] */
    long order, leading, strips;

    /* If there are columns, the backward kernel pairs each with all the model's rows, and makes its sums
     * apart: `sums` is [models][columns of the grid][slots + row_parameters]. Without inputs of their own,
     * they are the model's rows. The weights are `vectors`, where a leading dimension of 0 repeats one
     * column. */
    long columns;
    const double *column_inputs;
    long weights_leading;

    const double *row_slopes; /* [models][order][2][row_parameters]: see backend_evaluation */
    long row_parameters;
} cuda_wave_job;

/* totals[item][slot] = the sum of sums[item][warp][slot] over the warps. */
typedef struct {
    double *totals;
    const double *sums;
    long warps, slots;
} cuda_gather_job;

/* Column j comes from column picks[j], and is multiplied by scales[j]; each if it is given. */
typedef struct {
    double *to;
    const double *from;
    long rows, to_leading, from_leading;
    const long *picks;
    const double *scales;
} cuda_copy_job;

/* Column j of each matrix becomes the unit vector of row ones[j], or of row j without `ones`. */
typedef struct {
    double *matrices;
    const long *ones;
    long rows, leading, stride;
} cuda_identity_job;

typedef enum { CROSS_RECTANGLE, CROSS_LOWER, CROSS_DIAGONAL } cuda_cross_shape;

/* out[i, j] = k(left[left_first + i], right[right_first + j]), plus noise[i], if given, where i = j.
 * CROSS_DIAGONAL has one column, of each left row with itself. */
typedef struct {
    double *out;
    const double *left, *right, *constants, *noise;
    long rows, leading, left_first, right_first;
    long shape; /* a cuda_cross_shape */
} cuda_cross_job;

/* out[j] = column j of left . column j / share of right. A leading dimension of 0 repeats one column. */
typedef struct {
    double *out;
    const double *left, *right;
    long rows, columns, left_leading, right_leading, share;
} cuda_dots_job;

/* The groups of kernels/groups.h, each of `shared` inducing points and `width` members. A missing member has
 * a row of the identity. */
typedef struct {
    cuda_model table, shared; /* the constants are the first's, and the second has no variances */
    const long *members;      /* [groups][width] */
    const double *points, *point_constants; /* `sides` for each group */
    double *matrices;                       /* [groups][order][leading] */
    double *residuals;                      /* [groups][leading] */
    double *
        right_sides; /* [groups][sides][leading]: k at the points, or without any the members' unit vectors */
    long width, sides, leading;
    double nugget, jitter; /* the inducing points' variance, and what is added to the members' */
} cuda_groups_job;

/* For each point p, with k differentiated by its first argument:
 *     factor * (sum over rows i of weights[i, p] k'(p, i)) + own_weight * k'(p, p) */
typedef struct {
    double *sums; /* [points][warps of a point][slots] */
    const double *points, *inputs, *constants, *weights;
    long rows, leading;
    double factor, own_weight;
} cuda_slopes_job;

#endif
