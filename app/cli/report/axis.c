#include "app/cli/report/axis.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

static const double YEAR = 365.2425 * 86400; /* seconds */
enum { MINUTE = 60, HOUR = 3600, DAY = 86400 };

static double stretched(const axis *self, double value) {
    return self->kind == AXIS_LOG ? log(value) : value;
}

axis axis_named(const char *name, axis_kind kind) {
    return (axis){name, kind, INFINITY, -INFINITY};
}

void axis_include(axis *self, const double *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (isfinite(stretched(self, values[i]))) {
            self->low = fmin(self->low, values[i]);
            self->high = fmax(self->high, values[i]);
        }
}

axis axis_for(const char *name, const double *values, size_t count) {
    axis self = axis_named(name, AXIS_LINEAR);
    axis_include(&self, values, count);
    size_t known = 0, bunched = 0, whole = 0;
    for (size_t i = 0; i < count; i++) {
        known += isfinite(values[i]) != 0;
        bunched += values[i] < self.high / 4;
        whole += values[i] == floor(values[i]);
    }
    if (self.low > 0 && self.high > 10 * self.low && bunched > 0.45 * known)
        self.kind = AXIS_LOG;
    else if (known && whole == known)
        self.kind = AXIS_WHOLE;
    return self;
}

double axis_share(const axis *self, double value) {
    double low = stretched(self, self->low);
    return (stretched(self, value) - low) / (stretched(self, self->high) - low);
}

double axis_value(const axis *self, double share) {
    if (self->kind == AXIS_LOG)
        return self->low * pow(self->high / self->low, share);
    return self->low + share * (self->high - self->low);
}

axis axis_padded(axis self) {
    if (!(self.low <= self.high))
        self.low = self.high = 1;
    if (self.high - self.low <= 1e-14 * fabs(self.low)) {
        double room = self.kind == AXIS_DATE || self.low == 0 ? 1 : fabs(self.low) / 10;
        self.low -= room;
        self.high += room;
    }
    return (axis){self.name, self.kind, axis_value(&self, -0.03), axis_value(&self, 1.03)};
}

/* The label of a new tick, to fill in; NULL if the value is off the axis. */
static char *add_tick(ticks *marks, const axis *self, double value) {
    if (value < self->low || value > self->high || marks->count == MOST_TICKS)
        return NULL;
    marks->values[marks->count] = value;
    return marks->labels[marks->count++];
}

/* Prints 2.5e-7 rather than 2.5e-07. */
static void write_number(char *label, double value) {
    if (!label)
        return;
    snprintf(label, sizeof((ticks *)0)->labels[0], "%g", value == 0 ? 0 : value);
    char *exponent = strchr(label, 'e');
    if (exponent) {
        exponent += 1 + (exponent[1] == '-');
        size_t padding = strspn(exponent, "+0");
        memmove(exponent, exponent + padding, strlen(exponent + padding) + 1);
    }
}

/* The least of 1, 2 or 5 times a power of ten that is at least `rough`. */
static double round_step(double rough) {
    double unit = pow(10, floor(log10(rough))), ratio = rough / unit;
    return unit * (ratio <= 1 ? 1 : ratio <= 2 ? 2 : ratio <= 5 ? 5 : 10);
}

static ticks linear_ticks(const axis *self) {
    ticks marks = {0};
    double step = round_step((self->high - self->low) / 6);
    if (self->kind == AXIS_WHOLE || self->kind == AXIS_DATE)
        step = fmax(step, 1);
    double first = ceil(self->low / step), origin = fabs(first) >= 1e4 ? first : 0;
    if (origin != 0)
        snprintf(marks.origin, sizeof marks.origin, "%.15g", origin * step);
    for (int i = 0; i < MOST_TICKS; i++)
        write_number(add_tick(&marks, self, (first + i) * step), (first - origin + i) * step);
    return marks;
}

static ticks log_ticks(const axis *self) {
    double decades = log10(self->high) - log10(self->low);
    if (decades < 0.9)
        return linear_ticks(self);
    int parts = decades < 1.7 ? 3 : decades < 2.6 ? 2 : 1; /* of a decade: 1 2 5, 1 3, or 1 */
    int stride = (int)ceil(decades / 5.5), first = (int)floor(log10(self->low) / stride) * stride;
    ticks marks = {0};
    for (int power = first; power <= log10(self->high); power += stride)
        for (int part = 0; part < parts; part++) {
            double value = round(pow(10, (double)part / parts)) * pow(10, power);
            write_number(add_tick(&marks, self, value), value);
        }
    return marks;
}

static void add_date_tick(ticks *marks, const axis *self, time_t moment, const char *form) {
    struct tm date;
    char *label = add_tick(marks, self, 1970 + moment / YEAR);
    if (label && gmtime_r(&moment, &date))
        strftime(label, sizeof marks->labels[0], form, &date);
}

static ticks date_ticks(const axis *self) {
    double span = (self->high - self->low) * YEAR;
    if (span > 2.5 * YEAR)
        return linear_ticks(self);
    ticks marks = {0};
    time_t start = (time_t)floor((self->low - 1970) * YEAR);
    struct tm date = {0};
    gmtime_r(&start, &date);
    if (span > 70 * DAY) {
        int months = span > YEAR ? 6 : span > YEAR / 3 ? 3 : 1;
        for (int month = 0; month < 48; month += months)
            add_date_tick(&marks, self,
                          timegm(&(struct tm){.tm_year = date.tm_year, .tm_mon = month, .tm_mday = 1}),
                          "%Y-%m");
        return marks;
    }
    static const time_t STEPS[] = {1,        5,        15,        MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR,
                                   3 * HOUR, 6 * HOUR, 12 * HOUR, DAY,    2 * DAY,    7 * DAY,     14 * DAY};
    const time_t *step = STEPS;
    while (span / *step > 5)
        step++;
    const char *form = *step >= DAY ? "%b %d" : *step >= MINUTE ? "%H:%M" : "%H:%M:%S";
    for (int i = 0; i < MOST_TICKS; i++)
        add_date_tick(&marks, self, (start / *step + i) * *step, form);
    strftime(marks.origin, sizeof marks.origin, "%Y-%m-%d", &date);
    return marks;
}

ticks axis_ticks(const axis *self) {
    return self->kind == AXIS_LOG    ? log_ticks(self)
           : self->kind == AXIS_DATE ? date_ticks(self)
                                     : linear_ticks(self);
}
