/* Looking inside a model. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/options.h"
#include "core/model/model.h"

double model_log_jacobian(const definition *source, const double *own_targets) {
    double sum = 0, counts[MOST_OUTPUTS] = {0};
    bool is_transformed = false;
    counts[0] = source->rows.outputs ? 0 : (double)source->rows.data.rows;
    for (size_t row = 0; source->rows.outputs && row < source->rows.data.rows; row++)
        counts[encoded_output(&source->rows, row)]++;
    for (size_t i = 0; i < encoder_output_count(source->encoder); i++) {
        const encoder_target *target = encoder_target_at(source->encoder, i);
        sum -= counts[i] * log(target->spread);
        is_transformed |= target->scale.kind != TRANSFORM_NONE;
    }
    for (size_t row = 0; is_transformed && row < source->rows.data.rows; row++)
        sum += log(transform_slope(&definition_row_target(source, row)->scale, own_targets[row]));
    return sum;
}

void gpfit_model_summary(const gpfit_model *model, gpfit_summary *summary) {
    const fit_result *fit = &model->fit;
    const encoder_target *target = encoder_target_at(model->definition->encoder, 0);
    const char *positive =
        gpfit_model_class_count(model) ? NULL : encoder_class(model->definition->encoder, 0, 1);
    const family *likelihood = model->definition->spec.likelihood;
    static const char *const links[] = {"identity", "log", "logit"}, *const supports[] = {"reals", "counts",
                                                                                          "shares",
                                                                                          "classes"};
    gpfit_summary found = {.rows = model->definition->rows.data.rows,
                           .target = model->definition->spec.target.text,
                           .log_target = target->is_log,
                           .backend = model->backend_name,
                           .log_marginal_likelihood = fit->log_likelihood,
                           .log_prior = fit->log_prior,
                           .log_posterior = fit->log_likelihood + fit->log_prior,
                           .jitter = fit->jitter,
                           .fitted = fit->stop != FIT_NOT_RUN,
                           .converged = fit_stop_converged(fit->stop),
                           .interrupted = fit->stop == FIT_INTERRUPTED,
                           .stop_reason = fit_stop_reason(fit->stop),
                           .starts = fit->start_count,
                           .failed_starts = fit->failed_starts,
                           .best_start = fit->best_start,
                           .iterations = fit->start_count ? fit->starts[fit->best_start].iterations : 0,
                           .evaluations = fit->evaluations,
                           .seconds = fit->seconds,
                           .own_log_marginal_likelihood =
                               fit->log_likelihood +
                               model_log_jacobian(model->definition, model->definition->rows.own_target),
                           .likelihood = likelihood->name,
                           .link = links[likelihood->link],
                           .support = supports[likelihood->support],
                           .discounts_rows = likelihood->has_heavy_tails,
                           .positive_class = positive ? positive : ""};
    sized_struct_write(summary, &found, sizeof found);
}

void gpfit_model_inference(const gpfit_model *model, gpfit_inference *inference) {
    const solver_plan *sizes = &model->definition->rows.data.inference;
    gpfit_inference found = {sizeof found,          solver_of(sizes)->method,     sizes->block,
                             sizes->neighbours,     sizes->prediction_neighbours, sizes->inducing,
                             sizes->estimated_loss, solver_of(sizes)->name};
    sized_struct_write(inference, &found, sizeof found);
}

const double *gpfit_model_trace(const gpfit_model *model, size_t start, size_t *count) {
    *count = start < model->fit.start_count ? model->fit.starts[start].trace_count : 0;
    return *count ? model->fit.starts[start].trace : NULL;
}

size_t gpfit_model_parameter_count(const gpfit_model *model) {
    const parameter_set *set = &model->definition->parameters;
    return set->count - set->items[set->noise].is_absent - set->items[set->mean].is_absent;
}

bool gpfit_model_parameter(const gpfit_model *model, size_t index, gpfit_parameter *result) {
    if (index >= gpfit_model_parameter_count(model))
        return false;
    const parameter_set *set = &model->definition->parameters;
    index = parameters_index_of_shown(set, index);
    const parameter_error *doubt = &model->doubt.errors[index];
    const parameter *item = &set->items[index];
    double value = model->fit.values[index];
    gpfit_parameter found = {.name = item->name,
                             .kind = item->kind == PARAMETER_FAMILY ? item->name
                                                                    : parameter_kind_name(item->kind),
                             .column = item->input < 0 ? NULL : gpfit_model_kernel_input(model, item->input),
                             .fixed = item->fixed,
                             .value = value,
                             .lower = item->low,
                             .upper = item->high,
                             .own_value = item->has_units ? parameter_in_own_units(item, value) : NAN,
                             .gradient = item->fixed ? NAN : model->fit.gradient[index],
                             .own_se = item->unit * doubt->se,
                             .own_lower = parameter_in_own_units(item, doubt->lower),
                             .own_upper = parameter_in_own_units(item, doubt->upper),
                             .status = error_state_name(doubt->state),
                             .r_hat = doubt->r_hat,
                             .effective_draws = doubt->effective_draws,
                             .own_unit = item->kind == PARAMETER_ANGLE ? "degrees" : ""};
    if (item->input >= 0 && encoder_input_at(model->definition->encoder, (size_t)item->input)->place_axis)
        found.own_unit = "km";
    found.output = set->observation.splits.classes ? 0 : item->output;
    sized_struct_write(result, &found, sizeof found);
    return true;
}

size_t gpfit_model_kernel_input_count(const gpfit_model *model) {
    return encoder_input_count(model->definition->encoder);
}

const char *gpfit_model_kernel_input(const gpfit_model *model, size_t index) {
    if (index >= gpfit_model_kernel_input_count(model))
        return NULL;
    const encoder_input *input = encoder_input_at(model->definition->encoder, index);
    return input->place_name ? input->place_name : input->name;
}

size_t gpfit_model_input_count(const gpfit_model *model) {
    return encoder_raw_count(model->definition->encoder);
}

bool gpfit_model_input(const gpfit_model *model, size_t index, gpfit_input *input) {
    if (index >= gpfit_model_input_count(model))
        return false;
    const encoder_raw *raw = encoder_raw_at(model->definition->encoder, index);
    const raw_spread *spread = &model->raw.spreads[index];
    gpfit_input found = {.name = raw->name,
                         .is_label = raw->is_text,
                         .is_date = raw->is_date,
                         .is_log = raw->is_log && !(spread->least <= 0),
                         .least = spread->least,
                         .greatest = spread->greatest,
                         .median = spread->median,
                         .label_count = raw->is_text ? raw->label_count : 0,
                         .labels = raw->is_text ? (const char *const *)raw->labels : NULL,
                         .coordinate = raw->coordinate,
                         .is_degrees = raw->is_degrees};
    sized_struct_write(input, &found, sizeof found);
    return true;
}

bool gpfit_model_find_input(const gpfit_model *model, const char *name, size_t *index) {
    return name && encoder_find_raw(model->definition->encoder, name, index);
}

void gpfit_model_training_rows(const gpfit_model *model, double *points, double *target) {
    size_t rows = model->definition->rows.data.rows;
    if (points)
        memcpy(points, model->raw.points, rows * gpfit_model_input_count(model) * sizeof *points);
    if (target)
        memcpy(target, model->definition->rows.own_target, rows * sizeof *target);
}

const gpfit_table *gpfit_model_table(const gpfit_model *model) {
    return model->definition->table;
}

const gpfit_config *gpfit_model_config(const gpfit_model *model) {
    return model->choice.asked ? model->choice.asked : model->definition->config;
}

size_t gpfit_model_member_count(const gpfit_model *model) {
    return model->choice.count;
}

bool gpfit_model_member(const gpfit_model *model, size_t index, gpfit_member *member) {
    if (index >= model->choice.count)
        return false;
    const warning_list *reasons = &model->choice.members[index].reasons;
    gpfit_member found = {sizeof found, model_weight(model, index), model->choice.members[index].yaml,
                          reasons->count, (const char *const *)reasons->items};
    sized_struct_write(member, &found, sizeof found);
    return true;
}

gpfit_status gpfit_model_program(const gpfit_model *model, char **text, gpfit_error *error) {
    const parameter_set *set = &model->definition->parameters;
    size_t input_count = gpfit_model_kernel_input_count(model);
    const char **names = calloc(input_count + set->count, sizeof *names);
    for (size_t i = 0; names && i < input_count + set->count; i++)
        names[i] = i < input_count ? encoder_input_at(model->definition->encoder, i)->name
                                   : set->items[i - input_count].name;
    *text = names ? program_describe(model->definition->program, names, names + input_count) : NULL;
    free(names);
    return *text ? GPFIT_OK : fail_no_memory(error);
}

gpfit_status gpfit_model_cuda_source(const gpfit_model *model, char **text, gpfit_error *error) {
    *text = gp_cuda_source(model->definition->program);
    return *text ? GPFIT_OK : fail_no_memory(error);
}
