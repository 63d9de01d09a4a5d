#include "core/table/date.h"

#include <math.h>
#include <string.h>
#include <time.h>

#include "core/base/text.h"
#include "core/table/number.h"

enum { LONGEST_DATE = 48 };

static const char *const month_names[] = {"January",   "February", "March",    "April",
                                          "May",       "June",     "July",     "August",
                                          "September", "October",  "November", "December"};

/* A run of digits, or the name of a month. */
typedef struct {
    int start, length, value;
    bool is_name;
} token;

static bool is_letter(char c) {
    return (c | 32) >= 'a' && (c | 32) <= 'z';
}

static int month_named(const char *text, int length) {
    for (int month = 0; month < 12; month++) {
        const char *name = month_names[month];
        int same = 0;
        while (same < length && (text[same] | 32) == (name[same] | 32))
            same++;
        if (same == length && (length == 3 || !name[length]))
            return month + 1;
    }
    return 0;
}

static bool read_token(token *part, const char *text, int *at) {
    *part = (token){.start = *at, .is_name = is_letter(text[*at])};
    if (part->is_name) {
        while (is_letter(text[*at]))
            ++*at;
        part->value = month_named(text + part->start, *at - part->start);
    }
    for (; !part->is_name && is_digit(text[*at]) && *at - part->start < 5; ++*at)
        part->value = 10 * part->value + (text[*at] - '0');
    part->length = *at - part->start;
    return part->is_name ? part->value != 0 : part->length >= 1 && part->length <= 4;
}

static void assign(date *parsed, date_field field, token part) {
    parsed->fields[field] = part.value;
    parsed->spans[field].start = part.start;
    parsed->spans[field].length = part.length;
}

static bool is_full_year(token part) {
    return !part.is_name && part.length == 4;
}

static void assign_year(date *parsed, token year) {
    parsed->has_short_year = year.length == 2;
    if (parsed->has_short_year)
        year.value += year.value < 69 ? 2000 : 1900;
    assign(parsed, DATE_YEAR, year);
}

static bool assign_day(date *parsed, token year, token month, token day) {
    assign_year(parsed, year);
    assign(parsed, DATE_MONTH, month);
    assign(parsed, DATE_DAY, day);
    return (is_full_year(year) || parsed->has_short_year) && (month.is_name || month.length <= 2) &&
           day.length <= 2;
}

static bool assign_three(date *parsed, const token parts[3], gpfit_date_order order) {
    if (is_full_year(parts[0]))
        return assign_day(parsed, parts[0], parts[1], parts[2]);
    if (parts[0].is_name)
        return !parts[1].is_name && assign_day(parsed, parts[2], parts[0], parts[1]);
    if (parts[1].is_name && order != GPFIT_DATES_YMD)
        return assign_day(parsed, parts[2], parts[1], parts[0]);
    parsed->needs_order = true;
    if (order == GPFIT_DATES_YMD)
        return assign_day(parsed, parts[0], parts[1], parts[2]);
    if (order == GPFIT_DATES_MDY)
        return assign_day(parsed, parts[2], parts[0], parts[1]);
    return assign_day(parsed, parts[2], parts[1], parts[0]);
}

/* 2024-03, 03/2024 or Mar 2024; or a spreadsheet's Mar-24, in which 24 might as well be a day. */
static bool assign_month(date *parsed, const token parts[2], char mark) {
    bool year_first = is_full_year(parts[0]);
    token year = parts[!year_first], month = parts[year_first];
    assign_year(parsed, year);
    assign(parsed, DATE_MONTH, month);
    parsed->needs_order = parsed->has_short_year;
    if (parsed->has_short_year)
        return month.is_name && mark == '-';
    return is_full_year(year) && (month.is_name || (month.length == 2 && (mark == '/' || mark == '-')));
}

static bool read_calendar(date *parsed, const char *text, int *at, gpfit_date_order order) {
    token parts[3];
    if (!read_token(&parts[0], text, at))
        return false;
    char mark = text[*at];
    if (!mark || !strchr("-/. ", mark))
        return false;
    ++*at;
    if (!read_token(&parts[1], text, at) || (mark == ' ' && !parts[0].is_name && !parts[1].is_name))
        return false;
    if (!text[*at])
        return assign_month(parsed, parts, mark);
    *at += mark == ' ' && text[*at] == ',';
    if (text[(*at)++] != mark)
        return false;
    return read_token(&parts[2], text, at) && assign_three(parsed, parts, order);
}

static bool read_clock_field(date *parsed, date_field field, const char *text, int *at) {
    token part;
    if (!is_digit(text[*at]) || !read_token(&part, text, at))
        return false;
    assign(parsed, field, part);
    return field == DATE_HOUR ? part.length <= 2 && part.value < 24 : part.length == 2 && part.value < 60;
}

