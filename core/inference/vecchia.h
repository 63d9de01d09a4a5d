/* Block Vecchia inference, as a back end that stands on another. For the files of this folder alone.
 *
 * The rows are cut into compact blocks, in a random order, and each block is conditioned on its nearest
 * earlier rows in place of all of them. So the likelihood is a sum over many small exact ones. A prediction
 * is exact inference from its nearest rows, and from inducing points that sum up all the others. */
#ifndef GPFIT_CORE_VECCHIA_H
#define GPFIT_CORE_VECCHIA_H

#include "core/data/dataset.h"
#include "core/inference/row_tree.h"

typedef struct {
    backend base;
    backend *exact;
    approximation sizes;
    const double *target; /* of a batch's one dataset */
} vecchia;

/* What serves `data`: the engine itself if its inference is exact, or else `wrapper`, which this fills in. */
backend *vecchia_or_exact(vecchia *wrapper, backend *engine, const dataset *data);

/* ---- Sets of rows, evaluated as one batch ---- */

typedef struct {
    size_t count, width;       /* no set has more rows than the width */
    backend_dataset *datasets; /* [count] */
    size_t *given;             /* [count] the first rows of each, which only condition the rest */
    uint32_t *rows;            /* [count][width] */
    double *inputs;            /* [count][width][input_count] */
    backend *exact;
    backend_batch *batch; /* made when it is first evaluated */
    const program *compiled;
    const backend_dataset *all;

    backend_evaluation *evaluations; /* [ROW_SETS_AT_ONCE] */
    double *numbers;                 /* for each of those: four vectors and a gradient */
} row_sets;

enum { ROW_SETS_AT_ONCE = 512 };

/* Empty sets. Release them whatever the result. */
bool row_sets_create(row_sets *sets, backend *exact, const program *compiled, const backend_dataset *all,
                     size_t count, size_t width, failure *cause);
void row_sets_release(row_sets *sets);
void row_sets_add_row(row_sets *sets, size_t set, size_t row);

/* Fills a set with a leaf's nearest rows among those ranked before `before`, as given, and then its own. */
bool row_sets_add_leaf(row_sets *sets, size_t set, row_tree *tree, size_t leaf, size_t neighbours,
                       uint32_t before, failure *cause);

typedef enum { SETS_VALUE, SETS_GRADIENT, SETS_VECTORS } sets_output;

/* Leaves in sets->evaluations those from `first` on, and gives their number; 0 on failure. */
size_t row_sets_evaluate(row_sets *sets, size_t first, const backend_model *model, sets_output output,
                         phase_times *phases, failure *cause);

/* ---- The posterior ---- */

/* Values u of the function at a few rows, and what all the rows say of them. */
typedef struct {
    size_t count;
    double nugget;      /* their noise variance */
    double *inputs;     /* [count][input_count] */
    double *mean;       /* [count] */
    double *covariance; /* [count][count] */
} inducing_points;

/* Up to `most`. The caller frees `inputs`, which holds the others too, whatever the result. */
bool inducing_points_fit(inducing_points *points, size_t most, backend *exact, const program *compiled,
                         const backend_dataset *data, const backend_model *model, const row_tree *tree,
                         failure *cause);

typedef struct {
    const vecchia *owner;
    approximation sizes;
    const program *compiled;
    backend_dataset data;
    backend_model model;
    row_tree tree; /* these two are made when they are needed */
    inducing_points inducing;
    size_t skipped; /* of a point's nearest rows, for judging predictions at training rows */

    /* The latest neighbourhood, which the next point often shares. */
    backend_posterior *local;
    uint32_t *local_rows;
    size_t local_count, local_inducing;
    double *local_numbers;
} vecchia_posterior;

bool vecchia_posterior_prepare(vecchia_posterior *self, failure *cause); /* builds the tree */
bool vecchia_predict(backend_posterior *posterior, const posterior_query *query, failure *cause);
bool vecchia_inverse_block(backend_posterior *posterior, const size_t *rows, size_t count, double *block,
                           failure *cause);
void vecchia_forget_neighbourhood(vecchia_posterior *self);

#endif
