/* Applying a fitted encoder to tables and raw points, and differentiating it. */
#include <math.h>
#include <stdlib.h>

#include "core/base/text.h"
#include "core/data/place.h"
#include "core/data/row.h"

/* The code of an empty feature that is read as labels; any other's code is its value. */
static const double EMPTY_FEATURE_CODE = -1e150;

static gpfit_status encode_input(const row_cursor *cursor, size_t index, double *encoded,
                                 gpfit_error *error) {
    const graph_input *read = &cursor->plan->inputs[index];
    const encoder_input *input = &read->described;
    const row_slot *slot = &cursor->slots[read->node];
    if (input->as_labels) {
        bool is_source = (size_t)read->node < cursor->plan->source_count;
        *encoded = is_source ? slot->code : isnan(slot->value) ? EMPTY_FEATURE_CODE : slot->value;
        return GPFIT_OK;
    }
    double value;
    gpfit_status status = row_input(cursor, index, &value, error);
    if (isnan(value))
        value = input->least + (input->greatest - input->least) / 2;
    *encoded = (value - input->offset) / input->span;
    if (!status && !isfinite(*encoded))
        return fail_at(error, row_place(cursor, read->node),
                       "'%s' is too far from the values that the model was fitted to", input->name);
    return status;
}

static gpfit_status encode_inputs(const row_cursor *cursor, double *inputs, gpfit_error *error) {
    gpfit_status status = GPFIT_OK;
    for (size_t i = 0; !status && i < cursor->plan->input_count; i++)
        status = encode_input(cursor, i, &inputs[i], error);
    return status;
}

static gpfit_status mark_gaps(encoded_rows *encoded, const row_cursor *cursor, size_t index, size_t count,
                              gpfit_error *error) {
    const encoder *plan = cursor->plan;
    if (plan->spec->empty_inputs != EMPTY_INPUTS_AUTO || !row_has_empty_input(cursor))
        return GPFIT_OK;
    if (!encoded->is_gap && !(encoded->is_gap = calloc(count * plan->input_count + 1, sizeof(bool))))
        return fail_no_memory(error);
    for (size_t k = 0; k < plan->input_count; k++)
        encoded->is_gap[index * plan->input_count + k] =
            !plan->inputs[k].described.as_labels && cursor->slots[plan->inputs[k].node].blame != NO_NODE;
    return GPFIT_OK;
}

static void count_unseen(encoded_rows *encoded, const row_cursor *cursor) {
    const encoder *plan = cursor->plan;
    for (const graph_input *input = plan->inputs; input < plan->inputs + plan->input_count; input++) {
        if (!input->described.as_labels || (size_t)input->node >= plan->source_count ||
            cursor->slots[input->node].code < (double)plan->sources[input->node].labels.count ||
            encoded->unseen_count++)
            continue;
        char scratch[GPFIT_NUMBER_SIZE];
        place where = row_place(cursor, input->node);
        const char *label = row_label(cursor, input->node, scratch), *name = input->described.name;
        snprintf(encoded->unseen, sizeof encoded->unseen,
                 "%.*s:%zu:%zu: the label '%.*s' of '%.*s' was not seen in training; it counts as unlike all "
                 "that were",
                 text_cut(where.file, 500), where.file, where.line, where.column, text_cut(label, 150), label,
                 text_cut(name, 150), name);
    }
}

/* A variance of the target becomes one of its transform by the first-order rule. */
static gpfit_status encode_noise(const row_cursor *cursor, double own_target, double *noise,
                                 gpfit_error *error) {
    const encoder *plan = cursor->plan;
    double given = cursor->slots[row_companion_node(cursor)].value,
           variance = plan->spec->noise_is_sd ? given * given : given;
    const char *what = plan->spec->noise_is_sd ? "sd" : "variance";
    double unit =
        row_target_scale(cursor)->spread / transform_slope(&row_target_scale(cursor)->scale, own_target);
    const char *name = plan->nodes[row_companion_node(cursor)].name;
    if (isnan(variance) && !graph_is_trial_log(plan))
        return fail_at(error, row_place(cursor, row_companion_node(cursor)),
                       "the noise %s '%s' has no value in this row; write 0 if none is known", what, name);
    *noise = isnan(variance) ? 0 : variance / unit / unit;
    if (given < 0 || !isfinite(*noise))
        return fail_at(error, row_place(cursor, row_companion_node(cursor)), "the noise %s '%s' cannot be %g",
                       what, name, given);
    return GPFIT_OK;
}

