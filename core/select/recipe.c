/* From a recipe to its config. The kernel is put together as YAML text, with every name quoted. */
#include "core/select/recipe.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/config/values.h"

transform recipe_scale(const recipe *self, const outline *table, size_t output) {
    const outline_target *target = &table->targets[output];
    if (self->zeros)
        return self->zeros == ZEROS_APART ? target->steep : (transform){0};
    bool applies =
        target->scales[self->scale].kind == self->scale && (table->outputs == 1 || target->is_skewed);
    return target->scales[applies ? self->scale : TRANSFORM_NONE];
}

bool recipe_edit(recipe *self, finding found, const outline *table) {
    bool is_gaussian = !family_is_discrete(table->start->spec.likelihood) && !table->is_yes_or_no &&
                       self->zeros != ZEROS_COUNTED;
    bool is_open =
        found.kind == FINDING_WILD_ROWS ? is_gaussian && !gpfit_config_has(table->asked, "likelihood")
        : found.kind == FINDING_UNEVEN_NOISE
            ? is_gaussian && found.column && !gpfit_config_has(table->asked, "noise") && table->outputs == 1
            : found.kind >= FINDING_CYCLE && found.column && table->outputs == 1 &&
                  !(self->terms & TERM_FLAT);
    if (!is_open || recipe_has_edit(self, found.kind))
        return false;
    self->edits[found.kind] = found;
    return true;
}

typedef struct {
    arena memory;
    const recipe *plan;
    const outline *table;
    const char *terms; /* so far, separated by commas */
    size_t term_count;
    bool failed;
} writer;

static const char *checked(writer *self, const char *text) {
    self->failed |= !text;
    return text ? text : "";
}

#define print(self, ...) checked(self, arena_print(&(self)->memory, __VA_ARGS__))

static const char *quote(writer *self, const char *name) {
    json_t *string = json_string(name);
    char *text = string ? json_dumps(string, JSON_ENCODE_ANY) : NULL;
    const char *quoted = checked(self, text ? arena_text(&self->memory, text) : NULL);
    json_decref(string);
    free(text);
    return quoted;
}

/* To 12 digits, which hides the rounding of normalized values. */
static const char *number(writer *self, double value) {
    char text[GPFIT_NUMBER_SIZE];
    double unit = pow(10, 11 - floor(log10(fabs(value)))), rounded = round(value * unit) / unit;
    return isinf(value) ? ".inf"
                        : print(self, "%s", gpfit_number_format(text, isfinite(rounded) ? rounded : value));
}

static const char *join(writer *self, const char *list, const char *item) {
    return print(self, "%s%s%s", list, *list && *item ? ", " : "", item);
}

static const char *names_of(writer *self, column_role role) {
    const char *list = "";
    for (size_t i = 0; i < self->table->column_count; i++)
        if (self->table->columns[i].role == role)
            list = join(self, list, quote(self, self->table->columns[i].name));
    return list;
}

static bool follows_time(const writer *self) {
    return self->plan->terms & TERMS_OF_TIME;
}

static size_t number_count(const writer *self) {
    return self->table->counts[COLUMN_NUMBER] + (self->table->time && !follows_time(self));
}

static const char *numbers(writer *self) {
    return follows_time(self) ? print(self, "[%s]", names_of(self, COLUMN_NUMBER)) : "null";
}

/* `keys` are those of a node, without the braces. */
static void add_term(writer *self, const char *name, const char *keys) {
    self->terms = join(self, self->terms, print(self, "{name: %s, %s}", name, keys));
    self->term_count++;
}

/* A leaf over the numbers, times hamming over the labels, times any last factor. */
static const char *joint_term(writer *self, const char *leaf, const char *options, const char *last) {
    const char *factors[] = {number_count(self) ? print(self, "%s: %s%s", leaf, numbers(self), options)
                                                : NULL,
                             !self->table->counts[COLUMN_LABELS] ? NULL
                             : last ? print(self, "hamming: [%s]", names_of(self, COLUMN_LABELS))
                                    : "hamming: null",
                             last};
    const char *list = "", *only = NULL;
    for (size_t i = 0; i < sizeof factors / sizeof *factors; i++) {
        if (!factors[i])
            continue;
        only = *list ? NULL : factors[i];
        list = join(self, list, print(self, "{%s}", factors[i]));
    }
    return only ? only : print(self, "product: [%s]", list);
}

/* Measured data seldom repay a lengthscale far from their range: a log-normal with sigma 1. */
static const char *firm_prior(writer *self, double peak) {
    return !self->table->may_set_priors ? ""
                                        : print(self, ", lengthscale: {prior: {lognormal: [%s, 1]}}",
                                                number(self, round(100 + 100 * log(peak)) / 100));
}

