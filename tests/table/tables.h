/* Tables from and to strings, for tests. */
#ifndef GPFIT_TESTS_TABLES_H
#define GPFIT_TESTS_TABLES_H

#include <string.h>

#include "core/table/table.h"
#include "tests/support/check.h"

static inline gpfit_status read_bytes(gpfit_table **table, const char *bytes, size_t length,
                                      const gpfit_table_format *format, gpfit_error *error) {
    FILE *stream = fmemopen((void *)bytes, length, "r");
    require(stream);
    gpfit_status status = gpfit_table_read_stream(table, stream, "t.csv", format, error);
    fclose(stream);
    return status;
}

static inline gpfit_table_format format_with(const char *key, const char *value) {
    gpfit_table_format format = GPFIT_INIT(gpfit_table_format);
    if (key)
        assert_int_equal(gpfit_table_format_set(&format, key, value, NULL), GPFIT_OK);
    return format;
}

/* Reads the text with one format key, which may be NULL. */
static inline gpfit_table *table_with(const char *text, const char *key, const char *value) {
    gpfit_table_format format = format_with(key, value);
    gpfit_table *table;
    gpfit_error error = GPFIT_INIT(gpfit_error);
    if (read_bytes(&table, text, strlen(text), &format, &error))
        fail_msg("%s in:\n%s", error.message, text);
    require(table);
    return table;
}

static inline gpfit_table *table_of(const char *text) {
    return table_with(text, NULL, NULL);
}

/* For the caller to free. */
static inline char *csv_of(const gpfit_table *table) {
    char *text = NULL;
    size_t length;
    FILE *stream = open_memstream(&text, &length);
    require(stream);
    assert_int_equal(gpfit_table_write(table, stream, NULL), GPFIT_OK);
    fclose(stream);
    return text;
}

static inline void assert_csv(const gpfit_table *table, const char *expected) {
    char *text = csv_of(table);
    assert_string_equal(text, expected);
    free(text);
}

static inline void assert_mentions(const char *message, const char *part) {
    if (!strstr(message, part))
        fail_msg("expected \"%s\" in \"%s\"", part, message);
}

/* A seeded stream of bits (SplitMix64). */
static inline uint64_t next_bits(uint64_t *state) {
    uint64_t bits = *state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

#endif
