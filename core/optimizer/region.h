/* The points that may be suggested: those of the space that keep its fixed settings and meet its known
 * constraints. The start and the search get their points here, and it sifts a list of candidates. */
#ifndef GPFIT_OPTIMIZER_REGION_H
#define GPFIT_OPTIMIZER_REGION_H

#include <gsl/gsl_rng.h>

#include "core/base/error.h"
#include "core/optimizer/known.h"

typedef struct {
    const search_space *space;
    known_constraints known;
    bool *is_bound;                            /* [setting_count]: known constraints may move it */
    double *numbers, *scales, *beyond, *spare; /* [setting_count] */
    size_t roundings_left;
} region;

/* Once `space` and the known constraints' items are set. False without memory. */
bool region_allocate(region *self, arena *memory);

bool region_meets_constraints(const region *self, const double *point, bool is_logged);

/* Whether a point lies within the ranges and choices, and meets the known constraints, as for
 * known_hold. Steps and fixed settings do not count. An empty setting passes. */
bool region_contains(const region *self, const double *point, bool is_logged);

/* Whether a point has the fixed settings' values: all of them, or only those with choices or steps. */
bool region_keeps_fixed(const region *self, const double *point, bool only_discrete);

/* The first known constraint that a logged point breaks, or NULL. */
const known_constraint *region_broken_constraint(const region *self, const double *point);

double region_evaluate(const region *self, const formula *feature, const double *point);

typedef enum {
    ROUND_NOTHING, /* of the settings that may move */
    ROUND_STEPS,   /* enough to score it */
    ROUND_DIGITS   /* enough to suggest it */
} region_rounding;

/* A point of the region near `position`, which moves to it. mobility[setting_count] says how readily each
 * setting gives way: 0 for not at all, and NULL for 1 each. False if none was found from there. */
bool region_decode(region *self, double *point, double *position, const double *mobility,
                   region_rounding rounding);

/* The same with ROUND_DIGITS for a random position, but not always on the border if it lay outside. */
bool region_decode_inward(region *self, double *point, double *position, gsl_rng *random);

/* Looks hard for a point that is not refused: at random, and then by counting through the space. `refuses`
 * may be NULL. */
typedef bool (*point_test)(const void *context, const double *point);
gpfit_status region_find(region *self, double *point, bool *found, point_test refuses, const void *context,
                         gsl_rng *random, gpfit_error *error);

/* An error if the region is empty, which names the fewest constraints that cannot hold together. */
gpfit_status region_check(region *self, gpfit_error *error);

#endif
