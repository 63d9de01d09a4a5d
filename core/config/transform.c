#include "core/config/transform.h"

#include <math.h>
#include <stddef.h>

const char *const TRANSFORM_NAMES[] = {"none", "log", "sqrt", "logit", NULL};

static double clamp(double value, value_range range) {
    return !range.is_set ? value : value < range.low ? range.low : value > range.high ? range.high : value;
}

static double curve(const transform *self, double value) {
    switch (self->kind) {
    case TRANSFORM_LOG:
        return log(value);
    case TRANSFORM_SQRT:
        return sqrt(value);
    case TRANSFORM_LOGIT:
        return log((value - self->bounds.low) / (self->bounds.high - value));
    default:
        return value;
    }
}

double transform_slope(const transform *self, double value) {
    value = clamp(value, self->within);
    switch (self->kind) {
    case TRANSFORM_LOG:
        return 1 / value;
    case TRANSFORM_SQRT:
        return 0.5 / sqrt(value);
    case TRANSFORM_LOGIT:
        return 1 / (value - self->bounds.low) + 1 / (self->bounds.high - value);
    default:
        return 1;
    }
}

double transform_apply(const transform *self, double value) {
    double inside = clamp(value, self->within);
    return curve(self, inside) + (value == inside ? 0 : (value - inside) * transform_slope(self, inside));
}

double transform_invert(const transform *self, double transformed) {
    double value = transformed;
    if (self->kind == TRANSFORM_LOG)
        value = exp(transformed);
    else if (self->kind == TRANSFORM_SQRT)
        value = transformed > 0 ? transformed * transformed : 0;
    else if (self->kind == TRANSFORM_LOGIT)
        value = self->bounds.low + (self->bounds.high - self->bounds.low) / (1 + exp(-transformed));
    double inside = clamp(value, self->within);
    if (value != inside && !isnan(value))
        value = inside + (transformed - curve(self, inside)) / transform_slope(self, inside);
    return clamp(value, self->bounds);
}
