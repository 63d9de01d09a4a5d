#include "core/config/space.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "core/base/text.h"
#include "core/config/values.h"
#include "gpfit/table.h"

enum { WHAT_SIZE = 200 };

static size_t find_choice(const space_setting *setting, const char *label) {
    const char *wanted = label_canonical(label);
    size_t i = 0;
    while (i < setting->choice_count && strcmp(label_canonical(setting->choices[i]), wanted) != 0)
        i++;
    return i;
}

static gpfit_status read_choices(space_setting *setting, arena *memory, const doc_node *list,
                                 const char *what, gpfit_error *error) {
    if (list->kind != DOC_LIST || list->count == 0 || list->count > SPACE_MAX_CHOICES)
        return fail_at(error, list->where, "%s.choices must be a list of 1 to %d labels", what,
                       SPACE_MAX_CHOICES);
    setting->choices = arena_allocate(memory, list->count + 1, sizeof *setting->choices);
    if (!setting->choices)
        return fail_no_memory(error);
    for (size_t i = 0; i < list->count; i++) {
        const doc_node *choice = doc_at(list, i);
        if (!*choice->text)
            return doc_fail_type(choice, "a choice", "a label", error);
        if (find_choice(setting, choice->text) < i)
            return fail_at(error, choice->where, "the choice '%s' is repeated in %s", choice->text, what);
        setting->choices[setting->choice_count++] = choice->text;
    }
    return GPFIT_OK;
}

static bool read_numbers(space_setting *setting, double *numbers) {
    for (size_t i = 0; i < setting->choice_count; i++) {
        if (!gpfit_number_parse(setting->choices[i], &numbers[i]))
            return false;
        for (size_t k = 0; k < i; k++)
            if (numbers[k] == numbers[i])
                return false;
    }
    setting->numbers = numbers;
    setting->low = setting->high = numbers[0];
    for (size_t i = 0; i < setting->choice_count; i++) {
        setting->low = fmin(setting->low, numbers[i]);
        setting->high = fmax(setting->high, numbers[i]);
    }
    return isfinite(setting->high - setting->low);
}

static gpfit_status read_order(space_setting *setting, arena *memory, const doc_node *node, const char *what,
                               gpfit_error *error) {
    double *numbers = arena_allocate(memory, setting->choice_count, sizeof *numbers);
    if (!numbers)
        return fail_no_memory(error);
    bool are_numbers = setting->ordered = read_numbers(setting, numbers);
    gpfit_status status;
    if ((status = doc_flag(&setting->ordered, doc_get(node, "ordered"), "ordered", error)) ||
        (status = doc_flag(&setting->log, doc_get(node, "log"), "log", error)))
        return status;
    const char *key = setting->log ? "log" : "ordered";
    if (!are_numbers && (setting->log || setting->ordered))
        return fail_at(error, doc_get(node, key)->where,
                       "%s has choices that are not all different numbers, so it cannot have '%s'", what,
                       key);
    if (setting->log && !setting->ordered)
        return fail_at(error, doc_get(node, key)->where, "%s cannot have both log: true and ordered: false",
                       what);
    if (setting->log && setting->low <= 0)
        return fail_at(error, doc_get(node, key)->where, "%s has log: true, so its choices must be positive",
                       what);
    return GPFIT_OK;
}

static gpfit_status check_range(const space_setting *setting, const doc_node *range, const doc_node *step,
                                const char *what, gpfit_error *error) {
    if (!(setting->low < setting->high) || !isfinite(setting->high - setting->low))
        return fail_at(error, range->where, "%s.range must be [low, high] with low below high, got [%s, %s]",
                       what, doc_at(range, 0)->text, doc_at(range, 1)->text);
    if (setting->log && setting->low <= 0)
        return fail_at(error, range->where, "%s has log: true, so its range must be positive", what);
    if (setting->integer && (setting->low != floor(setting->low) || setting->high != floor(setting->high)))
        return fail_at(error, range->where, "%s has integer: true, so its range must be whole numbers", what);
    if (step && setting->integer && setting->step != floor(setting->step))
        return fail_at(error, step->where, "%s has integer: true, so its step must be a whole number", what);
    if (step && setting->step > (setting->high - setting->low) * (1 + 1e-9))
        return fail_at(error, step->where, "%s.step is wider than its range", what);
    return GPFIT_OK;
}

static gpfit_status read_range(space_setting *setting, const doc_node *node, const char *what,
                               gpfit_error *error) {
    const doc_node *range = doc_get(node, "range"), *step = doc_get(node, "step");
    if (doc_length(range) != 2 || !doc_is_number(doc_at(range, 0), &setting->low) ||
        !doc_is_number(doc_at(range, 1), &setting->high))
        return fail_at(error, range->where, "%s.range must be two numbers, [low, high]", what);
    gpfit_status status = doc_flag(&setting->log, doc_get(node, "log"), "log", error);
    if (!status)
        status = doc_flag(&setting->integer, doc_get(node, "integer"), "integer", error);
    setting->step = setting->integer;
    if (!status)
        status = doc_positive(&setting->step, step, "step", error);
    return status ? status : check_range(setting, range, step, what, error);
}

