#include "core/search/candidate.h"

#include <math.h>
#include <string.h>

#include "core/definition/definition.h"

enum { ROUGH_ITERATIONS = 25 };
/* The gain in log posterior for an iteration at which a fit stops. A rough fit needs as fine a one: from
 * its parent's optimum, the first steps are short. */
static const double TOLERANCE = 0.002;
static const double SAME_VALUE = 0.02; /* of a period, or of the range for a change point */

int candidate_parameter(const gpfit_model *model, size_t atom_index, parameter_kind kind) {
    int scale = NO_PARAMETER;
    for (size_t n = 0; n < model->definition->node_count; n++) { /* a term's node comes before its leaves */
        const kernel_node *node = model->definition->nodes[n].node;
        scale = node->scale != NO_PARAMETER ? node->scale : scale;
        if (node->kind != NODE_LEAF || node->leaf->role == ROLE_TASKS)
            continue;
        if (atom_index >= node_entry_count(node)) {
            atom_index -= node_entry_count(node);
            continue;
        }
        if (kind == PARAMETER_SCALE)
            return scale;
        bool is_per_input = kind == PARAMETER_LENGTHSCALE || kind == PARAMETER_PERIOD;
        return node->first[kind] + (is_per_input && node->first[kind] != NO_PARAMETER ? (int)atom_index : 0);
    }
    return NO_PARAMETER;
}

const kernel_node *candidate_outputs_leaf(const gpfit_model *model, size_t term) {
    const kernel_node *root = &model->definition->root,
                      *product = root->kind == NODE_SUM ? &root->children[term] : root;
    return &product->children[product->child_count - 1];
}

static size_t observation_count(const parameter_set *parameters) {
    return parameters->count - parameters->mean - 1;
}

/* Where a term's loadings, and then its own variances, are in a candidate's memory. */
static size_t term_offset(const search_ground *ground, size_t term) {
    return observation_count(&ground->whole->parameters) + 2 * ground->whole->spec.outputs.count * term;
}

size_t candidate_memory_size(const candidate *self, const search_ground *ground) {
    return term_offset(ground, self->kernel.term_count);
}

size_t model_free_parameters(const gpfit_model *model) {
    size_t count = 0;
    for (size_t i = 0; i < model->definition->parameters.count; i++)
        count += !model->definition->parameters.items[i].fixed;
    return count;
}

double model_bic(const gpfit_model *model) {
    return -2 * model->fit.log_likelihood +
           (double)model_free_parameters(model) * log((double)model->definition->rows.data.rows);
}

static void set_value(double *values, const parameter_set *parameters, int index, double value) {
    if (index == NO_PARAMETER || isnan(value) || parameters->items[index].fixed)
        return;
    values[index] = fmin(fmax(value, parameters->items[index].low), parameters->items[index].high);
}

/* The strongest peak of the spectrum, or step, that no other atom of its type on the input has taken. */
static double unused_guess(const expression *kernel, const atom *own, const parameter *item) {
    for (size_t k = 0; k <= item->alternative_count; k++) {
        double guess = k ? item->alternatives[k - 1] : item->start;
        double near = SAME_VALUE * (item->kind == PARAMETER_AT ? item->natural : guess);
        bool taken = false;
        for (const atom *other = kernel->atoms; other < kernel->atoms + kernel->count; other++)
            taken |= other->input == own->input && other->leaf == own->leaf &&
                     fabs(other->values[item->kind] - guess) < near;
        if (!taken)
            return guess;
    }
    return item->start;
}

static void set_values(double *values, const parameter_set *parameters, int first, const double *given,
                       size_t count) {
    for (size_t i = 0; i < count; i++)
        set_value(values, parameters, first + (int)i, given[i]);
}

static void recall_values(double *values, const gpfit_model *model, const candidate *self,
                          const search_ground *ground) {
    const parameter_set *parameters = &model->definition->parameters;
    size_t outputs = ground->whole->spec.outputs.count;
    set_values(values, parameters, (int)parameters->mean + 1, self->remembered,
               observation_count(parameters));
    for (size_t i = self->kernel.count; outputs && i-- > 0;) {
        const atom *item = &self->kernel.atoms[i];
        if (item->fitted_term < 0)
            continue;
        const kernel_node *leaf = candidate_outputs_leaf(model, item->term);
        const double *kept = self->remembered + term_offset(ground, (size_t)item->fitted_term);
        set_values(values, parameters, leaf->loadings, kept, outputs);
        set_values(values, parameters, leaf->own, kept + outputs, outputs);
    }
}

