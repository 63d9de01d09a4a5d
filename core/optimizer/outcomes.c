/* Where each goal and constraint gets its value: from a measurement, a goal, or the settings alone. */
#include <math.h>
#include <string.h>

#include "core/base/text.h"
#include "core/optimizer/front.h"
#include "core/optimizer/state.h"

/* The latest with that name. */
static const data_feature *find_feature(const data_spec *data, const char *name) {
    for (size_t i = data->feature_count; i-- > 0;)
        if (names_match(data->features[i].name.text, name))
            return &data->features[i];
    return NULL;
}

bool spec_is_feature(const optimizer_spec *self, const char *name) {
    return find_feature(self->data, name);
}

/* A goal {log: loss} is `loss` with transform: log, which gives a trial's value a column to go to. */
static void unwrap_logarithm(optimizer_goal *goal, const optimizer_spec *self) {
    const data_feature *feature = find_feature(self->data, goal->column);
    if (!feature || feature->expression.operation != FEATURE_LOG || goal->is_log || goal->known ||
        goal->kind == GOAL_MATCH || self->data->noise_variance.text)
        return;
    const feature_expression *operand = &feature->expression.operands[0];
    if (operand->operation == FEATURE_NAME && !spec_is_feature(self, operand->name)) {
        goal->column = operand->name;
        goal->is_log = true;
    }
}

static gpfit_status read_goal(optimizer_goal *goal, optimizer_spec *self, const space_goal *written,
                              gpfit_error *error) {
    const data_name *target = &self->data->target;
    *goal = (optimizer_goal){.column = written->column ? written->column
                                       : target->text  ? target->text
                                                       : "value",
                             .where = written->column ? written->where : target->where,
                             .kind = written->kind,
                             .match = written->match,
                             .is_log = self->data->log_target};
    if (goal->kind == GOAL_MATCH && goal->is_log && goal->match <= 0)
        return fail_at(error, written->where, "with data.transform: log, match must be positive, got %g",
                       goal->match);
    gpfit_status status =
        self->space.goal_count > 1
            ? formula_compile(&goal->known, &self->memory, self->data, &self->space, goal->column, error)
            : GPFIT_OK;
    unwrap_logarithm(goal, self);
    return status;
}

static gpfit_status check_goals(const optimizer_spec *self, const doc_node *root, gpfit_error *error) {
    const search_space *space = &self->space;
    const data_name *target = &self->data->target;
    bool has_target = !target->text || !space->goals->column, is_measured = false;
    for (size_t g = 0; g < space->goal_count; g++) {
        has_target = has_target || names_match(space->goals[g].column, target->text);
        is_measured |= !self->goals[g].known;
    }
    if (!has_target)
        return fail_at(error, target->where, "data.target is '%s', which goal does not name; leave it out",
                       target->text);
    if (!is_measured)
        return fail_at(error, space->goals->where,
                       "every goal is a feature of the settings, so trials have nothing to measure");
    if (space->goal_count > 1 && self->data->log_target)
        return fail_at(error, doc_get_path(root, "data.transform")->where,
                       "data.transform cannot be used with several columns in goal; make a goal of a "
                       "feature, as in features: {log_cost: {log: cost}}");
    if (space->goal_count > 1 && self->data->noise_variance.text)
        return fail_at(error, self->data->noise_variance.where,
                       "data.noise_variance cannot be used with several columns in goal");
    return GPFIT_OK;
}

static gpfit_status read_fidelity(optimizer_spec *self, gpfit_error *error) {
    const space_fidelity *fidelity = &self->space.fidelity;
    if (!fidelity->column)
        return GPFIT_OK;
    if (self->space.goal_count > 1)
        return fail_at(error, fidelity->where,
                       "fidelity cannot be used with several columns in goal; keep one, and "
                       "put limits on the others under constraints");
    if (names_match(fidelity->column, self->goals->column))
        return fail_at(error, fidelity->where, "'%s' cannot be both the fidelity and the goal",
                       fidelity->column);
    self->curve_column = arena_print(&self->memory, "%s_by_%s", self->goals->column, fidelity->column);
    return self->curve_column ? GPFIT_OK : fail_no_memory(error);
}

static bool is_full(const gpfit_table *table, size_t column) {
    for (size_t row = 0; row < gpfit_table_rows(table); row++)
        if (gpfit_table_cell_kind(table, row, column) != GPFIT_CELL_NUMBER)
            return false;
    return true;
}