static gpfit_status read_setting(space_setting *setting, arena *memory, const doc_item *item,
                                 gpfit_error *error) {
    static const char *const keys[] = {"range",   "integer", "step",    "choices", "log",
                                       "ordered", "when",    "default", NULL};
    const doc_node *node = item->value, *choices = doc_get(node, "choices");
    char what[WHAT_SIZE];
    snprintf(what, sizeof what, "space.%s", item->key->text);
    *setting = (space_setting){.name = item->key->text, .where = item->key->where, .usual = NAN};
    gpfit_status status = node->kind == DOC_MAPPING ? doc_check_keys(node, what, keys, error) : GPFIT_OK;
    if (status)
        return status;
    if (!choices && !doc_get(node, "range"))
        return fail_at(error, node->where, "%s must be {range: [low, high]} or {choices: [a, b]}", what);
    if (!choices && doc_get(node, "ordered"))
        return fail_at(error, doc_get(node, "ordered")->where, "%s has a range, so it cannot have 'ordered'",
                       what);
    if (!choices)
        return read_range(setting, node, what, error);
    for (const char *const *key = keys; strcmp(*key, "choices") != 0; key++)
        if (doc_get(node, *key))
            return fail_at(error, doc_get(node, *key)->where, "%s has choices, so it cannot have '%s'", what,
                           *key);
    status = read_choices(setting, memory, choices, what, error);
    return status ? status : read_order(setting, memory, node, what, error);
}

static gpfit_status read_default(space_setting *setting, const doc_node *node, gpfit_error *error) {
    if (!node)
        return GPFIT_OK;
    if (setting->choices) {
        size_t choice = find_choice(setting, node->text);
        double number;
        for (size_t i = 0; setting->numbers && doc_is_number(node, &number) && i < setting->choice_count; i++)
            choice = setting->numbers[i] == number ? i : choice;
        setting->usual = (double)choice;
        return choice < setting->choice_count
                   ? GPFIT_OK
                   : doc_fail_unknown(node, "choice", setting->name, setting->choices, error);
    }
    if (!doc_is_number(node, &setting->usual) ||
        !(setting->usual >= setting->low && setting->usual <= setting->high))
        return fail_at(error, node->where, "the default of '%s' must be a number from %g to %g, got %s",
                       setting->name, setting->low, setting->high, doc_summary(node));
    if (setting->step > 0 &&
        fabs(remainder(setting->usual - setting->low, setting->step)) > 1e-6 * setting->step)
        return fail_at(error, node->where, "the default of '%s' must lie on its steps of %g from %g, got %s",
                       setting->name, setting->step, setting->low, node->text);
    return GPFIT_OK;
}

static gpfit_status read_condition_value(space_condition *condition, size_t index,
                                         const space_setting *parent, const doc_node *value,
                                         gpfit_error *error) {
    if (parent->choices) {
        condition->choices[index] = find_choice(parent, value->text);
        if (condition->choices[index] == parent->choice_count)
            return doc_fail_unknown(value, "choice", parent->name, parent->choices, error);
        return GPFIT_OK;
    }
    double number;
    if (parent->step == 0)
        return fail_at(error, value->where,
                       "`when` needs a setting with choices, integers or a step; '%s' has none",
                       parent->name);
    if (!doc_is_number(value, &number) || number < parent->low || number > parent->high ||
        fabs(remainder(number - parent->low, parent->step)) > 1e-6 * parent->step)
        return fail_at(error, value->where, "'%s' never takes the value %s", parent->name,
                       doc_summary(value));
    condition->values[index] = number;
    return GPFIT_OK;
}

static gpfit_status read_condition(space_condition *condition, arena *memory, const search_space *space,
                                   const char *const *names, const doc_item *item, gpfit_error *error) {
    int index = 0;
    if (doc_choice(&index, item->key, "when", names, NULL))
        return doc_fail_unknown(item->key, "setting", "when", names, error);
    const space_setting *parent = &space->settings[index];
    const doc_node *values = item->value;
    *condition =
        (space_condition){.setting = (size_t)index, .count = values->kind == DOC_LIST ? values->count : 1};
    if (parent->choices)
        condition->choices = arena_allocate(memory, condition->count, sizeof *condition->choices);
    else
        condition->values = arena_allocate(memory, condition->count, sizeof *condition->values);
    if (!condition->choices && !condition->values)
        return fail_no_memory(error);
    if (condition->count == 0)
        return fail_at(error, values->where, "`when` needs at least one value of '%s'", parent->name);
    gpfit_status status = GPFIT_OK;
    for (size_t i = 0; !status && i < condition->count; i++)
        status = read_condition_value(condition, i, parent, doc_at(values, i), error);
    return status;
}

