/* Which rows can train a model, and what became of the others. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/options.h"
#include "core/base/text.h"
#include "core/data/selection.h"

static bool target_has_cell(const row_cursor *cursor, gpfit_cell_kind kind) {
    for (size_t i = 0; i < cursor->plan->source_count; i++)
        if (cursor->plan->nodes[i].as_number & FOR_TARGET &&
            gpfit_table_cell_kind(cursor->table, cursor->row, cursor->slots[i].column) == kind)
            return true;
    return false;
}

/* The word failed, or what a run that diverged prints: inf or nan. */
static bool trial_has_failed(const row_cursor *cursor) {
    for (size_t i = 0; i < cursor->plan->source_count; i++) {
        if (!(cursor->plan->nodes[i].as_number & FOR_TARGET))
            continue;
        char scratch[GPFIT_NUMBER_SIZE];
        const char *text = gpfit_table_text(cursor->table, cursor->row, cursor->slots[i].column, scratch);
        if (names_match(text + (*text == '-'), "nan"))
            return true;
    }
    return target_has_cell(cursor, GPFIT_CELL_FAILED) || target_has_cell(cursor, GPFIT_CELL_INFINITE);
}

/* Reads the current row's target, unless its trial failed. */
static gpfit_status target_state(row_cursor *cursor, row_state *state, gpfit_error *error) {
    const encoder *plan = cursor->plan;
    *state = ROW_FAILED;
    if (graph_is_trial_log(plan) && trial_has_failed(cursor))
        return GPFIT_OK;
    gpfit_status status = row_read(cursor, FOR_TARGET, error);
    double value = cursor->slots[row_target_node(cursor)].value;
    bool is_untried =
        plan->spec->trials.text && value == 0 && cursor->slots[row_companion_node(cursor)].value == 0;
    if (!isnan(value) && !is_untried)
        *state = ROW_USABLE;
    else if (!graph_is_trial_log(plan))
        *state = ROW_NO_TARGET;
    else if (target_has_cell(cursor, GPFIT_CELL_MISSING))
        *state = ROW_FORGOTTEN;
    else if (!plan->spec->empty_target_failed)
        *state = ROW_RUNNING;
    return status;
}

gpfit_status encoder_row_states(const encoder *self, const gpfit_table *table, row_state *states,
                                gpfit_error *error) {
    bool drops = self->spec->empty_inputs == EMPTY_INPUTS_DROP;
    row_cursor cursor;
    gpfit_status status =
        row_open(&cursor, self, table, FOR_TARGET | FOR_FILTER | (drops ? FOR_INPUTS : 0), error);
    for (size_t row = 0; !status && row < gpfit_table_rows(table); row++) {
        row_seek(&cursor, row);
        states[row] = ROW_UNWANTED;
        if ((self->spec->filter_count || self->step_node != NO_NODE) &&
            ((status = row_read(&cursor, FOR_FILTER, error)) || !row_is_wanted(&cursor)))
            continue;
        status = target_state(&cursor, &states[row], error);
        if (status || states[row] != ROW_USABLE)
            continue;
        if (self->step_node != NO_NODE && cursor.slots[self->step_node].value < self->spec->last_step)
            states[row] = ROW_STOPPED;
        if (!drops)
            continue;
        status = row_read(&cursor, FOR_INPUTS, error);
        if (row_has_empty_input(&cursor))
            states[row] = ROW_EMPTY_INPUT;
    }
    row_close(&cursor);
    return status;
}

gpfit_status encoder_read_target(double *values, const encoder *self, const gpfit_table *table,
                                 const size_t *rows, size_t count, gpfit_error *error) {
    row_cursor cursor;
    gpfit_status status = row_open(&cursor, self, table, FOR_TARGET, error);
    for (size_t i = 0; !status && i < count; i++) {
        row_state state;
        row_seek(&cursor, picked_row(rows, i));
        status = target_state(&cursor, &state, error);
        values[i] = state == ROW_USABLE ? cursor.slots[row_target_node(&cursor)].value : NAN;
    }
    row_close(&cursor);
    return status;
}

