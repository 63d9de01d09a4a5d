/* Comparing the names and labels that people type, in UTF-8, whatever the locale. */
#ifndef GPFIT_CORE_TEXT_H
#define GPFIT_CORE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Whether two names differ in nothing but letter case, and how their accents are encoded. */
bool names_match(const char *a, const char *b);

/* Whether they differ in no more than that, full-width forms, and a stop or comma at the end. */
bool labels_look_alike(const char *a, const char *b);

/* Finds the nearest of some names to one that was mistyped:
 *     nearest_name nearest = {.wanted = name};
 *     for (...) nearest_name_offer(&nearest, candidate);
 * `best` stays NULL until a name is offered. */
typedef struct {
    const char *wanted, *best;
    size_t distance;
} nearest_name;

void nearest_name_offer(nearest_name *nearest, const char *candidate);

/* "true" or "false" for those words in any letter case; otherwise the label itself. */
const char *label_canonical(const char *label);

/* Whether the text is NA, NaN, null or another word for a missing value. */
bool text_is_missing(const char *text);

bool text_is_ascii(const char *text);
bool text_is_utf8(const char *text, size_t length);

/* The length of the text's beginning that fits in `most` bytes and ends between characters. */
int text_cut(const char *text, int most);

/* FNV-1a over the text and its terminator, continuing from `hash`, which is 0 at first. */
uint64_t text_hash(uint64_t hash, const char *text);

#endif
