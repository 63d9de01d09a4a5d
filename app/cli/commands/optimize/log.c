#include "app/cli/commands/optimize/log.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "app/cli/commands/suggest/trials.h"

static const double LARGEST_COST = 1e150; /* that the optimizer takes */

/* Notes about the log are worth giving once, and the progress line would cut through the command's output. */
int log_read(trial_log *log) {
    gpfit_options options = log->call->options;
    options.progress = NULL;
    options.note = log->optimizer ? NULL : options.note;
    gpfit_error error = GPFIT_INIT(gpfit_error);
    for (size_t i = 0; i < log->running; i++)
        log->jobs[i].id = 0;
    if (log->optimizer)
        return gpfit_optimizer_read_log(log->optimizer, &options, &error) ? cli_fail(&error) : CLI_DONE;
    if (gpfit_optimizer_from_log(&log->optimizer, log->config, &options, &error) != GPFIT_OK)
        return cli_fail(&error);
    return trial_fix_settings(log->optimizer, log->fixed);
}

/* Two runs on one log would try the same points. The lock has to follow the log whenever that is replaced.
 * Returns 0 or an errno, which is EAGAIN if the file is locked already. */
static int lock_log(trial_log *log) {
    int file = open(log->path, O_WRONLY | O_CLOEXEC);
    if (file < 0)
        return errno;
    /* A run that was killed as it started a trial leaves the lock with that child for a moment. */
    enum { ATTEMPTS = 25, PAUSE_MICROSECONDS = 20000 };
    for (int attempt = 1;
         fcntl(file, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) != 0 && errno == EAGAIN; attempt++) {
        if (attempt == ATTEMPTS || log->lock >= 0) {
            close(file);
            return EAGAIN;
        }
        usleep(PAUSE_MICROSECONDS);
    }
    if (log->lock >= 0)
        close(log->lock);
    log->lock = file;
    return 0;
}

static gpfit_status read_format(trial_log *log, gpfit_error *error) {
    gpfit_status status = GPFIT_OK;
    for (size_t i = 0; status == GPFIT_OK && gpfit_table_format_key(i); i++) {
        char *key = cli_format("data.%s", gpfit_table_format_key(i));
        const char *value = gpfit_config_text(log->config, key);
        if (value)
            status = gpfit_table_format_set(&log->format, gpfit_table_format_key(i), value, error);
        free(key);
    }
    log->format.columns = cli_config_columns(log->config);
    return status;
}

int log_open(trial_log *log, const cli *call, const gpfit_config *config, cli_list fixed) {
    *log = (trial_log){.call = call,
                       .config = config,
                       .fixed = fixed,
                       .format = GPFIT_INIT(gpfit_table_format),
                       .lock = -1,
                       .jobs = cli_allocate(MOST_JOBS, sizeof(job))};
    log->format.may_end_in_summary = true;
    gpfit_error error = GPFIT_INIT(gpfit_error);
    if (gpfit_config_data_path(config, &log->path, &error) != GPFIT_OK)
        return cli_fail(&error);
    trial_log_check_end(call, log->path);
    int exit_status = log_read(log);
    if (exit_status)
        return exit_status;
    if (read_format(log, &error) != GPFIT_OK ||
        gpfit_optimizer_append_to_log(log->optimizer, NULL, 0, &error) != GPFIT_OK)
        return cli_fail(&error);
    int cause = lock_log(log);
    if (cause == EAGAIN)
        return cli_error(CLI_FAILED,
                         "%s: another gpfit optimize is using this log; for more at once, use --jobs",
                         log->path);
    return cause ? cli_error(CLI_FAILED, "%s: cannot add to it: %s", log->path, strerror(cause)) : CLI_DONE;
}

void log_close(trial_log *log) {
    if (log->lock >= 0)
        close(log->lock);
    free(log->jobs);
    gpfit_free(log->path);
    free((void *)log->format.columns);
    gpfit_optimizer_free(log->optimizer);
}

/* Frees `text`. */
static gpfit_status add_cell(gpfit_table *cells, const char *name, char *text, gpfit_error *error) {
    gpfit_status status = gpfit_table_add_texts(cells, name, (const char *[]){text}, error);
    free(text);
    return status;
}

/* Control characters would make the log unreadable. */
static char *text_of(const json_t *value) {
    char *text = json_is_string(value) ? cli_format("%s", json_string_value(value))
                 : json_is_null(value) ? NULL
                                       : json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    for (char *c = text; c && *c; c++)
        if ((unsigned char)*c < ' ' || *c == '\x7f')
            *c = ' ';
    return text;
}

static bool is_feature(const gpfit_config *config, const char *name) {
    char *key = cli_format("features.%s", name);
    bool is_there = gpfit_config_has(config, key);
    free(key);
    return is_there;
}

