/* A table of the only points that may be suggested. */
#ifndef GPFIT_OPTIMIZER_CANDIDATES_H
#define GPFIT_OPTIMIZER_CANDIDATES_H

#include "core/config/config.h"
#include "core/optimizer/region.h"

typedef struct {
    gpfit_table *table; /* NULL without a list */
    size_t *columns;    /* [setting_count] */
    size_t count;       /* of the rows that lie in the region */
    size_t *rows;       /* [count] */
    double *points;     /* [count][setting_count] */
} candidate_list;

/* A `space` with a setting for each of the table's columns that is neither a result nor ignored. */
gpfit_status candidates_derive_space(const doc_node **space, arena *memory, const gpfit_table *table,
                                     const config_settings *settings, gpfit_error *error);

/* Fills in the rest from self->table, with a note of the rows that lie outside the region. */
gpfit_status candidates_read(candidate_list *self, arena *memory, const region *allowed,
                             const gpfit_options *options, gpfit_error *error);

/* An error unless some candidate has the values of the region's fixed settings. */
gpfit_status candidates_check_fixed(const candidate_list *self, const region *allowed, gpfit_error *error);

/* The rows at points[count] as they are written, without the columns of results. */
gpfit_status candidates_tabulate(gpfit_table **copy, const candidate_list *self,
                                 const config_settings *settings, const double *points, size_t count,
                                 gpfit_error *error);

/* Gives `trials`, whose rows are at points[rows], the list's further columns, such as names: those that `log`
 * has, or all if it is NULL. They are empty for a point that is no candidate. */
gpfit_status candidates_add_names(gpfit_table *trials, const candidate_list *self,
                                  const config_settings *settings, const double *const *points,
                                  const gpfit_table *log, gpfit_error *error);

#endif
