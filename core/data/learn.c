/* Fitting the encoder: labels, ranges and the target's scale. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/text.h"
#include "core/data/place.h"
#include "core/data/row.h"

void graph_bind_labels(encoder *self) {
    for (size_t i = 0; i < self->source_count; i++) {
        graph_source *source = &self->sources[i];
        source->raw.labels = source->labels.texts;
        source->raw.label_count = source->labels.count;
    }
    for (graph_node *node = self->nodes; node < self->nodes + self->node_count; node++)
        if (node->step == STEP_EQUALS)
            node->number = labels_code(&self->sources[node->left].labels, node->label);
}

/* In a log of trials, 16.0 is the choice 16. Elsewhere labels are told apart as written. */
static bool is_choice(const label_set *labels, const data_setting *setting, const char *label) {
    return setting && *label && labels_code(labels, label) < (double)labels->count;
}

void encoder_inherit_labels(encoder *self, const encoder *whole, size_t input) {
    int node = whole->inputs[input].node;
    self->sources[node].inherited = &whole->sources[node].labels;
}

static bool learn_labels(encoder *self, row_cursor *cursor, const size_t *rows, size_t count) {
    for (size_t s = 0; s < self->source_count; s++) {
        const data_setting *setting = graph_setting(self, (int)s);
        const label_set *inherited = self->sources[s].inherited;
        self->sources[s].inherited = NULL;
        labels_clear(&self->sources[s].labels);
        for (size_t i = 0; inherited && i < inherited->count; i++)
            if (!labels_add(&self->sources[s].labels, inherited->texts[i]))
                return false;
        for (size_t i = 0; setting && self->nodes[s].as_labels && i < setting->choices.count; i++)
            if (!labels_add(&self->sources[s].labels, setting->choices.items[i].text))
                return false;
        if (setting && self->nodes[s].as_labels && setting->condition_count &&
            !labels_add(&self->sources[s].labels, ""))
            return false;
    }
    for (size_t i = 0; i < self->spec->outputs.count; i++)
        if (!labels_add(&self->sources[self->output_node].labels, self->targets[i].name))
            return false;
    for (size_t i = 0; i < count; i++) {
        row_seek(cursor, picked_row(rows, i));
        for (size_t s = 0; s < self->source_count; s++) {
            if (!(self->nodes[s].as_labels & ~FOR_FILTER) || (int)s == self->output_node)
                continue;
            char scratch[GPFIT_NUMBER_SIZE];
            label_set *labels = &self->sources[s].labels;
            const char *label = row_label(cursor, s, scratch);
            if (!is_choice(labels, graph_setting(self, (int)s), label) && !labels_add(labels, label))
                return false;
        }
    }
    return true;
}

/* NaN leaves the range as it is. */
static void widen(double *least, double *greatest, double value) {
    *least = fmin(*least, value);
    *greatest = fmax(*greatest, value);
}

static gpfit_status scan_row(encoder *self, row_cursor *cursor, double *target, gpfit_error *error) {
    gpfit_status status = row_read(cursor, FOR_INPUTS | FOR_TARGET, error);
    for (size_t i = 0; !status && i < self->input_count; i++) {
        encoder_input *input = &self->inputs[i].described;
        double value = NAN;
        if (!input->as_labels)
            status = row_input(cursor, i, &value, error);
        widen(&input->least, &input->greatest, value);
    }
    for (size_t r = 0; !status && r < self->raw_count; r++) {
        encoder_raw *raw = &self->sources[self->raws[r]].raw;
        const row_slot *slot = &cursor->slots[self->raws[r]];
        widen(&raw->least, &raw->greatest, raw->is_text ? slot->code : slot->value);
    }
    if (!status && !(status = row_target(cursor, target, error)))
        *target = transform_apply(&row_target_scale(cursor)->scale, *target);
    return status;
}

