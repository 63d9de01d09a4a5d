/* The space that the optimizer moves in: one coordinate for each free parameter.
 *
 *     mean:    stretch * value
 *     weights: logit, with weights = softmax(logits)
 *     a lengthscale without a prior: -asinh(knee / value)
 *     others:  stretch * log(value)
 *
 * The stretches make the log posterior about equally curved in every coordinate. Below its knee, a
 * lengthscale moves by its logarithm too. Above it, the logarithm has an endless plateau, from which an
 * input that was switched off too early never returns; the reciprocal has none.
 *
 * Newton's steps need more: that the log posterior be nearly quadratic. The kernel depends on q, a variance
 * or a lengthscale to the power -2. The likelihood is quadratic in log q where q is well above the least that
 * the rows can detect, and in q itself where it is not. So, unless a prior holds q up, they take log(1 + q /
 * floor) / power. */
#ifndef GPFIT_CORE_COORDINATES_H
#define GPFIT_CORE_COORDINATES_H

#include "core/data/dataset.h"
#include "core/parameters/parameters.h"

typedef struct {
    const parameter_set *parameters;
    size_t count;
    size_t *parameter;      /* [count] which one each coordinate moves */
    double *stretch, *knee; /* [count]; a knee is 0 where there is none */
    double *power;          /* [count]; 0 until coordinates_adapt gives it one */
    double *lower, *upper;  /* [count] */
    double *least;          /* [count] the value at `lower` */
    double *slope;          /* [count] of each value by its coordinate, when last pulled back */
    double *scratch;        /* [rows + parameter_count] */
} coordinate_map;

/* If the fit `moves`, bounds include what the rows resolve at `start`, which is raised to them. False
 * without memory. Free it either way. */
bool coordinates_create(coordinate_map *map, const parameter_set *parameters, const dataset *data,
                        double *start, bool moves);
void coordinates_free(coordinate_map *map);

/* Changes to plain logarithms and natural units, with no knees or stretches but the mean's. */
void coordinates_straighten(coordinate_map *map);

/* curvature[count]^2: the priors' and the likelihood's information[parameter_count]^2, which it overwrites.
 */
void coordinates_pull_back_information(double *curvature, const coordinate_map *map, const double *values,
                                       double *information);

/* Changes to Newton's coordinates at these values, and gives curvature[count]^2, that of minus the log
 * posterior. The gradient and information[parameter_count]^2, which it overwrites, are the likelihood's. */
void coordinates_adapt(double *curvature, coordinate_map *map, const double *values, const double *gradient,
                       double *information);

/* Whether a period has moved so far that its lengthscale is under what the rows resolve there. */
bool coordinates_below_resolution(const coordinate_map *map, const dataset *data, const double *values);

/* Whether a lengthscale rests on a floor that was set for the period at the start, and is lower now. */
bool coordinates_held_above_resolution(const coordinate_map *map, const dataset *data, const double *values);

/* Shortens each far lengthscale whose input would repay it. False if there is none. */
bool coordinates_leave_saddles(double *values, const coordinate_map *map, const double *gradient);

void coordinates_from_values(double *point, const coordinate_map *map, const double *values);
void coordinates_to_values(double *values, const coordinate_map *map,
                           const double *point); /* the free ones */

/* point_gradient[count] from the gradient by the values. */
void coordinates_pull_back(double *point_gradient, const coordinate_map *map, const double *values,
                           const double *value_gradient);

#endif