static void add_terms_apart(writer *self) {
    for (size_t o = 0; o < self->table->outputs; o++) {
        const char *own = "";
        for (size_t k = 0; k < self->table->outputs; k++)
            own = join(self, own, k == o ? "1" : "0");
        const char *alone = print(self,
                                  "coregion: " OUTPUT_NAME
                                  ", loadings: {value: 0, fixed: true}, own: {value: [%s], fixed: true}",
                                  own);
        add_term(self,
                 quote(self, print(self, "only %s", encoder_target_at(self->table->start->encoder, o)->name)),
                 joint_term(self, "matern52", "", alone));
    }
}

static void add_terms_of_inputs(writer *self) {
    unsigned terms = self->plan->terms;
    size_t count = number_count(self), labels = self->table->counts[COLUMN_LABELS];
    if (count + labels == 0)
        return;
    if (terms & TERM_SMOOTH)
        add_term(self, "kernel", joint_term(self, "matern52", "", NULL));
    if (terms & TERM_ROUGH)
        add_term(self, "kernel", joint_term(self, "matern32", firm_prior(self, sqrt((double)count)), NULL));
    if (terms &
        TERM_FLAT) /* it reads the inputs, so that predictions take the same columns whatever is chosen */
        add_term(self, "kernel",
                 print(self, "%s, scale: {value: %s, fixed: true}",
                       joint_term(self, "matern52", ", lengthscale: {value: 10, fixed: true}", NULL),
                       number(self, 1 / (double)self->table->start->rows.data.rows)));
    if (terms & TERM_LINES && count)
        add_term(self, "lines",
                 print(self, "linear: %s, ard: false, lengthscale: {value: 1, fixed: true}", numbers(self)));

    if (terms & TERM_LINES && labels)
        add_term(self, "levels",
                 "mix: [{hamming: null, each: true, lengthscale: {value: 0.1, fixed: true}}]");
    if (terms & TERM_APART)
        add_terms_apart(self);
}

/* It repeats, and its shape drifts. */
static void add_cycle(writer *self, const char *name, const char *column, const char *period) {
    add_term(self, name,
             print(self, "product: [{periodic: %s, period: %s}, {matern12: %s%s}]", column, period, column,
                   firm_prior(self, 3)));
}

/* A lengthscale of the order of the whole series is more than its rows can tell, so those are fixed. */
static void add_terms_of_time(writer *self) {
    static const struct {
        recipe_term term;
        const char *name, *leaf;
        double ranges; /* 0 to fit it */
    } LEAVES[] = {{TERM_TREND, "trend", "linear", 1},  {TERM_SLOPE, "trend", "matern32", 4},
                  {TERM_BEND, "drift", "matern32", 1}, {TERM_DRIFT, "drift", "matern32", 0},
                  {TERM_LEVEL, "walk", "matern12", 3}, {TERM_SWINGS, "swings", "matern12", 0},
                  {TERM_WAVE, "wave", "oscillator", 0}};
    unsigned terms = self->plan->terms;
    const char *time = quote(self, self->table->time->name);
    const encoder_input *input =
        encoder_input_at(self->table->start->encoder, (size_t)self->table->time->input);
    for (size_t i = 0; i < sizeof LEAVES / sizeof *LEAVES; i++) {
        const char *length = LEAVES[i].ranges
                                 ? print(self, ", lengthscale: {value: %s, fixed: true}",
                                         number(self, LEAVES[i].ranges * input->range / input->span))
                                 : "";
        if (terms & LEAVES[i].term)
            add_term(self, LEAVES[i].name, print(self, "%s: %s%s", LEAVES[i].leaf, time, length));
    }
    if (self->table->counts[COLUMN_LABELS])
        add_term(self, "by_label", print(self, "product: [{matern12: %s}, {hamming: null}]", time));
    for (size_t i = 0; terms & TERM_SEASONS && i < MOST_SEASONS && self->table->seasons[i]; i++)
        add_cycle(self, print(self, "season_%s", self->table->seasons[i]), time,
                  print(self, "{value: %s, fixed: true}", self->table->seasons[i]));
}

static void add_edited_terms(writer *self) {
    const finding *cycle = &self->plan->edits[FINDING_CYCLE], *jump = &self->plan->edits[FINDING_JUMP],
                  *pattern = &self->plan->edits[FINDING_PATTERN];
    if (cycle->kind)
        add_cycle(self, "cycle", quote(self, cycle->column), number(self, cycle->value));
    if (jump->kind)
        add_term(self, "jump",
                 print(self, "after: %s, at: %s, width: %s", quote(self, jump->column),
                       number(self, jump->value), number(self, jump->width)));
    if (pattern->kind)
        add_term(self, "pattern",
                 print(self, "%s: [%s]", pattern->is_label ? "hamming" : "matern32",
                       join(self, quote(self, pattern->column),
                            pattern->partner ? quote(self, pattern->partner) : "")));
}

