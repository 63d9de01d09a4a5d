#include "core/optimizer/candidates.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/options.h"
#include "core/base/text.h"
#include "core/data/labels.h"
#include "core/optimizer/domain.h"
#include "core/optimizer/identifiers.h"
#include "core/table/table.h"

static const double STEP_SLACK = 1e-4; /* of a step, for numbers that were rounded or held as floats */

static bool is_listed(data_names names, const char *name) {
    for (size_t i = 0; i < names.count; i++)
        if (names_match(names.items[i].text, name))
            return true;
    return false;
}

static bool reads_column(const feature_expression *expression, const char *name) {
    for (size_t i = 0; i < expression->operand_count; i++)
        if (reads_column(&expression->operands[i], name))
            return true;
    return expression->operand_count == 0 && names_match(expression->name, name);
}

/* Whether the column holds what trials measure, so that it is no part of a suggestion. */
static bool is_result(const config_settings *settings, const char *name) {
    const data_spec *data = &settings->data;
    for (size_t i = 0; i < settings->space.setting_count; i++)
        if (names_match(settings->space.settings[i].name, name))
            return false;
    for (size_t i = 0; i < data->feature_count; i++) {
        const data_feature *at = &data->features[i];
        bool is_target = data->target.text && names_match(at->name.text, data->target.text);
        /* Until there is a space, a column that another goal or a constraint reads may be a setting. */
        bool is_outcome = settings->space.setting_count > 0 && is_listed(data->reserved, at->name.text);
        if ((is_target || is_outcome) && reads_column(&at->expression, name))
            return true;
    }
    return is_listed(data->reserved, name) ||
           (settings->space.cost && names_match(settings->space.cost, name)) ||
           (settings->space.fidelity.column && names_match(settings->space.fidelity.column, name)) ||
           (data->target.text && names_match(data->target.text, name)) ||
           (data->noise_variance.text && names_match(data->noise_variance.text, name));
}

static gpfit_status fail_empty(const gpfit_table *table, size_t row, size_t column, gpfit_error *error) {
    return fail_at(error, table_place(table, row, column), "this candidate has no value for '%s'",
                   gpfit_table_column_name(table, column));
}

static gpfit_status derive_choices(doc_node **setting, arena *memory, const gpfit_table *table, size_t column,
                                   gpfit_error *error) {
    label_set labels = {0};
    gpfit_status status = GPFIT_OK;
    for (size_t row = 0; status == GPFIT_OK && row < gpfit_table_rows(table); row++) {
        char scratch[GPFIT_NUMBER_SIZE];
        const char *label = table_cell_label(table, row, column, scratch);
        if (!*label)
            status = fail_empty(table, row, column, error);
        else if (!labels_add(&labels, label))
            status = fail_no_memory(error);
        else if (labels.count > SPACE_MAX_CHOICES)
            status = fail_at(error, table_place(table, row, column),
                             "'%s' has over %d labels, too many for a setting; if it names the candidates, "
                             "list it in optimizer.identifiers",
                             gpfit_table_column_name(table, column), SPACE_MAX_CHOICES);
    }
    doc_node *choices = doc_new(memory, DOC_LIST);
    for (size_t i = 0; i < labels.count; i++)
        choices = doc_append(memory, choices, doc_new_text(memory, labels.texts[i]));
    labels_clear(&labels);
    *setting = doc_put(memory, doc_new(memory, DOC_MAPPING), "choices", choices);
    return status;
}

static gpfit_status derive_range(doc_node **setting, arena *memory, const gpfit_table *table, size_t column,
                                 bool is_log, gpfit_error *error) {
    double low = INFINITY, high = -INFINITY, value;
    bool is_whole = true;
    for (size_t row = 0; row < gpfit_table_rows(table); row++) {
        gpfit_status status = table_cell_input(table, row, column, true, &value, error);
        if (status != GPFIT_OK || isnan(value))
            return status != GPFIT_OK ? status : fail_empty(table, row, column, error);
        if (is_log && value <= 0)
            return fail_at(error, table_place(table, row, column),
                           "'%s' is in data.log, so it must be positive, got %g",
                           gpfit_table_column_name(table, column), value);
        low = fmin(low, value);
        high = fmax(high, value);
        is_whole &= value == floor(value);
    }
    if (low == high) /* a range needs a width, and only the rows are ever suggested */
        high = low + fmax(1, fabs(low));
    doc_node *range = doc_append(memory, doc_new(memory, DOC_LIST), doc_new_number(memory, low));
    *setting = doc_put(memory, doc_new(memory, DOC_MAPPING), "range",
                       doc_append(memory, range, doc_new_number(memory, high)));
    if (is_whole)
        *setting = doc_put(memory, *setting, "integer", doc_new_word(memory, "true"));
    if (is_log)
        *setting = doc_put(memory, *setting, "log", doc_new_word(memory, "true"));
    return GPFIT_OK;
}

