/* Latitude and longitude as a point in space, so that plain distances are chords through the Earth. */
#ifndef GPFIT_CORE_PLACE_H
#define GPFIT_CORE_PLACE_H

#include "core/data/graph.h"

#define DEGREE (M_PI / 180)

/* In km along one axis, and its derivatives by degrees. */
typedef struct {
    double value, by_latitude, by_longitude;
} place_coordinate;

place_coordinate place_along(const encoder *self, int axis, double latitude, double longitude);

#endif
