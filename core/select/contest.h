/* Recipes that are fitted to the same rows, and ranked. */
#ifndef GPFIT_CORE_CONTEST_H
#define GPFIT_CORE_CONTEST_H

#include "core/select/recipe.h"

enum { MOST_ENTRIES = 40 };

typedef struct {
    recipe plan;
    gpfit_model *model;
    double score;
    bool is_diagnosed;

} contest_entry;

typedef struct {
    const outline *table;
    gpfit_model *start;      /* the model that was asked for; it lends its back end */
    const gpfit_table *rows; /* its table, or a sample of that */
    bool is_sampled;
    const gpfit_options *options;

    contest_entry entries[MOST_ENTRIES]; /* the best first */
    size_t count, evaluations;
    unsigned tried_edits;         /* a bit for each kind of finding */
    const gpfit_model *wild_rows; /* the last entry that found any, or NULL */
    bool is_interrupted;
    gpfit_error failure; /* one that ends the contest, or else the last of an entry */
    bool has_failed;
} contest;

/* Fits it, unless it has been. One that cannot be made or fitted is passed over. Returns whether it now
 * leads. */
bool contest_enter(contest *self, recipe plan);

/* The entry's warnings, found once. */
const warning_list *contest_findings(contest *self, contest_entry *entry);

/* Acts on the leader's findings for as long as that gives a new leader. */
void contest_follow_findings(contest *self);

#endif
