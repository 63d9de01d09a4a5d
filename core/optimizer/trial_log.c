/* Reading trials from the CSV log, and adding them to it. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "core/data/encoder.h"
#include "core/optimizer/domain.h"
#include "core/optimizer/state.h"
#include "core/table/table.h"

/* A log's columns, each [rows]. */
typedef struct {
    const gpfit_table *table;
    size_t rows;
    gpfit_trial_state *states;
    double *values, *variances,
        *constraints; /* values[goal_count][rows], constraints[constraint_count][rows] */
} log_columns;

/* Reads a measured column or feature as the encoder reads a target, which knows `failed` and `NA`. */
static gpfit_status read_measured(double *values, row_state *states, const optimizer_spec *spec,
                                  data_name name, const gpfit_table *table, gpfit_error *error) {
    data_spec columns = {.target = name,
                         .empty_target_failed = spec->data->empty_target_failed,
                         .features = spec->data->features,
                         .feature_count = spec_is_feature(spec, name.text) ? spec->data->feature_count : 0,
                         .settings = spec->data->settings,
                         .setting_count = spec->data->setting_count};
    encoder *reader = NULL;
    gpfit_status status = encoder_create(&reader, &columns, table, error);
    if (status == GPFIT_OK)
        status = encoder_read_target(values, reader, table, NULL, gpfit_table_rows(table), error);
    if (status == GPFIT_OK && states)
        status = encoder_row_states(reader, table, states, error);
    encoder_free(reader);
    return status;
}

static gpfit_trial_state trial_state_of(row_state state) {
    return state == ROW_USABLE    ? GPFIT_TRIAL_DONE
           : state == ROW_FAILED  ? GPFIT_TRIAL_FAILED
           : state == ROW_RUNNING ? GPFIT_TRIAL_PENDING
                                  : GPFIT_TRIAL_ABANDONED;
}

/* A row is forgotten if any of its goals is; or else failed, or else running. */
static gpfit_status read_goal(log_columns *log, row_state *states, const optimizer_spec *spec, size_t goal,
                              gpfit_error *error) {
    data_name name = {spec->goals[goal].column, spec->goals[goal].where};
    gpfit_status status =
        read_measured(log->values + goal * log->rows, states, spec, name, log->table, error);
    for (size_t row = 0; status == GPFIT_OK && row < log->rows; row++)
        if (trial_state_of(states[row]) > log->states[row])
            log->states[row] = trial_state_of(states[row]);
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
    if (status == GPFIT_OK)
        encoder_note_ended_trials(log->table, states, &self->options);
    if (status == GPFIT_OK && spec->data->noise_variance.text)
        status = read_measured(log->variances, NULL, spec, spec->data->noise_variance, log->table, error);
    for (size_t i = 0; status == GPFIT_OK && i < space->constraint_count; i++) {
        data_name name = {space->constraints[i].column, space->constraints[i].where};
        if (gpfit_optimizer_constraint_is_measured(self, i))
            status = read_measured(log->constraints + i * log->rows, NULL, spec, name, log->table, error);
    }
    return status;
}

