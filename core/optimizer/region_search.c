/* Finding any point of a region that has few, or showing which constraints leave it none. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/random.h"
#include "core/optimizer/domain.h"
#include "core/optimizer/region.h"

enum { MOST_DRAWS = 2000, MOST_COUNTED = 1 << 22, LIST_SIZE = 400 };

gpfit_status region_find(region *self, double *point, bool *found, point_test refuses, const void *context,
                         gsl_rng *random, gpfit_error *error) {
    const search_space *space = self->space;
    size_t width = space->setting_count;
    double *position = zeros_create(2, width);
    if (!position)
        return fail_no_memory(error);
    *found = false;
    for (size_t draw = 0; !*found && draw < MOST_DRAWS; draw++) {
        for (size_t i = 0; i < width; i++)
            position[i] = setting_draw(&space->settings[i], gsl_rng_uniform(random));
        *found =
            region_decode(self, point, position, NULL, ROUND_DIGITS) && !(refuses && refuses(context, point));
    }
    /* Counting cannot meet constraints on real settings. Without constraints it passes over trials alone. */
    bool more = true;
    for (size_t i = 0; self->known.count > 0 && i < width; i++)
        more &= !self->is_bound[i] || space->settings[i].is_fixed || setting_levels(&space->settings[i]) > 0;
    for (size_t counted = 0;
         !*found && more && counted<MOST_COUNTED / width; counted += self->known.count> 0) {
        more = domain_enumerate(space, position + width, position, point);
        bool keeps_fixed = region_keeps_fixed(self, point, false);
        counted += !keeps_fixed;
        *found = keeps_fixed && region_contains(self, point, false) && !(refuses && refuses(context, point));
    }
    free(position);
    return GPFIT_OK;
}

static gpfit_status has_point(bool *found, region *self, gpfit_error *error) {
    double *point = zeros_create(1, self->space->setting_count);
    gpfit_status status = point ? region_find(self, point, found, NULL, NULL, random_stream(0, 0), error)
                                : fail_no_memory(error);
    free(point);
    return status;
}

static void list_name(char list[LIST_SIZE], const char *name) {
    size_t used = strlen(list);
    snprintf(list + used, LIST_SIZE - used, "%s'%s'", used ? ", " : "", name);
}

static gpfit_status name_conflict(const region *self, gpfit_error *error) {
    char constraints[LIST_SIZE] = "", fixed[LIST_SIZE] = "";
    for (size_t k = 0; k < self->known.count; k++)
        list_name(constraints, self->known.items[k].limits->column);
    for (size_t i = 0; i < self->space->setting_count; i++)
        if (self->space->settings[i].is_fixed)
            list_name(fixed, self->space->settings[i].name);
    if (self->known.count == 0)
        return fail_with(error, GPFIT_BAD_INPUT,
                         "by their `when`, the fixed settings %s are never all active with those values",
                         fixed);
    return fail_at(error, self->known.items[0].limits->where,
                   "no point of the space%s%s%s meets the constraint%s %s%s", *fixed ? " with " : "", fixed,
                   *fixed ? " so fixed" : "", self->known.count > 1 ? "s" : "", constraints,
                   self->known.count > 1 ? " together" : "");
}

/* Each constraint in turn is left out for good if the rest still have no point. */
gpfit_status region_check(region *self, gpfit_error *error) {
    bool found = false;
    gpfit_status status = has_point(&found, self, error);
    if (status != GPFIT_OK || found)
        return status;
    region fewer = *self;
    known_constraint *items = fewer.known.items = calloc(self->known.count + 1, sizeof *items);
    if (!items)
        return fail_no_memory(error);
    size_t needed = 0;
    for (size_t k = 0; status == GPFIT_OK && k < self->known.count; k++) {
        size_t later = self->known.count - k - 1;
        memcpy(items + needed, self->known.items + k + 1, later * sizeof *items);
        fewer.known.count = needed + later;
        status = has_point(&found, &fewer, error);
        if (found)
            items[needed++] = self->known.items[k];
    }
    fewer.known.count = needed;
    if (status == GPFIT_OK)
        status = name_conflict(&fewer, error);
    free(items);
    return status;
}
