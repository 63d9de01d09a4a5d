#include "core/base/text.h"

#include <string.h>
#include <unicase.h>
#include <unistr.h>

enum { LONGEST_COMPARED = 64 };

#include "kernels/hash.h"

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

int text_cut(const char *text, int most) {
    int length = (int)strnlen(text, (size_t)most);
    while (length > 0 && (text[length] & 0xc0) == 0x80)
        length--;
    return length;
}

static bool unicode_match(const char *a, size_t a_length, const char *b, size_t b_length, uninorm_t form) {
    int order = 1;
    return u8_casecmp((const uint8_t *)a, a_length, (const uint8_t *)b, b_length, NULL, form, &order) == 0 &&
           order == 0;
}

static size_t length_without_stop(const char *text) {
    size_t length = strlen(text);
    return length - (length > 1 && strchr(".,;", text[length - 1]));
}

bool labels_look_alike(const char *a, const char *b) {
    return unicode_match(a, length_without_stop(a), b, length_without_stop(b), UNINORM_NFKD);
}

bool names_match(const char *a, const char *b) {
    if (ascii_match(a, b))
        return true;
    if (text_is_ascii(a) && text_is_ascii(b))
        return false;
    return unicode_match(a, strlen(a), b, strlen(b), UNINORM_NFD);
}

static size_t smaller(size_t a, size_t b) {
    return a < b ? a : b;
}

/* The fewest insertions, deletions, replacements and swaps of neighbours that turn one name's beginning
 * into the other's, letter case aside. */
static size_t edit_distance(const char *a, const char *b) {
    size_t a_length = strnlen(a, LONGEST_COMPARED), b_length = strnlen(b, LONGEST_COMPARED);
    size_t rows[3][LONGEST_COMPARED + 1] = {0}; /* row i % 3: from the first i letters of a */
    for (size_t j = 0; j <= b_length; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= a_length; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= b_length; j++) {
            size_t replaced = above[j - 1] + (lower(a[i - 1]) != lower(b[j - 1]));
            row[j] = smaller(replaced, smaller(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && lower(a[i - 1]) == lower(b[j - 2]) && lower(a[i - 2]) == lower(b[j - 1]))
                row[j] = smaller(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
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
    return hash_bytes(hash, text, strlen(text) + 1);
}
