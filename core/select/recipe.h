/* A candidate model as a value: what it adds to the config that was given. */
#ifndef GPFIT_CORE_RECIPE_H
#define GPFIT_CORE_RECIPE_H

#include "core/select/outline.h"

/* The terms of its kernel. Beside terms of time, those over all inputs leave the time out. */
typedef enum {
    TERM_SMOOTH = 1 << 0, /* the model that the choice starts from */
    TERM_ROUGH = 1 << 1,
    TERM_LINES = 1 << 2,
    TERM_FLAT = 1 << 3,
    TERM_APART = 1 << 4, /* one for each output */
    TERM_TREND = 1 << 5,
    TERM_SLOPE = 1 << 6, /* a trend that bends little */
    TERM_BEND = 1 << 7,
    TERM_DRIFT = 1 << 8,
    TERM_LEVEL = 1 << 9,   /* a random walk */
    TERM_SWINGS = 1 << 10, /* one that comes back */
    TERM_SEASONS = 1 << 11,
    TERM_WAVE = 1 << 12,
    TERMS_OF_TIME = 2 * TERM_WAVE - TERM_TREND
} recipe_term;

/* A noise that suits the other rows would keep a prediction well above a 0 that is sure to come. */
typedef enum {
    ZEROS_AS_OTHERS,
    ZEROS_COUNTED, /* by a family of counts, and so on no scale */
    ZEROS_APART    /* on a square root that stays curved until it is very near them */
} zeros_kind;

typedef struct {
    unsigned terms;
    transform_kind scale; /* of several outputs, for the skewed ones */
    zeros_kind zeros;
    bool logs_inputs;
    finding edits[FINDING_KINDS]; /* those that have their own kind are made */
} recipe;

static inline bool recipe_has_edit(const recipe *self, finding_kind kind) {
    return self->edits[kind].kind != FINDING_NONE;
}

/* The transform that it gives an output. */
transform recipe_scale(const recipe *self, const outline *table, size_t output);

/* Makes the edit that a finding calls for. False if it has none, has been made, or would change a written
 * key. */
bool recipe_edit(recipe *self, finding found, const outline *table);

gpfit_status recipe_write(gpfit_config **config, const recipe *self, const outline *table,
                          gpfit_error *error);

/* Adds a line for each of its parts. */
void recipe_explain(warning_list *reasons, const recipe *self, const outline *table,
                    const gpfit_model *fitted);

#endif
