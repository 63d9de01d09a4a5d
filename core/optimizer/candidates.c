#include "core/optimizer/candidates.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/options.h"
#include "core/base/text.h"
#include "core/data/labels.h"
#include "core/optimizer/domain.h"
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
    return is_listed(data->reserved, name) || (data->target.text && names_match(data->target.text, name)) ||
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
                             "list it in data.ignore",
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

gpfit_status candidates_derive_space(const doc_node **space, arena *memory, const gpfit_table *table,
                                     const config_settings *settings, gpfit_error *error) {
    const data_spec *data = &settings->data;
    place file = {.file = gpfit_table_name(table)};
    doc_node *derived = doc_new(memory, DOC_MAPPING);
    for (size_t column = 0; derived && column < gpfit_table_columns(table); column++) {
        const char *name = gpfit_table_column_name(table, column);
        gpfit_column_kind kind = gpfit_table_column_kind(table, column);
        if (!*name || kind == GPFIT_COLUMN_EMPTY || is_listed(data->ignore, name) ||
            is_result(settings, name))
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

static gpfit_status read_rows(candidate_list *self, const region *allowed, label_set *choices,
                              gpfit_error *error) {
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
    for (size_t row = 0; row < gpfit_table_rows(self->table); row++) {
        double *point = self->points + self->count * space->setting_count;
        gpfit_status status = read_row(point, self, space, choices, row, error);
        if (status != GPFIT_OK)
            return status;
        self->rows[self->count] = row;
        self->count += is_on_steps(space, point) && region_contains(allowed, point, 0);
    }
    return GPFIT_OK;
}

gpfit_status candidates_read(candidate_list *self, arena *memory, const region *allowed,
                             const gpfit_options *options, gpfit_error *error) {
    size_t width = allowed->space->setting_count, rows = gpfit_table_rows(self->table);
    label_set *choices = arena_allocate(memory, width, sizeof *choices);
    self->columns = arena_allocate(memory, width, sizeof *self->columns);
    self->rows = arena_allocate(memory, rows, sizeof *self->rows);
    self->points = arena_allocate(memory, rows, width * sizeof *self->points);
    if (!choices || !self->columns || !self->rows || !self->points)
        return fail_no_memory(error);
    gpfit_status status = read_rows(self, allowed, choices, error);
    for (size_t i = 0; i < width; i++)
        labels_clear(&choices[i]);
    const char *file = gpfit_table_name(self->table);
    const char *limits = allowed->known.count ? "the space and its known constraints" : "the space";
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

static bool find_row(size_t *row, const candidate_list *self, const search_space *space,
                     const double *point) {
    for (size_t k = 0; k < self->count; k++) {
        *row = self->rows[k];
        if (domain_same(space, self->points + k * space->setting_count, point, 0))
            return true;
    }
    return false;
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
        if (*name && !is_result(settings, name))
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
        if (!find_row(&rows[k], self, &settings->space, points[k]))
            rows[k] = SIZE_MAX;
    for (size_t column = 0, found; status == GPFIT_OK && column < gpfit_table_columns(self->table);
         column++) {
        const char *name = gpfit_table_column_name(self->table, column);
        if (*name && !is_result(settings, name) && gpfit_table_find(trials, name, &found, NULL) != GPFIT_OK &&
            (!log || gpfit_table_find(log, name, &found, NULL) == GPFIT_OK))
            status = copy_column(trials, &memory, self->table, column, rows, error);
    }
    arena_free(&memory);
    return status;
}
