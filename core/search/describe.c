/* Saying what each term of a kernel does, in the data's own units. */
#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <string.h>

#include "core/definition/definition.h"
#include "core/search/result.h"
#include "core/table/date.h"

/* A smooth term on one input is a trend if its lengthscale is above this share of the input's range, and
 * is short-term below that one. */
static const double TREND_SHARE = 0.25, SHORT_SHARE = 0.02;
static const double DAYS_IN_A_YEAR = 365.2425;

typedef struct {
    arena *memory;
    const expression *kernel;
    const search_input *inputs;
    const gpfit_model *model;
    size_t first, end; /* the term's atoms */
} term_view;

double rounded_to_digits(double value, int digits) {
    double places = digits - 1 - floor(log10(fabs(value))), power = pow(10, fabs(places));
    if (!isfinite(power))
        return value;
    return places >= 0 ? round(value * power) / power : round(value / power) * power;
}

static const atom *first_of(const term_view *view, leaf_role role) {
    for (size_t i = view->first; i < view->end; i++)
        if (view->kernel->atoms[i].leaf->role == role)
            return &view->kernel->atoms[i];
    return NULL;
}

/* Dates are numbers of years. Turns a short time into days or hours, and names the unit. */
static const char *in_time_unit(double *time) {
    if (*time >= 0.5)
        return " years";
    *time *= DAYS_IN_A_YEAR;
    if (*time >= 2)
        return " days";
    *time *= 24;
    return " hours";
}

/* A value as "2.5", "2.5 days" or "2.5 in its logarithm". */
static char *own_amount(const term_view *view, const atom *item, parameter_kind kind) {
    int index = candidate_parameter(view->model, (size_t)(item - view->kernel->atoms), kind);
    double own =
        parameter_in_own_units(&view->model->definition->parameters.items[index], item->values[kind]);
    const search_input *input = &view->inputs[item->input];
    const char *unit = input->is_log ? " in its logarithm" : input->is_date ? in_time_unit(&own) : "";
    char text[GPFIT_NUMBER_SIZE];
    gpfit_number_format(text, rounded_to_digits(own, kind == PARAMETER_PERIOD ? 4 : 3));
    bool is_singular = input->is_date && !input->is_log && strcmp(text, "1") == 0;
    return arena_print(view->memory, "%s%.*s", text, (int)strlen(unit) - is_singular, unit);
}

static char *describe_switch(const term_view *view, const atom *item) {
    const search_input *input = &view->inputs[item->input];
    double at = item->values[PARAMETER_AT];
    char text[DATE_TEXT_SIZE];
    gpfit_number_format(text, rounded_to_digits(input->is_log ? exp(at) : at, 5));
    if (input->is_date && !input->is_log) {
        date moment;
        date_read(&moment, "2000-01-01", GPFIT_DATES_AUTO);
        date_set_seconds(&moment, (at - 1970) * SECONDS_PER_YEAR);
        date_write(text, &moment, "2000-01-01");
    }
    return arena_print(view->memory, "acts %s %s is %s", item->leaf->name, input->name, text);
}

static char *describe_atom(const term_view *view, const atom *item) {
    const char *column = view->inputs[item->input].name;
    if (item->leaf->role == ROLE_TREND)
        return arena_print(view->memory, "linear in %s", column);
    if (item->leaf->role == ROLE_LABELS)
        return arena_print(view->memory, "differs by %s", column);
    if (item->leaf->role == ROLE_SWITCH)
        return describe_switch(view, item);
    if (view->inputs[item->input].longitude)
        return arena_print(view->memory, "changes %s from place to place over about %s km",
                           item->leaf->manner, own_amount(view, item, PARAMETER_LENGTHSCALE));
    bool repeats = leaf_has_parameter(item->leaf, PARAMETER_PERIOD);
    const char *amount = own_amount(view, item, repeats ? PARAMETER_PERIOD : PARAMETER_LENGTHSCALE);
    if (!amount)
        return NULL;
    if (repeats)
        return arena_print(view->memory, "repeats in %s with a period of %s", column, amount);
    return arena_print(view->memory, "changes %s with %s over about %s", item->leaf->manner, column, amount);
}