static void settle_raw(encoder_raw *raw, const data_setting *setting) {
    if (setting && !raw->is_text) {
        raw->least = setting->choices.count ? NAN : setting->low;
        raw->greatest = setting->choices.count ? NAN : setting->high;
        for (size_t i = 0; i < setting->choices.count; i++) {
            double choice;
            if (gpfit_number_parse(setting->choices.items[i].text, &choice))
                widen(&raw->least, &raw->greatest, choice);
        }
    }
    if (isnan(raw->least))
        raw->least = raw->greatest = raw->is_log ? 1 : 0;
}

static gpfit_status settle_input(encoder *self, size_t index, gpfit_error *error) {
    encoder_input *input = &self->inputs[index].described;
    int node = self->inputs[index].node;
    if (graph_setting(self, node) && !input->as_labels) {
        const encoder_raw *raw = &self->sources[node].raw;
        input->least = transform_apply(&input->scale, raw->least);
        input->greatest = transform_apply(&input->scale, raw->greatest);
    }
    if (isnan(input->least))
        input->least = input->greatest = 0;
    input->range = input->greatest > input->least ? input->greatest - input->least : 1;
    if (!isfinite(input->range))
        return fail_with(error, GPFIT_BAD_INPUT, "input '%s' spans more than a number can hold; rescale it",
                         input->name);
    input->offset = self->spec->keep_input_units ? 0 : input->least;
    input->span = self->spec->keep_input_units ? 1 : input->range;
    return GPFIT_OK;
}

static void share_span_of_coordinates(encoder *self) {
    double span = 0;
    for (const graph_input *input = self->inputs; input < self->inputs + self->input_count; input++)
        if (self->nodes[input->node].is_coordinate && !input->described.as_labels &&
            input->described.greatest > input->described.least)
            span = fmax(span, input->described.span);
    for (size_t i = 0; span > 0 && i < self->input_count; i++)
        if (self->nodes[self->inputs[i].node].is_coordinate && !self->inputs[i].described.as_labels)
            self->inputs[i].described.span = span;
}

/* The axes of a place have one range, the widest. */
void graph_bind_units(encoder *self) {
    double widest = 0;
    for (const graph_input *input = self->inputs; input < self->inputs + self->input_count; input++)
        if (input->described.place_axis)
            widest = fmax(widest, input->described.greatest - input->described.least);
    for (size_t i = 0; i < self->input_count; i++) {
        encoder_input *input = &self->inputs[i].described;
        if (input->place_axis && widest > 0)
            input->range = widest;
        self->units[i] = (input_unit){input->offset, input->span};
    }
}

/* Works on the values scaled to [0, 1], so that neither an offset nor a factor costs any digits. */
static gpfit_status settle_target(const encoder *self, encoder_target *target, const double *values,
                                  size_t count, gpfit_error *error) {
    double least = NAN, greatest = NAN, mean = 0, squares = 0;
    for (size_t i = 0; i < count; i++)
        widen(&least, &greatest, values[i]);
    double range = greatest - least;
    if (isinf(range))
        return fail_with(error, GPFIT_BAD_INPUT,
                         "the target '%s' spans more than a number can hold; rescale it", target->name);
    for (size_t i = 0; range > 0 && i < count; i++)
        mean += (values[i] - least) / range;
    mean /= fmax((double)count, 1);
    for (size_t i = 0; range > 0 && i < count; i++)
        squares += pow((values[i] - least) / range - mean, 2);
    double deviation = range > 0 ? range * sqrt(squares / (double)(count - 1)) : 0;
    target->mean = count ? least + range * mean : 0;
    target->deviation = deviation > 0 ? deviation : 1;
    target->centre = self->spec->keep_target_units ? 0 : target->mean;
    target->spread = self->spec->keep_target_units ? 1 : target->deviation;
    return GPFIT_OK;
}

