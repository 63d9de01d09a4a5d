/* The keys that say how a file is written. */
#include "core/table/format.h"

#include <iconv.h>
#include <math.h>
#include <string.h>

#include "core/base/options.h"
#include "core/base/text.h"

typedef struct {
    const char *key, *word;
    int value;
} format_word;

static const format_word words[] = {{"separator", ",", ','},
                                    {"separator", "comma", ','},
                                    {"separator", ";", ';'},
                                    {"separator", "semicolon", ';'},
                                    {"separator", "\t", '\t'},
                                    {"separator", "\\t", '\t'},
                                    {"separator", "tab", '\t'},
                                    {"separator", "|", '|'},
                                    {"separator", "bar", '|'},
                                    {"separator", " ", ' '},
                                    {"separator", "space", ' '},
                                    {"decimal", ".", '.'},
                                    {"decimal", "point", '.'},
                                    {"decimal", ",", ','},
                                    {"decimal", "comma", ','},
                                    {"date_order", "dmy", GPFIT_DATES_DMY},
                                    {"date_order", "mdy", GPFIT_DATES_MDY},
                                    {"date_order", "ymd", GPFIT_DATES_YMD}};

const char *gpfit_table_format_key(size_t index) {
    static const char *const keys[] = {"encoding", "separator", "decimal", "date_order", "header_row"};
    return index < sizeof keys / sizeof *keys ? keys[index] : NULL;
}

gpfit_status format_open_converter(iconv_t *converter, const char *encoding, bool to_utf8,
                                   gpfit_error *error) {
    *converter = to_utf8 ? iconv_open("UTF-8", encoding) : iconv_open(encoding, "UTF-8");
    if ((intptr_t)*converter != -1)
        return GPFIT_OK;
    *converter = NULL;
    return fail_with(error, GPFIT_BAD_INPUT,
                     "data.encoding '%s' is unknown; some that are known are utf-8, utf-16, windows-1252 and "
                     "shift_jis",
                     encoding);
}

static gpfit_status set_encoding(gpfit_table_format *format, const char *value, gpfit_error *error) {
    if (strlen(value) >= sizeof format->encoding)
        return fail_with(error, GPFIT_BAD_INPUT, "data.encoding '%s' is unknown", value);
    iconv_t converter;
    gpfit_status status = format_open_converter(&converter, value, true, error);
    if (status)
        return status;
    iconv_close(converter);
    snprintf(format->encoding, sizeof format->encoding, "%s", value);
    return GPFIT_OK;
}

static gpfit_status set_header_row(gpfit_table_format *format, const char *value, gpfit_error *error) {
    double line;
    if (!gpfit_number_parse(value, &line) || line < 1 || line > 1e9 || line != floor(line))
        return fail_with(error, GPFIT_BAD_INPUT, "data.header_row must be a line's number, from 1; got '%s'",
                         value);
    format->header_row = (size_t)line;
    return GPFIT_OK;
}

static gpfit_status look_up(int *found, const char *key, const char *value, const char *choices,
                            gpfit_error *error) {
    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        if (strcmp(words[i].key, key) == 0 && names_match(words[i].word, value)) {
            *found = words[i].value;
            return GPFIT_OK;
        }
    }
    *found = 0;
    if (strcmp(value, "auto") == 0)
        return GPFIT_OK;
    return fail_with(error, GPFIT_BAD_INPUT, "data.%s must be %s; got '%s'", key, choices, value);
}

gpfit_status gpfit_table_format_set(gpfit_table_format *format, const char *key, const char *value,
                                    gpfit_error *error) {
    if (strcmp(key, "encoding") == 0)
        return set_encoding(format, value, error);
    if (strcmp(key, "header_row") == 0)
        return set_header_row(format, value, error);
    int found = 0;
    gpfit_status status;
    if (strcmp(key, "separator") == 0) {
        status = look_up(&found, key, value, "comma, semicolon, tab, bar or space", error);
        format->separator = (char)found;
    } else if (strcmp(key, "decimal") == 0) {
        status = look_up(&found, key, value, "point or comma", error);
        format->decimal = (char)found;
    } else if (strcmp(key, "date_order") == 0) {
        status = look_up(&found, key, value, "dmy, mdy or ymd", error);
        format->date_order = (gpfit_date_order)found;
    } else {
        status = fail_with(error, GPFIT_BAD_INPUT, "data.%s is no key of a table's format", key);
    }
    return status;
}

gpfit_status format_read(gpfit_table_format *format, const gpfit_table_format *given, gpfit_error *error) {
    sized_struct_read(format, sizeof *format, given);
    format->size = sizeof *format;
    format->columns = format->columns && *format->columns ? format->columns : NULL;
    format->encoding[sizeof format->encoding - 1] = '\0';
    if (!strchr(FORMAT_SEPARATORS " ", format->separator) || !strchr(".,", format->decimal) ||
        (unsigned)format->date_order > GPFIT_DATES_YMD)
        return fail_with(error, GPFIT_BAD_INPUT,
                         "the table's format has an unknown separator, decimal mark or date order");
    return GPFIT_OK;
}