/* Cycles come first, since the other factors of their term say how the cycle changes. */
static char *describe_term(const term_view *view) {
    char *text = arena_text(view->memory, "");
    for (int cycles = 1; cycles >= 0; cycles--)
        for (size_t i = view->first; text && i < view->end; i++) {
            const atom *item = &view->kernel->atoms[i];
            if ((item->leaf->role == ROLE_CYCLE) != cycles)
                continue;
            const char *phrase = describe_atom(view, item);
            text = phrase ? arena_print(view->memory, "%s%s%s", text, *text ? ", and " : "", phrase) : NULL;
        }
    return text;
}

static const char *term_kind(const term_view *view, size_t input_count) {
    if (input_count > 1)
        return "interaction";
    if (first_of(view, ROLE_CYCLE) || first_of(view, ROLE_WAVE))
        return "cycle";
    if (first_of(view, ROLE_SWITCH))
        return "change";
    if (first_of(view, ROLE_LABELS))
        return "levels";
    const atom *smooth = first_of(view, ROLE_DISTANCE);
    double share =
        smooth ? smooth->values[PARAMETER_LENGTHSCALE] / view->inputs[smooth->input].range : INFINITY;
    return share > TREND_SHARE ? "trend" : share > SHORT_SHARE ? "variation" : "short_term";
}

/* "trend", then "trend_2". */
static const char *unique_name(gpfit_kernel_search *search, const char *kind) {
    size_t uses = 1;
    for (size_t t = 0; t < search->term_count; t++)
        uses += strncmp(search->terms[t].name, kind, strlen(kind)) == 0;
    return uses == 1 ? kind : arena_print(&search->memory, "%s_%zu", kind, uses);
}

static bool list_inputs(gpfit_kernel_term *term, const term_view *view) {
    const char **names = arena_allocate(view->memory, view->end - view->first, sizeof *names);
    for (size_t i = view->first; names && i < view->end; i++) {
        size_t input = view->kernel->atoms[i].input, earlier = view->first;
        while (view->kernel->atoms[earlier].input != input)
            earlier++;
        if (earlier == i)
            names[term->input_count++] = view->inputs[input].name;
    }
    term->inputs = names;
    return names != NULL;
}

/* means[rows] is scratch. */
static gpfit_status measure_term(double *sd, gpfit_model *model, size_t term, double *means,
                                 gpfit_error *error) {
    const dataset *rows = &model->definition->rows.data;
    posterior_query query = {
        .count = rows->rows, .points = rows->inputs, .component = (int)term, .mean = means};
    gpfit_status status = model_predict(model, 0, &query, error);
    const encoder *coder = model->definition->encoder; /* several outputs stay standardized */
    *sd = (encoder_output_count(coder) > 1 ? 1 : encoder_target_at(coder, 0)->spread) *
          gsl_stats_sd(means, 1, rows->rows);
    return status;
}

gpfit_status search_describe_terms(gpfit_kernel_search *search, const expression *kernel,
                                   const search_input *inputs, gpfit_model *model, gpfit_error *error) {
    term_view view = {&search->memory, kernel, inputs, model, 0, 0};
    double *means = arena_allocate(view.memory, model->definition->rows.data.rows, sizeof *means);
    search->terms = arena_allocate(view.memory, kernel->term_count, sizeof *search->terms);
    if (!means || !search->terms)
        return fail_no_memory(error);
    for (; view.first < kernel->count; view.first = view.end) {
        view.end = expression_term_end(kernel, view.first);
        const atom *cycle = first_of(&view, first_of(&view, ROLE_CYCLE) ? ROLE_CYCLE : ROLE_WAVE);
        gpfit_kernel_term term = {.size = sizeof term,
                                  .formula =
                                      expression_formula(view.memory, kernel, view.first, view.end, inputs),
                                  .description = describe_term(&view),
                                  .period = cycle ? cycle->values[PARAMETER_PERIOD] : NAN};
        if (list_inputs(&term, &view))
            term.name = unique_name(search, term_kind(&view, term.input_count));
        if (!term.name || !term.formula || !term.description)
            return fail_no_memory(error);
        gpfit_status status = measure_term(&term.sd, model, search->term_count, means, error);
        if (status)
            return status;
        search->terms[search->term_count++] = term;
    }
    return GPFIT_OK;
}
