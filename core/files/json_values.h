/* Building JSON. Like Jansson's own constructors, these take over what they are given and pass a NULL on,
 * so one check at the end covers every allocation. */
#ifndef GPFIT_CORE_FILES_JSON_VALUES_H
#define GPFIT_CORE_FILES_JSON_VALUES_H

#include <jansson.h>
#include <math.h>

/* JSON has no NaN or infinity. */
static inline json_t *number_or_null(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

static inline json_t *with_item(json_t *array, json_t *item) {
    if (json_array_append_new(array, item) == 0)
        return array;
    json_decref(array);
    return NULL;
}

static inline json_t *with_key(json_t *object, const char *key, json_t *value) {
    if (json_object_set_new(object, key, value) == 0)
        return object;
    json_decref(object);
    return NULL;
}

static inline json_t *numbers_to_json(const double *values, size_t count) {
    json_t *array = json_array();
    for (size_t i = 0; array && i < count; i++)
        array = with_item(array, number_or_null(values[i]));
    return array;
}

#endif
