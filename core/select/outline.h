/* What a table shows before any fit, and what its config leaves open. */
#ifndef GPFIT_CORE_OUTLINE_H
#define GPFIT_CORE_OUTLINE_H

#include "core/model/model.h"

enum { MOST_SEASONS = 2 };

typedef enum { COLUMN_NUMBER, COLUMN_LABELS, COLUMN_TIME, COLUMN_IDENTIFIER } column_role;

typedef struct {
    const char *name;
    column_role role;
    int input;   /* of the model that was outlined; -1 for a latitude or longitude */
    double knee; /* of its logarithm, if it is skewed enough for one; or 0 */
} outline_column;

typedef struct {
    transform
        scales[TRANSFORM_KINDS]; /* the first is always possible, and the others if they have their kind */
    transform steep; /* a square root, if there are many zeros that lie apart from the rest; or none */
    bool is_skewed, is_often_zero;
} outline_target;

typedef struct {
    const gpfit_config *asked;
    const definition *start; /* of that config */
    outline_column *columns; /* all inputs, but for the labels of outputs */
    size_t column_count, counts[COLUMN_IDENTIFIER + 1];
    outline_target *targets; /* [outputs] */
    size_t outputs;
    bool is_yes_or_no, has_skewed_inputs;
    bool may_count;       /* it is a series of whole numbers that are often 0 */
    double reach_of_zero; /* no prediction above it counts as a 0 */
    bool may_scale_target, may_set_priors;
    const outline_column *time;        /* NULL unless it is a series */
    const char *seasons[MOST_SEASONS]; /* durations that the calendar suggests, such as 7d; or NULL */
} outline;

/* It points into the arena and the model. False without memory. */
bool outline_make(outline *self, arena *memory, const gpfit_model *start);

#endif
