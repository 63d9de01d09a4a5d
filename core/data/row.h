/* One row at a time, from a table or from raw points, through the encoder's nodes. */
#ifndef GPFIT_CORE_ROW_H
#define GPFIT_CORE_ROW_H

#include "core/data/graph.h"

typedef struct {
    double value;   /* NaN if it is empty */
    double code;    /* of a source's label */
    double adjoint; /* the derivative by the value, in a backward pass */
    int blame;      /* the source whose empty cell makes this one empty; NO_NODE for an inactive setting */
    size_t column;  /* a source's, in the table; NO_COLUMN if that lacks it */
    bool is_inactive;
} row_slot;

#define NO_COLUMN SIZE_MAX

typedef struct {
    const encoder *plan;
    const gpfit_table *table; /* NULL for raw points */
    size_t row;               /* of the table, or the point's index */
    size_t output;            /* that this row is for; the first, where the target is not read */
    row_slot *slots;          /* one for each node */
} row_cursor;

/* Finds the columns that those purposes need. The cursor needs closing even after a failure. */
gpfit_status row_open(row_cursor *cursor, const encoder *plan, const gpfit_table *table, unsigned purposes,
                      gpfit_error *error);
void row_close(row_cursor *cursor);

/* Moves to a row of the table, and works out which of its settings are inactive. */
void row_seek(row_cursor *cursor, size_t row);

/* A source's label in the current row; empty if it is inactive. */
const char *row_label(const row_cursor *cursor, size_t source, char scratch[GPFIT_NUMBER_SIZE]);

/* Reads the current row's sources, and works out the features, that those purposes need. */
gpfit_status row_read(row_cursor *cursor, unsigned purposes, gpfit_error *error);

/* The same for the inputs, from point[raw_count]. */
gpfit_status row_read_point(row_cursor *cursor, size_t index, const double *point, gpfit_error *error);

/* A numeric input after its logarithm, before it is normalized. NaN if it is empty and may be. */
gpfit_status row_input(const row_cursor *cursor, size_t input, double *value, gpfit_error *error);

/* Whether a numeric input is empty, other than by an inactive setting. */
bool row_has_empty_input(const row_cursor *cursor);

const char *row_target_label(const row_cursor *cursor, char scratch[GPFIT_NUMBER_SIZE]);

/* The target in its own units, its share of the trials, or the code of its class. It must be there, and suit
 * the transform and the likelihood. */
gpfit_status row_target(const row_cursor *cursor, double *value, gpfit_error *error);

/* Learns the classes from some rows. */
gpfit_status classes_learn(encoder *self, row_cursor *cursor, const size_t *rows, size_t count,
                           gpfit_error *error);

/* The cell, in the current row, that a node's value goes back to. */
place row_place(const row_cursor *cursor, int node);

static inline int row_target_node(const row_cursor *cursor) {
    return cursor->plan->target_nodes[cursor->output];
}

static inline int row_companion_node(const row_cursor *cursor) {
    return cursor->plan->companion_nodes[cursor->output];
}

static inline const encoder_target *row_target_scale(const row_cursor *cursor) {
    return &cursor->plan->targets[cursor->output];
}

static inline size_t picked_row(const size_t *rows, size_t index) {
    return rows ? rows[index] : index;
}

#endif