static const char *range_key(writer *self, const char *key, value_range range) {
    return range.is_set ? print(self, "%s: [%s, %s]", key, number(self, range.low), number(self, range.high))
                        : "";
}

/* Empty if every output stays as it is. */
static const char *transforms(writer *self) {
    const char *list = "";
    bool is_plain = true;
    for (size_t o = 0; o < self->table->outputs; o++) {
        transform scale = recipe_scale(self->plan, self->table, o);
        const char *keys =
            join(self, range_key(self, "within", scale.within), range_key(self, "bounds", scale.bounds));
        list =
            join(self, list,
                 print(self, "{%s}", join(self, print(self, "by: %s", TRANSFORM_NAMES[scale.kind]), keys)));
        is_plain &= !*keys;
    }
    return is_plain ? "" : self->table->start->spec.outputs.count ? print(self, "[%s]", list) : list;
}

static const char *knees(writer *self) {
    const char *list = "";
    for (const outline_column *column = self->table->columns;
         column < self->table->columns + self->table->column_count; column++)
        if (self->plan->logs_inputs && column->knee > 0)
            list = join(self, list,
                        print(self, "%s: %s", quote(self, column->name), number(self, column->knee)));
    return *list ? print(self, "{%s}", list) : "";
}

static const char *ignored(writer *self) {
    const char *list = names_of(self, COLUMN_IDENTIFIER);
    data_names written = self->table->start->spec.ignore;
    for (size_t i = 0; *list && i < written.count; i++)
        list = join(self, list, quote(self, written.items[i].text));
    return *list ? print(self, "[%s]", list) : "";
}

/* A sum has a name of its own, so that the main term's parameters are named as a lone one's are. */
static const char *kernel(writer *self) {
    if (self->table->start->spec.outputs.count && self->plan->terms == TERM_SMOOTH) {
        char *yaml = NULL;
        doc_write(&yaml, self->table->start->kernel, DOC_LINE, NULL);
        const char *text = checked(self, yaml ? arena_text(&self->memory, yaml) : NULL);
        free(yaml);
        return text;
    }
    add_terms_of_inputs(self);
    if (follows_time(self))
        add_terms_of_time(self);
    add_edited_terms(self);
    if (self->term_count > 1)
        return print(self, "{name: terms, sum: [%s]}", self->terms);
    return print(self, "{%s", strchr(self->terms, ',') ? strchr(self->terms, ',') + 1 : "}");
}

/* Empty if it stays as it is. */
static const char *likelihood(const recipe *plan, const outline *table) {
    if (table->is_yes_or_no)
        return family_for(SUPPORT_CLASSES, 2)->name;
    if (plan->zeros == ZEROS_COUNTED)
        return family_wider(family_for(SUPPORT_COUNTS, 0))->name;
    return recipe_has_edit(plan, FINDING_WILD_ROWS) ? family_wider(table->start->spec.likelihood)->name : "";
}

gpfit_status recipe_write(gpfit_config **config, const recipe *self, const outline *table,
                          gpfit_error *error) {
    writer out = {.plan = self, .table = table, .terms = ""};
    const finding *noise = &self->edits[FINDING_UNEVEN_NOISE];
    bool searches = self->terms & TERM_SMOOTH || gpfit_config_has(table->asked, "fit.starts");
    const char *keys[][2] = {{"data.ignore", ignored(&out)},
                             {"data.log", knees(&out)},
                             {"data.transform", transforms(&out)},
                             {"likelihood", likelihood(self, table)},
                             {"kernel", kernel(&out)},
                             {"noise", noise->kind
                                           ? print(&out, "{%s: %s}", noise->is_label ? "by" : "varies_with",
                                                   quote(&out, noise->column))
                                           : ""},
                             {"priors", gpfit_config_has(table->asked, "priors") ? "" : "weak"},
                             {"fit.starts", searches ? "" : "1"}};
    *config = NULL;
    gpfit_status status = out.failed ? fail_no_memory(error) : gpfit_config_copy(config, table->asked, error);
    for (size_t i = 0; !status && i < sizeof keys / sizeof *keys; i++)
        if (*keys[i][1])
            status = gpfit_config_set(*config, keys[i][0], keys[i][1], error);
    arena_free(&out.memory);
    return status;
}
