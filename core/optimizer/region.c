/* A position that breaks a known constraint is projected onto them all. Its settings are then rounded one at
 * a time, and those that are left make up the difference, so that a mixture still sums to 1 as printed. */
#include "core/optimizer/region.h"

#include <math.h>
#include <string.h>

#include "core/optimizer/domain.h"

enum { SPARE_ROUNDINGS = 48, ROUNDINGS_PER_SETTING = 3 };

bool region_allocate(region *self, arena *memory) {
    const search_space *space = self->known.space = self->space;
    size_t width = space->setting_count;
    bool *is_compared = arena_allocate(memory, width, sizeof(bool));
    self->is_bound = arena_allocate(memory, width, sizeof(bool));
    self->numbers = arena_allocate(memory, 4 * width, sizeof(double));
    if (!is_compared || !self->is_bound || !self->numbers)
        return false;
    self->scales = self->numbers + width;
    self->beyond = self->scales + width;
    self->spare = self->beyond + width;
    for (size_t k = 0; k < self->known.count; k++)
        formula_mark_settings(self->known.items[k].value, self->is_bound, is_compared);
    for (size_t i = 0; i < width; i++) /* moving these would change the constraints themselves */
        self->is_bound[i] = self->is_bound[i] && !is_compared[i] && !domain_is_parent(space, i);
    return known_allocate(&self->known, memory);
}

static const double *numbers_of(const region *self, const double *point) {
    for (size_t i = 0; i < self->space->setting_count; i++)
        self->numbers[i] = setting_number(&self->space->settings[i], point[i]);
    return self->numbers;
}

double region_evaluate(const region *self, const formula *feature, const double *point) {
    return formula_value(feature, numbers_of(self, point));
}

bool region_meets_constraints(const region *self, const double *point, bool is_logged) {
    return self->known.count == 0 || known_hold(&self->known, numbers_of(self, point), is_logged);
}

const known_constraint *region_broken_constraint(const region *self, const double *point) {
    for (size_t k = 0; k < self->known.count; k++)
        if (!known_item_holds(&self->known, &self->known.items[k], numbers_of(self, point), true))
            return &self->known.items[k];
    return NULL;
}

bool region_contains(const region *self, const double *point, bool is_logged) {
    for (size_t i = 0; i < self->space->setting_count; i++)
        if (!isnan(point[i]) && !setting_contains(&self->space->settings[i], point[i]))
            return false;
    return region_meets_constraints(self, point, is_logged);
}

bool region_keeps_fixed(const region *self, const double *point, bool only_discrete) {
    for (size_t i = 0; i < self->space->setting_count; i++) {
        const space_setting *setting = &self->space->settings[i];
        if (setting->is_fixed && point[i] != setting->fixed &&
            (!only_discrete || setting_levels(setting) > 0))
            return false;
    }
    return true;
}

static bool try_number(region *self, size_t index, double number) {
    double before = self->numbers[index];
    self->numbers[index] = number;
    if (!isnan(number) && known_project(&self->known, self->numbers, self->scales, NULL))
        return true;
    self->numbers[index] = before;
    return false;
}

/* Branch and bound over the discrete settings from `index` on. Each tries its levels from the nearest
 * outwards, and gives a direction up once the constraints cannot hold there. */
static bool round_steps(region *self, size_t index) {
    const search_space *space = self->space;
    while (index < space->setting_count &&
           (self->scales[index] == 0 || setting_levels(&space->settings[index]) == 0))
        index++;
    if (index == space->setting_count)
        return true;
    const space_setting *setting = &space->settings[index];
    double wanted = self->numbers[index], scale = self->scales[index];
    double nearest = setting_nearest(setting, wanted);
    double next[2] = {nearest > wanted ? setting_next(setting, nearest, -1) : nearest,
                      nearest > wanted ? nearest : setting_next(setting, nearest, 1)};
    self->scales[index] = 0;
    while (self->roundings_left > 0 && !(isnan(next[0]) && isnan(next[1]))) {
        self->roundings_left--;
        int up = isnan(next[0]) || next[1] - wanted < wanted - next[0];
        bool fits = try_number(self, index, next[up]);
        if (fits && round_steps(self, index + 1))
            return true;
        next[up] = fits ? setting_next(setting, next[up], up ? 1 : -1) : NAN;
    }
    self->scales[index] = scale;
    return false;
}