static gpfit_status read_point(double *point, gpfit_optimizer *self, const gpfit_table *table, size_t row,
                               const size_t *columns, gpfit_error *error) {
    const search_space *space = &self->spec.space;
    gpfit_status status = GPFIT_OK;
    for (size_t k = 0; status == GPFIT_OK && k < space->setting_count; k++) {
        size_t i = space->order[k];
        char scratch[GPFIT_NUMBER_SIZE];
        const char *label = table_cell_label(table, row, columns[i], scratch);
        point[i] = NAN;
        if (!*label || !setting_is_active(&space->settings[i], point))
            continue;
        status = space->settings[i].choices ? optimizer_read_label(&point[i], self, i, label,
                                                                   table_place(table, row, columns[i]), error)
                                            : table_cell_number(table, row, columns[i], &point[i], error);
    }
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
        status = gpfit_table_find(log->table, space->settings[i].name, &columns[i], error);
    for (size_t row = 0; status == GPFIT_OK && row < log->rows; row++) {
        gpfit_trial trial = {.size = sizeof trial,
                             .state = log->states[row],
                             .point = point,
                             .value = log->values[row],
                             .variance = isnan(log->variances[row]) ? 0 : log->variances[row],
                             .constraints = constraints,
                             .values = values};
        for (size_t g = 0; g < space->goal_count; g++)
            values[g] = log->values[g * log->rows + row];
        for (size_t i = 0; i < space->constraint_count; i++)
            constraints[i] = log->constraints[i * log->rows + row];
        place where = {gpfit_table_name(log->table), gpfit_table_line(log->table, row), 0};
        status = read_point(point, self, log->table, row, columns, error);
        if (status == GPFIT_OK)
            status = trials_add(self, &trial, where, error);
    }
    return status;
}

static bool is_unwritten(const char *path) {
    struct stat facts;
    if (strcmp(path, "-") == 0)
        return false;
    return stat(path, &facts) == 0 ? S_ISREG(facts.st_mode) && facts.st_size == 0 : errno == ENOENT;
}

