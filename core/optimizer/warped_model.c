/* From trials to a definition, by way of a table in memory. */
#include <math.h>
#include <stdlib.h>

#include "core/optimizer/domain.h"
#include "core/optimizer/warped_fit.h"

/* Whether a trial fails is mostly settled by its settings, which takes a latent function with large swings.
 */
static const double CLASSIFIER_SCALE = 10;

static gpfit_status add_setting(gpfit_table *table, const search_space *space, size_t index,
                                const double *points, gpfit_error *error) {
    const space_setting *setting = &space->settings[index];
    size_t rows = gpfit_table_rows(table);
    double *numbers = calloc(rows + 1, sizeof *numbers);
    const char **labels = calloc(rows + 1, sizeof *labels);
    gpfit_status status = numbers && labels ? GPFIT_OK : fail_no_memory(error);
    for (size_t row = 0; status == GPFIT_OK && row < rows; row++) {
        numbers[row] = setting_modelled(setting, points[row * space->setting_count + index]);
        labels[row] = setting->choices ? setting_label(setting, numbers[row]) : NULL;
    }
    if (status == GPFIT_OK)
        status = setting->choices ? gpfit_table_add_texts(table, setting->name, labels, error)
                                  : gpfit_table_add_numbers(table, setting->name, numbers, error);
    free(numbers);
    free(labels);
    return status;
}

static gpfit_status build_definition(definition **built, const optimizer_spec *spec,
                                     const surrogate_data *data, const double *target, gpfit_error *error) {
    gpfit_table *table = NULL;
    gpfit_status status = gpfit_table_create(&table, "points of the space", data->count, error);
    for (size_t i = 0; status == GPFIT_OK && i < spec->space.setting_count; i++)
        status = add_setting(table, &spec->space, i, data->points, error);
    if (status == GPFIT_OK)
        status = gpfit_table_add_numbers(table, MODELLED_COLUMN, target, error);
    if (status == GPFIT_OK && data->steps)
        status = gpfit_table_add_numbers(table, MODELLED_STEP, data->steps, error);
    const gpfit_config *config = goal_of_model(spec, data->model) && !data->is_plain ? spec->objective_config
                                 : data->model == MODEL_FAILURE                      ? spec->failure_config
                                                                                     : spec->plain_config;
    if (status == GPFIT_OK)
        status = definition_create_with(built, config, table, &(definition_request){.only_settings = true},
                                        NULL, error);
    gpfit_table_free(table);
    return status;
}

static gpfit_status try_definition(const optimizer_spec *spec, const surrogate_data *data,
                                   gpfit_error *error) {
    definition *built = NULL;
    gpfit_status status = build_definition(&built, spec, data, data->values, error);
    definition_free(built);
    if (status != GPFIT_BAD_INPUT || !error || data->count == 0 || spec->data->feature_count == 0)
        return status;
    gpfit_error cause = *error;
    return fail_with(
        error, status,
        "%s. To suggest trials, a feature must have a value everywhere in the space, its bounds included",
        cause.message);
}

/* Corner 2k takes the far end of each setting whose number has bit k, and corner 2k + 1 is its opposite.
 * So any two settings meet in all four ways. points[count + 1]; returns how many lie in the region. */
static size_t list_corners(double *points, size_t count, region *allowed) {
    const search_space *space = allowed->space;
    double *position = points + count * space->setting_count;
    size_t kept = 0;
    for (size_t corner = 0; corner < count; corner++) {
        for (size_t i = 0; i < space->setting_count; i++)
            position[i] = setting_draw(&space->settings[i], (double)(((i >> corner / 2) ^ corner) & 1));
        kept += region_decode(allowed, points + kept * space->setting_count, position, NULL, ROUND_DIGITS);
    }
    return kept;
}

