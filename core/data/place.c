#include "core/data/place.h"

#include <math.h>

static const double EARTH_RADIUS = 6371, DEGREE = M_PI / 180;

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

gpfit_status place_learn_centre(encoder *self, row_cursor *cursor, const size_t *rows, size_t count,
                                gpfit_error *error) {
    const graph_node *node = &self->nodes[self->place_node];
    double first = NAN, x = 0, y = 0, z = 0;
    for (size_t i = 0; i < count; i++) {
        row_seek(cursor, picked_row(rows, i));
        gpfit_status status = row_read(cursor, FOR_INPUTS, error);
        if (status)
            return status;
        double latitude = cursor->slots[node->left].value * DEGREE,
               longitude = cursor->slots[node->right].value;
        if (isnan(latitude + longitude))
            continue;
        first = isnan(first) ? longitude : first;
        double turn = remainder(longitude - first, 360) * DEGREE;
        x += cos(latitude) * cos(turn);
        y += cos(latitude) * sin(turn);
        z += sin(latitude);
    }
    x +=
        1e-6 *
        (double)
            count; /* a grid over the whole globe has no mean direction, and takes the first row's meridian */
    self->centre_latitude = atan2(z, hypot(x, y)) / DEGREE;
    self->centre_longitude = isnan(first) ? 0 : first + atan2(y, x) / DEGREE;
    return GPFIT_OK;
}