/* What may follow a time: nothing, AM or PM, or a zone such as Z or +01:00. */
static bool read_suffix(date *parsed, const char *text) {
    if (!*text)
        return true;
    text += *text == ' ';
    int *hour = &parsed->fields[DATE_HOUR];
    if (names_match(text, "am") || names_match(text, "pm")) {
        bool is_valid = *hour >= 1 && *hour <= 12;
        *hour = *hour % 12 + (names_match(text, "pm") ? 12 : 0);
        return is_valid;
    }
    if (*text != '+' && *text != '-')
        return names_match(text, "z") || names_match(text, "utc") || names_match(text, "gmt");
    int sign = *text++ == '-' ? -1 : 1;
    for (int unit = 3600; unit >= 60; unit /= 60) {
        if (!is_digit(text[0]) || !is_digit(text[1]))
            return false;
        parsed->zone_seconds += sign * unit * (10 * (text[0] - '0') + text[1] - '0');
        if (!text[2])
            return true;
        text += 2 + (text[2] == ':');
    }
    return false;
}

static bool read_clock(date *parsed, const char *text, int at) {
    if (!read_clock_field(parsed, DATE_HOUR, text, &at) || text[at++] != ':' ||
        !read_clock_field(parsed, DATE_MINUTE, text, &at))
        return false;
    if (text[at] != ':')
        return read_suffix(parsed, text + at);
    at++;
    if (!read_clock_field(parsed, DATE_SECOND, text, &at))
        return false;
    if ((text[at] == '.' || text[at] == ',') && is_digit(text[at + 1])) {
        parsed->fraction_span.start = ++at;
        for (; is_digit(text[at]); at++)
            parsed->fraction += (text[at] - '0') * pow(10, -++parsed->fraction_span.length);
    }
    return read_suffix(parsed, text + at);
}

/* Exactly that many digits. */
static bool read_digits(date *parsed, date_field field, int length, const char *text, int *at, int *value) {
    parsed->spans[field].start = *at;
    parsed->spans[field].length = length;
    for (*value = 0; length && is_digit(text[*at]); length--)
        *value = 10 * *value + (text[(*at)++] - '0');
    return !length;
}

static bool take_letter(char letter, const char *text, int *at) {
    bool is_there = is_letter(text[*at]) && (text[*at] | 32) == letter;
    *at += is_there;
    return is_there;
}

static void pass_mark(const char *text, int *at) {
    *at += text[*at] && strchr("-/._ ", text[*at]);
}

/* The year, week and weekday of ISO 8601: a week begins on Monday, and belongs to the year of its Thursday.
 */
static void find_week(const date *moment, int *year, int *week, int *weekday) {
    time_t seconds = (time_t)floor(date_seconds(moment));
    struct tm civil = {0};
    gmtime_r(&seconds, &civil);
    *weekday = (civil.tm_wday + 6) % 7 + 1;
    seconds += (time_t)(4 - *weekday) * SECONDS_PER_DAY;
    gmtime_r(&seconds, &civil);
    *year = civil.tm_year + 1900;
    *week = civil.tm_yday / 7 + 1;
}

/* What follows the W of 2024-W05 or 2024-W05-3. */
static bool read_week(date *parsed, const char *text, int at) {
    int week, weekday = 1, found_year, found_week, found_weekday;
    if (!is_digit(text[at]) || !read_digits(parsed, DATE_WEEK, 1 + is_digit(text[at + 1]), text, &at, &week))
        return false;
    if (text[at]) {
        at += text[at] == '-';
        if (!read_digits(parsed, DATE_WEEKDAY, 1, text, &at, &weekday) || text[at])
            return false;
    }
    parsed->fields[DATE_DAY] = 4; /* of January, which is always in week 1 */
    find_week(parsed, &found_year, &found_week, &found_weekday);
    date_set_seconds(parsed,
                     date_seconds(parsed) + (7.0 * (week - 1) + weekday - found_weekday) * SECONDS_PER_DAY);
    find_week(parsed, &found_year, &found_week, &found_weekday);
    return found_week == week && found_weekday == weekday;
}

/* 2024-Q1, Q1 2024 or 2024-W05, each as its first day. */
static bool read_period(date *parsed, const char *text) {
    int at = 0, quarter, *year = &parsed->fields[DATE_YEAR];
    bool is_year_last = take_letter('q', text, &at);
    if (!is_year_last) {
        if (!read_digits(parsed, DATE_YEAR, 4, text, &at, year))
            return false;
        pass_mark(text, &at);
        if (take_letter('w', text, &at))
            return read_week(parsed, text, at);
    }
    if ((!is_year_last && !take_letter('q', text, &at)) ||
        !read_digits(parsed, DATE_QUARTER, 1, text, &at, &quarter))
        return false;
    if (is_year_last) {
        pass_mark(text, &at);
        if (is_digit(text[at - 1]) || !read_digits(parsed, DATE_YEAR, 4, text, &at, year))
            return false; /* Q12024 is a code */
    }
    parsed->fields[DATE_MONTH] = 3 * quarter - 2;
    return quarter >= 1 && quarter <= 4 && !text[at];
}

