#include "core/data/place.h"

#include <math.h>

static const double EARTH_RADIUS = 6371;

place_coordinate place_along(const encoder *self, int axis, double latitude, double longitude) {
    double turn = remainder(longitude - self->centre_longitude, 360) * DEGREE,
           tilt = self->centre_latitude * DEGREE;
    double sine = sin(latitude * DEGREE), cosine = cos(latitude * DEGREE);
    /* The axis, by its parts towards the centre's meridian at the equator, towards the east, and towards the
     * pole. */
    const double axes[PLACE_AXES][3] = {{0, 1, 0}, {-sin(tilt), 0, cos(tilt)}, {cos(tilt), 0, sin(tilt)}},
                 *to = axes[axis];
    double level = to[0] * cos(turn) + to[1] * sin(turn);
    return (place_coordinate){EARTH_RADIUS * (cosine * level + sine * to[2] - (axis == 2)),
                              EARTH_RADIUS * DEGREE * (cosine * to[2] - sine * level),
                              EARTH_RADIUS * DEGREE * cosine * (to[1] * cos(turn) - to[0] * sin(turn))};
}
