#include "core/optimizer/formula.h"

#include <math.h>
#include <string.h>

#include "core/base/text.h"
#include "core/data/labels.h"

enum { NO_SETTING = -1, MOST_TERMS = 100000, MOST_DEPTH = 1000 };

/* A tree, with earlier features written out. */
struct formula {
    feature_operation operation;
    int setting;   /* NAME and EQUALS */
    double number; /* a NAME that is no setting, the filling, or what EQUALS looks for */
    bool skips_empty;
    formula *operands;
    size_t operand_count;
};

typedef struct {
    arena *memory;
    const data_spec *data;
    const search_space *space;
    size_t terms, depth;
    bool needs_measurement;
    const feature_expression *text_as_number;
    gpfit_error *error;
} compiler;

static bool is_named(const char *name, const char *wanted, bool exactly) {
    return exactly ? strcmp(name, wanted) == 0 : names_match(name, wanted);
}

/* As the encoder does: the latest of the first `visible` features, or else a setting; in any letter case only
 * if there is no exact match. */
static const data_feature *resolve(const compiler *self, const char *name, size_t visible, int *setting) {
    *setting = NO_SETTING;
    for (int exactly = 1; exactly >= 0 && *setting == NO_SETTING; exactly--) {
        for (size_t i = visible; i-- > 0;)
            if (is_named(self->data->features[i].name.text, name, exactly))
                return &self->data->features[i];
        for (size_t i = 0; i < self->space->setting_count; i++)
            if (is_named(self->space->settings[i].name, name, exactly))
                *setting = (int)i;
    }
    return NULL;
}

static double number_of_label(const space_setting *setting, const char *label) {
    for (size_t k = 0; k < setting->choice_count; k++)
        if (labels_agree(label, setting->choices[k]))
            return setting->numbers ? setting->numbers[k] : (double)k;
    double number;
    return !setting->choices && gpfit_number_parse(label, &number) ? number : NAN;
}

static gpfit_status compile(formula *node, compiler *self, const feature_expression *written, size_t visible,
                            bool skips_empty);

static gpfit_status compile_name(formula *node, compiler *self, const feature_expression *written,
                                 size_t visible) {
    const data_feature *feature = resolve(self, written->name, visible, &node->setting);
    bool compares = written->operation == FEATURE_EQUALS;
    if (feature && compares)
        return fail_at(self->error, written->where, "equals needs a column, and '%s' is a feature",
                       written->name);
    if (feature)
        return compile(node, self, &feature->expression, (size_t)(feature - self->data->features),
                       node->skips_empty);
    if (node->setting == NO_SETTING) {
        self->needs_measurement |= compares || !gpfit_number_parse(written->name, &node->number);
        return GPFIT_OK;
    }
    const space_setting *setting = &self->space->settings[node->setting];
    if (compares && isnan(node->number = number_of_label(setting, written->label)))
        return fail_at(self->error, written->where, "'%s' never takes the value %s", setting->name,
                       written->label);
    if (!compares && setting->choices && !setting->numbers)
        self->text_as_number = written;
    return GPFIT_OK;
}

static gpfit_status compile(formula *node, compiler *self, const feature_expression *written, size_t visible,
                            bool skips_empty) {
    if (++self->terms > MOST_TERMS || self->depth == MOST_DEPTH)
        return fail_at(self->error, written->where,
                       "written out, this feature has over %d terms or %d levels", MOST_TERMS, MOST_DEPTH);
    *node = (formula){written->operation,
                      NO_SETTING,
                      written->number,
                      skips_empty && written->operation != FEATURE_FILL,
                      arena_allocate(self->memory, written->operand_count, sizeof(formula)),
                      written->operand_count};
    if (!node->operands)
        return fail_no_memory(self->error);
    self->depth++;
    size_t count = node->operand_count;
    gpfit_status status = count ? GPFIT_OK : compile_name(node, self, written, visible);
    for (size_t i = 0; status == GPFIT_OK && i < count; i++)
        status = compile(&node->operands[i], self, &written->operands[i], visible, node->skips_empty);
    self->depth--;
    return status;
}

gpfit_status formula_compile(const formula **compiled, arena *memory, const data_spec *data,
                             const search_space *space, const char *name, gpfit_error *error) {
    *compiled = NULL;
    compiler self = {memory, data, space, .error = error};
    int setting;
    const data_feature *feature = resolve(&self, name, data->feature_count, &setting);
    if (!feature)
        return GPFIT_OK;
    formula *root = arena_allocate(memory, 1, sizeof *root);
    gpfit_status status =
        root ? compile(root, &self, &feature->expression, (size_t)(feature - data->features), true)
             : fail_no_memory(error);
    if (status != GPFIT_OK || self.needs_measurement)
        return status;
    if (self.text_as_number)
        return fail_at(error, self.text_as_number->where,
                       "'%s' has choices that are not numbers; use {equals: [%s, LABEL]} for it",
                       self.text_as_number->name, self.text_as_number->name);
    *compiled = root;
    return GPFIT_OK;
}

