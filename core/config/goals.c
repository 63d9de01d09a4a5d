/* What a search seeks: `goal` and `constraints`; and what it spends: `fidelity` and `cost`. */
#include <math.h>
#include <stdio.h>

#include "core/config/space.h"
#include "core/config/values.h"

enum { WHAT_SIZE = 200 };

static gpfit_status read_goal(space_goal *goal, const doc_node *node, const char *what, gpfit_error *error) {
    static const char *const directions[] = {"minimize", "maximize", NULL};
    static const char *const keys[] = {"match", NULL};
    if (node->kind == DOC_SCALAR) {
        int direction = 0;
        gpfit_status status = doc_choice(&direction, node, what, directions, error);
        goal->kind = (goal_kind)direction;
        return status;
    }
    if (!doc_get(node, "match"))
        return doc_fail_type(node, what, "minimize, maximize or {match: NUMBER}", error);
    goal->kind = GOAL_MATCH;
    gpfit_status status = doc_check_keys(node, what, keys, error);
    return status ? status : doc_number(&goal->match, doc_get(node, "match"), "match", error);
}

/* {match: 7} is a goal for data.target, and {match: maximize} one for a column of that name. */
static bool names_columns(const doc_node *node) {
    return node->kind == DOC_MAPPING &&
           !(node->count == 1 && doc_is_number(node->items[0].value, NULL) && doc_get(node, "match"));
}

static gpfit_status read_goals(search_space *space, arena *memory, const doc_node *node,
                               const doc_node *settings, gpfit_error *error) {
    space->goal_count = names_columns(node) ? node->count : 1;
    if (space->goal_count == 0 || space->goal_count > SPACE_MAX_GOALS)
        return fail_at(error, node->where, "goal must name 1 to %d columns, got %zu", SPACE_MAX_GOALS,
                       space->goal_count);
    space->goals = arena_allocate(memory, space->goal_count, sizeof *space->goals);
    if (!space->goals)
        return fail_no_memory(error);
    space->goals->where = node->where;
    if (!names_columns(node))
        return read_goal(space->goals, node, "goal", error);
    gpfit_status status = GPFIT_OK;
    for (size_t i = 0; !status && i < node->count; i++) {
        const doc_node *key = node->items[i].key;
        if (doc_find(settings, key->text))
            return fail_at(error, key->where,
                           "the goal '%s' is a setting; make it a feature under another name, as in "
                           "features: {amount: %s}",
                           key->text, key->text);
        char what[WHAT_SIZE];
        snprintf(what, sizeof what, "goal.%s", key->text);
        space->goals[i] = (space_goal){.column = key->text, .where = key->where};
        status = read_goal(&space->goals[i], node->items[i].value, what, error);
    }
    return status;
}

static gpfit_status read_constraint(space_constraint *constraint, const doc_item *item, gpfit_error *error) {
    static const char *const keys[] = {"min", "max", "equals", NULL};
    const doc_node *node = item->value, *equals = doc_get(node, "equals");
    char what[WHAT_SIZE];
    snprintf(what, sizeof what, "constraints.%s", item->key->text);
    *constraint = (space_constraint){item->key->text, item->key->where, -INFINITY, INFINITY};
    gpfit_status status;
    if ((status = doc_check_keys(node, what, keys, error)) ||
        (status = doc_number(&constraint->min, doc_get(node, "min"), "min", error)) ||
        (status = doc_number(&constraint->max, doc_get(node, "max"), "max", error)))
        return status;
    bool has_limit = isfinite(constraint->min) || isfinite(constraint->max);
    if (equals && has_limit)
        return fail_at(error, equals->where, "%s has equals, so it cannot have a min or a max", what);
    if (equals) {
        status = doc_number(&constraint->min, equals, "equals", error);
        constraint->max = constraint->min;
        return status;
    }
    if (!has_limit)
        return fail_at(error, node->where, "%s needs a min or a max, as in {max: 20}, or equals", what);
    if (constraint->min >= constraint->max)
        return fail_at(error, node->where, "the min of %s must be below its max", what);
    return GPFIT_OK;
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
                           "constraints are on measured columns and features, but '%s' is a setting: "
                           "narrow its range instead",
                           key->text);
        status = read_constraint(&space->constraints[i], &node->items[i], error);
    }
    return status;
}

static gpfit_status read_fidelity(space_fidelity *fidelity, const doc_node *node, const doc_node *settings,
                                  gpfit_error *error) {
    static const char *const keys[] = {"range", NULL};
    if (!node)
        return GPFIT_OK;
    if (node->kind != DOC_MAPPING || node->count != 1 || !doc_get(node->items[0].value, "range"))
        return fail_at(error, node->where, "fidelity must name one column, as in {epoch: {range: [2, 50]}}");
    const doc_node *key = node->items[0].key, *range = doc_get(node->items[0].value, "range");
    *fidelity = (space_fidelity){.column = key->text, .where = key->where};
    if (doc_find(settings, key->text))
        return fail_at(error, key->where, "the fidelity '%s' cannot be a setting too; take it out of space",
                       key->text);
    if (doc_length(range) != 2 || !doc_is_number(doc_at(range, 0), &fidelity->first) ||
        !doc_is_number(doc_at(range, 1), &fidelity->last) ||
        !(fidelity->first >= 0 && fidelity->first < fidelity->last && isfinite(fidelity->last)))
        return fail_at(error, range->where,
                       "fidelity.%s.range must be [first, last]: the first step at which a trial may be "
                       "stopped, which is not negative, and a later one at which it is complete",
                       key->text);
    return doc_check_keys(node->items[0].value, "fidelity", keys, error);
}

static gpfit_status read_cost(const char **cost, const doc_node *node, const doc_node *settings,
                              gpfit_error *error) {
    gpfit_status status = doc_text(cost, node, "cost", error);
    if (!status && *cost && (!**cost || doc_find(settings, *cost)))
        return fail_at(error, node->where,
                       "cost must name a column that trials measure, and no setting; got '%s'", *cost);
    return status;
}

gpfit_status goals_read(search_space *space, arena *memory, const doc_node *root, gpfit_error *error) {
    const doc_node *goal = doc_get(root, "goal"), *settings = doc_get(root, "space");
    gpfit_status status = goal ? read_goals(space, memory, goal, settings, error) : GPFIT_OK;
    if (status || (status = read_fidelity(&space->fidelity, doc_get(root, "fidelity"), settings, error)) ||
        (status = read_cost(&space->cost, doc_get(root, "cost"), settings, error)))
        return status;
    return read_constraints(space, memory, doc_get(root, "constraints"), settings, error);
}
