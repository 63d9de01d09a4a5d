/* Adds each parameter, and later completes it: with what the config says, in the back end's units, and
 * otherwise the data's guess. */
#include <math.h>

#include "core/definition/guess.h"
#include "core/definition/source.h"

static const double WEIGHT_SUM_TOLERANCE = 0.011; /* so that 0.33 can stand for a third */
static const double WEIGHT_SUM_ROUNDING = 1e-4;   /* within which weights stay as they are written */

gpfit_status definition_add_parameter(definition *self, const char *name, const doc_node *layer,
                                      parameter_slot slot, gpfit_error *error) {
    parameter_set *set = &self->parameters;
    set->items = arena_grow(&self->memory, set->items, set->count, sizeof *set->items);
    self->sources = arena_grow(&self->memory, self->sources, set->count, sizeof *self->sources);
    if (!name || !set->items || !self->sources)
        return fail_no_memory(error);
    const doc_node *defaults = doc_get(config_root(self->config), "defaults");
    parameter_spec spec;
    gpfit_status status =
        parameter_spec_read(&spec, layer, doc_get(defaults, parameter_slot_key(slot)), slot, error);
    self->sources[set->count] = (parameter_source){.spec = spec};
    set->items[set->count++] = (parameter){.name = name,
                                           .kind = slot.kind,
                                           .given = spec.value_node != NULL,
                                           .fixed = spec.fixed,
                                           .node = -1,
                                           .amplitude = NO_PARAMETER,
                                           .input = -1};
    return status;
}

static double clamp(double value, double low, double high) {
    return fmin(fmax(value, low), high);
}

static double from_config(const parameter *item, double value, bool is_own) {
    return is_own ? (value - item->offset) / item->unit : value;
}

static gpfit_status check_own_units(const parameter *item, const parameter_spec *spec, gpfit_error *error) {
    const doc_node *own = spec->value_is_own     ? spec->value_node
                          : spec->bounds_are_own ? spec->bounds_node
                          : spec->prior_is_own   ? spec->prior_node
                                                 : NULL;
    if (!own)
        return GPFIT_OK;
    return fail_at(
        error, own->where,
        item->kind == PARAMETER_SCALE
            ? "%s serves several targets, so it has no own units"
            : "%s serves inputs with different ranges, so it has no own units; remove `ard: false`, or set "
              "data.normalize: false",
        item->name);
}

static gpfit_status check_times(const definition *self, const parameter *item, const doc_node *time,
                                gpfit_error *error) {
    for (size_t k = 0; time && k < (item->input < 0 ? item->leaf->input_count : 1); k++) {
        const encoder_input *column =
            encoder_input_at(self->encoder, (size_t)(item->input < 0 ? item->leaf->inputs[k] : item->input));
        if (!column->is_date || column->is_log)
            return fail_at(error, time->where,
                           "%s is %s, but '%s' does not hold dates; give a number in its own units",
                           item->name, time->text, column->name);
    }
    return GPFIT_OK;
}

/* A default bound gives way to a starting value, or to the other bound, that the config puts beyond it. */
static void set_bounds(parameter *item, const parameter_spec *spec, const parameter_guess *guess) {
    bool has_low = spec->bounds_node && !isnan(spec->low), has_high = spec->bounds_node && !isnan(spec->high);
    item->low = has_low ? from_config(item, spec->low, spec->bounds_are_own) : guess->low;
    item->high = has_high ? from_config(item, spec->high, spec->bounds_are_own) : guess->high;
    item->follows_sampling =
        !has_low && item->kind == PARAMETER_LENGTHSCALE && item->leaf->leaf->role == ROLE_CYCLE;
    if (!has_low)
        item->low = fmin(item->low, item->given ? fmin(item->start, item->high) : item->high);
    if (!has_high)
        item->high = fmax(item->high, item->given ? fmax(item->start, item->low) : item->low);
    if (!item->given)
        item->start = clamp(item->start, item->low, item->high);
}

static void set_further_starts(parameter *item, const parameter_guess *guess) {
    bool stays = item->kind == PARAMETER_PERIOD || item->kind == PARAMETER_AT;
    item->plausible_low = clamp(stays ? item->start : guess->plausible_low, item->low, item->high);
    item->plausible_high = clamp(stays ? item->start : guess->plausible_high, item->low, item->high);
    item->alternative_count = 0;
    for (size_t i = 0; i < guess->alternative_count; i++)
        if (guess->alternatives[i] >= item->low && guess->alternatives[i] <= item->high)
            item->alternatives[item->alternative_count++] = guess->alternatives[i];
}