static bool is_sum(const formula *self) {
    return self->operation == FEATURE_SUM || self->operation == FEATURE_DIFFERENCE ||
           self->operation == FEATURE_MEAN;
}

static double weight_in_sum(const formula *self, size_t operand) {
    return self->operation == FEATURE_MEAN                        ? 1 / (double)self->operand_count
           : self->operation == FEATURE_DIFFERENCE && operand > 0 ? -1
                                                                  : 1;
}

static double combine(const formula *self, const double *numbers) {
    bool skips = self->skips_empty && self->operation == FEATURE_SUM;
    double total = is_sum(self) ? 0 : 1;
    for (size_t i = 0; i < self->operand_count; i++) {
        double term = formula_value(&self->operands[i], numbers);
        if (isinf(term) || (self->operation == FEATURE_RATIO && i > 0 && term == 0 && !isnan(total)))
            return INFINITY;
        if (is_sum(self))
            total += skips && isnan(term) ? 0 : weight_in_sum(self, i) * term;
        else
            total = self->operation == FEATURE_RATIO && i > 0 ? total / term : total * term;
    }
    return total;
}

double formula_value(const formula *self, const double *numbers) {
    if (self->operation == FEATURE_EQUALS)
        return numbers[self->setting] == self->number;
    if (self->operation == FEATURE_NAME)
        return self->setting == NO_SETTING ? self->number : numbers[self->setting];
    double value = combine(self, numbers);
    switch (self->operation) {
    case FEATURE_LOG:
        return value <= 0 ? INFINITY : log(value);
    case FEATURE_SQRT:
        return value < 0 ? INFINITY : sqrt(value);
    case FEATURE_ABS:
        return fabs(value);
    case FEATURE_FILL:
        return isnan(value) ? self->number : value;
    default:
        return value;
    }
}

static double slope_by(const formula *self, size_t operand, double own, const double *numbers) {
    double slope = 1;
    switch (self->operation) {
    case FEATURE_LOG:
        return 1 / own;
    case FEATURE_SQRT:
        return own > 0 ? 0.5 / sqrt(own) : 0;
    case FEATURE_ABS:
        return own < 0 ? -1 : 1;
    case FEATURE_RATIO:
        return operand ? -formula_value(self, numbers) / own : 1 / formula_value(&self->operands[1], numbers);
    case FEATURE_PRODUCT:
        for (size_t i = 0; i < self->operand_count; i++)
            slope *= i == operand ? 1 : formula_value(&self->operands[i], numbers);
        return slope;
    default:
        return weight_in_sum(self, operand);
    }
}

void formula_add_gradient(const formula *self, const double *numbers, double weight, double *gradient) {
    if (self->operation == FEATURE_NAME && self->setting != NO_SETTING)
        gradient[self->setting] += weight;
    for (size_t i = 0; i < self->operand_count; i++) {
        double own = formula_value(&self->operands[i], numbers);
        if (!isnan(own))
            formula_add_gradient(&self->operands[i], numbers, weight * slope_by(self, i, own, numbers),
                                 gradient);
    }
}

/* 0 for a constant, 1 if it is linear, and more otherwise. */
static size_t degree_of(const formula *self) {
    size_t degree = self->operation == FEATURE_NAME && self->setting != NO_SETTING;
    for (size_t i = 0; i < self->operand_count; i++) {
        size_t own = degree_of(&self->operands[i]);
        if (is_sum(self) || self->operation == FEATURE_FILL)
            degree = own > degree ? own : degree;
        else if (self->operation == FEATURE_PRODUCT || (self->operation == FEATURE_RATIO && i == 0))
            degree += own;
        else if (own > 0)
            degree += 2;
    }
    return degree;
}

bool formula_is_linear(const formula *self) {
    return degree_of(self) <= 1;
}

void formula_mark_settings(const formula *self, bool *as_number, bool *as_label) {
    if (self->setting != NO_SETTING)
        (self->operation == FEATURE_EQUALS ? as_label : as_number)[self->setting] = true;
    for (size_t i = 0; i < self->operand_count; i++)
        formula_mark_settings(&self->operands[i], as_number, as_label);
}