/* First what suits a new atom, then what the atoms remember: in reverse, so that the first one counts. */
static void warm_values(double *values, const gpfit_model *model, const candidate *self) {
    const parameter_set *parameters = &model->definition->parameters;
    const expression *kernel = &self->kernel;
    parameters_starting_values(parameters, values);
    for (size_t i = 0; i < kernel->count; i++) {
        int scale = candidate_parameter(model, i, PARAMETER_SCALE);
        int scanned = candidate_parameter(
            model, i, kernel->atoms[i].leaf->role == ROLE_SWITCH ? PARAMETER_AT : PARAMETER_PERIOD);
        if (scale != NO_PARAMETER &&
            self->noise > 0) /* a new term explains what was noise, or takes over from another */
            set_value(values, parameters, scale, sqrt(self->noise * parameters->items[scale].start));
        if (scanned != NO_PARAMETER)
            set_value(values, parameters, scanned,
                      unused_guess(kernel, &kernel->atoms[i], &parameters->items[scanned]));
    }
    for (size_t i = kernel->count; i-- > 0;)
        for (parameter_kind kind = 0; (int)kind < ATOM_VALUES; kind++)
            set_value(values, parameters, candidate_parameter(model, i, kind), kernel->atoms[i].values[kind]);
    set_value(values, parameters, (int)parameters->noise, self->noise);
    set_value(values, parameters, (int)parameters->mean, self->mean);
}

gpfit_status candidate_model(gpfit_model **model, const candidate *self, const search_ground *ground,
                             const gpfit_options *options, gpfit_error *error) {
    *model = NULL;
    arena memory = {0};
    gpfit_config *config = NULL;
    doc_node *kernel =
        expression_document(&memory, &self->kernel, ground->rules.inputs, NULL, ground->outputs);
    gpfit_status status = kernel ? gpfit_config_copy(&config, ground->config, error) : fail_no_memory(error);
    if (!status)
        status = config_set_node(config, "kernel", kernel, error);
    if (!status)
        status = model_create_for_part(model, config, ground->table, ground->whole, options, error);
    if (!status) {
        double *values = arena_allocate(&memory, (*model)->definition->parameters.count, sizeof *values);
        if (values) {
            warm_values(values, *model, self);
            if (self->remembered)
                recall_values(values, *model, self, ground);
            model_set_values(*model, values);
        } else {
            status = fail_no_memory(error);
        }
    }
    gpfit_config_free(config);
    arena_free(&memory);
    return status;
}

static gpfit_status fit_model(candidate *self, gpfit_model *model, candidate_effort effort,
                              const gpfit_options *options, gpfit_error *error) {
    enum { WARM, FRESH };
    fit_task tasks[2] = {model_fit_task(model), model_fit_task(model)};
    tasks[WARM].warm = model->fit.values;
    tasks[WARM].starts = 1;
    tasks[WARM].tolerance = tasks[FRESH].tolerance = TOLERANCE;
    if (effort == FIT_ROUGHLY && tasks[WARM].max_iterations > ROUGH_ITERATIONS)
        tasks[WARM].max_iterations = ROUGH_ITERATIONS;
    gpfit_status status = fit_run(tasks, effort == FIT_ROUGHLY ? 1 : 2, model->engine,
                                  model->definition->program, options, error);
    const fit_result *warm = &tasks[WARM].result, *fresh = &tasks[FRESH].result;
    self->evaluations = warm->evaluations + fresh->evaluations;
    if (!status) {
        bool fresh_wins = effort == FIT_THOROUGHLY && fit_has_result(fresh) &&
                          (!fit_has_result(warm) ||
                           fresh->log_likelihood + fresh->log_prior > warm->log_likelihood + warm->log_prior);
        status = model_adopt_fit(model, &tasks[fresh_wins ? FRESH : WARM], model->engine, error);
    }
    fit_result_free(&tasks[WARM].result);
    fit_result_free(&tasks[FRESH].result);
    return status;
}

