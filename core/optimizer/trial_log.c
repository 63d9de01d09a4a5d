/* Reading trials from the CSV log. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "core/data/encoder.h"
#include "core/optimizer/curves.h"
#include "core/optimizer/domain.h"
#include "core/table/summary_row.h"

/* A log's columns, each [rows]. */
typedef struct {
    const gpfit_table *table;
    size_t rows;
    bool is_earlier;
    gpfit_trial_state *states;
    double *values, *variances,
        *constraints; /* values[goal_count][rows], constraints[constraint_count][rows] */
} log_columns;

/* Reads a measured column or feature as the encoder reads a target, which knows `failed` and `NA`. */
static gpfit_status read_measured(double *values, row_state *states, const optimizer_spec *spec,
                                  data_name name, const log_columns *log, gpfit_error *error) {
    const gpfit_table *table = log->table;
    data_spec columns = {.target = name,
                         .empty_target_failed = spec->data->empty_target_failed,
                         .features = spec->data->features,
                         .feature_count = spec_is_feature(spec, name.text) ? spec->data->feature_count : 0,
                         .settings = spec->data->settings,
                         .setting_count = spec->data->setting_count};
    data_setting shared; /* an earlier study may lack the others, and one makes the table a log of trials */
    for (size_t i = 0, column; log->is_earlier && i < spec->data->setting_count; i++) {
        if (gpfit_table_find(table, spec->data->settings[i].name.text, &column, NULL) == GPFIT_OK) {
            shared = spec->data->settings[i];
            shared.condition_count = 0;
            columns.settings = &shared;
            columns.setting_count = 1;
        }
    }
    encoder *reader = NULL;
    gpfit_status status = encoder_create(&reader, &columns, table, error);
    if (status == GPFIT_OK)
        status = encoder_read_target(values, reader, table, NULL, gpfit_table_rows(table), error);
    if (status == GPFIT_OK && states)
        status = encoder_row_states(reader, table, states, error);
    encoder_free(reader);
    return status;
}

/* A row is failed if any of its goals is; or else running if any is. One that lacks some is partial, which
 * trials_add takes for forgotten if it lacks all. */
static gpfit_trial_state join_states(gpfit_trial_state so_far, row_state goal) {
    if (so_far == GPFIT_TRIAL_FAILED || goal == ROW_FAILED)
        return GPFIT_TRIAL_FAILED;
    if (so_far == GPFIT_TRIAL_PENDING || goal == ROW_RUNNING)
        return GPFIT_TRIAL_PENDING;
    return goal == ROW_USABLE ? so_far : GPFIT_TRIAL_PARTIAL;
}

/* SIZE_MAX if the name is NULL, or the log lacks it. */
static size_t column_of(const log_columns *log, const char *name) {
    size_t column;
    return name && gpfit_table_find(log->table, name, &column, NULL) == GPFIT_OK ? column : SIZE_MAX;
}

static bool is_there(const log_columns *log, const optimizer_spec *spec, const char *name) {
    return spec_is_feature(spec, name) || column_of(log, name) != SIZE_MAX;
}

static gpfit_status read_goal(log_columns *log, row_state *states, const optimizer_spec *spec, size_t goal,
                              gpfit_error *error) {
    data_name name = {spec->goals[goal].column, spec->goals[goal].where};
    gpfit_status status = read_measured(log->values + goal * log->rows, states, spec, name, log, error);
    for (size_t row = 0; status == GPFIT_OK && row < log->rows; row++)
        log->states[row] = join_states(log->states[row], states[row]);
    return status;
}

static gpfit_status read_columns(log_columns *log, arena *memory, const gpfit_optimizer *self,
                                 gpfit_error *error) {
    const optimizer_spec *spec = &self->spec;
    const search_space *space = &spec->space;
    row_state *states = arena_allocate(memory, log->rows, sizeof *states);
    log->states = arena_allocate(memory, log->rows, sizeof *log->states);
    log->values =
        arena_allocate(memory, log->rows, (space->goal_count + 1 + space->constraint_count) * sizeof(double));
    if (!states || !log->states || !log->values)
        return fail_no_memory(error);
    log->variances = log->values + space->goal_count * log->rows;
    log->constraints = log->variances + log->rows;
    gpfit_status status = GPFIT_OK;
    for (size_t g = 0; status == GPFIT_OK && g < space->goal_count; g++)
        status = spec->goals[g].known ? GPFIT_OK : read_goal(log, states, spec, g, error);
    if (status == GPFIT_OK && !log->is_earlier)
        encoder_note_ended_trials(log->table, states, &self->options);
    if (status == GPFIT_OK && spec->data->noise_variance.text && !log->is_earlier)
        status = read_measured(log->variances, NULL, spec, spec->data->noise_variance, log, error);
    for (size_t i = 0; status == GPFIT_OK && i < space->constraint_count; i++) {
        data_name name = {space->constraints[i].column, space->constraints[i].where};
        bool is_measured = gpfit_optimizer_constraint_is_measured(self, i);
        for (size_t row = 0; row < log->rows; row++)
            log->constraints[i * log->rows + row] = NAN;
        if ((is_measured && !log->is_earlier) ||
            ((is_measured || spec->sources[i].is_listed) && is_there(log, spec, name.text)))
            status = read_measured(log->constraints + i * log->rows, NULL, spec, name, log, error);
    }
    return status;
}