static gpfit_status check_start(const parameter *item, const parameter_spec *spec, gpfit_error *error) {
    bool is_zero = item->start == 0 && !parameter_is_signed(item->kind);
    if (!item->given && (is_zero || !isfinite(item->start)))
        return fail_with(
            error, GPFIT_BAD_INPUT,
            "the data are too large or small to give %s a starting value; turn data.normalize and "
            "data.standardize on",
            item->name);
    if (item->given && is_zero && parameter_may_be_zero(item->kind))
        return item->fixed
                   ? GPFIT_OK
                   : fail_at(error, spec->value_node->where,
                             "a fitted %s must start above 0; for none at all, write {value: 0, fixed: true}",
                             parameter_kind_name(item->kind));
    if (item->given && (is_zero || !isfinite(item->start)))
        return fail_at(error, spec->value_node->where, "%s is too large or small for these data", item->name);
    if (item->fixed)
        return GPFIT_OK;
    if (item->given && (item->start < item->low || item->start > item->high)) {
        double unit = spec->bounds_are_own ? item->unit : 1, offset = spec->bounds_are_own ? item->offset : 0;
        bool converted = spec->value_is_own != spec->bounds_are_own && item->has_units;
        return fail_at(error, spec->value_node->where, "%s starts at %g, outside its bounds [%g, %g]%s",
                       item->name, offset + unit * item->start, offset + unit * item->low,
                       offset + unit * item->high,
                       !converted             ? ""
                       : spec->bounds_are_own ? " in own units"
                                              : " in normalized units");
    }
    if (spec->prior_node && !isfinite(prior_log_density(&item->belief, item->start, NULL)))
        return fail_at(error, spec->prior_node->where, "the %s prior of %s rules out its starting value, %g",
                       prior_family_name(item->belief.family), item->name, item->start);
    return GPFIT_OK;
}

static gpfit_status complete(parameter *item, const parameter_spec *spec, const parameter_guess *guess,
                             bool weak_priors, gpfit_error *error) {
    gpfit_status status = guess->mixes_units ? check_own_units(item, spec, error) : GPFIT_OK;
    if (status)
        return status;
    item->natural = guess->natural;
    item->unit = guess->unit;
    item->offset = guess->offset;
    item->has_units = guess->has_units;
    item->start = item->given ? from_config(item, spec->value, spec->value_is_own) : guess->start;
    item->belief = spec->prior_node                                   ? spec->belief
                   : weak_priors || item->kind == PARAMETER_VARIATION ? guess->weak_prior
                                                                      : prior_make(PRIOR_NONE, 0, 0);
    if (spec->prior_node && spec->prior_is_own) {
        item->belief.unit = item->unit;
        item->belief.offset = item->offset;
    }
    item->proper = item->belief.family == PRIOR_NONE ? guess->weak_prior : item->belief;
    item->proper.shoulder = 0;
    set_bounds(item, spec, guess);
    set_further_starts(item, guess);
    return check_start(item, spec, error);
}

/* Weights that are not given share what the others leave. */
static gpfit_status balance_weights(parameter *weights, const parameter_source *sources, gpfit_error *error) {
    size_t count = weights->group_size, open = 0;
    double sum = 0;
    place where = {0};
    for (size_t i = count; i-- > 0;) {
        open += !weights[i].given;
        if (weights[i].given) {
            sum += weights[i].start;
            where = sources[i].spec.value_node->where;
        }
    }
    if (open ? sum >= 1 : fabs(sum - 1) > WEIGHT_SUM_TOLERANCE)
        return fail_at(error, where, "weights must sum to 1, but these come to %g%s", sum,
                       open ? " without the rest" : "");
    for (size_t i = 0; i < count; i++) {
        if (!weights[i].given)
            weights[i].start = (1 - sum) / (double)open;
        else if (!open && fabs(sum - 1) > WEIGHT_SUM_ROUNDING)
            weights[i].start /= sum;
    }
    return GPFIT_OK;
}

gpfit_status definition_restart(definition *self, const dataset *data, gpfit_error *error) {
    data_survey survey;
    gpfit_status status = survey_begin(&survey, self, data) ? GPFIT_OK : fail_no_memory(error);
    for (size_t i = 0; !status && i < self->parameters.count; i++) {
        parameter *item = &self->parameters.items[i];
        if (item->is_absent)
            continue;
        if ((status = check_times(self, item, self->sources[i].spec.time_node, error)))
            break;
        parameter_guess guess;
        status = survey_guess(&guess, &survey, i)
                     ? complete(item, &self->sources[i].spec, &guess, self->weak_priors, error)
                     : fail_no_memory(error);
        if (!status && item->kind == PARAMETER_WEIGHT && i + 1 == item->group + item->group_size)
            status =
                balance_weights(&self->parameters.items[item->group], &self->sources[item->group], error);
    }
    survey_end(&survey);
    return status;
}
