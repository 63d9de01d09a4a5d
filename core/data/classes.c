/* A target of classes: which cells are classes, their codes, and their saved form. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/text.h"
#include "core/data/row.h"
#include "core/files/json_values.h"

enum { FEW_LABELS = 8 };

typedef struct {
    size_t distinct; /* counted up to FEW_LABELS + 1 */
    size_t cells, quantities;
    bool has_none, has_gaps;
} word_survey;

static word_survey survey_words(const gpfit_table *table, size_t column) {
    word_survey found = {0};
    size_t examples[FEW_LABELS + 1];
    for (size_t row = 0; row < gpfit_table_rows(table); row++) {
        char scratch[2][GPFIT_NUMBER_SIZE];
        gpfit_cell_kind kind = gpfit_table_cell_kind(table, row, column);
        const char *label = table_cell_label(table, row, column, scratch[0]);
        if (kind == GPFIT_CELL_MISSING)
            *(names_match(label, "none") ? &found.has_none : &found.has_gaps) = true;
        if (kind == GPFIT_CELL_EMPTY || kind == GPFIT_CELL_MISSING)
            continue;
        found.cells++;
        found.quantities += label_is_quantity(label);
        size_t k = found.distinct > FEW_LABELS ? found.distinct + 1 : 0;
        while (k < found.distinct &&
               strcmp(label, table_cell_label(table, examples[k], column, scratch[1])) != 0)
            k++;
        if (k == found.distinct)
            examples[found.distinct++] = row;
    }
    return found;
}

bool encoder_targets_hold_words(const encoder *self, const gpfit_table *table) {
    for (size_t output = 0; output < self->output_count; output++) {
        if (!graph_target_holds_text(self, output) || graph_is_trial_log(self))
            return false;
        const graph_source *source = &self->sources[self->target_nodes[output]];
        word_survey found = survey_words(table, source->column);
        if (source->kind == GPFIT_COLUMN_TEXT && 2 * found.quantities > found.cells &&
            (found.distinct > FEW_LABELS || 2 * found.distinct > found.cells))
            return false;
    }
    return true;
}

/* None is a class wherever there is room for one more. NA and its like are gaps, unless they are all that
 * there is to tell from the one other label. */
void classes_survey(encoder *self, const gpfit_table *table) {
    for (size_t output = 0; output < self->output_count && !graph_is_trial_log(self); output++) {
        if (!graph_target_holds_text(self, output))
            continue;
        word_survey found = survey_words(table, self->sources[self->target_nodes[output]].column);
        self->classes[output].takes_none = found.distinct < graph_family(self)->most_classes;
        self->classes[output].takes_gaps = found.has_gaps && !found.has_none && found.distinct == 1;
    }
}

void classes_clear(class_set *set) {
    for (size_t k = 0; k < set->count; k++)
        free(set->labels[k]);
    free(set->labels);
    set->labels = NULL;
    set->count = 0;
}

/* `label` may be NULL. False without memory. */
static bool add_class(class_set *set, const char *label) {
    if (!set->labels && !(set->labels = calloc(MOST_CLASSES, sizeof *set->labels)))
        return false;
    return (set->labels[set->count++] = label ? strdup(label) : NULL) || !label;
}

/* Numbers by their values, and then words. */
static int compare_labels(const void *first, const void *second) {
    const char *a = *(char *const *)first, *b = *(char *const *)second;
    double x, y;
    bool is_number = gpfit_number_parse(a, &x), is_other_number = gpfit_number_parse(b, &y);
    return is_number != is_other_number ? is_other_number - is_number
           : is_number                  ? (x > y) - (x < y)
                                        : strcmp(a, b);
}

/* 1 for the words that mean yes, and -1 for those that mean no. */
static int class_leaning(const char *label) {
    return (labels_agree(label, "1") || names_match(label, "true") || names_match(label, "yes")) -
           (labels_agree(label, "0") || names_match(label, "false") || names_match(label, "no"));
}

/* Whether `a` is the class of 1. `b` may be NULL. */
static bool is_positive_class(const char *a, const char *b) {
    if (!b)
        return class_leaning(a) >= 0;
    if ((class_leaning(a) > 0) != (class_leaning(b) > 0))
        return class_leaning(a) > 0;
    double x, y;
    return gpfit_number_parse(a, &x) && gpfit_number_parse(b, &y) ? x > y : strcmp(a, b) > 0;
}

/* The commonest two, so that it is a slip of the pen that is refused as a third. */
static void keep_two(class_set *set, const size_t *counts) {
    size_t first = 0;
    for (size_t k = 0; k < set->count; k++)
        first = counts[k] > counts[first] ? k : first;
    size_t second = first == 0;
    for (size_t k = 0; k < set->count; k++)
        second = k != first && counts[k] > counts[second] ? k : second;
    char *commonest = set->labels[first], *other = set->labels[second];
    for (size_t k = 0; k < set->count; k++)
        if (k != first && k != second)
            free(set->labels[k]);
    bool is_positive = commonest && is_positive_class(commonest, other);
    set->labels[is_positive] = commonest;
    set->labels[!is_positive] = other;
    set->count = 2;
}