static bool may_be_setting(const gpfit_table *table, size_t column, const config_settings *settings) {
    const char *name = gpfit_table_column_name(table, column);
    return *name && gpfit_table_column_kind(table, column) != GPFIT_COLUMN_EMPTY &&
           !is_listed(settings->data.ignore, name) && !is_result(settings, name);
}

gpfit_status candidates_derive_space(const doc_node **space, arena *memory, const gpfit_table *table,
                                     const config_settings *settings, const data_names *identifiers,
                                     const gpfit_options *options, gpfit_error *error) {
    const data_spec *data = &settings->data;
    place file = {.file = gpfit_table_name(table)};
    size_t columns = gpfit_table_columns(table);
    bool *is_setting = arena_allocate(memory, 2 * columns, sizeof *is_setting);
    if (!is_setting)
        return fail_no_memory(error);
    bool *is_identifier = is_setting + columns;
    for (size_t column = 0; column < columns; column++) {
        const char *name = gpfit_table_column_name(table, column);
        is_setting[column] =
            may_be_setting(table, column, settings) && !(identifiers && is_listed(*identifiers, name));
        is_identifier[column] = is_setting[column] && !identifiers && !is_listed(data->labels, name) &&
                                !is_listed(data->log, name) && !is_listed(data->inputs, name);
    }
    if (!identifiers_find(is_identifier, is_setting, table))
        return fail_no_memory(error);
    doc_node *derived = doc_new(memory, DOC_MAPPING);
    for (size_t column = 0; derived && column < columns; column++) {
        const char *name = gpfit_table_column_name(table, column);
        gpfit_column_kind kind = gpfit_table_column_kind(table, column);
        if (is_identifier[column])
            options_note(options,
                         "%s: '%s' only tells the candidates apart, so it is no setting; "
                         "optimizer.identifiers says otherwise",
                         file.file, name);
        if (!is_setting[column] || is_identifier[column])
            continue;
        doc_node *setting = NULL;
        gpfit_status status =
            kind != GPFIT_COLUMN_NUMBER || is_listed(data->labels, name)
                ? derive_choices(&setting, memory, table, column, error)
                : derive_range(&setting, memory, table, column, is_listed(data->log, name), error);
        if (status != GPFIT_OK)
            return status;
        derived = doc_put(memory, derived, name, setting);
    }
    *space = derived;
    if (!derived)
        return fail_no_memory(error);
    return derived->count ? GPFIT_OK : fail_at(error, file, "the candidates have no column of settings");
}

/* A label that is no choice gets a code past them. */
static gpfit_status read_row(double *point, const candidate_list *self, const search_space *space,
                             const label_set *choices, size_t row, gpfit_error *error) {
    for (size_t k = 0; k < space->setting_count; k++) {
        size_t i = space->order[k], column = self->columns[i];
        char scratch[GPFIT_NUMBER_SIZE];
        point[i] = NAN;
        if (!setting_is_active(&space->settings[i], point))
            continue;
        if (space->settings[i].choices) {
            const char *label = table_cell_label(self->table, row, column, scratch);
            point[i] = *label ? labels_code(&choices[i], label) : NAN;
            if (point[i] >= (double)space->settings[i].choice_count)
                point[i] = (double)setting_find_label(&space->settings[i], label);
        } else if (table_cell_number(self->table, row, column, &point[i], error) != GPFIT_OK) {
            return GPFIT_BAD_INPUT;
        }
        if (isnan(point[i]))
            return fail_empty(self->table, row, column, error);
    }
    return GPFIT_OK;
}

static bool is_on_steps(const search_space *space, const double *point) {
    for (size_t i = 0; i < space->setting_count; i++) {
        const space_setting *setting = &space->settings[i];
        if (!setting->choices && setting->step > 0 &&
            fabs(remainder(point[i] - setting->low, setting->step)) >
                STEP_SLACK * setting->step + 4 * DBL_EPSILON * (fabs(point[i]) + fabs(setting->low)))
            return false;
    }
    return true;
}

