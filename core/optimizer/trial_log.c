/* Reading trials from the CSV log, and adding them to it. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "core/data/encoder.h"
#include "core/data/labels.h"
#include "core/optimizer/domain.h"
#include "core/optimizer/state.h"
#include "core/table/table.h"

/* A log's columns, each [rows]. */
typedef struct {
    const gpfit_table *table;
    size_t rows;
    row_state *states;
    double *values, *variances, *constraints; /* constraints[constraint_count][rows] */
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

static gpfit_status read_columns(log_columns *log, arena *memory, const optimizer_spec *spec,
                                 gpfit_error *error) {
    const search_space *space = &spec->space;
    log->states = arena_allocate(memory, log->rows, sizeof *log->states);
    log->values = arena_allocate(memory, log->rows, (2 + space->constraint_count) * sizeof(double));
    if (!log->states || !log->values)
        return fail_no_memory(error);
    log->variances = log->values + log->rows;
    log->constraints = log->variances + log->rows;
    data_name target = {spec->target, spec->data->target.where};
    gpfit_status status = read_measured(log->values, log->states, spec, target, log->table, error);
    if (status == GPFIT_OK && spec->data->noise_variance.text)
        status = read_measured(log->variances, NULL, spec, spec->data->noise_variance, log->table, error);
    for (size_t i = 0; status == GPFIT_OK && i < space->constraint_count; i++) {
        data_name name = {space->constraints[i].column, space->constraints[i].where};
        status = read_measured(log->constraints + i * log->rows, NULL, spec, name, log->table, error);
    }
    return status;
}

static gpfit_status choice_of_label(double *value, gpfit_optimizer *self, size_t index, const char *label,
                                    place where, gpfit_error *error) {
    const space_setting *setting = &self->spec.space.settings[index];
    former_labels *former = &self->former[index];
    size_t choices = setting->choice_count, choice = 0;
    while (choice < choices && strcmp(label, setting->choices[choice]) != 0)
        choice++;
    if (choice == choices)
        for (choice = 0; choice < choices + former->count; choice++)
            if (labels_agree(label,
                             choice < choices ? setting->choices[choice] : former->items[choice - choices]))
                break;
    *value = (double)choice;
    if (choice < choices + former->count)
        return GPFIT_OK;
    const char **items = arena_grow(&self->spec.memory, former->items, former->count, sizeof *items);
    if (!items || !(items[former->count] = arena_text(&self->spec.memory, label)))
        return fail_no_memory(error);
    *former = (former_labels){items, former->count + 1};
    options_note(&self->options,
                 "%s:%zu:%zu: '%s' is not among the choices of '%s', and will not be suggested", where.file,
                 where.line, where.column, label, setting->name);
    return GPFIT_OK;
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
        status = space->settings[i].choices
                     ? choice_of_label(&point[i], self, i, label, table_place(table, row, columns[i]), error)
                     : table_cell_number(table, row, columns[i], &point[i], error);
    }
    return status;
}

static gpfit_trial_state trial_state_of(row_state state) {
    return state == ROW_USABLE    ? GPFIT_TRIAL_DONE
           : state == ROW_FAILED  ? GPFIT_TRIAL_FAILED
           : state == ROW_RUNNING ? GPFIT_TRIAL_PENDING
                                  : GPFIT_TRIAL_ABANDONED;
}

static gpfit_status tell_rows(gpfit_optimizer *self, const log_columns *log, arena *memory,
                              gpfit_error *error) {
    const search_space *space = &self->spec.space;
    size_t *columns = arena_allocate(memory, space->setting_count, sizeof *columns);
    double *point = arena_allocate(memory, space->setting_count + space->constraint_count, sizeof *point);
    if (!columns || !point)
        return fail_no_memory(error);
    double *constraints = point + space->setting_count;
    gpfit_status status = GPFIT_OK;
    for (size_t i = 0; status == GPFIT_OK && i < space->setting_count; i++)
        status = gpfit_table_find(log->table, space->settings[i].name, &columns[i], error);
    for (size_t row = 0; status == GPFIT_OK && row < log->rows; row++) {
        gpfit_trial trial = {.size = sizeof trial,
                             .state = trial_state_of(log->states[row]),
                             .point = point,
                             .value = log->values[row],
                             .variance = isnan(log->variances[row]) ? 0 : log->variances[row],
                             .constraints = constraints};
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
    status = read_columns(&log, &memory, &self->spec, error);
    if (status == GPFIT_OK)
        status = tell_rows(self, &log, &memory, error);
    arena_free(&memory);
    gpfit_table_free(table);
    return status;
}

gpfit_status gpfit_optimizer_from_log(gpfit_optimizer **created, const gpfit_config *config,
                                      const gpfit_options *options, gpfit_error *error) {
    char *path = NULL;
    gpfit_status status = gpfit_optimizer_create(created, config, options, error);
    if (status == GPFIT_OK)
        status = gpfit_config_data_path(config, &path, error);
    if (status == GPFIT_OK && !(*created)->spec.data->target.text)
        status = fail_at(error, (*created)->spec.data->target.where,
                         "data.target must name the column of results");
    if (status == GPFIT_OK)
        status = read_log(*created, path, error);
    gpfit_free(path);
    if (status != GPFIT_OK) {
        gpfit_optimizer_free(*created);
        *created = NULL;
    }
    return status;
}

/* The log's columns are numbered: the settings, the target, the constraints, and the variance. */
static const char *column_name(const optimizer_spec *spec, size_t column) {
    size_t width = spec->space.setting_count;
    if (column <= width)
        return column < width ? spec->space.settings[column].name : spec->target;
    size_t constraint = column - width - 1;
    return constraint < spec->space.constraint_count ? spec->space.constraints[constraint].column
                                                     : spec->data->noise_variance.text;
}

static char *cell_text(const gpfit_optimizer *self, const trial_record *trial, size_t column) {
    const search_space *space = &self->spec.space;
    if (column < space->setting_count)
        return gpfit_optimizer_format(self, column, trial->point[column]);
    size_t measured = column - space->setting_count;
    if (measured == 0 && trial->state != GPFIT_TRIAL_DONE)
        return strdup(trial->state == GPFIT_TRIAL_FAILED    ? "failed"
                      : trial->state == GPFIT_TRIAL_PENDING ? ""
                                                            : "NA");
    double value = measured == 0                         ? trial->value
                   : measured <= space->constraint_count ? trial->constraints[measured - 1]
                   : trial->variance > 0                 ? trial->variance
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
    const char *name = column_name(&self->spec, column);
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
    size_t columns = width + 1 + spec->space.constraint_count + (spec->data->noise_variance.text != NULL);
    gpfit_status status = GPFIT_OK;
    for (size_t column = 0; status == GPFIT_OK && column < columns; column++) {
        if (column < width || !spec_is_feature(spec, column_name(spec, column)))
            status = add_column(rows, self, ids, column, error);
        else if (has_results)
            status = fail_with(error, GPFIT_BAD_INPUT,
                               "'%s' is a feature, so the log has no column for a trial's result",
                               column_name(spec, column));
    }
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
    if (status == GPFIT_OK)
        status = gpfit_table_append_to_file(path, &optimizer->spec.data->format, rows, error);
    gpfit_table_free(rows);
    gpfit_free(path);
    return status;
}
