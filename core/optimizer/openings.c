#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/optimizer/design.h"
#include "core/optimizer/domain.h"

static const double NEAR_ENOUGH =
    0.02;                        /* of each range: a trial that was adjusted by less stands for its opening */
static const double FIRM = 1e-3; /* how readily a value that was named gives way to a known constraint */

typedef struct {
    gpfit_optimizer *owner;
    double *wanted, *position, *mobility, *other; /* each [setting_count] */
} opening;

static bool take_nearest_listed(double *point, const opening *self) {
    const optimizer_spec *spec = &self->owner->spec;
    size_t width = spec->space.setting_count;
    double nearest = INFINITY;
    for (size_t i = 0; i < width; i++)
        self->position[i] = isnan(self->wanted[i]) ? NAN : self->position[i];
    for (const double *row = spec->candidates.points;
         row < spec->candidates.points + spec->candidates.count * width; row += width) {
        domain_encode(&spec->space, self->other, row);
        double apart = domain_squared_distance(&spec->space, self->position, self->other);
        if (apart < nearest && region_keeps_fixed(&spec->allowed, row, false)) {
            nearest = apart;
            memcpy(point, row, width * sizeof *point);
        }
    }
    return isfinite(nearest);
}

/* Suggestions are rounded, but a value that was named keeps its digits. */
static bool take_nearest(double *point, const opening *self) {
    optimizer_spec *spec = &self->owner->spec;
    if (!region_decode(&spec->allowed, point, self->position, self->mobility, ROUND_DIGITS))
        return false;
    for (size_t i = 0; i < spec->space.setting_count; i++) {
        const space_setting *setting = &spec->space.settings[i];
        bool is_kept = setting_levels(setting) == 0 && !setting->is_fixed && !isnan(point[i]) &&
                       self->wanted[i] >= setting->low && self->wanted[i] <= setting->high;
        self->other[i] = is_kept ? self->wanted[i] : point[i];
    }
    if (region_contains(&spec->allowed, self->other, false))
        memcpy(point, self->other, spec->space.setting_count * sizeof *point);
    return true;
}

/* `winner` is NULL for the defaults. */
static bool place_opening(double *point, const opening *self, const double *winner) {
    const optimizer_spec *spec = &self->owner->spec;
    bool names_any = false;
    for (size_t i = 0; i < spec->space.setting_count; i++) {
        const space_setting *setting = &spec->space.settings[i];
        self->wanted[i] = winner && !isnan(winner[i]) ? winner[i] : setting->usual;
        self->position[i] = setting_encode_within(setting, self->wanted[i], setting_draw(setting, 0.5));
        self->mobility[i] = isnan(self->wanted[i]) ? 1 : FIRM;
        names_any |= !isnan(self->wanted[i]);
    }
    return names_any &&
           (spec->candidates.table ? take_nearest_listed(point, self) : take_nearest(point, self));
}

static bool is_tried(const gpfit_optimizer *owner, const double *point) {
    for (const trial_record *trial = owner->trials; trial < owner->trials + owner->trial_count; trial++)
        if (trial->state != GPFIT_TRIAL_ABANDONED &&
            domain_same(&owner->spec.space, trial->point, point, NEAR_ENOUGH))
            return true;
    return trials_exclude(owner, point, 0);
}

gpfit_status design_opening(double *point, bool *found, gpfit_optimizer *self, gpfit_error *error) {
    const earlier_rows *earlier = &self->spec.earlier;
    size_t width = self->spec.space.setting_count, placed = trials_placed(self);
    if (placed > earlier->winner_count && placed >= self->spec.initial_trials)
        return GPFIT_OK;
    double *block = zeros_create(4, width);
    if (!block)
        return fail_no_memory(error);
    opening state = {self, block, block + width, block + 2 * width, block + 3 * width};
    for (size_t k = 0; !*found && k <= earlier->winner_count; k++)
        *found = place_opening(point, &state, k ? earlier->winners + (k - 1) * width : NULL) &&
                 !is_tried(self, point);
    free(block);
    return GPFIT_OK;
}
