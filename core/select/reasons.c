/* A recipe in words. */
#include <math.h>
#include <string.h>

#include "core/model/warnings.h"
#include "core/select/recipe.h"

static void explain_scale(warning_list *reasons, transform scale, const char *target) {
    static const char *const HOW[TRANSFORM_KINDS] = {
        NULL, "its logarithm, since it varies in proportion to its size",
        "its square root, since it varies more where it is large",
        "its log odds, since it levels off at both of its bounds"};
    if (scale.kind)
        warning_add(reasons, "%s is modelled by %s", target, HOW[scale.kind]);
    if (scale.bounds.is_set && isfinite(scale.bounds.high))
        warning_add(reasons, "%s lies between 0 and %g in every row, and so do its predictions", target,
                    scale.bounds.high);
    else if (scale.bounds.is_set)
        warning_add(reasons, "%s is never negative, and nor are its predictions", target);
}

static void explain_inputs(warning_list *reasons, const recipe *self, const outline *table) {
    name_list identifiers = {.most_shown = PARAMETERS_SHOWN}, skewed = identifiers;
    for (const outline_column *column = table->columns; column < table->columns + table->column_count;
         column++) {
        if (column->role == COLUMN_IDENTIFIER)
            name_list_add(&identifiers, column->name);
        if (column->knee > 0 && self->logs_inputs)
            name_list_add(&skewed, column->name);
    }
    warning_add_names(reasons, &identifiers, "is left out, since it only names the rows",
                      "are left out, since they only name the rows");
    warning_add_names(reasons, &skewed, "has a long tail, and is read by its logarithm",
                      "have long tails, and are read by their logarithms");
}

static void explain_terms(warning_list *reasons, const recipe *self, const outline *table) {
    static const char *const TERMS[] = {"a smooth function of the inputs",
                                        "a somewhat rough function of the inputs",
                                        "a straight line for each input",

                                        "a constant, which predicts as well as the inputs do,",
                                        "a separate function for each target",
                                        "a straight trend",
                                        "a trend that bends",
                                        "a slow drift",
                                        "a drift",
                                        "a random walk",
                                        "a swing that dies away",
                                        "a set of seasons",
                                        "a wave whose phase drifts"};
    name_list terms = {.most_shown = COLUMNS_SHOWN};
    for (size_t bit = 0; bit < sizeof TERMS / sizeof *TERMS; bit++) {
        unsigned term = self->terms & 1u << bit;
        bool lacks_inputs = self->terms & TERMS_OF_TIME && !(term & TERMS_OF_TIME) &&
                            table->counts[COLUMN_NUMBER] + table->counts[COLUMN_LABELS] == 0;
        if (term && !lacks_inputs)
            name_list_add(&terms, term == TERM_SEASONS && !table->seasons[1]
                                      ? !strcmp(table->seasons[0], "1y")   ? "a yearly season"
                                        : !strcmp(table->seasons[0], "7d") ? "a weekly season"
                                                                           : "a daily season"
                                      : TERMS[bit]);
    }
    warning_add_names(reasons, &terms, "describes the rows", "add up to describe the rows");
}

static void explain_edits(warning_list *reasons, const recipe *self, const gpfit_model *fitted) {
    const finding *edits = self->edits;
    const parameter_set *set = &fitted->definition->parameters;
    if (edits[FINDING_WILD_ROWS].kind)
        warning_add(reasons,
                    "a few rows lie far from what the others predict, so likelihood: %s discounts them",
                    fitted->definition->spec.likelihood->name);
    if (edits[FINDING_UNEVEN_NOISE].kind)
        warning_add(reasons, "the noise varies with %s, and so do the intervals",
                    edits[FINDING_UNEVEN_NOISE].column);
    if (edits[FINDING_CYCLE].kind)
        warning_add(reasons, "a cycle of about %.4g along %s is added, since the rows repeat",
                    edits[FINDING_CYCLE].value, edits[FINDING_CYCLE].column);
    if (edits[FINDING_JUMP].kind)
        warning_add(reasons, "a jump is added where %s is %.6g", edits[FINDING_JUMP].column,
                    fitted->fit.values[parameters_find(set, "jump.at")]);
    if (edits[FINDING_PATTERN].kind)
        warning_add(reasons, "a term of %s is added, since the errors followed it",
                    edits[FINDING_PATTERN].column);
}

void recipe_explain(warning_list *reasons, const recipe *self, const outline *table,
                    const gpfit_model *fitted) {
    explain_terms(reasons, self, table);
    explain_edits(reasons, self, fitted);
    for (size_t o = 0; o < table->outputs; o++)
        explain_scale(reasons, recipe_scale(self, table, o),
                      encoder_target_at(table->start->encoder, o)->name);
    if (table->is_yes_or_no)
        warning_add(reasons, "%s is 0 or 1 in every row, so its probability is modelled",
                    table->start->spec.target.text);
    if (self->zeros == ZEROS_COUNTED)
        warning_add(reasons, "%s is a whole number that is often 0, so it is modelled as a count",
                    table->start->spec.target.text);
    explain_inputs(reasons, self, table);
}