static gpfit_status learn_output(encoder *self, size_t output, row_cursor *cursor, const size_t *rows,
                                 size_t count, gpfit_error *error) {
    class_set *set = &self->classes[output];
    size_t counts[MOST_CLASSES] = {0}, most = graph_family(self)->most_classes;
    classes_clear(set);
    if (!(set->labels = calloc(MOST_CLASSES, sizeof *set->labels)))
        return fail_no_memory(error);
    for (size_t i = 0; i < count; i++) {
        char scratch[GPFIT_NUMBER_SIZE];
        row_seek(cursor, picked_row(rows, i));
        if (row_read(cursor, FOR_TARGET, error))
            return GPFIT_BAD_INPUT;
        if (cursor->output != output)
            continue;
        const char *label = row_target_label(cursor, scratch);
        size_t k = classes_find(set, label);
        if (k == MOST_CLASSES && most == 2)
            break;
        if (k == MOST_CLASSES)
            return fail_at(
                error, row_place(cursor, row_target_node(cursor)),
                "the target '%s' has more than %d labels, such as '%.*s', which is too many classes; "
                "is it a name or an amount?",
                self->targets[output].name, MOST_CLASSES, text_cut(label, 60), label);
        if (k == set->count && !add_class(set, label))
            return fail_no_memory(error);
        counts[k]++;
    }
    if (most == 2 || set->count < 2)
        keep_two(set, counts);
    else
        qsort(set->labels, set->count, sizeof *set->labels, compare_labels);
    return GPFIT_OK;
}

gpfit_status classes_learn(encoder *self, row_cursor *cursor, const size_t *rows, size_t count,
                           gpfit_error *error) {
    gpfit_status status = GPFIT_OK;
    for (size_t output = 0; !status && output < self->output_count; output++) {
        if (!self->classes[output].is_inherited)
            status = learn_output(self, output, cursor, rows, count, error);
        self->classes[output].is_inherited = false;
    }
    return status;
}

bool encoder_inherit_classes(encoder *self, const encoder *whole) {
    bool done = true;
    for (size_t output = 0;
         graph_has_classes(self) && graph_has_classes(whole) && output < self->output_count; output++) {
        class_set *set = &self->classes[output];
        const class_set *from = &whole->classes[output];
        classes_clear(set);
        *set = (class_set){.is_inherited = true, from->takes_none, from->takes_gaps};
        for (size_t k = 0; k < from->count; k++)
            done = done && add_class(set, from->labels[k]);
    }
    return done;
}

size_t encoder_class_count(const encoder *self, size_t output) {
    return self->classes[output].count;
}

const char *encoder_class(const encoder *self, size_t output, size_t code) {
    return code < self->classes[output].count ? self->classes[output].labels[code] : NULL;
}

/* The outputs' labels follow each other in one list; only one output can have more than two. */
bool classes_to_json(json_t *json, const encoder *self) {
    json_t *labels = json_array(), *sides = json_array();
    for (const class_set *set = self->classes; set < self->classes + self->output_count; set++)
        for (size_t k = 0; k < set->count; k++)
            labels = with_item(labels, set->labels[k] ? json_string(set->labels[k]) : json_null());
    for (size_t split = 0; split + 1 < self->splits.classes; split++) {
        json_t *of_split = json_array();
        for (size_t k = 0; k < self->splits.classes; k++)
            of_split = with_item(of_split, json_integer(splits_side(&self->splits, split, k)));
        sides = with_item(sides, of_split);
    }
    bool is_whole = !json_object_set_new(json, "classes", labels) && sides &&
                    (!self->splits.classes || !json_object_set(json, "splits", sides));
    json_decref(sides);
    return is_whole;
}

static gpfit_status restore_splits(class_splits *splits, const json_t *json, size_t classes) {
    free(splits->sides);
    *splits = (class_splits){classes, calloc(classes, classes)};
    for (size_t i = 0; splits->sides && i < (classes - 1) * classes; i++) {
        json_int_t side = json_integer_value(json_array_get(json_array_get(json, i / classes), i % classes));
        splits->sides[i] = (signed char)((side > 0) - (side < 0));
    }
    return !splits->sides ? GPFIT_NO_MEMORY : splits_form_tree(splits) ? GPFIT_OK : GPFIT_BAD_INPUT;
}

gpfit_status classes_restore(encoder *self, const json_t *json) {
    const json_t *labels = json_object_get(json, "classes");
    size_t each = json_array_size(labels) / self->output_count, most = graph_family(self)->most_classes;
    if (each < 2 || each > most)
        return GPFIT_BAD_INPUT;
    for (size_t output = 0; output < self->output_count; output++) {
        class_set *set = &self->classes[output];
        classes_clear(set);
        size_t named = 0;
        for (size_t k = 0; k < each; k++) {
            const char *label = json_string_value(json_array_get(labels, output * each + k));
            if (!add_class(set, label))
                return GPFIT_NO_MEMORY;
            named += label != NULL;
        }
        if (named < each - (each == 2))
            return GPFIT_BAD_INPUT;
    }
    return most > 2 ? restore_splits(&self->splits, json_object_get(json, "splits"), each) : GPFIT_OK;
}
