/* Dates, months, quarters, weeks and times of day, read from text and written again in the same form. */
#ifndef GPFIT_CORE_DATE_H
#define GPFIT_CORE_DATE_H

#include "gpfit/table.h"

enum { DATE_TEXT_SIZE = 80, SECONDS_PER_DAY = 86400, SECONDS_PER_YEAR = 31556952 /* 365.2425 days */ };

typedef enum {
    DATE_YEAR,
    DATE_MONTH,
    DATE_DAY,
    DATE_HOUR,
    DATE_MINUTE,
    DATE_SECOND,
    DATE_FIELDS,
    DATE_QUARTER = DATE_FIELDS, /* these three follow from the fields */
    DATE_WEEK,
    DATE_WEEKDAY,
    DATE_SPANS
} date_field;

typedef struct {
    int fields[DATE_FIELDS];
    double fraction;  /* of a second */
    int zone_seconds; /* east of Greenwich */
    struct {
        int start, length; /* in the text; the length is 0 for a field that it lacks */
    } spans[DATE_SPANS], fraction_span;
    bool needs_order;    /* the form alone does not say which field is which */
    bool has_short_year; /* 69 to 99 are in the 1900s */
} date;

/* Whether the whole of `text` is a valid date. `order` applies only to forms that need one. */
bool date_read(date *parsed, const char *text, gpfit_date_order order);

/* Whether it is one in either order. */
bool text_is_date(const char *text);

/* Whether it is written as a quarter or an ISO week. */
static inline bool date_is_period(const date *moment) {
    return moment->spans[DATE_QUARTER].length || moment->spans[DATE_WEEK].length;
}

/* Seconds since 1970 on the date's own clock, and the reverse. */
double date_seconds(const date *moment);
void date_set_seconds(date *moment, double seconds);

double date_years(const date *moment);
int date_month_length(int year, int month);

/* Writes `moment` in the form of `model`, the text from which its spans were read. */
void date_write(char text[DATE_TEXT_SIZE], const date *moment, const char *model);

#endif
