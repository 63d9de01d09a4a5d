/* Rows as inference sees them, after every transform. */
#ifndef GPFIT_CORE_DATASET_H
#define GPFIT_CORE_DATASET_H

#include "core/config/inference.h"
#include "core/likelihood/splits.h"
#include "kernels/compiler/program.h"

typedef struct {
    size_t rows, input_count;
    const double *inputs;      /* [rows][input_count], finite; labels are codes */
    const double *target;      /* [rows] */
    const double *known_noise; /* [rows] variances, or NULL */
    const input_unit *units;   /* [input_count], or NULL; see program_bind */
    double *storage;           /* what a copy's rows lie in, for its owner to free; otherwise NULL */
    solver_plan inference;
    const double *trials; /* [rows], where the target is a share of them; or the rows' weights; or NULL */
    const class_splits *splits; /* of the classes that the target codes; NULL or empty without any */
    size_t function;            /* which of them these rows are for */
} dataset;

static inline size_t dataset_function_count(const dataset *data) {
    return data->splits && data->splits->classes ? data->splits->classes - 1 : 1;
}

/* Whether a row tells anything about one of them. */
static inline bool dataset_row_reaches(const dataset *data, size_t row, size_t function) {
    return function == 0 || splits_side(data->splits, function, (size_t)data->target[row]);
}

static inline input_unit dataset_unit(const dataset *data, size_t input) {
    return data->units ? data->units[input] : (input_unit){0, 1};
}

/* Copies the rows of `head`, which may be NULL, and then `count` of source's: those listed, or else the
 * first. The units and the inference stay those of the first of the two. False without memory. */
bool dataset_copy(dataset *copy, const dataset *head, const dataset *source, const size_t *rows,
                  size_t count);

/* A view of `count` rows from `first` on. */
static inline dataset dataset_slice(const dataset *all, size_t first, size_t count) {
    return (dataset){count,
                     all->input_count,
                     all->inputs + first * all->input_count,
                     all->target + first,
                     all->known_noise ? all->known_noise + first : NULL,
                     all->units,
                     NULL,
                     all->inference,
                     all->trials ? all->trials + first : NULL,
                     all->splits,
                     all->function};
}

#endif