static gpfit_status check_limits(bool *is_barred, const candidate_list *self, const search_space *space,
                                 const size_t *limited, size_t row, gpfit_error *error) {
    *is_barred = false;
    for (size_t i = 0; i < space->constraint_count; i++) {
        double value = NAN;
        if (limited[i] != SIZE_MAX &&
            table_cell_number(self->table, row, limited[i], &value, error) != GPFIT_OK)
            return GPFIT_BAD_INPUT;
        *is_barred |= value < space->constraints[i].min || value > space->constraints[i].max;
    }
    return GPFIT_OK;
}

/* Adds the rows in the region that are barred, or those that are not. */
static gpfit_status add_rows(candidate_list *self, const region *allowed, const label_set *choices,
                             const size_t *limited, bool barred, gpfit_error *error) {
    const search_space *space = allowed->space;
    gpfit_status status = GPFIT_OK;
    for (size_t row = 0; status == GPFIT_OK && row < gpfit_table_rows(self->table); row++) {
        size_t at = self->count + self->barred_count;
        double *point = self->points + at * space->setting_count;
        bool is_barred;
        if ((status = check_limits(&is_barred, self, space, limited, row, error)) || is_barred != barred ||
            (status = read_row(point, self, space, choices, row, error)))
            continue;
        self->rows[at] = row;
        *(barred ? &self->barred_count : &self->count) +=
            is_on_steps(space, point) && region_contains(allowed, point, false);
    }
    return status;
}

static gpfit_status read_rows(candidate_list *self, const region *allowed, label_set *choices,
                              const size_t *limited, gpfit_error *error) {
    const search_space *space = allowed->space;
    for (size_t i = 0; i < space->setting_count; i++) {
        const space_setting *setting = &space->settings[i];
        gpfit_error cause = GPFIT_INIT(gpfit_error);
        if (gpfit_table_find(self->table, setting->name, &self->columns[i], &cause) != GPFIT_OK)
            return fail_at(error, setting->where, "each setting needs a column in the candidates: %s",
                           cause.message);
        for (size_t k = 0; k < setting->choice_count; k++)
            if (!labels_add(&choices[i], setting->choices[k]))
                return fail_no_memory(error);
        if (choices[i].count < setting->choice_count)
            return fail_at(error, setting->where, "two choices of '%s' are spellings of one label",
                           setting->name);
    }
    gpfit_status status = add_rows(self, allowed, choices, limited, false, error);
    return status != GPFIT_OK ? status : add_rows(self, allowed, choices, limited, true, error);
}

gpfit_status candidates_read(candidate_list *self, arena *memory, const region *allowed,
                             const size_t *limited, const gpfit_options *options, gpfit_error *error) {
    size_t width = allowed->space->setting_count, rows = gpfit_table_rows(self->table);
    label_set *choices = arena_allocate(memory, width, sizeof *choices);
    self->columns = arena_allocate(memory, width, sizeof *self->columns);
    self->rows = arena_allocate(memory, rows, sizeof *self->rows);
    self->points = arena_allocate(memory, rows, width * sizeof *self->points);
    if (!choices || !self->columns || !self->rows || !self->points)
        return fail_no_memory(error);
    gpfit_status status = read_rows(self, allowed, choices, limited, error);
    for (size_t i = 0; i < width; i++)
        labels_clear(&choices[i]);
    const char *file = gpfit_table_name(self->table);
    const char *limits =
        allowed->known.count || self->barred_count ? "the space and its known constraints" : "the space";
    if (status == GPFIT_OK && self->count == 0)
        return fail_at(error, (place){.file = file}, "none of the %zu candidates lies within %s", rows,
                       limits);
    if (status == GPFIT_OK && self->count < rows)
        options_note(options, "%s: left out %zu of %zu candidates, which lie outside %s", file,
                     rows - self->count, rows, limits);
    return status;
}

gpfit_status candidates_check_fixed(const candidate_list *self, const region *allowed, gpfit_error *error) {
    for (size_t k = 0; k < self->count; k++)
        if (region_keeps_fixed(allowed, self->points + k * allowed->space->setting_count, false))
            return GPFIT_OK;
    return fail_at(error, (place){.file = gpfit_table_name(self->table)},
                   "no candidate has the values of the fixed settings");
}

bool candidates_round_to(const search_space *space, const double *listed, const double *logged) {
    for (size_t i = 0; i < space->setting_count; i++) {
        const space_setting *setting = &space->settings[i];
        double apart = fabs(listed[i] - logged[i]);
        if (isnan(listed[i]) != isnan(logged[i]) ||
            (apart > STEP_SLACK * setting->step && !setting_may_round(setting, listed[i], logged[i])))
            return false;
    }
    return true;
}

