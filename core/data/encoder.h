/* From a table's cells to the rows that a back end sees.
 *
 *     raw columns -> features -> log, fill, normalize (or label codes) -> inputs
 *
 * In order: encoder_create; encoder_add_input for each column that a leaf reads; encoder_usable_rows;
 * encoder_fit (or encoder_restore); and then any number of encoder_encode and encoder_encode_points.
 * Functions that take a const encoder may run on several threads at once.
 * Wherever `rows` and `count` pick rows of a table, NULL stands for the first `count`. */
#ifndef GPFIT_CORE_ENCODER_H
#define GPFIT_CORE_ENCODER_H

#include <jansson.h>

#include "core/config/data_spec.h"
#include "core/data/dataset.h"
#include "core/likelihood/splits.h"
#include "core/table/table.h"

typedef struct encoder encoder;

/* ---- Setting up ---- */

/* A copy of the table, as the encoder takes it. With several outputs, each row is there once for each of
 * them, and the column OUTPUT_COLUMN says for which. A table that has that column is copied as it is. */
#define OUTPUT_COLUMN "(" OUTPUT_NAME ")"
gpfit_status table_stack_outputs(gpfit_table **stacked, const gpfit_table *table, const data_spec *spec,
                                 gpfit_error *error);

/* Whether two rows of a stacked table are outputs of one row. */
bool table_rows_are_twins(const gpfit_table *table, size_t a, size_t b);

/* Resolves the spec's names against the table. The spec must outlive the encoder; the table need not. */
gpfit_status encoder_create(encoder **created, const data_spec *spec, const gpfit_table *table,
                            gpfit_error *error);
void encoder_free(encoder *self);

/* One of "all inputs". */
typedef struct {
    const char *name; /* as the config spells it, or else as the table does */
    bool is_text;
    bool is_used; /* by any encoder_add_input so far */
} encoder_candidate;

size_t encoder_candidate_count(const encoder *self);
encoder_candidate encoder_candidate_at(const encoder *self, size_t index);

/* Gives the index of the input that reads a column or feature, as labels or as numbers, and adds it if
 * it is new. An unknown name (with the nearest), or the target, is an error at the name's place. */
gpfit_status encoder_add_input(encoder *self, data_name name, bool as_labels, int *index, gpfit_error *error);

/* The latitude and longitude of data.coordinates together are three inputs: km east, north and up from the
 * middle of the rows. Distances in them are chords, and no shift of longitude changes them. */
enum { PLACE_AXES = 3 };
bool encoder_is_degrees(const encoder *self, data_name name);
void encoder_add_place(encoder *self, int inputs[PLACE_AXES]);

/* ---- Choosing rows ---- */

typedef enum {
    ROW_USABLE,
    ROW_NO_TARGET,   /* outside a log of trials: the target is empty or missing */
    ROW_EMPTY_INPUT, /* left out by empty_inputs: drop */
    ROW_UNWANTED,    /* by data.where */
    ROW_FAILED,      /* in a log of trials, as are the rest */
    ROW_STOPPED,     /* before the last step; usable if the step is an input */
    ROW_FORGOTTEN,
    ROW_RUNNING,
    ROW_STATE_COUNT
} row_state;

/* states[rows of the table]. */
gpfit_status encoder_row_states(const encoder *self, const gpfit_table *table, row_state *states,
                                gpfit_error *error);

/* A note if rows that count as running are, by another column, known to have ended. */
void encoder_note_ended_trials(const gpfit_table *table, const row_state *states,
                               const gpfit_options *options);

/* The usable rows, in an array for the caller to free, with a note (if `options` is not NULL) of how
 * many were left out and why. There may be none. */
gpfit_status encoder_usable_rows(const encoder *self, const gpfit_table *table, size_t **rows, size_t *count,
                                 const gpfit_options *options, gpfit_error *error);

/* ---- Fitting ---- */

/* The next encoder_fit starts from the labels of one of `whole`'s inputs, in their order. Both encoders are
 * for tables with the same columns. */
void encoder_inherit_labels(encoder *self, const encoder *whole, size_t input);