static gpfit_status encode_target(encoded_rows *encoded, const row_cursor *cursor, size_t index,
                                  gpfit_error *error) {
    double *own = &encoded->own_target[index];
    gpfit_status status = row_target(cursor, own, error);
    if (status)
        return status;
    if (encoded->trials)
        encoded->trials[index] = cursor->slots[row_companion_node(cursor)].value;
    if (encoded->outputs)
        encoded->outputs[index] = cursor->output;
    encoded->target[index] = encoder_target_encode(row_target_scale(cursor), *own);
    if (!isfinite(encoded->target[index]))
        return fail_at(error, row_place(cursor, row_target_node(cursor)),
                       "'%s' is too far from the values that the model was fitted to",
                       row_target_scale(cursor)->name);
    return encoded->known_noise ? encode_noise(cursor, *own, &encoded->known_noise[index], error) : GPFIT_OK;
}

static bool allocate_rows(encoded_rows *encoded, const encoder *self, size_t count, bool with_target) {
    bool with_noise = with_target && self->spec->noise_variance.text;
    encoded->inputs = calloc(count * self->input_count + 1, sizeof(double));
    encoded->is_dropped = calloc(count + 1, sizeof(bool));
    encoded->target = with_target ? calloc(count + 1, sizeof(double)) : NULL;
    encoded->own_target = with_target ? calloc(count + 1, sizeof(double)) : NULL;
    encoded->known_noise = with_noise ? calloc(count + 1, sizeof(double)) : NULL;
    bool with_trials = with_target && (self->spec->trials.text || self->spec->weights.text);
    encoded->trials = with_trials ? calloc(count + 1, sizeof(double)) : NULL;
    bool with_outputs = with_target && self->output_node != NO_NODE;
    encoded->outputs = with_outputs ? calloc(count + 1, sizeof(size_t)) : NULL;
    if (!encoded->inputs || !encoded->is_dropped || (with_outputs && !encoded->outputs) ||
        (with_trials && !encoded->trials) || (with_target && (!encoded->target || !encoded->own_target)) ||
        (with_noise && !encoded->known_noise))
        return false;
    encoded->data = (dataset){.rows = count,
                              .input_count = encoder_input_count(self),
                              .inputs = encoded->inputs,
                              .target = encoded->target,
                              .known_noise = encoded->known_noise,
                              .units = self->units,
                              .trials = encoded->trials,
                              .splits = &self->splits};
    return true;
}

gpfit_status encoder_encode(encoded_rows *encoded, const encoder *self, const gpfit_table *table,
                            const size_t *rows, size_t count, bool with_target, gpfit_error *error) {
    unsigned purposes = with_target ? FOR_ANYTHING : FOR_INPUTS;
    *encoded = (encoded_rows){0};
    row_cursor cursor;
    gpfit_status status = row_open(&cursor, self, table, purposes, error);
    if (!status && !allocate_rows(encoded, self, count, with_target))
        status = fail_no_memory(error);
    for (size_t i = 0; !status && i < count; i++) {
        row_seek(&cursor, picked_row(rows, i));
        if ((status = row_read(&cursor, purposes, error)) ||
            (status = encode_inputs(&cursor, encoded->inputs + i * self->input_count, error)) ||
            (status = mark_gaps(encoded, &cursor, i, count, error)))
            break;
        count_unseen(encoded, &cursor);
        encoded->is_dropped[i] =
            self->spec->empty_inputs == EMPTY_INPUTS_DROP && row_has_empty_input(&cursor);
        if (with_target)
            status = encode_target(encoded, &cursor, i, error);
    }
    row_close(&cursor);
    if (status)
        encoded_rows_release(encoded);
    return status;
}

void encoded_rows_release(encoded_rows *encoded) {
    if (!encoded)
        return;
    free(encoded->inputs);
    free(encoded->target);
    free(encoded->own_target);
    free(encoded->known_noise);
    free(encoded->trials);
    free(encoded->is_dropped);
    free(encoded->is_gap);
    free(encoded->noise_with_gaps);
    free(encoded->outputs);
    *encoded = (encoded_rows){0};
}

gpfit_status encoder_read_points(double *points, const encoder *self, const gpfit_table *table,
                                 const size_t *rows, size_t count, gpfit_error *error) {
    row_cursor cursor;
    gpfit_status status = row_open(&cursor, self, table, FOR_INPUTS, error);
    for (size_t i = 0; !status && i < count; i++) {
        row_seek(&cursor, picked_row(rows, i));
        status = row_read(&cursor, FOR_INPUTS, error);
        for (size_t r = 0; r < self->raw_count; r++) {
            const row_slot *slot = &cursor.slots[self->raws[r]];
            bool is_text = self->sources[self->raws[r]].raw.is_text;
            points[i * self->raw_count + r] = is_text && !slot->is_inactive ? slot->code : slot->value;
        }
    }
    row_close(&cursor);
    return status;
}

