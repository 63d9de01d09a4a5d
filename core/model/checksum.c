#include <inttypes.h>
#include <string.h>

#include "core/base/text.h"
#include "core/model/model_file.h"

static uint64_t mix(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * 0x9e3779b97f4a7c15u;
    return hash ^ hash >> 29;
}

uint64_t checksum_with_item(uint64_t array, uint64_t item) {
    return mix(array, item);
}

uint64_t checksum_with_key(uint64_t object, const char *key, uint64_t value) {
    return object + mix(text_hash(0, key), mix(7, value));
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
    uint64_t hash = json_is_object(json)  ? CHECKSUM_EMPTY_OBJECT
                    : json_is_array(json) ? CHECKSUM_EMPTY_ARRAY
                    : json_is_null(json)  ? 4
                                          : 5 + json_is_true(json);
    for (size_t i = 0; i < json_array_size(json); i++)
        hash = checksum_with_item(hash, hash_json(json_array_get(json, i), NULL));
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)json, key, value) {
        if (!skipped_key || strcmp(key, skipped_key) != 0)
            hash = checksum_with_key(hash, key, hash_json(value, NULL));
    }
    return hash;
}

uint64_t checksum_hash(const json_t *json) {
    return hash_json(json, NULL);
}

void checksum_print(char text[CHECKSUM_SIZE], uint64_t document) {
    snprintf(text, CHECKSUM_SIZE, "%016" PRIx64, document);
}

void model_file_checksum(char text[CHECKSUM_SIZE], const json_t *document) {
    checksum_print(text, hash_json(document, "checksum"));
}
