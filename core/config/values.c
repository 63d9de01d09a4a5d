#include "core/config/values.h"

#include "core/table/date.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "core/base/text.h"
#include "gpfit/table.h"

static int index_in(const char *const *words, const char *text, int (*compare)(const char *, const char *)) {
    for (int i = 0; words[i]; i++)
        if (compare(words[i], text) == 0)
            return i;
    return -1;
}

bool doc_text_is_null(const char *text) {
    static const char *const words[] = {"", "~", "null", "Null", "NULL", NULL};
    return index_in(words, text, strcmp) >= 0;
}

size_t doc_length(const doc_node *node) {
    return !doc_is_given(node) ? 0 : node->kind == DOC_LIST ? node->count : 1;
}

const doc_node *doc_at(const doc_node *node, size_t index) {
    return node->kind == DOC_LIST ? node->items[index].value : node;
}

const char *doc_summary(const doc_node *node) {
    if (!doc_is_given(node))
        return "nothing";
    if (node->kind == DOC_SCALAR)
        return *node->text ? node->text : "empty text";
    return node->kind == DOC_MAPPING ? "a mapping" : node->count ? "a list" : "an empty list";
}

/* What other libraries call a kernel, where spelling would suggest the wrong one. */
static const char *usual_name(const char *text) {
    static const char *const synonyms[][2] = {{"exponential", "matern12"},
                                              {"exp", "matern12"},
                                              {"laplacian", "matern12"},
                                              {"ou", "matern12"},
                                              {"gaussian", "rbf"},
                                              {"se", "rbf"},
                                              {"squared_exponential", "rbf"},
                                              {"rational_quadratic", "rq"},
                                              {"categorical", "hamming"}};
    for (size_t i = 0; i < sizeof synonyms / sizeof *synonyms; i++)
        if (strcasecmp(text, synonyms[i][0]) == 0)
            return synonyms[i][1];
    return NULL;
}

gpfit_status doc_fail_unknown(const doc_node *name, const char *noun, const char *what,
                              const char *const *names, gpfit_error *error) {
    const char *synonym = usual_name(name->text);
    nearest_name nearest = {.wanted =
                                synonym && index_in(names, synonym, strcmp) >= 0 ? synonym : name->text};
    char all[512] = "";
    for (size_t i = 0; names[i]; i++) {
        nearest_name_offer(&nearest, names[i]);
        size_t used = strlen(all);
        snprintf(all + used, sizeof all - used, "%s%s", i ? ", " : "", names[i]);
    }
    if (strstr(name->text, "\xc2\xa0"))
        return fail_at(error, name->where, "unknown %s '%s' in %s; it has a no-break space (U+00A0)", noun,
                       name->text, what);
    if (strchr(name->text, ':'))
        return fail_at(error, name->where, "unknown %s '%s' in %s; YAML needs a space after a colon", noun,
                       name->text, what);
    if (!nearest.best)
        return fail_at(error, name->where, "unknown %s '%s' in %s", noun, name->text, what);
    if (2 * nearest.distance <= strlen(nearest.best))
        return fail_at(error, name->where, "unknown %s '%s' in %s; did you mean '%s'?", noun, name->text,
                       what, nearest.best);
    return fail_at(error, name->where, "unknown %s '%s' in %s; the nearest is '%s', of: %s", noun, name->text,
                   what, nearest.best, all);
}

gpfit_status doc_expect(const doc_node *node, const char *what, doc_kind kind, gpfit_error *error) {
    if (!doc_is_given(node) || node->kind == kind)
        return GPFIT_OK;
    return doc_fail_type(node, what, kind == DOC_LIST ? "a list" : "a mapping of keys to values", error);
}

gpfit_status doc_check_keys(const doc_node *node, const char *what, const char *const *keys,
                            gpfit_error *error) {
    gpfit_status status = doc_expect(node, what, DOC_MAPPING, error);
    for (size_t i = 0; !status && node && i < node->count; i++)
        if (index_in(keys, node->items[i].key->text, strcmp) < 0)
            status = doc_fail_unknown(node->items[i].key, "key", what, keys, error);
    return status;
}

gpfit_status doc_text(const char **text, const doc_node *node, const char *what, gpfit_error *error) {
    if (!doc_is_given(node))
        return GPFIT_OK;
    if (node->kind != DOC_SCALAR)
        return doc_fail_type(node, what, "one name", error);
    *text = node->text;
    return GPFIT_OK;
}

gpfit_status doc_flag(bool *flag, const doc_node *node, const char *what, gpfit_error *error) {
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", NULL};
    if (!doc_is_given(node))
        return GPFIT_OK;
    int index = index_in(words, node->text, strcasecmp);
    if (index < 0)
        return doc_fail_type(node, what, "true or false", error);
    *flag = index % 2;
    return GPFIT_OK;
}