static gpfit_status read_constraint(constraint_source *source, optimizer_spec *self,
                                    const space_constraint *limits, gpfit_error *error) {
    gpfit_status status =
        formula_compile(&source->known, &self->memory, self->data, &self->space, limits->column, error);
    if (status != GPFIT_OK)
        return status;
    for (size_t g = 0; g < self->space.goal_count; g++)
        if (names_match(self->goals[g].column, limits->column))
            source->goal = &self->goals[g];
    size_t *limited = &self->limited[source - self->sources];
    const gpfit_table *list = self->candidates.table;
    if (!list || source->known || source->goal || spec_is_feature(self, limits->column) ||
        gpfit_table_find(list, limits->column, limited, NULL) != GPFIT_OK)
        *limited = SIZE_MAX;
    source->is_listed = *limited != SIZE_MAX && is_full(list, *limited);
    if (limits->min == limits->max && !source->is_listed &&
        !(source->known && formula_is_linear(source->known)))
        return fail_at(error, limits->where, "equals needs a feature that is linear in the settings, and %s",
                       source->known ? "this one is not; give it a min and a max"
                                     : "this is none; for a measured column give a min and a max, or a goal "
                                       "to match");
    known_constraints *known = &self->allowed.known;
    if (source->known)
        known->items[known->count++] = (known_constraint){source->known, limits};
    return GPFIT_OK;
}

static bool is_setting(const search_space *space, const char *name, size_t length) {
    for (size_t i = 0; i < space->setting_count; i++)
        if (strlen(space->settings[i].name) == length && strncmp(space->settings[i].name, name, length) == 0)
            return true;
    return false;
}

/* Such as "a + 2*b": operators between settings and numbers. A column may well be called "cost (a/b)". */
static bool is_arithmetic(const search_space *space, const char *text) {
    static const char between[] = " +-*/^()<>=0123456789.", ends[] = " +-*/^()<>=";
    bool has_setting = false, has_operator = strpbrk(text, ends + 1);
    for (text += strspn(text, between); *text; text += strspn(text, between)) {
        size_t length = strcspn(text, ends);
        if (!is_setting(space, text, length))
            return false;
        has_setting = true;
        text += length;
    }
    return has_setting && has_operator;
}

gpfit_status spec_read_outcomes(optimizer_spec *self, const doc_node *root, gpfit_error *error) {
    const search_space *space = self->allowed.space = &self->space;
    self->sources = arena_allocate(&self->memory, space->constraint_count, sizeof *self->sources);
    self->allowed.known.items =
        arena_allocate(&self->memory, space->constraint_count, sizeof(known_constraint));
    self->limited = arena_allocate(&self->memory, space->constraint_count, sizeof *self->limited);
    if (!self->sources || !self->limited || !self->allowed.known.items)
        return fail_no_memory(error);
    gpfit_status status = GPFIT_OK;
    for (size_t g = 0; status == GPFIT_OK && g < space->goal_count; g++)
        status = read_goal(&self->goals[g], self, &space->goals[g], error);
    if (status == GPFIT_OK)
        status = check_goals(self, root, error);
    if (status == GPFIT_OK)
        status = read_fidelity(self, error);
    for (size_t i = 0; status == GPFIT_OK && i < space->constraint_count; i++) {
        const space_constraint *limits = &space->constraints[i];
        if (is_arithmetic(space, limits->column) && !spec_is_feature(self, limits->column))
            return fail_at(error, limits->where,
                           "a constraint names a column or a feature, and '%s' is neither. Write it under "
                           "features, as in features: {total: {sum: [a, b]}}, and constrain total",
                           limits->column);
        status = read_constraint(&self->sources[i], self, limits, error);
    }
    if (status == GPFIT_OK && !region_allocate(&self->allowed, &self->memory))
        return fail_no_memory(error);
    return status;
}

double spec_goal_loss(const optimizer_goal *goal, double value) {
    return goal->kind == GOAL_MATCH      ? fabs(value - goal->match)
           : goal->kind == GOAL_MAXIMIZE ? -value
                                         : value;
}

bool trial_beats(const optimizer_spec *spec, const trial_record *a, const trial_record *b) {
    double losses[2][SPACE_MAX_GOALS];
    for (size_t g = 0; g < spec->space.goal_count; g++) {
        losses[0][g] = spec_goal_loss(&spec->goals[g], a->values[g]);
        losses[1][g] = spec_goal_loss(&spec->goals[g], b->values[g]);
    }
    return front_dominates(losses[0], losses[1], spec->space.goal_count);
}

gpfit_status spec_check_value(const optimizer_spec *self, const optimizer_goal *goal, double value,
                              place where, gpfit_error *error) {
    bool is_class = self->data->likelihood->support == SUPPORT_CLASSES;
    if (goal->is_log && value <= 0)
        return fail_at(error, where, "'%s' is modelled by its logarithm, so it must be positive, got %g",
                       goal->column, value);
    if (spec_counts_results(self) && (value < 0 || value > floor(value) || (is_class && value > 1)))
        return fail_at(error, where, "with this likelihood '%s' must be %s, got %g", goal->column,
                       is_class ? "0 or 1" : "a count", value);
    return GPFIT_OK;
}