gpfit_status encoder_encode_gapped_points(encoded_rows *encoded, const encoder *self, const double *points,
                                          size_t count, gpfit_error *error) {
    row_cursor cursor;
    gpfit_status status = row_open(&cursor, self, NULL, FOR_INPUTS, error);
    for (size_t i = 0; !status && i < count; i++)
        if (!(status = row_read_point(&cursor, i, points + i * self->raw_count, error)) &&
            !(status = encode_inputs(&cursor, encoded->inputs + i * self->input_count, error)))
            status = mark_gaps(encoded, &cursor, i, count, error);
    row_close(&cursor);
    return status;
}

gpfit_status encoder_encode_points(double *inputs, const encoder *self, const double *points, size_t count,
                                   gpfit_error *error) {
    encoded_rows encoded = {0};
    encoded.inputs = inputs;
    gpfit_status status = encoder_encode_gapped_points(&encoded, self, points, count, error);
    free(encoded.is_gap);
    return status;
}

/* The derivatives of a step's value by its operands. At the corners of sqrt and abs they are 0. */
static double slope_by_left(const graph_node *node, const row_slot *slots, double value) {
    double left = slots[node->left].value;
    switch (node->step) {
    case STEP_MULTIPLY:
        return slots[node->right].value;
    case STEP_RATIO:
        return 1 / slots[node->right].value;
    case STEP_SQRT:
        return value > 0 ? 0.5 / value : 0;
    case STEP_ABS:
        return (left > 0) - (left < 0);
    default:
        return 1;
    }
}

static double slope_by_right(const graph_node *node, const row_slot *slots, double value) {
    return node->step == STEP_MULTIPLY   ? slots[node->left].value
           : node->step == STEP_RATIO    ? -value / slots[node->right].value
           : node->step == STEP_SUBTRACT ? -1
                                         : 1;
}

/* An empty value is a constant, the filling, so nothing flows back through it. */
static void pull_back_features(const encoder *self, row_slot *slots) {
    for (size_t i = self->node_count; i-- > self->source_count;) {
        const graph_node *node = &self->nodes[i];
        row_slot *left = &slots[node->left];
        double adjoint = slots[i].adjoint;
        if (adjoint == 0 || node->step == STEP_EQUALS || node->step == STEP_NUMBER || isnan(left->value))
            continue;
        if (node->step == STEP_PLACE) {
            place_coordinate slope =
                place_along(self, (int)node->number, left->value, slots[node->right].value);
            left->adjoint += adjoint * slope.by_latitude;
            slots[node->right].adjoint += adjoint * slope.by_longitude;
            continue;
        }
        left->adjoint += node->step == STEP_LOG      ? adjoint / left->value
                         : node->step == STEP_DIVIDE ? adjoint / node->number
                                                     : adjoint * slope_by_left(node, slots, slots[i].value);
        if (node->right != NO_NODE)
            slots[node->right].adjoint += adjoint * slope_by_right(node, slots, slots[i].value);
    }
}

static void pull_back_point(double *raw_gradient, const encoder *self, row_slot *slots,
                            const double *gradient) {
    for (size_t i = 0; i < self->node_count; i++)
        slots[i].adjoint = 0;
    for (size_t i = 0; i < self->input_count; i++) {
        const encoder_input *input = &self->inputs[i].described;
        row_slot *slot = &slots[self->inputs[i].node];
        if (!input->as_labels && !isnan(slot->value))
            slot->adjoint += gradient[i] / input->span * transform_slope(&input->scale, slot->value);
    }
    pull_back_features(self, slots);
    for (size_t r = 0; r < self->raw_count; r++)
        raw_gradient[r] = slots[self->raws[r]].adjoint;
}

gpfit_status encoder_pull_back(double *raw_gradient, const encoder *self, const double *points,
                               const double *input_gradient, size_t count, size_t sets, gpfit_error *error) {
    row_cursor cursor;
    gpfit_status status = row_open(&cursor, self, NULL, FOR_INPUTS, error);
    for (size_t i = 0; !status && i < count; i++) {
        status = row_read_point(&cursor, i, points + i * self->raw_count, error);
        for (size_t set = 0; !status && set < sets; set++)
            pull_back_point(raw_gradient + (i * sets + set) * self->raw_count, self, cursor.slots,
                            input_gradient + (set * count + i) * self->input_count);
    }
    row_close(&cursor);
    return status;
}