static gpfit_status read_conditions(space_setting *setting, arena *memory, const search_space *space,
                                    const char *const *names, const doc_node *when, gpfit_error *error) {
    gpfit_status status = doc_expect(when, "when", DOC_MAPPING, error);
    if (status || !when)
        return status;
    setting->condition_count = when->count;
    setting->conditions = arena_allocate(memory, when->count, sizeof *setting->conditions);
    if (!setting->conditions)
        return fail_no_memory(error);
    for (size_t i = 0; !status && i < when->count; i++)
        status = read_condition(&setting->conditions[i], memory, space, names, &when->items[i], error);
    return status;
}

typedef enum { UNVISITED, VISITING, PLACED } visit_state;

static gpfit_status place_setting(search_space *space, size_t index, visit_state *states, size_t *placed,
                                  gpfit_error *error) {
    const space_setting *setting = &space->settings[index];
    if (states[index] == PLACED)
        return GPFIT_OK;
    if (states[index] == VISITING)
        return fail_at(error, setting->where, "through `when`, '%s' depends on itself", setting->name);
    states[index] = VISITING;
    gpfit_status status = GPFIT_OK;
    for (size_t i = 0; !status && i < setting->condition_count; i++)
        status = place_setting(space, setting->conditions[i].setting, states, placed, error);
    states[index] = PLACED;
    space->order[(*placed)++] = index;
    return status;
}

static gpfit_status read_settings(search_space *space, arena *memory, const doc_node *node,
                                  gpfit_error *error) {
    gpfit_status status = doc_expect(node, "space", DOC_MAPPING, error);
    if (status || !node)
        return status;
    size_t count = space->setting_count = node->count, placed = 0;
    if (count == 0 || count > SPACE_MAX_SETTINGS)
        return fail_at(error, node->where, "space must have 1 to %d settings, got %zu", SPACE_MAX_SETTINGS,
                       count);
    space->settings = arena_allocate(memory, count, sizeof *space->settings);
    space->order = arena_allocate(memory, count, sizeof *space->order);
    const char **names = arena_allocate(memory, count + 1, sizeof *names);
    visit_state *states = arena_allocate(memory, count, sizeof *states);
    if (!space->settings || !space->order || !names || !states)
        return fail_no_memory(error);
    for (size_t i = 0; !status && i < count; i++) {
        names[i] = node->items[i].key->text;
        status = read_setting(&space->settings[i], memory, &node->items[i], error);
        if (!status)
            status = read_default(&space->settings[i], doc_get(node->items[i].value, "default"), error);
    }
    for (size_t i = 0; !status && i < count; i++)
        status = read_conditions(&space->settings[i], memory, space, names,
                                 doc_get(node->items[i].value, "when"), error);
    for (size_t i = 0; !status && i < count; i++)
        status = place_setting(space, i, states, &placed, error);
    return status;
}

/* A bare `hamming` takes every input that is a label, and needs one. */
static bool has_bare_hamming(const doc_node *kernel) {
    if (doc_is(kernel, "hamming") || (doc_find(kernel, "hamming") && !doc_get(kernel, "hamming")))
        return true;
    for (size_t i = 0; kernel && i < kernel->count; i++)
        if (has_bare_hamming(kernel->items[i].value))
            return true;
    return false;
}

/* Numbers that the rest of the config takes for labels stay labels. */
static void keep_labels(search_space *space, const doc_node *root) {
    const doc_node *labels = doc_get_path(root, "data.labels");
    bool has_labels = false;
    for (space_setting *setting = space->settings; setting < space->settings + space->setting_count;
         setting++) {
        for (size_t i = 0; i < doc_length(labels); i++)
            setting->ordered &= !names_match(doc_at(labels, i)->text, setting->name);
        has_labels |= setting->choices && !setting->ordered;
    }
    if (has_labels || !has_bare_hamming(doc_get(root, "kernel")))
        return;
    for (size_t i = 0; i < space->setting_count; i++) {
        const doc_node *written = doc_get(root, "space")->items[i].value;
        space->settings[i].ordered &= doc_get(written, "ordered") || space->settings[i].log;
    }
}

gpfit_status space_read(search_space *space, arena *memory, const doc_node *root, gpfit_error *error) {
    *space = (search_space){0};
    gpfit_status status = read_settings(space, memory, doc_get(root, "space"), error);
    if (status)
        return status;
    if (space->setting_count > 0)
        keep_labels(space, root);
    return goals_read(space, memory, root, error);
}
