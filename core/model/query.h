/* A caller's points, as the back end takes them. */
#ifndef GPFIT_CORE_QUERY_H
#define GPFIT_CORE_QUERY_H

#include "core/data/encoder.h"
#include "core/model/model.h"

typedef struct {
    size_t count;
    const gpfit_table *table; /* NULL for raw points */
    const double *raw;        /* [count][raw inputs]; for a table, NULL unless asked for */
    double *owned_raw;
    size_t output; /* these two as the caller gave them */
    const size_t *outputs;
    gpfit_table *owned_table;
    encoded_rows encoded; /* its inputs; for a table, is_dropped too */
} query_points;

/* Release it whatever the status. */
gpfit_status query_read(query_points *query, gpfit_model *model, const gpfit_points *points, bool with_raw,
                        const gpfit_options *options, gpfit_error *error);
void query_release(query_points *query);

static inline const encoder_target *query_target(const query_points *query, const gpfit_model *model,
                                                 size_t point) {
    return encoder_target_at(model->definition->encoder, encoded_output(&query->encoded, point));
}

/* Sets values[count][width], which may be NULL, to NaN for rows that `empty_inputs: drop` leaves out. */
void query_blank_dropped(const query_points *query, double *values, size_t width);

/* Answers `asked`, whose count and points it fills in, from the model's posterior. */
gpfit_status query_answer(const query_points *query, gpfit_model *model, posterior_query asked,
                          gpfit_error *error);

#endif
