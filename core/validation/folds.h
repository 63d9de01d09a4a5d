/* Which training rows are held out together. */
#ifndef GPFIT_CORE_FOLDS_H
#define GPFIT_CORE_FOLDS_H

#include "gpfit/analysis.h"

typedef struct {
    size_t rows, count;
    size_t *order; /* [rows] by fold; forward, after the earliest rows, which are never tested */
    size_t *first; /* [count + 1]: fold k is order[first[k]] up to order[first[k + 1]] */
    size_t *unit;  /* [rows] the row, group or period whose errors count as one draw in a standard error */
    size_t unit_count;
    bool forward; /* a fold is predicted from the rows before it alone */
} fold_set;

/* table_rows[rows] are the training rows' places in the table. Release the folds whatever the status. */
gpfit_status folds_make(fold_set *set, const gpfit_cv_settings *settings, const gpfit_table *table,
                        const size_t *table_rows, size_t rows, gpfit_error *error);
void folds_release(fold_set *set);

static inline size_t fold_size(const fold_set *folds, size_t fold) {
    return folds->first[fold + 1] - folds->first[fold];
}

static inline const size_t *fold_rows(const fold_set *folds, size_t fold) {
    return folds->order + folds->first[fold];
}

/* Puts the rows that a fold is predicted from, in their own order, in training[rows], and counts them. */
size_t fold_training_rows(const fold_set *set, size_t fold, size_t *training);

#endif
