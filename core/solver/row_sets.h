/* Sets of a table's rows, evaluated as one batch. */
#ifndef GPFIT_CORE_ROW_SETS_H
#define GPFIT_CORE_ROW_SETS_H

#include "core/solver/row_tree.h"
#include "core/solver/solver.h"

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

/* Fills every set so, on threads: with leaves[count] and the rows ranked before each, or else with the leaves
 * from `first` on and any rows. */
bool row_sets_add_leaves(row_sets *sets, const row_tree *tree, const size_t *leaves, size_t first,
                         size_t neighbours, failure *cause);

/* For work that stays on the CPU beside a GPU. */
int host_threads(const backend *hardware);

/* The last two give alpha and W's diagonal; the last of the whole sets, as if no row were given. */
typedef enum { SETS_VALUE, SETS_GRADIENT, SETS_VECTORS, SETS_WEIGHTS } sets_output;

/* Leaves in sets->evaluations those from `first` on, and gives their number; 0 on failure. */
size_t row_sets_evaluate(row_sets *sets, size_t first, const backend_model *model, sets_output output,
                         phase_times *phases, failure *cause);

/* alpha[rows] and the diagonal of K^-1, each row's from the set that has it among its own, with that set's
 * given rows beside it. Either may be NULL. Adds the sets' whole likelihoods to *log_likelihood. */
bool row_sets_weigh(row_sets *sets, const backend_model *model, double *alpha, double *inverse_diagonal,
                    double *log_likelihood, failure *cause);

/* A table's likelihood is `weight` times the sum over these sets, of their own rows' given the others. It
 * must stay where it was made. */
struct row_cover {
    backend_dataset all;
    const double *target; /* of those rows: it breaks ties among those with the same inputs */
    row_sets near, scattered;
    double weight;
};

void row_cover_release(row_cover *cover);

#endif