/* A key that names a setting or a feature is left out: the log holds what was asked for. */
static gpfit_status add_other_keys(gpfit_table *cells, json_t *object, const gpfit_config *config,
                                   gpfit_error *error) {
    gpfit_status status = GPFIT_OK;
    for (void *at = json_object_iter(object); at && !status; at = json_object_iter_next(object, at)) {
        json_t *key = json_string(json_object_iter_key(at)), *value = json_object_iter_value(at);
        char *padded = text_of(key), *name = padded ? padded + strspn(padded, " ") : NULL;
        for (size_t end = name ? strlen(name) : 0; end > 0 && name[end - 1] == ' ';)
            name[--end] = '\0';
        size_t column;
        if (name && *name && !is_feature(config, name) &&
            gpfit_table_find(cells, name, &column, NULL) != GPFIT_OK)
            status = json_is_real(value)
                         ? gpfit_table_add_numbers(cells, name, &(double){json_real_value(value)}, error)
                         : add_cell(cells, name, text_of(value), error);
        free(padded);
        json_decref(key);
    }
    return status;
}

/* A candidate's further cells, such as its name, where the log has columns for them. A result is worth
 * writing without them. */
static gpfit_status add_names(gpfit_table *cells, const trial_log *log, const double *point,
                              gpfit_error *error) {
    gpfit_table *listed = NULL, *logged = NULL;
    if (gpfit_optimizer_candidate_rows(log->optimizer, point, 1, &listed, NULL) == GPFIT_OK && listed)
        (void)gpfit_table_read(&logged, log->path, &log->format, NULL);
    gpfit_status status = GPFIT_OK;
    for (size_t column = 0, found; !status && logged && column < gpfit_table_columns(listed); column++) {
        const char *name = gpfit_table_column_name(listed, column);
        char scratch[GPFIT_NUMBER_SIZE];
        if (gpfit_table_find(logged, name, &found, NULL) == GPFIT_OK &&
            gpfit_table_find(cells, name, &found, NULL) != GPFIT_OK)
            status =
                add_cell(cells, name, cli_format("%s", gpfit_table_text(listed, 0, column, scratch)), error);
    }
    gpfit_table_free(logged);
    gpfit_table_free(listed);
    return status;
}

static gpfit_status add_number(gpfit_table *cells, const char *name, double value, gpfit_error *error) {
    size_t column;
    return !name || gpfit_table_find(cells, name, &column, NULL) == GPFIT_OK
               ? GPFIT_OK
               : gpfit_table_add_numbers(cells, name, &value, error);
}

static gpfit_status add_spending(gpfit_table *cells, const gpfit_optimizer *optimizer,
                                 const trial_result *result, gpfit_error *error) {
    gpfit_fidelity fidelity = GPFIT_INIT(gpfit_fidelity);
    bool has_steps = gpfit_optimizer_fidelity(optimizer, &fidelity);
    gpfit_status status =
        add_number(cells, fidelity.name, result->step > 0 || result->curve_count ? result->step : NAN, error);
    if (!status)
        status = add_number(cells, gpfit_optimizer_cost_name(optimizer), result->cost, error);
    if (status || !has_steps)
        return status;
    char *curve = gpfit_optimizer_format_curve(
        &(gpfit_trial){sizeof(gpfit_trial), .curve = result->curve, .curve_count = result->curve_count});
    status = add_cell(cells, fidelity.curve, cli_format("%s", curve ? curve : ""), error);
    gpfit_free(curve);
    return status;
}

/* Without a result, the row is a forgotten trial. */
static gpfit_status write_row(trial_log *log, size_t row, const double *point, const trial_result *result,
                              gpfit_error *error) {
    const gpfit_optimizer *optimizer = log->optimizer;
    gpfit_table *cells;
    gpfit_status status = gpfit_table_create(&cells, "the result", 1, error);
    for (size_t i = 0; !status && i < gpfit_optimizer_setting_count(optimizer); i++)
        status = add_cell(cells, gpfit_optimizer_setting_name(optimizer, i),
                          trial_setting_text(optimizer, i, point[i]), error);
    size_t goals = gpfit_optimizer_goal_count(optimizer);
    bool lacks_goal = false; /* if so, the others are kept */
    for (size_t g = 0; result && g < goals; g++)
        lacks_goal |= result_name(optimizer, g) && isnan(result->values[g]);
    for (size_t i = 0; !status && i < (result ? result_count(optimizer) : goals); i++) {
        const char *name = result_name(optimizer, i);
        bool has_failed = result && result->failure && i < goals && (!lacks_goal || isnan(result->values[i]));
        if (name)
            status = !result || has_failed
                         ? add_cell(cells, name, cli_format("%s", result ? "failed" : "NA"), error)
                         : gpfit_table_add_numbers(cells, name, &result->values[i], error);
    }
    if (!status && result && !(status = add_spending(cells, optimizer, result, error)))
        status = add_other_keys(cells, result->object, log->config, error);
    if (!status)
        status = add_names(cells, log, point, error);
    if (!status)
        status = gpfit_table_put_in_file(log->path, &log->format, row - 1, cells, error);
    gpfit_table_free(cells);
    lock_log(log);
    return status;
}

