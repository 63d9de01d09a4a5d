#include "core/config/space.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "core/base/text.h"
#include "core/config/values.h"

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
    static const char *const keys[] = {"range", "log", "integer", "step", "choices", "when", NULL};
    const doc_node *node = item->value, *choices = doc_get(node, "choices");
    char what[WHAT_SIZE];
    snprintf(what, sizeof what, "space.%s", item->key->text);
    *setting = (space_setting){.name = item->key->text, .where = item->key->where};
    gpfit_status status = node->kind == DOC_MAPPING ? doc_check_keys(node, what, keys, error) : GPFIT_OK;
    if (status)
        return status;
    if (!choices && !doc_get(node, "range"))
        return fail_at(error, node->where, "%s must be {range: [low, high]} or {choices: [a, b]}", what);
    if (!choices)
        return read_range(setting, node, what, error);
    for (const char *const *key = keys; strcmp(*key, "choices") != 0; key++)
        if (doc_get(node, *key))
            return fail_at(error, doc_get(node, *key)->where, "%s has choices, so it cannot have '%s'", what,
                           *key);
    return read_choices(setting, memory, choices, what, error);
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
    }
    for (size_t i = 0; !status && i < count; i++)
        status = read_conditions(&space->settings[i], memory, space, names,
                                 doc_get(node->items[i].value, "when"), error);
    for (size_t i = 0; !status && i < count; i++)
        status = place_setting(space, i, states, &placed, error);
    return status;
}

static gpfit_status read_constraint(space_constraint *constraint, const doc_item *item, gpfit_error *error) {
    static const char *const keys[] = {"min", "max", NULL};
    char what[WHAT_SIZE];
    snprintf(what, sizeof what, "constraints.%s", item->key->text);
    *constraint = (space_constraint){item->key->text, item->key->where, -INFINITY, INFINITY};
    gpfit_status status = doc_check_keys(item->value, what, keys, error);
    if (!status)
        status = doc_number(&constraint->min, doc_get(item->value, "min"), "min", error);
    if (!status)
        status = doc_number(&constraint->max, doc_get(item->value, "max"), "max", error);
    if (!status && isinf(constraint->min) && isinf(constraint->max))
        return fail_at(error, item->value->where, "%s needs a min or a max, as in {max: 20}", what);
    if (!status && constraint->min >= constraint->max)
        return fail_at(error, item->value->where, "the min of %s must be below its max", what);
    return status;
}

static gpfit_status read_constraints(search_space *space, arena *memory, const doc_node *node,
                                     const doc_node *settings, gpfit_error *error) {
    gpfit_status status = doc_expect(node, "constraints", DOC_MAPPING, error);
    if (status || !node)
        return status;
    space->constraint_count = node->count;
    space->constraints = arena_allocate(memory, node->count, sizeof *space->constraints);
    if (!space->constraints)
        return fail_no_memory(error);
    for (size_t i = 0; !status && i < node->count; i++) {
        const doc_node *key = node->items[i].key;
        if (doc_find(settings, key->text))
            return fail_at(error, key->where,
                           "constraints are on measured columns, but '%s' is a setting: "
                           "narrow its range instead",
                           key->text);
        status = read_constraint(&space->constraints[i], &node->items[i], error);
    }
    return status;
}

gpfit_status space_read(search_space *space, arena *memory, const doc_node *root, gpfit_error *error) {
    static const char *const goals[] = {"minimize", "maximize", NULL};
    *space = (search_space){0};
    int goal = -1;
    gpfit_status status = doc_choice(&goal, doc_get(root, "goal"), "goal", goals, error);
    space->goal = (search_goal)(GOAL_MINIMIZE + goal);
    if (!status)
        status = read_settings(space, memory, doc_get(root, "space"), error);
    if (!status)
        status = read_constraints(space, memory, doc_get(root, "constraints"), doc_get(root, "space"), error);
    return status;
}
