/* From trials to a problem, by way of a table in memory. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/optimizer/warped_fit.h"

static gpfit_status add_setting(gpfit_table *table, const search_space *space, size_t index, const double *points,
                                gpfit_error *error) {
    const space_setting *setting = &space->settings[index];
    size_t rows = gpfit_table_rows(table);
    double *numbers = calloc(rows + 1, sizeof *numbers);
    const char **labels = calloc(rows + 1, sizeof *labels);
    gpfit_status status = numbers && labels ? GPFIT_OK : fail_no_memory(error);
    for (size_t row = 0; status == GPFIT_OK && row < rows; row++) {
        numbers[row] = points[row * space->setting_count + index];
        if (setting->choices && numbers[row] < (double)setting->choice_count)
            labels[row] = setting->choices[(size_t)numbers[row]];
    }
    if (status == GPFIT_OK)
        status = setting->choices ? gpfit_table_add_texts(table, setting->name, labels, error)
                                  : gpfit_table_add_numbers(table, setting->name, numbers, error);
    free(numbers);
    free(labels);
    return status;
}

static gpfit_status build_problem(problem **built, const study *plan, const surrogate_data *data, const double *target,
                                  gpfit_error *error) {
    gpfit_table *table = NULL;
    gpfit_status status = gpfit_table_create(&table, "trials", data->count, error);
    for (size_t i = 0; status == GPFIT_OK && i < plan->space.setting_count; i++)
        status = add_setting(table, &plan->space, i, data->points, error);
    if (status == GPFIT_OK)
        status = gpfit_table_add_numbers(table, MODELLED_COLUMN, target, error);
    const gpfit_config *config = data->model == MODEL_OBJECTIVE ? plan->objective_config : plan->plain_config;
    if (status == GPFIT_OK)
        status = problem_create_with(built, config, table, &(problem_request){.may_be_empty = true}, NULL, error);
    gpfit_table_free(table);
    return status;
}

gpfit_status surrogate_check_config(const gpfit_optimizer *owner, gpfit_error *error) {
    const double none = 0;
    surrogate_data data = {.model = MODEL_OBJECTIVE, .points = &none};
    problem *built = NULL;
    gpfit_status status = build_problem(&built, &owner->plan, &data, &none, error);
    problem_free(built);
    if (status == GPFIT_BAD_INPUT && error && strstr(error->message, "there is no column")) {
        gpfit_error cause = *error;
        return fail_with(error, status, "%s. To suggest trials, a model may read only the settings of the space and their features", cause.message);
    }
    return status;
}

static void set_prior(parameter *item, double start, double low, double high, prior density) {
    item->start = start;
    item->low = low;
    item->high = high;
    item->plausible_low = fmax(start / 4, low);
    item->plausible_high = fmin(start * 4, high);
    item->belief = density;
}

/* A normal density of the logarithm, which is what the fit searches in, with its peak at `mode`. */
static prior peaked_at(double mode, double deviation) {
    return prior_make(PRIOR_LOGNORMAL, log(mode) + deviation * deviation, deviation);
}

static void set_search_priors(problem *built, bool has_own_noise) {
    for (parameter *item = built->parameters.items; item < built->parameters.items + built->parameters.count; item++) {
        bool is_label = item->input >= 0 && encoder_input_at(built->encoder, (size_t)item->input)->as_labels;
        double length = is_label ? TUNE("hl", 2) : TUNE("l", 0.5) * pow(encoder_input_count(built->encoder) / 6.0, TUNE("lp", 0.5));
        if (item->kind == PARAMETER_LENGTHSCALE)
            set_prior(item, length, 0.01, 1e3, peaked_at(length, TUNE("ls", 1.2)));
        else if (item->kind == PARAMETER_SCALE)
            set_prior(item, 1, 1e-3, 1e4, peaked_at(TUNE("s", 1), TUNE("ss", 1.2)));
        else if (item->kind == PARAMETER_NOISE && !has_own_noise)
            set_prior(item, 1e-3, TUNE("nmin", 1e-7), 2, prior_make(PRIOR_GAMMA, TUNE("na", 1), TUNE("nb", 10)));
        else if (item->kind == PARAMETER_MEAN && TUNE("mfix", 0))
            item->fixed = true, item->start = TUNE("m", 0);
    }
}

gpfit_status warped_problem_build(warped_fit *fit, const study *plan, const surrogate_data *data, gpfit_error *error) {
    fit->known_noise = calloc(data->count + 1, sizeof *fit->known_noise);
    double *target = calloc(data->count + 1, sizeof *target);
    gpfit_status status = fit->known_noise && target ? GPFIT_OK : fail_no_memory(error);
    for (size_t i = 0; status == GPFIT_OK && i < data->count; i++)
        target[i] = data->sign * warp_apply(&fit->bend, data->sign * data->values[i]);
    if (status == GPFIT_OK)
        status = build_problem(&fit->problem, plan, data, target, error);
    free(target);
    if (status != GPFIT_OK)
        return status;
    if (data->model != MODEL_OBJECTIVE || !plan->has_own_model)
        set_search_priors(fit->problem, data->model == MODEL_OBJECTIVE && plan->has_own_noise);
    double spread = encoder_target_of(fit->problem->encoder)->spread;
    for (size_t i = 0; i < data->count; i++) {
        double slope = warp_slope(&fit->bend, data->sign * data->values[i]) / spread;
        fit->log_jacobian += log(slope);
        fit->known_noise[i] = data->variances ? fmin(data->variances[i] * slope * slope, 1e12) : 0;
    }
    fit->data = fit->problem->rows.dataset;
    fit->data.known_noise = fit->known_noise;
    return GPFIT_OK;
}