/* What only an earlier study can hold is no error: another label, or a number that has no logarithm. */
static gpfit_status read_setting(double *value, gpfit_optimizer *self, const log_columns *log, size_t row,
                                 size_t column, size_t index, gpfit_error *error) {
    const space_setting *setting = &self->spec.space.settings[index];
    char scratch[GPFIT_NUMBER_SIZE];
    const char *label = table_cell_label(log->table, row, column, scratch);
    if (!*label)
        return GPFIT_OK;
    if (!setting->choices) {
        gpfit_status status = table_cell_number(log->table, row, column, value, error);
        *value = log->is_earlier && setting->log && *value <= 0 ? setting->low : *value;
        return status;
    }
    if (!log->is_earlier)
        return optimizer_read_label(value, self, index, label, table_place(log->table, row, column), error);
    size_t choice = setting_find_label(setting, label);
    double number;
    *value = choice < setting->choice_count                           ? (double)choice
             : setting->ordered && gpfit_number_parse(label, &number) ? setting_value_of(setting, number)
                                                                      : NAN;
    return GPFIT_OK;
}

static gpfit_status read_point(double *point, gpfit_optimizer *self, const log_columns *log, size_t row,
                               const size_t *columns, gpfit_error *error) {
    const search_space *space = &self->spec.space;
    gpfit_status status = GPFIT_OK;
    for (size_t k = 0; status == GPFIT_OK && k < space->setting_count; k++) {
        size_t i = space->order[k];
        point[i] = NAN;
        if (columns[i] != SIZE_MAX && setting_is_active(&space->settings[i], point))
            status = read_setting(&point[i], self, log, row, columns[i], i, error);
    }
    return status;
}

/* A log from before the config had a cost or a fidelity lacks their columns, and its trials are full ones. */
static gpfit_status read_spending(gpfit_trial *trial, arena *memory, const optimizer_spec *spec,
                                  const log_columns *log, size_t row, gpfit_error *error) {
    size_t cost = column_of(log, spec->space.cost), step = column_of(log, spec->space.fidelity.column),
           curve = column_of(log, spec->curve_column);
    gpfit_status status = GPFIT_OK;
    if (cost != SIZE_MAX && gpfit_table_cell_kind(log->table, row, cost) != GPFIT_CELL_FAILED)
        status = table_cell_number(log->table, row, cost, &trial->cost, error);
    if (status == GPFIT_OK && step != SIZE_MAX &&
        gpfit_table_cell_kind(log->table, row, step) != GPFIT_CELL_FAILED) {
        status = table_cell_number(log->table, row, step, &trial->step, error);
        if (trial->step == 0 && trial->state == GPFIT_TRIAL_DONE)
            trial->state = GPFIT_TRIAL_STOPPED;
    }
    char scratch[GPFIT_NUMBER_SIZE];
    if (status == GPFIT_OK && curve != SIZE_MAX &&
        gpfit_table_cell_kind(log->table, row, curve) != GPFIT_CELL_MISSING)
        status = curve_parse(trial, memory, gpfit_table_text(log->table, row, curve, scratch),
                             table_place(log->table, row, curve), error);
    return status;
}