/* The best of m choices gains about 2 log m by chance alone. Each atom was chosen among the inputs, and
 * each period or change point among the rows / 2 that the data can tell apart. */
static double selection_charge(const expression *kernel, const search_ground *ground) {
    double charge = 0, frequencies = (double)gpfit_table_rows(ground->table) / 2;
    for (size_t i = 0; i < kernel->count; i++)
        charge += 2 * log((double)ground->rules.input_count *
                          (leaf_has_parameter(kernel->atoms[i].leaf, PARAMETER_PERIOD) ||
                                   kernel->atoms[i].leaf->role == ROLE_SWITCH
                               ? frequencies
                               : 1));
    return charge;
}

/* A product saves the scale that a sum of its factors would need, and a linear factor has no parameter at
 * all. Counting parameters alone would favour both over kernels that fit as well and are easier to read. */
static double product_charge(const expression *kernel, const search_ground *ground) {
    double parameters = 0;
    for (size_t first = 0, end; first < kernel->count; first = end) {
        end = expression_term_end(kernel, first);
        parameters += (double)(end - first - 1) / 2;
        for (size_t i = first; end - first > 1 && i < end; i++)
            parameters += kernel->atoms[i].leaf->role == ROLE_TREND ? 0.5 : 0;
    }
    return parameters * log((double)gpfit_table_rows(ground->table));
}

/* Leave-one-out at parameters fitted to all the rows flatters each of them by about 1 in log density,
 * so the cost charges that. */
static gpfit_status score_model(candidate *self, gpfit_model *model, gpfit_kernel_score score,
                                gpfit_error *error) {
    if (score == GPFIT_SCORE_BIC) {
        self->cost = self->score = model_bic(model);
        return GPFIT_OK;
    }
    gpfit_leave_one_out held_out = GPFIT_INIT(gpfit_leave_one_out);
    gpfit_status status = gpfit_model_leave_one_out(model, &held_out, error);
    if (!status) {
        self->score = held_out.nlpd;
        self->cost = 2 * ((double)held_out.rows * held_out.nlpd + (double)model_free_parameters(model));
    }
    return status;
}

static void remember_values(candidate *self, const gpfit_model *model, const search_ground *ground) {
    const parameter_set *parameters = &model->definition->parameters;
    const double *values = model->fit.values;
    size_t outputs = ground->whole->spec.outputs.count;
    self->remembered =
        memcpy(self->memory, values + parameters->mean + 1, observation_count(parameters) * sizeof *values);
    for (size_t term = 0; outputs && term < self->kernel.term_count; term++) {
        const kernel_node *leaf = candidate_outputs_leaf(model, term);
        double *kept = self->memory + term_offset(ground, term);
        memcpy(kept, values + leaf->loadings, outputs * sizeof *values);
        memcpy(kept + outputs, values + leaf->own, outputs * sizeof *values);
    }
    for (size_t i = 0; i < self->kernel.count; i++)
        self->kernel.atoms[i].fitted_term = (int)self->kernel.atoms[i].term;
    for (size_t i = 0; i < self->kernel.count; i++)
        for (parameter_kind kind = 0; (int)kind < ATOM_VALUES; kind++) {
            int index = candidate_parameter(model, i, kind);
            self->kernel.atoms[i].values[kind] = index == NO_PARAMETER ? NAN : values[index];
        }
    self->noise = values[parameters->noise];
    self->mean = values[parameters->mean];
}

gpfit_status candidate_fit(candidate *self, const search_ground *ground, candidate_effort effort,
                           gp_engine *engine, const gpfit_options *options, gpfit_error *error) {
    gpfit_model *model;
    gpfit_status status = candidate_model(&model, self, ground, NULL, error);
    if (!status) {
        model_lend_engine(model, engine);
        status = fit_model(self, model, effort, options, error);
    }
    if (!status)
        status = score_model(self, model, ground->score, error);
    if (!status) {
        self->cost += selection_charge(&self->kernel, ground) + product_charge(&self->kernel, ground);
        remember_values(self, model, ground);
    }
    gpfit_model_free(model);
    return status;
}
