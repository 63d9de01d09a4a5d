/* Keeping an uncertainty, in memory and in a model file. */
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/files/json_values.h"
#include "core/uncertainty/uncertainty.h"

static const char *const STATES[ERROR_STATES] = {"unknown", "found", "at a bound", "not settled"};

const char *error_state_name(error_state state) {
    return state > ERROR_FOUND ? STATES[state] : "";
}

bool uncertainty_create(uncertainty *self, size_t parameter_count) {
    *self = (uncertainty){.errors = calloc(parameter_count, sizeof *self->errors)};
    uncertainty_forget(self, self->errors ? parameter_count : 0);
    return self->errors != NULL;
}

void uncertainty_forget(uncertainty *self, size_t parameter_count) {
    free(self->directions.values);
    free(self->points.values);
    free(self->draws.values);
    *self = (uncertainty){.errors = self->errors};
    for (size_t i = 0; i < parameter_count; i++)
        self->errors[i] = (parameter_error){ERROR_UNKNOWN, NAN, NAN, NAN, NAN, NAN};
}

void uncertainty_release(uncertainty *self) {
    uncertainty_forget(self, 0);
    free(self->errors);
}

static json_t *sets_to_json(const value_sets *sets, size_t first, size_t width) {
    json_t *array = json_array();
    for (size_t k = 0; k < sets->count; k++)
        array = with_item(array, numbers_to_json(sets->values + k * width + first, width - first));
    return array;
}

json_t *uncertainty_save(const uncertainty *self, const parameter_set *set) {
    json_t *errors = json_array();
    for (const parameter_error *own = self->errors; own < self->errors + set->count; own++) {
        const double numbers[] = {own->se, own->lower, own->upper, own->r_hat, own->effective_draws};
        errors = with_item(errors, with_item(numbers_to_json(numbers, 5), json_string(STATES[own->state])));
    }
    json_t *json = with_key(json_object(), "errors", errors);
    json = with_key(json, "rows", json_integer((json_int_t)self->rows));
    json = with_key(json, "directions", sets_to_json(&self->directions, set->mean, set->count));
    json = with_key(json, "points", sets_to_json(&self->points, 0, set->count));
    json = with_key(json, "draws", sets_to_json(&self->draws, 0, set->count));
    return with_key(json, "divergences", json_integer((json_int_t)self->divergences));
}

static double number_in(const json_t *array, size_t index) {
    const json_t *value = json_array_get(array, index);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

static gpfit_status read_sets(value_sets *sets, const json_t *json, const parameter_set *set,
                              bool are_moves) {
    size_t first = are_moves ? set->mean : 0;
    if (!json_is_array(json))
        return GPFIT_BAD_INPUT;
    if (!(sets->values = zeros_create(json_array_size(json), set->count)))
        return GPFIT_NO_MEMORY;
    for (; sets->count < json_array_size(json); sets->count++)
        for (size_t i = first; i < set->count; i++) {
            double value = number_in(json_array_get(json, sets->count), i - first);
            if (are_moves ? !isfinite(value) : !parameter_is_possible(&set->items[i], value))
                return GPFIT_BAD_INPUT;
            sets->values[sets->count * set->count + i] = value;
        }
    return GPFIT_OK;
}

static bool read_error(parameter_error *own, const json_t *json) {
    const char *name = json_string_value(json_array_get(json, 5));
    *own = (parameter_error){ERROR_UNKNOWN,      number_in(json, 0), number_in(json, 1),
                             number_in(json, 2), number_in(json, 3), number_in(json, 4)};
    while (name && own->state < ERROR_STATES && strcmp(name, STATES[own->state]) != 0)
        own->state++;
    return name && own->state < ERROR_STATES;
}

gpfit_status uncertainty_load(uncertainty *self, const json_t *saved, const parameter_set *set) {
    for (size_t i = 0; i < set->count; i++)
        if (!read_error(&self->errors[i], json_array_get(json_object_get(saved, "errors"), i)))
            return GPFIT_BAD_INPUT;
    json_int_t rows = json_integer_value(json_object_get(saved, "rows")),
               divergences = json_integer_value(json_object_get(saved, "divergences"));
    self->rows = (size_t)rows;
    self->divergences = (size_t)divergences;
    gpfit_status status = read_sets(&self->directions, json_object_get(saved, "directions"), set, true);
    if (!status)
        status = read_sets(&self->points, json_object_get(saved, "points"), set, false);
    if (!status)
        status = read_sets(&self->draws, json_object_get(saved, "draws"), set, false);
    return !status && (rows < 0 || divergences < 0 || self->points.count > MOST_SIGMA_POINTS)
               ? GPFIT_BAD_INPUT
               : status;
}
