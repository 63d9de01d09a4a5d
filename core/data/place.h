/* Latitude and longitude as a point in space, so that plain distances are chords through the Earth. */
#ifndef GPFIT_CORE_PLACE_H
#define GPFIT_CORE_PLACE_H

#include "core/data/row.h"

/* In km along one axis, and its derivatives by degrees. */
typedef struct {
    double value, by_latitude, by_longitude;
} place_coordinate;

place_coordinate place_along(const encoder *self, int axis, double latitude, double longitude);

/* Puts the origin at the rows' mean direction. */
gpfit_status place_learn_centre(encoder *self, row_cursor *cursor, const size_t *rows, size_t count,
                                gpfit_error *error);

#endif
