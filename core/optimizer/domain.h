/* The geometry of a search space.
 *
 * A point is in own units, as gpfit/optimizer.h describes. A position is where the search moves: each
 * range is [0, 1] (after log), a choice is its index, and inactive settings keep a value too. With both
 * scales, it is the mean of the linear position and the logarithmic one, so even draws take each half the
 * time. */
#ifndef GPFIT_OPTIMIZER_DOMAIN_H
#define GPFIT_OPTIMIZER_DOMAIN_H

#include "core/config/space.h"

/* How many values a choice or a stepped range has; 0 for a continuous range. */
double setting_levels(const space_setting *setting);

/* Between a position and a value. Decoding rounds to a value that may be suggested, inside the bounds, and
 * gives a fixed setting its value; the relaxed form does not round, and gives d value / d position. */
double setting_decode(const space_setting *setting, double position);
double setting_decode_relaxed(const space_setting *setting, double position, double *slope);
double setting_encode(const space_setting *setting, double value);

/* The position of a uniform draw from [0, 1), which gives the end levels their full share. */
double setting_draw(const space_setting *setting, double uniform);

/* The position `steps` levels away in a stepped range, or NaN if that is outside it. */
double setting_move(const space_setting *setting, double position, double steps);

/* The label of a choice, or of a former one that a model can read; else NULL. */
const char *setting_label(const space_setting *setting, double value);

/* Numbers are what formulas read: a range's value, a choice's number, or else the choice's index. */
double setting_number(const space_setting *setting, double value);
double setting_value_of(const space_setting *setting, double number); /* of the nearest choice */

/* What a model is given for a value: one whose logarithm it takes is at least the low end of the range. */
double setting_modelled(const space_setting *setting, double value);

/* The nearest number that may be suggested; and from such a one the next up (1) or down (-1), or NaN. */
double setting_nearest(const space_setting *setting, double number);
double setting_next(const space_setting *setting, double number, int direction);

/* How far from a value its number may have been before a log rounded it, to two digits of the range or more.
 */
double setting_rounding(const space_setting *setting, double value);
bool setting_may_round(const space_setting *setting, double number, double logged);

/* The choice or former label with that spelling, meaning, or else those letters in another case; their count
 * if there is none. */
size_t setting_find_label(const space_setting *setting, const char *label);

/* A position for any value: the nearest within the space, or `otherwise` for an empty one or a former label.
 */
double setting_encode_within(const space_setting *setting, double value, double otherwise);

/* Whether a value is one of the choices, or within the range. */
bool setting_contains(const space_setting *setting, double value);

/* Whether the setting's conditions hold at a point whose inactive parents are already NaN. */
bool setting_is_active(const space_setting *setting, const double *point);
bool domain_is_parent(const search_space *space, size_t setting);

void domain_deactivate(const search_space *space, double *point);
void domain_decode(const search_space *space, double *point, const double *position);
void domain_encode(const search_space *space, double *position, const double *point); /* NaN stays NaN */

/* Between positions. Different labels are half a range apart, and a NaN counts for nothing. */
double setting_distance(const space_setting *setting, double a, double b); /* with a sign; NaN if either is */
double domain_squared_distance(const search_space *space, const double *a, const double *b);

/* Whether two points agree in every discrete setting, and within `tolerance` of each continuous range. */
bool domain_same(const search_space *space, const double *a, const double *b, double tolerance);

/* Counts through every distinct point, with continuous ranges on a fine grid. counter[setting_count]
 * starts as zeros. Gives the counter's position and point, advances, and returns false after the last. */
bool domain_enumerate(const search_space *space, double *counter, double *position, double *point);

#endif
