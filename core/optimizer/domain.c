#include "core/optimizer/domain.h"

#include <math.h>
#include <string.h>

#include "core/base/text.h"
#include "core/data/labels.h"

enum {
    SUGGESTED_DIGITS = 6, /* of a continuous range's width: a person has to copy these numbers */
    EXACT_DIGITS = 14,    /* enough to keep a grid value, and to drop the residue of 0.1 + 0.2 */
    LARGEST_EXACT_POWER = 22,
    CONTINUOUS_LEVELS = 1 << 17
};

static const double STEP_SLACK = 1e-6;         /* of one step */
static const double RANGE_SLACK = 1e-7;        /* of a bound; a round trip through float stays within it */
static const double SPREADSHEET_SLACK = 1e-13; /* of a value, which a spreadsheet saves to 15 digits */

/* Rounds to the decimal place `digits` below the leading digit of `magnitude`. */
static double round_decimal(double value, double magnitude, int digits) {
    double places = digits - floor(log10(magnitude));
    if (!(fabs(places) <= LARGEST_EXACT_POWER))
        return value;
    double power = pow(10, fabs(places));
    return (places >= 0 ? round(value * power) / power : round(value / power) * power) + 0.0; /* never -0 */
}

double setting_levels(const space_setting *setting) {
    if (setting->choices)
        return (double)setting->choice_count;
    return setting->step > 0 ? floor((setting->high - setting->low) / setting->step + STEP_SLACK) + 1 : 0;
}

static double clamp_to_range(const space_setting *setting, double value) {
    return fmin(fmax(value, setting->low), setting->high);
}

static double nearest_level(const space_setting *setting, double value) {
    return fmin(fmax(round((value - setting->low) / setting->step), 0), setting_levels(setting) - 1);
}

static double level_value(const space_setting *setting, double level) {
    double distance = level * setting->step, value = setting->low + distance;
    if (setting->integer || level == 0)
        return value;
    return clamp_to_range(setting, round_decimal(value, fmax(fabs(setting->low), distance), EXACT_DIGITS));
}

/* The position is convex in the value's logarithm, so Newton's steps from above never overshoot. */
static double decode_both_scales(const space_setting *setting, double position, double *slope) {
    double width = setting->high - setting->low, decades = log(setting->high) - log(setting->low);
    double twice = 2 * fmin(fmax(position, 0), 1);
    double rise = fmin(twice * decades, log(setting->low + twice * width) - log(setting->low)), value = 0;
    for (double move = 1; move > 1e-13;) {
        value = exp(log(setting->low) + rise);
        move = (rise / decades + (value - setting->low) / width - twice) / (1 / decades + value / width);
        rise -= move;
        move /= 1 + rise;
    }
    *slope = 2 / (1 / (value * decades) + 1 / width);
    return clamp_to_range(setting, value);
}

double setting_decode_relaxed(const space_setting *setting, double position, double *slope) {
    if (setting->has_both_scales)
        return decode_both_scales(setting, position, slope);
    double width = setting->log ? log(setting->high) - log(setting->low) : setting->high - setting->low;
    double value = setting->log ? exp(log(setting->low) + position * width) : setting->low + position * width;
    *slope = setting->log ? value * width : width;
    return clamp_to_range(setting, value);
}

static double suggested_magnitude(const space_setting *setting, double value) {
    return setting->log || setting->has_both_scales ? value * fmin(1, log(setting->high) - log(setting->low))
                                                    : setting->high - setting->low;
}

double setting_decode(const space_setting *setting, double position) {
    if (setting->is_fixed)
        return setting->fixed;
    if (setting->choices)
        return position;
    double slope, value = setting_decode_relaxed(setting, position, &slope);
    if (setting->step > 0)
        return level_value(setting, nearest_level(setting, value));
    if (position <= 0 || position >= 1)
        return position <= 0 ? setting->low : setting->high;
    return clamp_to_range(setting,
                          round_decimal(value, suggested_magnitude(setting, value), SUGGESTED_DIGITS - 1));
}

static double logarithmic_share(const space_setting *setting, double number) {
    return (log(number) - log(setting->low)) / (log(setting->high) - log(setting->low));
}

static double share_of_range(const space_setting *setting, double number) {
    if (setting->log)
        return logarithmic_share(setting, number);
    double share = (number - setting->low) / (setting->high - setting->low);
    return setting->has_both_scales
               ? (share + (number > setting->low ? logarithmic_share(setting, number) : 0)) / 2
               : share;
}

