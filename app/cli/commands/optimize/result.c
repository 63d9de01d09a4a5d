#include "app/cli/commands/optimize/result.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { TAIL_BYTES = 1 << 20, EXACT_DIGITS = 15 };

size_t result_count(const gpfit_optimizer *optimizer) {
    return 1 + gpfit_optimizer_constraint_count(optimizer);
}

const char *result_name(const gpfit_optimizer *optimizer, size_t index) {
    return index ? gpfit_optimizer_constraint_name(optimizer, index - 1) : gpfit_optimizer_target(optimizer);
}

/* A carriage return ends a line too. */
char *result_last_line(FILE *file) {
    struct stat facts;
    if (!file || fstat(fileno(file), &facts) != 0)
        return cli_format("%s", "");
    size_t length = facts.st_size < TAIL_BYTES ? (size_t)facts.st_size : TAIL_BYTES;
    char *tail = cli_allocate(length, 1);
    ssize_t end = pread(fileno(file), tail, length, facts.st_size - (off_t)length);
    while (end > 0 && strchr(" \t\r\n", tail[end - 1]))
        end--;
    ssize_t begin = end = end < 0 ? 0 : end;
    while (begin > 0 && !strchr("\r\n", tail[begin - 1]))
        begin--;
    char *line = cli_format("%.*s", (int)(end - begin), tail + begin);
    free(tail);
    return line;
}

static bool is_not_finite(const char *word, size_t length) {
    char *end;
    return !isfinite(strtod(word, &end)) && end == word + length;
}

/* A number, or NaN for a word that says there is none. */
static bool parse_value(double *value, const char *word) {
    if (gpfit_number_parse(word, value))
        return true;
    *value = NAN;
    return is_not_finite(word, strlen(word)) || strcmp(word, "failed") == 0;
}

static size_t string_length(const char *quoted) {
    size_t length = 1;
    while (quoted[length] && quoted[length] != '"')
        length += quoted[length] == '\\' && quoted[length + 1] ? 2 : 1;
    return length + (quoted[length] == '"');
}

/* Python writes NaN and Infinity, which are not JSON, and seeds with more digits than a double has. */
static json_t *load_with_odd_numbers_as_text(const char *line) {
    cli_text json;
    cli_text_open(&json);
    for (size_t length; *line; line += length) {
        length = *line == '"' ? string_length(line) : strcspn(line, "\"{}[],: \t");
        bool is_odd = length && (is_not_finite(line, length) ||
                                 (length > EXACT_DIGITS && strspn(line, "-0123456789") == length));
        length += length == 0;
        fprintf(json.stream, is_odd ? "\"%.*s\"" : "%.*s", (int)length, line);
    }
    char *text = cli_text_close(&json);
    json_t *loaded = json_loads(text, JSON_ALLOW_NUL, NULL);
    free(text);
    return loaded;
}

static bool parse_object(trial_result *result, const char *line, const gpfit_optimizer *optimizer) {
    result->object = *line == '{' ? load_with_odd_numbers_as_text(line) : NULL;
    bool complete = true;
    for (size_t i = 0; i < result_count(optimizer); i++) {
        const json_t *value = json_object_get(result->object, result_name(optimizer, i));
        result->values[i] = json_is_number(value) ? json_number_value(value) : NAN;
        complete &= json_is_string(value) ? parse_value(&result->values[i], json_string_value(value))
                                          : json_is_number(value) || json_is_null(value);
    }
    return complete;
}

static bool parse_numbers(double *values, size_t count, const char *line) {
    char *words = cli_format("%s", line), *rest = NULL, *word = strtok_r(words, " \t,", &rest);
    size_t found = 0;
    while (word && found < count && parse_value(&values[found], word)) {
        found++;
        word = strtok_r(NULL, " \t,", &rest);
    }
    bool complete = found == count && !word;
    free(words);
    return complete;
}

static char *parse_line(trial_result *result, const char *line, const gpfit_optimizer *optimizer) {
    size_t count = result_count(optimizer);
    if (!*line)
        return cli_format("it printed nothing");
    result->is_answer = parse_numbers(result->values, count, line) ||
                        parse_object(result, line + strspn(line, " \t"), optimizer);
    if (!result->is_answer && !result->object)
        return cli_format("its last line does not give %s%s: %.200s", result_name(optimizer, 0),
                          count > 1 ? " and then each constraint as numbers" : " as a number", line);
    for (size_t i = 0; i < count; i++)
        if (isnan(result->values[i]))
            return cli_format("its last line has no number for %s: %.200s", result_name(optimizer, i), line);
    return NULL;
}

static char *describe_exit(int status, const char *line) {
    if (status == NO_STATUS)
        return cli_format("it was stopped");
    const char *printed = *line ? "; it last printed: " : "";
    if (status > SIGNAL_STATUS && status < SIGNAL_STATUS + NSIG)
        return cli_format("its exit status was %d, as after a signal (%s)%s%.200s", status,
                          strsignal(status - SIGNAL_STATUS), printed, line);
    return cli_format("its exit status was %d%s%.200s", status, printed, line);
}

trial_result result_read(const job *trial, const gpfit_optimizer *optimizer) {
    trial_result result = {.values = cli_allocate(result_count(optimizer), sizeof(double))};
    for (size_t i = 0; i < result_count(optimizer); i++)
        result.values[i] = NAN;
    char *line = result_last_line(trial->output);
    char *failure =
        trial->exit_status ? describe_exit(trial->exit_status, line) : parse_line(&result, line, optimizer);
    result.failure = failure;
    free(line);
    return result;
}

void result_release(trial_result *result) {
    free(result->values);
    json_decref(result->object);
    free(result->failure);
}
