/* A table of the only points that may be suggested. */
#ifndef GPFIT_OPTIMIZER_CANDIDATES_H
#define GPFIT_OPTIMIZER_CANDIDATES_H

#include "core/config/config.h"
#include "core/optimizer/region.h"

typedef struct {
    gpfit_table *table;  /* NULL without a list */
    size_t *columns;     /* [setting_count] */
    size_t count;        /* of the rows that may be suggested */
    size_t barred_count; /* of those that follow them, and that only a limit on a listed value keeps out */
    size_t *rows;        /* [count + barred_count] */
    double *points;      /* [count + barred_count][setting_count] */
} candidate_list;

/* A `space` with a setting for each of the table's columns that is no result, not ignored, and none of the
 * `identifiers`. If those are NULL, they are the columns that do no more than name or number the rows. */
gpfit_status candidates_derive_space(const doc_node **space, arena *memory, const gpfit_table *table,
                                     const config_settings *settings, const data_names *identifiers,
                                     const gpfit_options *options, gpfit_error *error);

/* Fills in the rest from self->table, with a note of the rows that are left out. limited[constraint_count]
 * holds the column that each constraint limits, or SIZE_MAX. */
gpfit_status candidates_read(candidate_list *self, arena *memory, const region *allowed,
                             const size_t *limited, const gpfit_options *options, gpfit_error *error);

/* Whether a logged point could be a listed one, rounded. */
bool candidates_round_to(const search_space *space, const double *listed, const double *logged);

/* The nearest candidate, barred or not, that rounds to a logged point; SIZE_MAX if none does. */
size_t candidates_find(const candidate_list *self, const search_space *space, const double *logged);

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
