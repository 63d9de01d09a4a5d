#include <inttypes.h>
#include <string.h>

#include "core/model/model_file.h"
#include "core/table/names.h"

static uint64_t mix(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * 0x9e3779b97f4a7c15u;
    return hash ^ hash >> 29;
}

static uint64_t hash_json(const json_t *json, const char *skipped_key) {
    if (json_is_number(json)) {
        double number = json_number_value(json) + 0.0; /* -0 becomes 0 */
        uint64_t bits;
        memcpy(&bits, &number, sizeof bits);
        return mix(1, bits);
    }
    if (json_is_string(json))
        return text_hash(0, json_string_value(json));
    uint64_t hash = json_is_object(json)  ? 2
                    : json_is_array(json) ? 3
                    : json_is_null(json)  ? 4
                                          : 5 + json_is_true(json);
    for (size_t i = 0; i < json_array_size(json); i++)
        hash = mix(hash, hash_json(json_array_get(json, i), NULL));
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)json, key, value) {
        if (!skipped_key || strcmp(key, skipped_key) != 0)
            hash += mix(text_hash(0, key), mix(7, hash_json(value, NULL)));
    }
    return hash;
}

void model_file_checksum(char text[CHECKSUM_SIZE], const json_t *document) {
    snprintf(text, CHECKSUM_SIZE, "%016" PRIx64, hash_json(document, "checksum"));
}