double setting_encode(const space_setting *setting, double value) {
    return setting->choices ? value : share_of_range(setting, value);
}

double setting_encode_within(const space_setting *setting, double value, double otherwise) {
    if (isnan(value))
        return otherwise;
    if (!setting->choices)
        return share_of_range(setting, clamp_to_range(setting, value));
    if (setting_contains(setting, value))
        return value;
    return setting->numbers ? setting_value_of(setting, setting_number(setting, value)) : otherwise;
}

static double rounded_size(const space_setting *setting, double value) {
    return setting->log || setting->has_both_scales ? 10 * fabs(value) : setting->high - setting->low;
}

double setting_rounding(const space_setting *setting, double value) {
    enum { FLOAT_DIGITS = 7, WHOLE_UP_TO = 100000 };
    if (setting->choices || isnan(value) || (setting->step > 0 && fabs(value) < WHOLE_UP_TO * setting->step))
        return 0;
    double unit = pow(10, round(log10(rounded_size(setting, value))) - 2);
    for (int digit = 0; digit < FLOAT_DIGITS && fabs(remainder(value, unit)) > 1e-6 * unit; digit++)
        unit /= 10;
    return unit / 2 * (1 + 1e-6) + RANGE_SLACK * fabs(value);
}

/* Most pairs are too far apart for any digits to be counted. */
bool setting_may_round(const space_setting *setting, double number, double logged) {
    double apart = fabs(number - logged);
    return apart < rounded_size(setting, logged) / 50 && apart <= setting_rounding(setting, logged);
}

size_t setting_find_label(const space_setting *setting, const char *label) {
    size_t count = setting->choice_count + setting->former_count, found = count, alike = 0;
    for (size_t k = 0; k < count; k++)
        if (strcmp(label, setting->choices[k]) == 0)
            return k;
    for (size_t k = 0; k < count; k++) {
        if (labels_agree(label, setting->choices[k]))
            return k;
        if (k < setting->choice_count && names_match(label, setting->choices[k]))
            found = alike++ ? count : k;
    }
    return found;
}

double setting_number(const space_setting *setting, double value) {
    if (!setting->numbers)
        return value;
    return value >= 0 && value < (double)(setting->choice_count + setting->former_count)
               ? setting->numbers[(size_t)value]
               : NAN;
}

const char *setting_label(const space_setting *setting, double value) {
    bool has_label = value < (double)(setting->choice_count + setting->former_count);
    return has_label && !isnan(setting_number(setting, value)) ? setting->choices[(size_t)value] : NULL;
}

double setting_modelled(const space_setting *setting, double value) {
    if (!setting->has_both_scales || !(setting_number(setting, value) <= 0))
        return value;
    return setting_value_of(setting, setting->low);
}

double setting_value_of(const space_setting *setting, double number) {
    if (!setting->numbers)
        return number;
    size_t nearest = 0;
    for (size_t k = 1; k < setting->choice_count; k++)
        nearest = fabs(setting->numbers[k] - number) < fabs(setting->numbers[nearest] - number) ? k : nearest;
    return (double)nearest;
}

double setting_nearest(const space_setting *setting, double number) {
    if (setting->numbers)
        return setting_number(setting, setting_value_of(setting, number));
    return setting_decode(setting, share_of_range(setting, clamp_to_range(setting, number)));
}

double setting_next(const space_setting *setting, double number, int direction) {
    double next = NAN;
    if (setting->numbers) {
        for (size_t k = 0; k < setting->choice_count; k++)
            if (direction * (setting->numbers[k] - number) > 0 &&
                !(direction * (setting->numbers[k] - next) > 0))
                next = setting->numbers[k];
        return next;
    }
    double digit = pow(10, floor(log10(suggested_magnitude(setting, number))) - (SUGGESTED_DIGITS - 1));
    next = setting_nearest(setting, number + direction * (setting->step > 0 ? setting->step : digit));
    return direction * (next - number) > 0 ? next : NAN;
}

bool setting_contains(const space_setting *setting, double value) {
    if (setting->choices)
        return value < (double)setting->choice_count;
    return value >= setting->low - RANGE_SLACK * fabs(setting->low) &&
           value <= setting->high + RANGE_SLACK * fabs(setting->high);
}