/* Learns labels, ranges and the target's scale from usable rows, of which there may be none. It forgets
 * any earlier fit; after a failure, the encoder is good for nothing but another fit. */
gpfit_status encoder_fit(encoder *self, const gpfit_table *table, const size_t *rows, size_t count,
                         gpfit_error *error);

/* Notes what is odd about the fitted labels: amounts with a unit, two that look alike,
 * or an `equals` that matches no row. */
void encoder_note_labels(const encoder *self, const gpfit_options *options);

/* input = (scale(x) - offset) / span, for a number. */
typedef struct {
    const char *name;
    bool as_labels, is_log, is_date;
    transform scale;        /* the logarithm with its knee, or the identity */
    const char *place_name; /* what a place's axes are called together; otherwise NULL */
    int place_axis;         /* from 1 to PLACE_AXES; 0 for any other input */
    double offset, span;    /* 0 and 1 for labels, and with normalize: false */
    double least, greatest; /* after log, before normalizing: a setting's range, or else the rows' */
    double range;           /* greatest - least, or 1 if that is 0: the span that normalizing would use */
} encoder_input;

size_t encoder_input_count(const encoder *self);
const encoder_input *encoder_input_at(const encoder *self, size_t index);

/* The fitted labels of an input, by their codes. False if it is a feature, which has none. */
bool encoder_input_labels(const encoder *self, size_t index, char *const **labels, size_t *count);

/* y = (scale(target) - centre) / spread. */
typedef struct {
    const char *name;
    bool is_log;            /* the scale is the logarithm, and no more */
    double centre, spread;  /* 0 and 1 with standardize: false, and for classes and counts */
    double mean, deviation; /* what standardizing would use */
    transform scale;
} encoder_target;

size_t encoder_output_count(const encoder *self); /* at least 1 */
const encoder_target *encoder_target_at(const encoder *self, size_t output);

/* The input that tells the outputs apart, which no raw column feeds; -1 unless data.target is a list. */
int encoder_output_input(const encoder *self);

/* Whether every target is a column of labels, and not of amounts that are written with a unit. */
bool encoder_targets_hold_words(const encoder *self, const gpfit_table *table);

/* The classes of an output, which has none if it is a number. Of two, the second is the one whose probability
 * is predicted, and a label is NULL if no training row had it. */
size_t encoder_class_count(const encoder *self, size_t output);
const char *encoder_class(const encoder *self, size_t output, size_t code);

/* The next encoder_fit keeps the classes of `whole`, even those that its own rows lack. False without memory.
 */
bool encoder_inherit_classes(encoder *self, const encoder *whole);

/* Under a family of several classes, their tree: learned from the encoded training rows, or else restored. */
bool encoder_learn_splits(encoder *self, const dataset *rows); /* false without memory */
class_splits encoder_splits(const encoder *self);

/* Between the target's own units and y. */
double encoder_target_encode(const encoder_target *target, double own);
double encoder_target_decode(const encoder_target *target, double y);

/* ---- Tables ---- */

typedef struct {
    dataset data;        /* points into the arrays below */
    double *inputs;      /* [rows][input_count] */
    double *target;      /* [rows] y */
    double *own_target;  /* [rows] in the target's own units */
    double *known_noise; /* [rows] variances of y; NULL without data.noise_variance */
    double *trials;      /* [rows], of which the target is then a share; NULL without data.trials */
    size_t *outputs;     /* [rows] which one each row is for; NULL if all are for the first */
    bool *is_dropped;    /* [rows]: an input is empty under empty_inputs: drop, and holds its middle */
    bool *is_gap; /* [rows][input_count]: an empty cell under empty_inputs: auto; NULL if there is none */
    double *noise_with_gaps; /* [rows] or NULL: see core/definition/gaps.h */
    size_t unseen_count;     /* cells with a label that training did not have */
    char unseen[1000];       /* a warning that names the first of them and its place */
} encoded_rows;

static inline size_t encoded_output(const encoded_rows *encoded, size_t row) {
    return encoded->outputs ? encoded->outputs[row] : 0;
}

/* Matches columns by name. With `with_target` every row must be usable; without, the table needs no
 * target, and target, own_target and known_noise are NULL. An unseen label gets a code of its own,
 * the same each time, so rows can be added to a model without another fit. */
