#include "core/data/labels.h"

#include <stdlib.h>
#include <string.h>
#include <uninorm.h>

#include "core/base/text.h"
#include "gpfit/table.h"

enum { LABEL_SIZE = 512, MEANING_SIZE = GPFIT_NUMBER_SIZE + 1 };

/* One spelling for what looks the same: accents composed, and true and false in lower case. */
static const char *spelling(const char *label, char scratch[LABEL_SIZE]) {
    if (text_is_ascii(label))
        return label_canonical(label);
    size_t length = LABEL_SIZE;
    uint8_t *composed =
        u8_normalize(UNINORM_NFC, (const uint8_t *)label, strlen(label) + 1, (uint8_t *)scratch, &length);
    if (composed == (uint8_t *)scratch)
        return scratch;
    free(composed); /* too long to be a label that anyone types twice */
    return label;
}

/* A key for a number or a missing value, or NULL. It begins with a byte that UTF-8 never has. */
static const char *meaning(const char *label, char key[MEANING_SIZE]) {
    double number;
    key[0] = '\xff';
    key[1] = '\0';
    if (!gpfit_number_parse(label, &number))
        return !*label || text_is_missing(label) ? key : NULL;
    gpfit_number_format(key + 1, number);
    return key;
}

static bool remember(label_set *set, const char *key) {
    if (!key || json_object_get(set->codes, key))
        return true;
    return json_object_set_new_nocheck(set->codes, key, json_integer((json_int_t)set->count - 1)) == 0;
}

bool labels_add(label_set *set, const char *label) {
    char scratch[LABEL_SIZE], key[MEANING_SIZE];
    label = spelling(label, scratch);
    if (json_object_get(set->codes, label))
        return true;
    if (!set->codes && !(set->codes = json_object()))
        return false;
    if (set->count == set->capacity) {
        char **texts = reallocarray(set->texts, 2 * set->capacity + 8, sizeof *texts);
        if (!texts)
            return false;
        set->texts = texts;
        set->capacity = 2 * set->capacity + 8;
    }
    if (!(set->texts[set->count] = strdup(label)))
        return false;
    set->count++;
    return remember(set, label) && remember(set, meaning(label, key));
}

double labels_code(const label_set *set, const char *label) {
    char scratch[LABEL_SIZE], key[MEANING_SIZE];
    label = spelling(label, scratch);
    const json_t *code = json_object_get(set->codes, label);
    const char *meant = code ? NULL : meaning(label, key);
    if (meant)
        code = json_object_get(set->codes, meant);
    if (code)
        return (double)json_integer_value(code);
    const uint64_t exact_in_a_double = (1ULL << 48) - 1;
    return (double)(set->count + (text_hash(0, meant ? meant : label) & exact_in_a_double));
}

bool labels_agree(const char *a, const char *b) {
    char a_scratch[LABEL_SIZE], b_scratch[LABEL_SIZE];
    double x, y;
    if (gpfit_number_parse(a, &x) && gpfit_number_parse(b, &y))
        return x == y;
    return strcmp(spelling(a, a_scratch), spelling(b, b_scratch)) == 0;
}

void labels_clear(label_set *set) {
    for (size_t i = 0; i < set->count; i++)
        free(set->texts[i]);
    free(set->texts);
    json_decref(set->codes);
    *set = (label_set){0};
}