double setting_draw(const space_setting *setting, double uniform) {
    double levels = setting_levels(setting);
    if (levels == 0)
        return uniform;
    double level = fmin(floor(uniform * levels), levels - 1);
    if (setting->choices)
        return level;
    if (setting->has_both_scales) {
        double slope;
        level = nearest_level(setting, decode_both_scales(setting, uniform, &slope));
    } else if (setting->log) {
        double low = fmax(setting->low - setting->step / 2, setting->low / 2);
        level = nearest_level(setting, low * pow((setting->high + setting->step / 2) / low, uniform));
    }
    return setting_encode(setting, level_value(setting, level));
}

double setting_move(const space_setting *setting, double position, double steps) {
    double level = nearest_level(setting, setting_decode(setting, position)) + steps;
    if (level < 0 || level >= setting_levels(setting))
        return NAN;
    return setting_encode(setting, level_value(setting, level));
}

static bool condition_holds(const space_condition *condition, double value) {
    for (size_t i = 0; i < condition->count; i++)
        if (value == (condition->choices ? (double)condition->choices[i] : condition->values[i]))
            return true;
    return false;
}

bool setting_is_active(const space_setting *setting, const double *point) {
    for (size_t i = 0; i < setting->condition_count; i++)
        if (!condition_holds(&setting->conditions[i], point[setting->conditions[i].setting]))
            return false;
    return true;
}

bool domain_is_parent(const search_space *space, size_t setting) {
    for (size_t i = 0; i < space->setting_count; i++)
        for (size_t k = 0; k < space->settings[i].condition_count; k++)
            if (space->settings[i].conditions[k].setting == setting)
                return true;
    return false;
}

void domain_deactivate(const search_space *space, double *point) {
    for (size_t i = 0; i < space->setting_count; i++)
        if (!setting_is_active(&space->settings[space->order[i]], point))
            point[space->order[i]] = NAN;
}

void domain_decode(const search_space *space, double *point, const double *position) {
    for (size_t i = 0; i < space->setting_count; i++)
        point[i] = setting_decode(&space->settings[i], position[i]);
    domain_deactivate(space, point);
}

void domain_encode(const search_space *space, double *position, const double *point) {
    for (size_t i = 0; i < space->setting_count; i++)
        position[i] = setting_encode(&space->settings[i], point[i]);
}

double setting_distance(const space_setting *setting, double a, double b) {
    if (!setting->choices || !(fabs(a - b) > 0))
        return a - b;
    return setting->ordered ? share_of_range(setting, setting_number(setting, a)) -
                                  share_of_range(setting, setting_number(setting, b))
                            : 0.5;
}

double domain_squared_distance(const search_space *space, const double *a, const double *b) {
    double sum = 0;
    for (size_t i = 0; i < space->setting_count; i++) {
        double apart = setting_distance(&space->settings[i], a[i], b[i]);
        if (!isnan(apart))
            sum += apart * apart;
    }
    return sum;
}

static bool values_same(const space_setting *setting, double a, double b, double tolerance) {
    if (isnan(a) || isnan(b))
        return isnan(a) && isnan(b);
    if (setting->choices)
        return a == b;
    if (setting->step > 0)
        return fabs(a - b) <= STEP_SLACK * setting->step;
    if (tolerance == 0)
        return fabs(a - b) <= SPREADSHEET_SLACK * fabs(a);
    return fabs(setting_encode(setting, a) - setting_encode(setting, b)) <= tolerance;
}

bool domain_same(const search_space *space, const double *a, const double *b, double tolerance) {
    for (size_t i = 0; i < space->setting_count; i++)
        if (!values_same(&space->settings[i], a[i], b[i], tolerance))
            return false;
    return true;
}

static double counted_position(const space_setting *setting, double level) {
    if (setting->choices)
        return level;
    return setting->step > 0 ? setting_encode(setting, level_value(setting, level))
                             : level / (CONTINUOUS_LEVELS - 1);
}

bool domain_enumerate(const search_space *space, double *counter, double *position, double *point) {
    for (size_t i = 0; i < space->setting_count; i++)
        position[i] = counted_position(&space->settings[i], counter[i]);
    domain_decode(space, point, position);

    /* An odometer whose fastest wheels are the children, and whose inactive wheels do not turn. */
    for (size_t i = space->setting_count; i-- > 0;) {
        size_t wheel = space->order[i];
        double levels = setting_levels(&space->settings[wheel]);
        if (!isnan(point[wheel]) && !space->settings[wheel].is_fixed &&
            ++counter[wheel] < (levels > 0 ? levels : CONTINUOUS_LEVELS))
            return true;
        counter[wheel] = 0;
    }
    return false;
}
