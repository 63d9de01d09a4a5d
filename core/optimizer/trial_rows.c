/* Adding trials to the CSV log. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/optimizer/state.h"
#include "core/table/table.h"

/* The log's columns are numbered: the settings, the goals, the constraints, and then these. A log may lack
 * those from the step on. */
enum { VARIANCE_COLUMN, STEP_COLUMN, COST_COLUMN, CURVE_COLUMN, LATER_COLUMNS };

/* NULL for one that needs no measurement of its own. */
static const char *column_name(const gpfit_optimizer *self, size_t column) {
    const optimizer_spec *spec = &self->spec;
    if (column < spec->space.setting_count)
        return spec->space.settings[column].name;
    size_t goal = column - spec->space.setting_count, constraint = goal - spec->space.goal_count;
    if (goal < spec->space.goal_count)
        return spec->goals[goal].known ? NULL : spec->goals[goal].column;
    if (constraint < spec->space.constraint_count)
        return gpfit_optimizer_constraint_is_measured(self, constraint)
                   ? spec->space.constraints[constraint].column
                   : NULL;
    const char *later[] = {spec->data->noise_variance.text, spec->space.fidelity.column, spec->space.cost,
                           spec->curve_column};
    return later[constraint - spec->space.constraint_count];
}

static char *number_text(double value) {
    char text[GPFIT_NUMBER_SIZE];
    return strdup(isnan(value) ? "" : gpfit_number_format(text, value));
}

static char *later_text(const optimizer_spec *spec, const trial_record *trial, size_t column) {
    if (column == CURVE_COLUMN)
        return gpfit_optimizer_format_curve(
            &(gpfit_trial){sizeof(gpfit_trial), .curve = trial->curve, .curve_count = trial->curve_count});
    double later[] = {spec->data->noise_is_sd ? sqrt(trial->variance) : trial->variance, trial->step,
                      trial->cost};
    return number_text(later[column] > 0 || (column == STEP_COLUMN && trial->curve_count) ? later[column]
                                                                                          : NAN);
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
    return goal < space->goal_count ? number_text(trial->values[goal])
           : constraint < space->constraint_count
               ? number_text(trial->constraints[constraint])
               : later_text(&self->spec, trial, constraint - space->constraint_count);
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

static bool has_column(const gpfit_table *table, const char *name) {
    size_t column;
    return gpfit_table_find(table, name, &column, NULL) == GPFIT_OK;
}

/* `log` is NULL for a new one. *widens says whether the rows have a column that it lacks, and may be given.
 */
static gpfit_status tabulate(gpfit_table *rows, bool *widens, const gpfit_optimizer *self, const size_t *ids,
                             const gpfit_table *log, gpfit_error *error) {
    const optimizer_spec *spec = &self->spec;
    size_t count = gpfit_table_rows(rows), width = spec->space.setting_count;
    bool has_results = count == 0;
    for (size_t i = 0; i < count; i++) {
        if (ids[i] == 0 || ids[i] > self->trial_count)
            return fail_with(error, GPFIT_BAD_INPUT, "there is no trial %zu", ids[i]);
        has_results |= self->trials[ids[i] - 1].state != GPFIT_TRIAL_PENDING;
    }
    size_t columns = width + spec->space.goal_count + spec->space.constraint_count + LATER_COLUMNS;
    gpfit_status status = GPFIT_OK;
    for (size_t column = 0; status == GPFIT_OK && column < columns; column++) {
        const char *name = column_name(self, column);
        bool is_new =
            name && log && column >= columns - LATER_COLUMNS + STEP_COLUMN && !has_column(log, name);
        if (!name || has_column(rows, name) || (is_new && count == 0)) /* a cost may be a goal, or the step */
            continue;
        *widens |= is_new;
        if (column < width || !spec_is_feature(spec, name))
            status = add_column(rows, self, ids, column, error);
        else if (has_results)
            status = fail_with(error, GPFIT_BAD_INPUT,
                               "'%s' is a feature, so the log has no column for a trial's result", name);
    }
    return status;
}

static gpfit_status add_names(gpfit_table *rows, const gpfit_optimizer *self, const size_t *ids,
                              const gpfit_table *log, gpfit_error *error) {
    const optimizer_spec *spec = &self->spec;
    const double **points = calloc(gpfit_table_rows(rows) + 1, sizeof *points);
    if (!points)
        return fail_no_memory(error);
    for (size_t i = 0; i < gpfit_table_rows(rows); i++)
        points[i] = self->trials[ids[i] - 1].point;
    gpfit_status status = candidates_add_names(rows, &spec->candidates, spec->settings, points, log, error);
    free(points);
    return status;
}

/* Only putting a row adds columns. */
static gpfit_status put_rows(const char *path, const gpfit_table_format *format, const gpfit_table *rows,
                             gpfit_error *error) {
    gpfit_status status = GPFIT_OK;
    for (size_t row = 0; status == GPFIT_OK && row < gpfit_table_rows(rows); row++) {
        gpfit_table *one = NULL;
        if ((status = gpfit_table_select(&one, rows, &row, 1, error)) == GPFIT_OK)
            status = gpfit_table_put_in_file(path, format, SIZE_MAX, one, error);
        gpfit_table_free(one);
    }
    return status;
}

gpfit_status gpfit_optimizer_append_to_log(const gpfit_optimizer *optimizer, const size_t *ids, size_t count,
                                           gpfit_error *error) {
    const optimizer_spec *spec = &optimizer->spec;
    char *path = NULL;
    gpfit_table *rows = NULL, *log = NULL;
    bool widens = false;
    gpfit_status status = gpfit_config_data_path(spec->config, &path, error);
    if (status == GPFIT_OK && (spec->candidates.table || spec->space.cost || spec->curve_column) &&
        strcmp(path, "-") != 0 && !trials_log_is_unwritten(path))
        status = trials_open_log(&log, spec, path, error);
    if (status == GPFIT_OK)
        status = gpfit_table_create(&rows, "trials", count, error);
    if (status == GPFIT_OK)
        status = tabulate(rows, &widens, optimizer, ids, log, error);
    if (status == GPFIT_OK && spec->candidates.table)
        status = add_names(rows, optimizer, ids, log, error);
    if (status == GPFIT_OK)
        status = widens ? put_rows(path, &spec->data->format, rows, error)
                        : gpfit_table_append_to_file(path, &spec->data->format, rows, error);
    gpfit_table_free(log);
    gpfit_table_free(rows);
    gpfit_free(path);
    return status;
}