gpfit_status encoder_encode(encoded_rows *encoded, const encoder *self, const gpfit_table *table,
                            const size_t *rows, size_t count, bool with_target, gpfit_error *error);
void encoded_rows_release(encoded_rows *encoded);

/* Drops the bounds of predictions that these training rows pass. */
void encoder_widen_bounds(encoder *self, const encoded_rows *training);

/* values[count]: the target in its own units, or NaN where a row has none. */
gpfit_status encoder_read_target(double *values, const encoder *self, const gpfit_table *table,
                                 const size_t *rows, size_t count, gpfit_error *error);

/* ---- Raw points: one double for each raw column that the inputs depend on ----
 *
 * They are in the table's order, or that of the space if there is one. A number or date is itself, in its
 * own units; text is an index into `labels`; and NaN is an empty cell. */
typedef struct {
    const char *name;
    bool is_text;   /* its values are indices into `labels` */
    bool is_smooth; /* some input reads it as a number */
    bool is_date;
    bool is_log;            /* the inputs read it only through its logarithm */
    bool is_degrees;        /* a latitude or longitude */
    size_t coordinate;      /* its place in data.coordinates, from 1, the longitude first; or 0 */
    int setting;            /* an index into data_spec.settings, or -1 */
    double least, greatest; /* in own units: a setting's range, or else the rows' */
    char **labels;          /* if anything reads it as labels: choices first, then as the rows have them */
    size_t label_count;
} encoder_raw;

size_t encoder_raw_count(const encoder *self);
const encoder_raw *encoder_raw_at(const encoder *self, size_t index);

bool encoder_find_raw(const encoder *self, const char *name, size_t *index);

/* Lists in raws[raw_count] those that an input is made from. False without memory. */
bool encoder_input_raws(const encoder *self, size_t input, int *raws, size_t *count);

/* The spacing of a raw column of times that lie too close for their numbers of years; otherwise zeros. False
 * without memory. */
bool encoder_blurred_times(time_spacing *spacing, const encoder *self, size_t index,
                           const gpfit_table *table);

/* Notes each such column. False without memory. */
bool encoder_note_times(const encoder *self, const gpfit_table *table, const gpfit_options *options);

/* The raw value that stands for a label or choice in that column, seen before or not. */
double encoder_raw_value(const encoder *self, size_t index, const char *label);

/* points[count][raw_count] from a table. */
gpfit_status encoder_read_points(double *points, const encoder *self, const gpfit_table *table,
                                 const size_t *rows, size_t count, gpfit_error *error);

/* inputs[count][input_count] from points[count][raw_count]. */
gpfit_status encoder_encode_points(double *inputs, const encoder *self, const double *points, size_t count,
                                   gpfit_error *error);
/* The same into encoded->inputs, which the caller has allocated, with the gaps marked. */
gpfit_status encoder_encode_gapped_points(encoded_rows *encoded, const encoder *self, const double *points,
                                          size_t count, gpfit_error *error);

/* The chain rule through transforms and features: raw_gradient[count][sets][raw_count], by own units, from
 * input_gradient[sets][count][input_count]. It is 0 by labels and empty cells. */
gpfit_status encoder_pull_back(double *raw_gradient, const encoder *self, const double *points,
                               const double *input_gradient, size_t count, size_t sets, gpfit_error *error);

/* ---- Saving ----
 *
 * A saved model holds its config, the columns that it reads, and encoder_to_json. Loading sets an
 * encoder up from that config and table as before, and calls encoder_restore for encoder_fit. */

/* One for each column of the table that it was made for, for the caller to free; NULL without memory.
 * Kinds decide what "all inputs" are, so they are as they were before any rows were added. */
column_use *encoder_column_uses(const encoder *self, const gpfit_table *table);

/* What encoder_fit learned; NULL without memory. */
json_t *encoder_to_json(const encoder *self);

/* Trusts nothing, and checks that the JSON is for these inputs. `file` names it in messages. */
gpfit_status encoder_restore(encoder *self, const json_t *json, const char *file, gpfit_error *error);

#endif