static bool has_row_kept(const trial_log *log, const job *trial) {
    gpfit_trial kept = GPFIT_INIT(gpfit_trial);
    if (!gpfit_optimizer_trial(log->optimizer, trial->number, &kept) || kept.state != GPFIT_TRIAL_ABANDONED)
        return false;
    char *there = trial_settings_line(log->optimizer, kept.point);
    char *here = trial_settings_line(log->optimizer, trial->point);
    bool is_same = strcmp(there, here) == 0;
    free(there);
    free(here);
    return is_same;
}

/* A trial that overtakes others leaves rows for them. These count as forgotten, so they do no harm if the
 * run is killed. */
static gpfit_status choose_row(size_t *row, trial_log *log, const job *trial, gpfit_error *error) {
    const job *jobs = log->jobs;
    *row = gpfit_optimizer_trial_count(log->optimizer) + 1;
    if (!log->keeps_numbers)
        return GPFIT_OK;
    if (has_row_kept(log, trial))
        *row = trial->number;
    gpfit_status status = GPFIT_OK;
    for (size_t i = 0; !status && *row < trial->number && i < log->running;)
        if (jobs[i++].number == *row) {
            status = write_row(log, (*row)++, jobs[i - 1].point, NULL, error);
            i = 0;
        }
    return status;
}

/* The optimizer is asked first, since a row that it refuses would keep the whole log from opening. */
static void check_result(trial_log *log, const job *trial, trial_result *result) {
    const char *column = gpfit_config_text(log->config, "data.noise_variance");
    const json_t *variance = column ? json_object_get(result->object, column) : NULL;
    gpfit_trial told = {.size = sizeof told,
                        .point = trial->point,
                        .value = result->values[0],
                        .variance = json_is_string(variance) ? NAN : json_number_value(variance),
                        .constraints = result->values + gpfit_optimizer_goal_count(log->optimizer),
                        .values = result->values,
                        .cost = result->cost};
    gpfit_error error = GPFIT_INIT(gpfit_error);
    if (gpfit_optimizer_tell(log->optimizer, &told, NULL, &error) != GPFIT_OK) {
        result->failure = result->failure ? result->failure : cli_format("%s", error.message);
        for (size_t g = 0; g < gpfit_optimizer_goal_count(log->optimizer); g++)
            result->values[g] = NAN;
        result->cost = result->cost < LARGEST_COST ? result->cost : NAN;
    }
    if (variance && (result->failure || !json_is_number(variance)))
        json_object_del(result->object, column);
}

static gpfit_status write_result(trial_log *log, size_t row, const job *trial, trial_result *result,
                                 gpfit_error *error) {
    gpfit_status status = write_row(log, row, trial->point, trial->is_lost ? NULL : result, error);
    if (status == GPFIT_OK || trial->is_lost || json_object_size(result->object) == 0)
        return status;
    cli_note(log->call, "note: the other keys of this result are left out: %s", error->message);
    json_object_clear(result->object);
    return write_row(log, row, trial->point, result, error);
}

/* A log that has become unreadable as trials may still take a row, which is better than losing it. */
int log_record(trial_log *log, const job *trial, trial_result *result, size_t *row) {
    gpfit_error error = GPFIT_INIT(gpfit_error);
    int turn = trial_log_take_turn(log->path), exit_status = log_read(log);
    *row = SIZE_MAX;
    gpfit_status status = exit_status ? GPFIT_OK : choose_row(row, log, trial, &error);
    check_result(log, trial, result);
    if (!status)
        status = write_result(log, *row, trial, result, &error);
    if (turn >= 0)
        close(turn);
    if (status) {
        char *settings = trial_settings_line(log->optimizer, trial->point);
        char *values = result_names(log->optimizer, result->values);
        exit_status = cli_error(CLI_FAILED, "%s; not recorded: %s %s", error.message, settings, values);
        free(values);
        free(settings);
        *row = 0;
    }
    if (exit_status)
        return exit_status;
    if (log->keeps_numbers && *row != trial->number)
        cli_note(log->call, "note: the log has changed, so what ran with {trial} as %zu is its trial %zu",
                 trial->number, *row);
    return log_read(log);
}