gpfit_status surrogate_check_config(gpfit_optimizer *owner, gpfit_error *error) {
    enum { CORNERS = 24 };
    _Static_assert(SPACE_MAX_SETTINGS <= 1 << (CORNERS / 2 - 1), "the last bit must be 0 for every setting");
    const optimizer_spec *spec = &owner->spec;
    const double zeros[CORNERS] = {0}, values[CORNERS] = {spec_counts_results(spec)};
    surrogate_data data = {.model = MODEL_OBJECTIVE,
                           .points = zeros,
                           .values = values,
                           .steps = spec->space.fidelity.column ? zeros : NULL};
    bool needs_rows = spec_counts_results(spec); /* for the start of its mean */
    gpfit_status status = needs_rows ? GPFIT_OK : try_definition(spec, &data, error);
    if (status != GPFIT_OK || (spec->data->feature_count == 0 && !needs_rows))
        return status;
    if (spec->candidates.table) {
        data.points = spec->candidates.points;
        data.count = spec->candidates.count < CORNERS ? spec->candidates.count : CORNERS;
        return try_definition(spec, &data, error);
    }
    double *corners = calloc((CORNERS + 1) * spec->space.setting_count, sizeof *corners);
    if (!corners)
        return fail_no_memory(error);
    data.points = corners;
    data.count = list_corners(corners, CORNERS, &owner->spec.allowed);
    status = try_definition(spec, &data, error);
    free(corners);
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
static prior peaked_at(double mode) {
    const double deviation = 1.2;
    return prior_make(PRIOR_LOGNORMAL, log(mode) + deviation * deviation, deviation);
}

/* A search starts from a handful of results, so these are firmer than a fit's priors. Lengthscales grow
 * as distances in the unit cube do, with the root of its dimension. The noise may all but vanish. */
static void set_search_priors(definition *built, bool has_own_noise, double usual_scale) {
    double usual_length = 0.5 * sqrt((double)encoder_input_count(built->encoder) / 6);
    for (size_t i = 0; i < built->parameters.count; i++) {
        parameter *item = &built->parameters.items[i];
        bool is_label = item->input >= 0 && encoder_input_at(built->encoder, (size_t)item->input)->as_labels;
        double length = is_label ? 2 : usual_length;
        if (item->kind == PARAMETER_LENGTHSCALE)
            set_prior(item, length, 0.01, 1e3, peaked_at(length));
        else if (item->kind == PARAMETER_SCALE)
            set_prior(item, usual_scale, 1e-3, 1e4, peaked_at(usual_scale));
        else if (item->kind == PARAMETER_NOISE && !has_own_noise)
            set_prior(item, 1e-3, 1e-7, 2, prior_make(PRIOR_GAMMA, 1, 5));
    }
}

gpfit_status warped_model_build(warped_fit *fit, const optimizer_spec *spec, const surrogate_data *data,
                                gpfit_error *error) {
    fit->known_noise = calloc(data->count + 1, sizeof *fit->known_noise);
    double *target = calloc(data->count + 1, sizeof *target);
    gpfit_status status = fit->known_noise && target ? GPFIT_OK : fail_no_memory(error);
    for (size_t i = 0; status == GPFIT_OK && i < data->count; i++)
        target[i] = data->sign * warp_apply(&fit->bend, data->sign * data->values[i]);
    if (status == GPFIT_OK)
        status = build_definition(&fit->definition, spec, data, target, error);
    free(target);
    if (status != GPFIT_OK)
        return status;
    bool is_goal = goal_of_model(spec, data->model) && !data->is_plain;
    if (!is_goal || !spec->has_own_model)
        set_search_priors(fit->definition, is_goal && spec->has_own_noise,
                          family_bounds_probability(fit->definition->spec.likelihood) ? CLASSIFIER_SCALE : 1);
    double spread = encoder_target_at(fit->definition->encoder, 0)->spread;
    for (size_t i = 0; i < data->count; i++) {
        double slope = warp_slope(&fit->bend, data->sign * data->values[i]) / spread;
        fit->log_jacobian += i < data->fitted_count ? log(slope) : 0;
        fit->known_noise[i] = data->variances ? fmin(data->variances[i] * slope * slope, 1e12) : 0;
    }
    fit->data = fit->definition->rows.data;
    fit->data.known_noise = family_is_discrete(fit->definition->spec.likelihood) ? NULL : fit->known_noise;
    return GPFIT_OK;
}