static gpfit_status tell_rows(gpfit_optimizer *self, const log_columns *log, arena *memory,
                              gpfit_error *error) {
    const search_space *space = &self->spec.space;
    size_t *columns = arena_allocate(memory, space->setting_count, sizeof *columns);
    double *point = arena_allocate(memory, space->setting_count + space->constraint_count, sizeof *point);
    if (!columns || !point)
        return fail_no_memory(error);
    double *constraints = point + space->setting_count, values[SPACE_MAX_GOALS];
    gpfit_status status = GPFIT_OK;
    for (size_t i = 0; status == GPFIT_OK && i < space->setting_count; i++)
        if ((columns[i] = column_of(log, space->settings[i].name)) == SIZE_MAX && !log->is_earlier)
            status = gpfit_table_find(log->table, space->settings[i].name, &columns[i], error);
    for (size_t row = 0; status == GPFIT_OK && row < log->rows; row++) {
        gpfit_trial trial = {.size = sizeof trial,
                             .state = log->states[row],
                             .point = point,
                             .value = log->values[row],
                             .variance =
                                 isnan(log->variances[row])
                                     ? 0
                                     : pow(log->variances[row],
                                           self->spec.data->noise_is_sd && log->variances[row] > 0 ? 2 : 1),
                             .constraints = constraints,
                             .values = values};
        for (size_t g = 0; g < space->goal_count; g++)
            values[g] = log->values[g * log->rows + row];
        for (size_t i = 0; i < space->constraint_count; i++)
            constraints[i] = log->constraints[i * log->rows + row];
        place where = {gpfit_table_name(log->table), gpfit_table_line(log->table, row), 0};
        status = read_point(point, self, log, row, columns, error);
        if (status == GPFIT_OK &&
            (status = read_spending(&trial, memory, &self->spec, log, row, error)) == GPFIT_OK)
            status = trials_add(self, &trial, where, error);
    }
    return status;
}

bool trials_log_is_unwritten(const char *path) {
    struct stat facts;
    if (strcmp(path, "-") == 0)
        return false;
    return stat(path, &facts) == 0 ? S_ISREG(facts.st_mode) && facts.st_size == 0 : errno == ENOENT;
}

/* A row that names a choice "mean" is a trial, and so is one of totals whose every setting could be
 * suggested. */
static bool ends_in_trial(const gpfit_table *table, const search_space *space) {
    size_t last = gpfit_table_rows(table) - 1, column;
    bool is_inside = true;
    for (const space_setting *setting = space->settings; setting < space->settings + space->setting_count;
         setting++) {
        if (gpfit_table_find(table, setting->name, &column, NULL) != GPFIT_OK)
            continue;
        char scratch[GPFIT_NUMBER_SIZE];
        const char *label = table_cell_label(table, last, column, scratch);
        double value = setting->choices ? (double)setting_find_label(setting, label) : NAN;
        if (!setting->choices)
            (void)table_cell_number(table, last, column, &value, NULL);
        if (setting_contains(setting, value) && label_says_mean(label))
            return true;
        is_inside &= setting_contains(setting, value) || (!*label && setting->condition_count > 0);
    }
    return is_inside && table_ends_in_totals(table);
}

gpfit_status trials_open_log(gpfit_table **table, const optimizer_spec *spec, const char *path,
                             gpfit_error *error) {
    gpfit_table_format format = spec->data->format;
    format.may_end_in_summary = true;
    gpfit_status status = gpfit_table_read(table, path, &format, error);
    if (status != GPFIT_OK || gpfit_table_rows(*table) == 0 || ends_in_trial(*table, &spec->space))
        return status;
    if ((status = table_check_last_row(*table, error)) != GPFIT_OK) {
        gpfit_table_free(*table);
        *table = NULL;
    }
    return status;
}

gpfit_status trials_read_table(gpfit_optimizer *self, const gpfit_table *table, bool is_earlier,
                               gpfit_error *error) {
    table_note_doubt(table, &self->options);
    arena memory = {0};
    log_columns log = {.table = table, .rows = gpfit_table_rows(table), .is_earlier = is_earlier};
    gpfit_status status = read_columns(&log, &memory, self, error);
    if (status == GPFIT_OK)
        status = tell_rows(self, &log, &memory, error);
    arena_free(&memory);
    return status;
}

static gpfit_status read_log(gpfit_optimizer *self, const char *path, gpfit_error *error) {
    if (trials_log_is_unwritten(path)) {
        options_note(&self->options, "%s is missing or empty, so there are no trials yet", path);
        return GPFIT_OK;
    }
    gpfit_table *table = NULL;
    gpfit_status status = trials_open_log(&table, &self->spec, path, error);
    if (status == GPFIT_OK)
        status = trials_read_table(self, table, false, error);
    gpfit_table_free(table);
    return status;
}

gpfit_status gpfit_optimizer_read_log(gpfit_optimizer *optimizer, const gpfit_options *options,
                                      gpfit_error *error) {
    const optimizer_spec *spec = &optimizer->spec;
    optimizer_forget(optimizer);
    optimizer->options = options_read(options);
    char *path = NULL;
    gpfit_status status = gpfit_config_data_path(spec->config, &path, error);
    if (status == GPFIT_OK && !spec->data->target.text && !spec->space.goals->column)
        status = fail_at(error, spec->data->target.where, "data.target must name the column of results");
    if (status == GPFIT_OK)
        status = read_log(optimizer, path, error);
    gpfit_free(path);
    if (status != GPFIT_OK)
        optimizer_forget(optimizer);
    return status;
}