static gpfit_status learn_scales(encoder *self, row_cursor *cursor, const size_t *rows, size_t count,
                                 gpfit_error *error) {
    double *targets = calloc(3 * count + 1, sizeof *targets);
    if (!targets)
        return fail_no_memory(error);
    double *outputs = targets + count, *of_one = outputs + count;
    for (size_t i = 0; i < self->input_count; i++)
        self->inputs[i].described.least = self->inputs[i].described.greatest = NAN;
    for (size_t i = 0; i < self->source_count; i++)
        self->sources[i].raw.least = self->sources[i].raw.greatest = NAN;
    gpfit_status status = GPFIT_OK;
    for (size_t i = 0; !status && i < count; i++) {
        row_seek(cursor, picked_row(rows, i));
        status = scan_row(self, cursor, &targets[i], error);
        outputs[i] = (double)cursor->output;
    }
    for (size_t i = 0; i < self->source_count; i++)
        settle_raw(&self->sources[i].raw, graph_setting(self, (int)i));
    for (size_t i = 0; !status && i < self->input_count; i++)
        status = settle_input(self, i, error);
    share_span_of_coordinates(self);
    graph_bind_units(self);
    for (size_t o = 0; !status && !family_is_discrete(graph_family(self)) && o < self->output_count; o++) {
        size_t kept = 0;
        for (size_t i = 0; i < count; i++)
            if (outputs[i] == (double)o)
                of_one[kept++] = targets[i];
        status = settle_target(self, &self->targets[o], of_one, kept, error);
    }
    free(targets);
    return status;
}

/* The origin of a place is the rows' mean direction. */
static gpfit_status learn_centre(encoder *self, row_cursor *cursor, const size_t *rows, size_t count,
                                 gpfit_error *error) {
    const graph_node *node = &self->nodes[self->place_node];
    double first = NAN, x = 0, y = 0, z = 0;
    for (size_t i = 0; i < count; i++) {
        row_seek(cursor, picked_row(rows, i));
        gpfit_status status = row_read(cursor, FOR_INPUTS, error);
        if (status)
            return status;
        double latitude = cursor->slots[node->left].value * DEGREE,
               longitude = cursor->slots[node->right].value;
        if (isnan(latitude + longitude))
            continue;
        first = isnan(first) ? longitude : first;
        double turn = remainder(longitude - first, 360) * DEGREE;
        x += cos(latitude) * cos(turn);
        y += cos(latitude) * sin(turn);
        z += sin(latitude);
    }
    x +=
        1e-6 *
        (double)
            count; /* a grid over the whole globe has no mean direction, and takes the first row's meridian */
    self->centre_latitude = atan2(z, hypot(x, y)) / DEGREE;
    self->centre_longitude = isnan(first) ? 0 : first + atan2(y, x) / DEGREE;
    return GPFIT_OK;
}

gpfit_status encoder_fit(encoder *self, const gpfit_table *table, const size_t *rows, size_t count,
                         gpfit_error *error) {
    row_cursor cursor;
    gpfit_status status = row_open(&cursor, self, table, FOR_ANYTHING, error);
    if (!status && !learn_labels(self, &cursor, rows, count))
        status = fail_no_memory(error);
    graph_bind_labels(self);
    if (!status && graph_has_classes(self))
        status = classes_learn(self, &cursor, rows, count, error);
    if (!status && self->place_node != NO_NODE && graph_needs(self, (size_t)self->place_node, FOR_INPUTS))
        status = learn_centre(self, &cursor, rows, count, error);
    if (!status)
        status = learn_scales(self, &cursor, rows, count, error);
    row_close(&cursor);
    return status;
}

size_t encoder_output_count(const encoder *self) {
    return self->output_count;
}

const encoder_target *encoder_target_at(const encoder *self, size_t output) {
    return &self->targets[output];
}

void encoder_widen_bounds(encoder *self, const encoded_rows *training) {
    for (size_t row = 0; row < training->data.rows; row++) {
        transform *scale = &self->targets[encoded_output(training, row)].scale;
        if (scale->kind == TRANSFORM_LOGIT)
            continue;
        scale->bounds.low = training->own_target[row] < scale->bounds.low ? -INFINITY : scale->bounds.low;
        scale->bounds.high = training->own_target[row] > scale->bounds.high ? INFINITY : scale->bounds.high;
    }
}

double encoder_target_encode(const encoder_target *target, double own) {
    return (transform_apply(&target->scale, own) - target->centre) / target->spread;
}

double encoder_target_decode(const encoder_target *target, double y) {
    return transform_invert(&target->scale, target->centre + target->spread * y);
}