/* Those at a bound go first, so that an ingredient that is absent stays absent. A setting that an equality
 * leaves no short number keeps all its digits. */
static void round_digits(region *self) {
    for (int only_bounds = 1; only_bounds >= 0; only_bounds--) {
        for (size_t i = 0; i < self->space->setting_count; i++) {
            const space_setting *setting = &self->space->settings[i];
            double scale = self->scales[i], wanted = self->numbers[i];
            double nearest = scale > 0 ? setting_nearest(setting, wanted) : NAN;
            if (scale == 0 || (only_bounds && nearest != setting->low && nearest != setting->high))
                continue;
            self->scales[i] = 0;
            if (!try_number(self, i, nearest) &&
                !try_number(self, i, setting_next(setting, nearest, nearest > wanted ? -1 : 1)))
                self->scales[i] = scale;
        }
    }
}

static bool may_move(const region *self, const double *mobility, size_t index) {
    return !self->space->settings[index].is_fixed && (!mobility || mobility[index] > 0);
}

static bool meet_constraints(region *self, double *point, double *position, const double *mobility,
                             region_rounding rounding) {
    const search_space *space = self->space;
    self->roundings_left = SPARE_ROUNDINGS + ROUNDINGS_PER_SETTING * space->setting_count;
    numbers_of(self, point);
    for (size_t i = 0; i < space->setting_count; i++) {
        const space_setting *setting = &space->settings[i];
        double width = setting->log ? self->numbers[i] * log(setting->high / setting->low)
                                    : setting->high - setting->low;
        bool moves = self->is_bound[i] && may_move(self, mobility, i) && !isnan(point[i]);
        self->scales[i] = moves ? width * (mobility ? mobility[i] : 1) : 0;
        self->beyond[i] = moves && !setting->choices ? position[i] - fmin(fmax(position[i], 0), 1) : 0;
    }
    if (!known_project(&self->known, self->numbers, self->scales, self->beyond) ||
        (rounding >= ROUND_STEPS && !round_steps(self, 0)))
        return false;
    if (rounding == ROUND_DIGITS)
        round_digits(self);
    for (size_t i = 0; i < space->setting_count; i++) {
        if (!self->is_bound[i] || !may_move(self, mobility, i) || isnan(point[i]))
            continue;
        point[i] = setting_value_of(&space->settings[i], self->numbers[i]);
        position[i] = setting_encode(&space->settings[i], point[i]);
    }
    return true;
}

bool region_decode(region *self, double *point, double *position, const double *mobility,
                   region_rounding rounding) {
    const search_space *space = self->space;
    for (size_t i = 0; i < space->setting_count; i++) {
        const space_setting *setting = &space->settings[i];
        bool is_rounded_later = self->is_bound[i] && setting->step == 0;
        double slope;
        point[i] = !setting->choices && may_move(self, mobility, i) &&
                           (rounding == ROUND_NOTHING || is_rounded_later)
                       ? setting_decode_relaxed(setting, position[i], &slope)
                       : setting_decode(setting, position[i]);
    }
    domain_deactivate(space, point);
    return region_keeps_fixed(self, point, false) &&
           (self->known.count == 0 || meet_constraints(self, point, position, mobility, rounding));
}

/* Projection alone would pile points on the border. Between two such points lies the inside. */
bool region_decode_inward(region *self, double *point, double *position, gsl_rng *random) {
    const search_space *space = self->space;
    domain_decode(space, point, position);
    if (!region_meets_constraints(self, point, false) &&
        region_decode(self, point, position, NULL, ROUND_STEPS)) {
        double *other = self->spare, share = gsl_rng_uniform(random) / 2;
        for (size_t i = 0; i < space->setting_count; i++)
            other[i] =
                self->is_bound[i] ? setting_draw(&space->settings[i], gsl_rng_uniform(random)) : position[i];
        bool has_other = region_decode(self, point, other, NULL, ROUND_STEPS);
        for (size_t i = 0; has_other && i < space->setting_count; i++)
            position[i] += space->settings[i].choices ? 0 : share * (other[i] - position[i]);
    }
    return region_decode(self, point, position, NULL, ROUND_DIGITS);
}