int date_month_length(int year, int month) {
    if (month == 2)
        return 28 + (year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
    return month == 4 || month == 6 || month == 9 || month == 11 ? 30 : 31;
}

bool date_read(date *parsed, const char *text, gpfit_date_order order) {
    *parsed = (date){.fields = {1970, 1, 1}};
    size_t length = strnlen(text, LONGEST_DATE);
    if (length < 4 || length == LONGEST_DATE)
        return false;
    if (text[1] == ':' || text[2] == ':')
        return read_clock(parsed, text, 0);
    if (strpbrk(text, "QqWw"))
        return read_period(parsed, text);
    int at = 0;
    if (!read_calendar(parsed, text, &at, order))
        return false;
    int month = parsed->fields[DATE_MONTH], day = parsed->fields[DATE_DAY];
    if (month < 1 || month > 12 || day < 1 || day > date_month_length(parsed->fields[DATE_YEAR], month))
        return false;
    return !text[at] || ((text[at] == 'T' || text[at] == ' ') && read_clock(parsed, text, at + 1));
}

bool text_is_date(const char *text) {
    date parsed;
    return date_read(&parsed, text, GPFIT_DATES_DMY) || date_read(&parsed, text, GPFIT_DATES_MDY);
}

double date_seconds(const date *moment) {
    /* Years are counted from March, so that a leap day comes last, and from 400 years before year 0. */
    const int *fields = moment->fields;
    long year = fields[DATE_YEAR] + 400 - (fields[DATE_MONTH] <= 2), month = (fields[DATE_MONTH] + 9) % 12;
    long days = 365 * year + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + fields[DATE_DAY];
    const long days_to_1970 = 865566;
    return (double)(days - days_to_1970) * SECONDS_PER_DAY + 3600 * fields[DATE_HOUR] +
           60 * fields[DATE_MINUTE] + fields[DATE_SECOND] + moment->fraction;
}

void date_set_seconds(date *moment, double seconds) {
    double unit = pow(10, -fmin(moment->fraction_span.length, 6));
    time_t whole = (time_t)floor(seconds + unit / 2);
    struct tm civil = {0};
    gmtime_r(&whole, &civil);
    const int fields[] = {civil.tm_year + 1900, civil.tm_mon + 1, civil.tm_mday,
                          civil.tm_hour,        civil.tm_min,     civil.tm_sec};
    memcpy(moment->fields, fields, sizeof fields);
    moment->fraction = fmax(0, round((seconds - (double)whole) / unit)) * unit;
}

double date_years(const date *moment) {
    return 1970 + (date_seconds(moment) - moment->zone_seconds) / (365.2425 * SECONDS_PER_DAY);
}

static int field_value(const date *moment, date_field field) {
    if (moment->spans[DATE_WEEK].length) {
        int year, week, weekday;
        find_week(moment, &year, &week, &weekday);
        return field == DATE_YEAR ? year : field == DATE_WEEK ? week : weekday;
    }
    return field < DATE_FIELDS ? moment->fields[field] : (moment->fields[DATE_MONTH] + 2) / 3;
}

static void write_field(char part[16], const date *moment, date_field field, const char *model, bool has_pm) {
    int value = field_value(moment, field), width = moment->spans[field].length;
    if (field == DATE_YEAR && moment->has_short_year)
        value %= 100;
    if ((field == DATE_DAY || field == DATE_MONTH) && width == 2 &&
        (moment->spans[DATE_DAY].length == 1 || moment->spans[DATE_MONTH].length == 1))
        width = 1; /* 1/31/2024 shows that neither is padded */
    if (field == DATE_HOUR && has_pm)
        value = (value + 11) % 12 + 1;
    if (is_letter(model[moment->spans[field].start]))
        snprintf(part, 16, "%.*s", width == 3 ? 3 : 9, month_names[value - 1]);
    else
        snprintf(part, 16, "%0*d", width, value);
}

void date_write(char text[DATE_TEXT_SIZE], const date *moment, const char *model) {
    int length = (int)strlen(model), used = 0;
    bool has_pm = names_match(model + length - 2, "am") || names_match(model + length - 2, "pm");
    double fraction = moment->fraction + 1e-7; /* times are kept to a microsecond */
    for (int at = 0; at < length;) {
        char part[16] = {model[at]};
        int width = 1, decimal_place = at - moment->fraction_span.start;
        for (date_field field = 0; field < DATE_SPANS; field++) {
            if (moment->spans[field].length && moment->spans[field].start == at) {
                write_field(part, moment, field, model, has_pm);
                width = moment->spans[field].length;
            }
        }
        if (decimal_place >= 0 && decimal_place < moment->fraction_span.length)
            part[0] =
                (char)('0' + (decimal_place < 6 ? (long)(fraction * pow(10, decimal_place + 1)) % 10 : 0));
        if (has_pm && at == length - 2)
            part[0] = (char)((moment->fields[DATE_HOUR] < 12 ? 'A' : 'P') | (model[at] & 32));
        used += snprintf(text + used, DATE_TEXT_SIZE - used, "%s", part);
        at += width;
    }
}