/* YAML 1.1 groups digits with underscores, as in 1_000. */
static bool parse_number(const char *text, double *number) {
    char plain[64];
    size_t length = 0;
    if (!strchr(text, '_') || strlen(text) >= sizeof plain)
        return gpfit_number_parse(text, number);
    for (const char *next = text; *next; next++)
        if (*next != '_' || next == text || !isdigit((unsigned char)next[-1]) ||
            !isdigit((unsigned char)next[1]))
            plain[length++] = *next;
    plain[length] = '\0';
    return gpfit_number_parse(plain, number);
}

/* Quotes do not count against a number: writers of YAML 1.1 put them around 1e-6. */
bool doc_is_number(const doc_node *node, double *value) {
    if (!node || node->kind != DOC_SCALAR)
        return false;
    const char *unsigned_text = node->text + (*node->text == '-' || *node->text == '+');
    double number = *node->text == '-' ? -INFINITY : INFINITY;
    if (strcasecmp(unsigned_text, ".inf") != 0 && strcasecmp(unsigned_text, "inf") != 0 &&
        !parse_number(node->text, &number))
        return false;
    if (value)
        *value = number;
    return true;
}

gpfit_status doc_number(double *value, const doc_node *node, const char *what, gpfit_error *error) {
    double number;
    if (!doc_is_given(node))
        return GPFIT_OK;
    if (!doc_is_number(node, &number))
        return doc_fail_type(node, what, "a number", error);
    if (!isfinite(number))
        return doc_fail_type(node, what, "finite", error);
    *value = number;
    return GPFIT_OK;
}

gpfit_status doc_positive(double *value, const doc_node *node, const char *what, gpfit_error *error) {
    gpfit_status status = doc_number(value, node, what, error);
    return !status && doc_is_given(node) && !(*value > 0) ? doc_fail_type(node, what, "positive", error)
                                                          : status;
}

static bool read_whole_number(size_t *count, const doc_node *node) {
    if (*node->text && !node->text[strspn(node->text, "0123456789")]) { /* exact, even past 2^53 */
        errno = 0;
        *count = strtoul(node->text, NULL, 10);
        return errno == 0;
    }
    double value;
    if (!doc_is_number(node, &value) || value != floor(value) || value < 0 || value > 0x1p53)
        return false;
    *count = (size_t)value;
    return true;
}

gpfit_status doc_count(size_t *count, const doc_node *node, const char *what, size_t least, size_t most,
                       gpfit_error *error) {
    size_t value;
    if (!doc_is_given(node))
        return GPFIT_OK;
    if (!read_whole_number(&value, node) || value < least || value > most) {
        if (most == SIZE_MAX)
            return fail_at(error, node->where, "%s must be a whole number, at least %zu, got %s", what, least,
                           doc_summary(node));
        return fail_at(error, node->where, "%s must be a whole number from %zu to %zu, got %s", what, least,
                       most, doc_summary(node));
    }
    *count = value;
    return GPFIT_OK;
}

gpfit_status doc_choice(int *index, const doc_node *node, const char *what, const char *const *words,
                        gpfit_error *error) {
    if (!doc_is_given(node))
        return GPFIT_OK;
    if (node->kind != DOC_SCALAR)
        return doc_fail_type(node, what, "one word", error);
    int found = index_in(words, node->text, strcmp);
    if (found < 0)
        return doc_fail_unknown(node, "value", what, words, error);
    *index = found;
    return GPFIT_OK;
}

bool doc_is_date(const doc_node *node, double *years) {
    date moment;
    if (!node || node->kind != DOC_SCALAR || !date_read(&moment, node->text, GPFIT_DATES_AUTO) ||
        moment.needs_order)
        return false;
    *years = date_years(&moment);
    return true;
}

bool doc_is_duration(const doc_node *node, double *years) {
    static const struct {
        const char *unit;
        double seconds;
    } units[] = {{"s", 1},
                 {"min", 60},
                 {"h", 3600},
                 {"d", SECONDS_PER_DAY},
                 {"w", 7 * SECONDS_PER_DAY},
                 {"y", SECONDS_PER_YEAR}};
    if (!node || node->kind != DOC_SCALAR)
        return false;
    char digits[GPFIT_NUMBER_SIZE];
    size_t length = strspn(node->text, "0123456789.");
    const char *unit = node->text + length + strspn(node->text + length, " ");
    snprintf(digits, sizeof digits, "%.*s", (int)length, node->text);
    double amount;
    for (size_t i = 0; length < sizeof digits && i < sizeof units / sizeof *units; i++) {
        if (strcmp(unit, units[i].unit) == 0 && gpfit_number_parse(digits, &amount)) {
            *years = amount * units[i].seconds / SECONDS_PER_YEAR;
            return true;
        }
    }
    return false;
}
