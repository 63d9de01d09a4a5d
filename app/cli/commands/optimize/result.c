#include "app/cli/commands/optimize/result.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { TAIL_BYTES = 1 << 20, EXACT_DIGITS = 15 };

size_t result_count(const gpfit_optimizer *optimizer) {
    return gpfit_optimizer_goal_count(optimizer) + gpfit_optimizer_constraint_count(optimizer);
}

const char *result_name(const gpfit_optimizer *optimizer, size_t index) {
    gpfit_goal goal = GPFIT_INIT(gpfit_goal);
    if (gpfit_optimizer_goal(optimizer, index, &goal))
        return goal.is_measured ? goal.name : NULL;
    index -= gpfit_optimizer_goal_count(optimizer);
    return gpfit_optimizer_constraint_is_measured(optimizer, index)
               ? gpfit_optimizer_constraint_name(optimizer, index)
               : NULL;
}

char *result_names(const gpfit_optimizer *optimizer, const double *values) {
    cli_text text;
    cli_text_open(&text);
    for (size_t i = 0, written = 0; i < result_count(optimizer); i++) {
        char number[GPFIT_NUMBER_SIZE];
        if (result_name(optimizer, i))
            fprintf(text.stream, "%s%s%s%s",
                    !written++ ? ""
                    : values   ? " "
                               : ", then ",
                    result_name(optimizer, i), values ? "=" : "",
                    values ? gpfit_number_format(number, values[i]) : "");
    }
    return cli_text_close(&text);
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

static json_t *load_object(const char *line) {
    line += strspn(line, " \t");
    return *line == '{' ? load_with_odd_numbers_as_text(line) : NULL;
}

/* Whether the key has a number, or says that there is none. */
static bool parse_member(double *value, const json_t *object, const char *name) {
    const json_t *member = json_object_get(object, name);
    *value = json_is_number(member) ? json_number_value(member) : NAN;
    return json_is_string(member) ? parse_value(value, json_string_value(member))
                                  : json_is_number(member) || json_is_null(member);
}

bool result_parse_report(double *step, double *value, const char *line, const gpfit_optimizer *optimizer) {
    gpfit_fidelity fidelity = GPFIT_INIT(gpfit_fidelity);
    json_t *object = gpfit_optimizer_fidelity(optimizer, &fidelity) ? load_object(line) : NULL;
    bool is_report = object && parse_member(step, object, fidelity.name) &&
                     parse_member(value, object, gpfit_optimizer_target(optimizer));
    json_decref(object);
    return is_report;
}

/* Whether the cost is the seconds that a trial runs, which need no reporting. */
static bool times_trials(const gpfit_optimizer *optimizer) {
    const char *name = gpfit_optimizer_cost_name(optimizer);
    return name && strcmp(name, "seconds") == 0;
}

double result_cost_so_far(const job *trial, const gpfit_optimizer *optimizer) {
    const char *name = gpfit_optimizer_cost_name(optimizer);
    json_t *object = name && trial->last_report ? load_object(trial->last_report) : NULL;
    double cost = NAN;
    if (object)
        parse_member(&cost, object, name);
    json_decref(object);
    return cost >= 0 ? cost : times_trials(optimizer) ? trial->seconds : 0;
}

static bool is_timed(const gpfit_optimizer *optimizer, const char *name) {
    return name && times_trials(optimizer) && strcmp(name, "seconds") == 0;
}

static bool parse_object(trial_result *result, const char *line, const gpfit_optimizer *optimizer) {
    result->object = load_object(line);
    bool complete = result->object;
    for (size_t i = 0; i < result_count(optimizer); i++) {
        const char *name = result_name(optimizer, i);
        if (name)
            complete &= parse_member(&result->values[i], result->object, name) || is_timed(optimizer, name);
    }
    if (gpfit_optimizer_cost_name(optimizer))
        parse_member(&result->cost, result->object, gpfit_optimizer_cost_name(optimizer));
    return complete;
}

/* The cost may follow the others. */
static bool parse_numbers(trial_result *result, const char *line, const gpfit_optimizer *optimizer) {
    char *words = cli_format("%s", line), *rest = NULL, *word = strtok_r(words, " \t,", &rest);
    bool complete = true;
    for (size_t i = 0; complete && i < result_count(optimizer); i++) {
        if (!result_name(optimizer, i))
            continue;
        complete =
            word ? parse_value(&result->values[i], word) : is_timed(optimizer, result_name(optimizer, i));
        word = word ? strtok_r(NULL, " \t,", &rest) : NULL;
    }
    if (complete && word && gpfit_optimizer_cost_name(optimizer) && parse_value(&result->cost, word))
        word = strtok_r(NULL, " \t,", &rest);
    complete &= !word;
    free(words);
    return complete;
}

static bool parse_line(trial_result *result, const char *line, const gpfit_optimizer *optimizer) {
    json_decref(result->object);
    result->object = NULL;
    result->cost = NAN;
    return *line && (parse_numbers(result, line, optimizer) || parse_object(result, line, optimizer));
}

/* A stopped trial needs only its goal. */
static char *find_fault(const trial_result *result, const char *line, bool is_stopped,
                        const gpfit_optimizer *optimizer) {
    if (!*line)
        return cli_format("it printed nothing");
    if (!result->is_answer && !result->object) {
        char *names = result_names(optimizer, NULL);
        char *failure = cli_format("its last line does not give %s as a number: %.200s", names, line);
        free(names);
        return failure;
    }
    for (size_t i = 0; i < (is_stopped ? 1 : result_count(optimizer)); i++)
        if (result_name(optimizer, i) && isnan(result->values[i]))
            return cli_format("its last line has no number for %s: %.200s", result_name(optimizer, i), line);
    return NULL;
}

/* The cost may also be a goal, a constraint or the fidelity, whose column it then shares. */
static void settle_cost(trial_result *result, const job *trial, const gpfit_optimizer *optimizer) {
    const char *name = gpfit_optimizer_cost_name(optimizer);
    gpfit_fidelity fidelity = GPFIT_INIT(gpfit_fidelity);
    if (name && gpfit_optimizer_fidelity(optimizer, &fidelity) && strcmp(name, fidelity.name) == 0)
        result->cost = result->step;
    if (!(result->cost >= 0))
        result->cost = times_trials(optimizer) ? round(trial->seconds * 1000) / 1000 : NAN;
    for (size_t i = 0; name && i < result_count(optimizer); i++)
        if (result_name(optimizer, i) && strcmp(result_name(optimizer, i), name) == 0)
            result->cost = result->values[i] = isnan(result->values[i]) ? result->cost : result->values[i];
}

/* A trial that has ended by itself is a full one, so its curve goes on to the last step. */
static void settle_curve(trial_result *result, const job *trial, const gpfit_optimizer *optimizer) {
    gpfit_fidelity fidelity = GPFIT_INIT(gpfit_fidelity);
    if (!gpfit_optimizer_fidelity(optimizer, &fidelity))
        return;
    result->curve = cli_allocate(trial->curve_count + 1, 2 * sizeof(double));
    for (; result->curve_count < trial->curve_count; result->curve_count++)
        memcpy(result->curve + 2 * result->curve_count, trial->curve + 2 * result->curve_count,
               2 * sizeof(double));
    if (trial->is_stopped || result->failure)
        return;
    result->curve[2 * result->curve_count] = fmax(result->step, fidelity.last);
    result->curve[2 * result->curve_count++ + 1] = result->values[0];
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
    trial_result result = {
        .values = cli_allocate(result_count(optimizer), sizeof(double)), .cost = NAN, .step = trial->step};
    for (size_t i = 0; i < result_count(optimizer); i++)
        result.values[i] = NAN;
    char *last = result_last_line(trial->output);
    const char *line = trial->is_stopped ? trial->last_report : last;
    bool has_crashed = trial->exit_status != 0 && !trial->is_stopped;
    result.is_answer = !has_crashed && (parse_line(&result, line, optimizer) || trial->is_stopped);
    if (!result.is_answer && trial->last_report) /* what it printed after its reports is no result */
        result.is_answer = parse_line(&result, line = trial->last_report, optimizer) && !has_crashed;
    for (size_t i = 0; has_crashed && i < result_count(optimizer); i++)
        result.values[i] = NAN;
    gpfit_fidelity fidelity = GPFIT_INIT(gpfit_fidelity);
    if (result.is_answer && !trial->last_report && gpfit_optimizer_fidelity(optimizer, &fidelity))
        result.step = fidelity.last;
    settle_cost(&result, trial, optimizer);
    result.failure = has_crashed ? describe_exit(trial->exit_status, last)
                                 : find_fault(&result, line, trial->is_stopped, optimizer);
    settle_curve(&result, trial, optimizer);
    free(last);
    return result;
}

void result_release(trial_result *result) {
    free(result->values);
    free(result->curve);
    json_decref(result->object);
    free(result->failure);
}
