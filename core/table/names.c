#include "core/table/names.h"

#include <string.h>
#include <unicase.h>
#include <unistr.h>

enum { LONGEST_COMPARED = 64 };

static int lower(char c) {
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

static bool ascii_match(const char *a, const char *b) {
    while (*a && lower(*a) == lower(*b))
        a++, b++;
    return *a == *b;
}

bool text_is_ascii(const char *text) {
    for (; *text; text++)
        if (*text & 0x80)
            return false;
    return true;
}

bool text_is_utf8(const char *text, size_t length) {
    return u8_check((const uint8_t *)text, length) == NULL;
}

bool names_match(const char *a, const char *b) {
    if (ascii_match(a, b))
        return true;
    if (text_is_ascii(a) && text_is_ascii(b))
        return false;
    int order = 1;
    return u8_casecmp((const uint8_t *)a, strlen(a), (const uint8_t *)b, strlen(b), NULL, UNINORM_NFD,
                      &order) == 0 &&
           order == 0;
}

static size_t smaller(size_t a, size_t b) {
    return a < b ? a : b;
}

/* Levenshtein's distance between the names' beginnings, letter case aside. */
static size_t edit_distance(const char *a, const char *b) {
    size_t a_length = strnlen(a, LONGEST_COMPARED), b_length = strnlen(b, LONGEST_COMPARED);
    size_t row[LONGEST_COMPARED + 1];
    for (size_t j = 0; j <= LONGEST_COMPARED; j++)
        row[j] = j;
    for (size_t i = 0; i < a_length; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < b_length; j++) {
            size_t replaced = diagonal + (lower(a[i]) != lower(b[j]));
            diagonal = row[j + 1];
            row[j + 1] = smaller(replaced, smaller(row[j], row[j + 1]) + 1);
        }
    }
    return row[b_length];
}

void nearest_name_offer(nearest_name *nearest, const char *candidate) {
    size_t distance = edit_distance(nearest->wanted, candidate);
    if (*candidate && (!nearest->best || distance < nearest->distance)) {
        nearest->best = candidate;
        nearest->distance = distance;
    }
}

const char *label_canonical(const char *label) {
    return ascii_match(label, "true") ? "true" : ascii_match(label, "false") ? "false" : label;
}

bool text_is_missing(const char *text) {
    static const char *const words[] = {"na",  "n/a",  "n.a.", "nan",  "-nan",
                                        "nat", "null", "none", "#n/a", "<na>"};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        if (ascii_match(text, words[i]))
            return true;
    return false;
}

uint64_t text_hash(uint64_t hash, const char *text) {
    if (!hash)
        hash = 0xcbf29ce484222325;
    do
        hash = (hash ^ (unsigned char)*text) * 0x100000001b3;
    while (*text++);
    return hash;
}