static gpfit_status read_log(gpfit_optimizer *self, const char *path, gpfit_error *error) {
    if (is_unwritten(path)) {
        options_note(&self->options, "%s is missing or empty, so there are no trials yet", path);
        return GPFIT_OK;
    }
    gpfit_table *table = NULL;
    gpfit_status status = gpfit_table_read(&table, path, &self->spec.data->format, error);
    if (status != GPFIT_OK)
        return status;
    table_note_doubt(table, &self->options);
    arena memory = {0};
    log_columns log = {.table = table, .rows = gpfit_table_rows(table)};
    status = read_columns(&log, &memory, self, error);
    if (status == GPFIT_OK)
        status = tell_rows(self, &log, &memory, error);
    arena_free(&memory);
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

gpfit_status gpfit_optimizer_from_log(gpfit_optimizer **created, const gpfit_config *config,
                                      const gpfit_options *options, gpfit_error *error) {
    gpfit_status status = gpfit_optimizer_create(created, config, options, error);
    if (status == GPFIT_OK)
        status = gpfit_optimizer_read_log(*created, options, error);
    if (status != GPFIT_OK) {
        gpfit_optimizer_free(*created);
        *created = NULL;
    }
    return status;
}

/* The log's columns are numbered: the settings, the goals, the constraints, and the variance. Those that need
 * no measurement of their own have no name. */
static const char *column_name(const gpfit_optimizer *self, size_t column) {
    const optimizer_spec *spec = &self->spec;
    if (column < spec->space.setting_count)
        return spec->space.settings[column].name;
    size_t goal = column - spec->space.setting_count, constraint = goal - spec->space.goal_count;
    if (goal < spec->space.goal_count)
        return spec->goals[goal].known ? NULL : spec->goals[goal].column;
    if (constraint == spec->space.constraint_count)
        return spec->data->noise_variance.text;
    return gpfit_optimizer_constraint_is_measured(self, constraint)
               ? spec->space.constraints[constraint].column
               : NULL;
}

static char *cell_text(const gpfit_optimizer *self, const trial_record *trial, size_t column) {
    const search_space *space = &self->spec.space;
    if (column < space->setting_count)
        return gpfit_optimizer_format(self, column, trial->point[column]);
    size_t goal = column - space->setting_count, constraint = goal - space->goal_count;
    if (goal < space->goal_count && isnan(trial->values[goal]))
        return strdup(trial->state == GPFIT_TRIAL_FAILED    ? "failed"
                      : trial->state == GPFIT_TRIAL_PENDING ? ""
                                                            : "NA");
    double value = goal < space->goal_count               ? trial->values[goal]
                   : constraint < space->constraint_count ? trial->constraints[constraint]
                   : trial->variance > 0                  ? trial->variance
                                                          : NAN;
    char text[GPFIT_NUMBER_SIZE];
    return strdup(isnan(value) ? "" : gpfit_number_format(text, value));
}

static gpfit_status add_column(gpfit_table *rows, const gpfit_optimizer *self, const size_t *ids,
                               size_t column, gpfit_error *error) {
    size_t count = gpfit_table_rows(rows);
    char **cells = calloc(count + 1, sizeof *cells);
    bool complete = cells;
    for (size_t i = 0; complete && i < count; i++) {
        cells[i] = cell_text(self, &self->trials[ids[i] - 1], column);
        complete = cells[i];
    }
    const char *name = column_name(self, column);
    gpfit_status status = complete ? gpfit_table_add_texts(rows, name, (const char *const *)cells, error)
                                   : fail_no_memory(error);
    for (size_t i = 0; cells && i < count; i++)
        free(cells[i]);
    free(cells);
    return status;
}

static gpfit_status tabulate(gpfit_table *rows, const gpfit_optimizer *self, const size_t *ids,
                             gpfit_error *error) {
    const optimizer_spec *spec = &self->spec;
    size_t count = gpfit_table_rows(rows), width = spec->space.setting_count;
    bool has_results = count == 0;
    for (size_t i = 0; i < count; i++) {
        if (ids[i] == 0 || ids[i] > self->trial_count)
            return fail_with(error, GPFIT_BAD_INPUT, "there is no trial %zu", ids[i]);
        has_results |= self->trials[ids[i] - 1].state != GPFIT_TRIAL_PENDING;
    }
    size_t columns = width + spec->space.goal_count + spec->space.constraint_count + 1;
    gpfit_status status = GPFIT_OK;
    for (size_t column = 0; status == GPFIT_OK && column < columns; column++) {
        const char *name = column_name(self, column);
        if (!name)
            continue;
        if (column < width || !spec_is_feature(spec, name))
            status = add_column(rows, self, ids, column, error);
        else if (has_results)
            status = fail_with(error, GPFIT_BAD_INPUT,
                               "'%s' is a feature, so the log has no column for a trial's result", name);
    }
    return status;
}

static gpfit_status add_names(gpfit_table *rows, const gpfit_optimizer *self, const size_t *ids,
                              const char *path, gpfit_error *error) {
    const optimizer_spec *spec = &self->spec;
    const double **points = calloc(gpfit_table_rows(rows) + 1, sizeof *points);
    if (!points)
        return fail_no_memory(error);
    for (size_t i = 0; i < gpfit_table_rows(rows); i++)
        points[i] = self->trials[ids[i] - 1].point;
    gpfit_table *log = NULL;
    gpfit_status status =
        is_unwritten(path) ? GPFIT_OK : gpfit_table_read(&log, path, &spec->data->format, error);
    if (status == GPFIT_OK)
        status = candidates_add_names(rows, &spec->candidates, spec->settings, points, log, error);
    gpfit_table_free(log);
    free(points);
    return status;
}

gpfit_status gpfit_optimizer_append_to_log(const gpfit_optimizer *optimizer, const size_t *ids, size_t count,
                                           gpfit_error *error) {
    char *path = NULL;
    gpfit_table *rows = NULL;
    gpfit_status status = gpfit_config_data_path(optimizer->spec.config, &path, error);
    if (status == GPFIT_OK)
        status = gpfit_table_create(&rows, "trials", count, error);
    if (status == GPFIT_OK)
        status = tabulate(rows, optimizer, ids, error);
    if (status == GPFIT_OK && optimizer->spec.candidates.table && strcmp(path, "-") != 0)
        status = add_names(rows, optimizer, ids, path, error);
    if (status == GPFIT_OK)
        status = gpfit_table_append_to_file(path, &optimizer->spec.data->format, rows, error);
    gpfit_table_free(rows);
    gpfit_free(path);
    return status;
}