size_t candidates_find(const candidate_list *self, const search_space *space, const double *logged) {
    size_t found = SIZE_MAX, width = space->setting_count;
    double nearest = INFINITY;
    for (size_t k = 0; k < self->count + self->barred_count; k++)
        if (domain_same(space, self->points + k * width, logged, 0))
            return k;
    for (size_t k = 0; k < self->count + self->barred_count; k++) {
        const double *listed = self->points + k * width;
        double distance = candidates_round_to(space, listed, logged) ? 0 : INFINITY;
        for (size_t i = 0; isfinite(distance) && i < width; i++)
            if (fabs(listed[i] - logged[i]) > 0)
                distance += fabs(listed[i] - logged[i]) / (space->settings[i].high - space->settings[i].low);
        found = distance < nearest ? k : found;
        nearest = fmin(nearest, distance);
    }
    return found;
}

static bool find_row(size_t *row, const candidate_list *self, const search_space *space,
                     const double *point) {
    size_t found = candidates_find(self, space, point);
    *row = found == SIZE_MAX ? SIZE_MAX : self->rows[found];
    return found != SIZE_MAX;
}

/* A row of SIZE_MAX gives an empty cell. */
static gpfit_status copy_column(gpfit_table *copy, arena *memory, const gpfit_table *table, size_t column,
                                const size_t *rows, gpfit_error *error) {
    const char **cells = arena_allocate(memory, gpfit_table_rows(copy), sizeof *cells);
    bool is_whole = cells;
    for (size_t k = 0; is_whole && k < gpfit_table_rows(copy); k++) {
        char scratch[GPFIT_NUMBER_SIZE];
        const char *text = rows[k] == SIZE_MAX ? "" : table_cell_label(table, rows[k], column, scratch);
        is_whole = (cells[k] = arena_text(memory, text));
    }
    return is_whole ? gpfit_table_add_texts(copy, gpfit_table_column_name(table, column), cells, error)
                    : fail_no_memory(error);
}

static bool is_limited(const search_space *space, const char *name) {
    bool is_found = false;
    for (size_t i = 0; i < space->constraint_count; i++)
        is_found |= names_match(space->constraints[i].column, name);
    return is_found;
}

gpfit_status candidates_tabulate(gpfit_table **copy, const candidate_list *self,
                                 const config_settings *settings, const double *points, size_t count,
                                 gpfit_error *error) {
    const search_space *space = &settings->space;
    arena memory = {0};
    size_t *rows = arena_allocate(&memory, count, sizeof *rows);
    gpfit_status status = rows ? gpfit_table_create(copy, "candidates", count, error) : fail_no_memory(error);
    for (size_t k = 0; status == GPFIT_OK && k < count; k++)
        if (!find_row(&rows[k], self, space, points + k * space->setting_count))
            status = fail_with(error, GPFIT_BAD_INPUT, "point %zu is no candidate", k + 1);
    for (size_t column = 0; status == GPFIT_OK && column < gpfit_table_columns(self->table); column++) {
        const char *name = gpfit_table_column_name(self->table, column);
        if (*name && (!is_result(settings, name) || is_limited(&settings->space, name)))
            status = copy_column(*copy, &memory, self->table, column, rows, error);
    }
    arena_free(&memory);
    if (status != GPFIT_OK) {
        gpfit_table_free(*copy);
        *copy = NULL;
    }
    return status;
}

gpfit_status candidates_add_names(gpfit_table *trials, const candidate_list *self,
                                  const config_settings *settings, const double *const *points,
                                  const gpfit_table *log, gpfit_error *error) {
    arena memory = {0};
    size_t count = gpfit_table_rows(trials), *rows = arena_allocate(&memory, count, sizeof *rows);
    gpfit_status status = rows ? GPFIT_OK : fail_no_memory(error);
    for (size_t k = 0; status == GPFIT_OK && k < count; k++)
        find_row(&rows[k], self, &settings->space, points[k]);
    for (size_t column = 0, found; status == GPFIT_OK && column < gpfit_table_columns(self->table);
         column++) {
        const char *name = gpfit_table_column_name(self->table, column);
        if (*name && (!is_result(settings, name) || is_limited(&settings->space, name)) &&
            gpfit_table_find(trials, name, &found, NULL) != GPFIT_OK &&
            (!log || gpfit_table_find(log, name, &found, NULL) == GPFIT_OK))
            status = copy_column(trials, &memory, self->table, column, rows, error);
    }
    arena_free(&memory);
    return status;
}