/* Optuna's export leaves the value of such a trial empty, and says what became of it in a column `state`. */
void encoder_note_ended_trials(const gpfit_table *table, const row_state *states,
                               const gpfit_options *options) {
    size_t column, ended = 0, first = 0;
    if (gpfit_table_find(table, "state", &column, NULL) != GPFIT_OK)
        return;
    for (size_t row = 0; row < gpfit_table_rows(table); row++) {
        char scratch[GPFIT_NUMBER_SIZE];
        const char *state = gpfit_table_text(table, row, column, scratch);
        if (states[row] == ROW_RUNNING && (strstr(state, "PRUNED") || strstr(state, "FAIL")))
            first = ended++ ? first : row;
    }
    if (ended > 0)
        options_note(options,
                     "%s:%zu: %zu %s the state PRUNED or FAIL but no result, and so %s as running; "
                     "data.empty_target: failed counts such rows as failed",
                     gpfit_table_name(table), gpfit_table_line(table, first), ended,
                     ended > 1 ? "rows have" : "row has", ended > 1 ? "count" : "counts");
}

static bool reads_step(const encoder *self) {
    return self->step_node != NO_NODE && graph_needs(self, (size_t)self->step_node, FOR_INPUTS);
}

static void note_counts(const encoder *self, const size_t counts[ROW_STATE_COUNT], size_t total,
                        const gpfit_options *options) {
    char stopped[48] = "";
    if (self->spec->step.text)
        snprintf(stopped, sizeof stopped, " %zu stopped,", counts[ROW_STOPPED]);
    if (graph_is_trial_log(self))
        options_note(options, "trials: %zu done,%s %zu failed, %zu running, %zu forgotten",
                     counts[ROW_USABLE] + counts[ROW_EMPTY_INPUT], stopped, counts[ROW_FAILED],
                     counts[ROW_RUNNING], counts[ROW_FORGOTTEN]);
    if (counts[ROW_STOPPED] && !reads_step(self))
        options_note(options,
                     "left out %zu of %zu rows, which were stopped early, as the model does not read '%s'",
                     counts[ROW_STOPPED], total, self->spec->step.text);
    size_t copies = self->output_count; /* of each row, in a stacked table */
    if (counts[ROW_UNWANTED])
        options_note(options, "left out %zu of %zu rows, by data.where", counts[ROW_UNWANTED] / copies,
                     total / copies);
    if (counts[ROW_NO_TARGET] && !self->spec->outputs.count)
        options_note(options, "left out %zu of %zu rows, which have no '%s'", counts[ROW_NO_TARGET], total,
                     self->spec->target.text);
    if (counts[ROW_EMPTY_INPUT])
        options_note(options, "left out %zu of %zu %s an empty input", counts[ROW_EMPTY_INPUT], total,
                     copies > 1 ? "values of the targets, whose rows have" : "rows, which have");
}

gpfit_status encoder_usable_rows(const encoder *self, const gpfit_table *table, size_t **rows, size_t *count,
                                 const gpfit_options *options, gpfit_error *error) {
    size_t total = gpfit_table_rows(table), counts[ROW_STATE_COUNT] = {0};
    row_state *states = calloc(total + 1, sizeof *states);
    *rows = calloc(total + 1, sizeof **rows);
    *count = 0;
    gpfit_status status =
        states && *rows ? encoder_row_states(self, table, states, error) : fail_no_memory(error);
    for (size_t row = 0; !status && row < total; row++) {
        counts[states[row]]++;
        if (states[row] == ROW_USABLE || (states[row] == ROW_STOPPED && reads_step(self)))
            (*rows)[(*count)++] = row;
    }
    if (!status && options && counts[ROW_RUNNING])
        encoder_note_ended_trials(table, states, options);
    free(states);
    if (!status && options)
        status = selection_note_unmatched(self, table, options, error);
    if (!status)
        selection_take(self, table, *rows, count, options);
    if (status) {
        free(*rows);
        *rows = NULL;
    } else if (options) {
        note_counts(self, counts, total, options);
    }
    return status;
}
