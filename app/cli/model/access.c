#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "app/cli/model/model.h"

int cli_check_output_spares_data(const char *path, const gpfit_config *config) {
    char *data = NULL;
    if (gpfit_config_data_path(config, &data, NULL))
        return CLI_DONE;
    int exit_status = cli_check_output(path, data);
    gpfit_free(data);
    return exit_status;
}

gpfit_summary cli_summary(const gpfit_model *model) {
    gpfit_summary summary = GPFIT_INIT(gpfit_summary);
    gpfit_model_summary(model, &summary);
    return summary;
}

gpfit_parameter cli_parameter(const gpfit_model *model, size_t index) {
    gpfit_parameter parameter = GPFIT_INIT(gpfit_parameter);
    gpfit_model_parameter(model, index, &parameter);
    return parameter;
}

gpfit_output cli_target(const gpfit_model *model, size_t index) {
    gpfit_output output = GPFIT_INIT(gpfit_output);
    gpfit_model_output(model, index, &output);
    return output;
}

const char *cli_modelled_scale(const gpfit_model *model, size_t output) {
    const char *link = cli_summary(model).link, *transform = cli_target(model, output).transform;
    return !strcmp(link, "logit") || !strcmp(transform, "logit") ? "log odds of "
           : !strcmp(transform, "log") || !strcmp(link, "log")   ? "logarithm of "
           : !strcmp(transform, "sqrt")                          ? "square root of "
                                                                 : "";
}

size_t cli_function_count(const gpfit_model *model) {
    return gpfit_model_split_count(model) ? gpfit_model_split_count(model) : gpfit_model_output_count(model);
}

const char *cli_function_name(const gpfit_model *model, size_t index) {
    return gpfit_model_split_count(model) ? gpfit_model_split(model, index) : cli_target(model, index).name;
}

bool cli_names_likelihood(const gpfit_summary *summary) {
    return summary->discounts_rows || strcmp(summary->support, "reals") != 0;
}

gpfit_input cli_input(const gpfit_model *model, size_t index) {
    gpfit_input input = GPFIT_INIT(gpfit_input);
    gpfit_model_input(model, index, &input);
    return input;
}

static gpfit_input input_named(const gpfit_model *model, const char *name) {
    size_t index;
    return gpfit_model_find_input(model, name, &index) ? cli_input(model, index)
                                                       : (gpfit_input)GPFIT_INIT(gpfit_input);
}

static char *describe_position(const gpfit_input *input, double own) {
    struct tm moment;
    char text[32];
    if (!input->is_date || input->is_log ||
        !gmtime_r(&(time_t){(time_t)llround((own - 1970) * 365.2425 * 86400)}, &moment))
        return cli_format("%s", cli_round(input->is_log ? exp(own) : own, 6).text);
    strftime(text, sizeof text, input->greatest - input->least < 0.25 ? "%Y-%m-%d %H:%M" : "%Y-%m-%d",
             &moment);
    return cli_format("%s", text);
}

char *cli_own_units(const gpfit_model *model, const gpfit_parameter *parameter) {
    double own = parameter->own_value;
    gpfit_summary summary = cli_summary(model);
    gpfit_output output = cli_target(model, parameter->output);
    const char *scale = strcmp(summary.link, "identity") != 0 ? summary.link : output.transform;
    bool is_odds = !strcmp(summary.link, "logit"), is_plain = !strcmp(scale, "none");
    char in_log[16] = "";
    if (!is_plain)
        snprintf(in_log, sizeof in_log, is_odds ? " in log odds" : " in %s ", scale);
    const char *target = is_plain || is_odds ? "" : output.name;
    gpfit_input input = input_named(model, parameter->column);
    if (!strcmp(parameter->kind, "angle")) /* an axis is the same after half a turn */
        return cli_format("%s degrees", cli_round(remainder(parameter->value, 180), 4).text);
    if (isnan(own))
        return cli_format("%s", "");
    if (!strcmp(parameter->kind, "scale") || !strcmp(parameter->kind, "noise"))
        return cli_format("sd %s%s%s", cli_round(sqrt(own), 4).text, in_log, target);
    if (!strcmp(parameter->kind, "mean"))
        return cli_format("%s%s%s", cli_round(own, 6).text, in_log, target);
    if (!strcmp(parameter->kind, "slope"))
        return cli_format("%s%s%s per %s", cli_round(own, 4).text, in_log, target,
                          input.is_log    ? "factor of e"
                          : input.is_date ? "year"
                                          : "unit");
    if (*parameter->own_unit)
        return cli_format("%s %s", cli_round(own, 4).text, parameter->own_unit);
    if (!strcmp(parameter->kind, "at"))
        return describe_position(&input, own);
    if (input.is_log) /* a distance between logarithms is a ratio */
        return own < 6 * M_LN10 ? cli_format("factor %s", cli_round(exp(own), 4).text)
                                : cli_format("factor 10^%.0f", own / M_LN10);
    if (!input.is_date)
        return cli_format("%s", cli_round(own, 4).text);
    bool in_days = own < 0.25;
    cli_figure amount = cli_round(in_days ? own * 365.2425 : own, 4);
    return cli_format("%s %s%s", amount.text, in_days ? "day" : "year",
                      strtod(amount.text, NULL) == 1 ? "" : "s");
}

int cli_telling_digits(const gpfit_parameter *parameter) {
    double size = fmax(fabs(parameter->own_lower), fabs(parameter->own_upper));
    return (int)fmin(fmax(2 + log10(size / parameter->own_se), 3), 12);
}

static bool is_any_of(const char *word, const char *const *list) {
    while (*list && strcmp(*list, word) != 0)
        list++;
    return *list != NULL;
}

/* The error of a positive parameter is a share of it, which holds in whatever unit it is shown. */
char *cli_describe_errors(const gpfit_model *model, const gpfit_parameter *parameter) {
    static const char *const SIGNED[] = {"at", "mean", "slope", "angle", NULL};
    if (isnan(parameter->own_lower))
        return isnan(parameter->own_se) ? cli_format("%s", parameter->status)
                                        : cli_format("se %s", cli_round(parameter->own_se, 3).text);
    bool has_units = !isnan(parameter->own_value),
         is_signed = parameter->lower < 0 || is_any_of(parameter->kind, SIGNED),
         is_sd = has_units && (!strcmp(parameter->kind, "scale") || !strcmp(parameter->kind, "noise"));
    gpfit_input input = input_named(model, parameter->column);
    bool is_worded = has_units && (input.is_date || input.is_log) && strcmp(parameter->kind, "slope") != 0;
    gpfit_parameter end = *parameter;
    char *ends[2];
    for (int k = 0; k < 2; k++) {
        end.own_value = k ? parameter->own_upper : parameter->own_lower;
        ends[k] = is_worded ? cli_own_units(model, &end)
                            : cli_format("%s", cli_round(is_sd ? sqrt(end.own_value) : end.own_value,
                                                         cli_telling_digits(parameter))
                                                   .text);
    }
    double share =
        parameter->own_se / (has_units ? parameter->own_value : parameter->value) / (is_sd ? 2 : 1);
    if (!isnan(parameter->r_hat)) /* the draws' deviation is ruled by their long upper tail */
        share = log(parameter->own_upper / parameter->own_lower) / (is_sd ? 2 : 1) / (2 * 1.96);
    char *text = cli_format("se %s%s, %s to %s",
                            (is_signed ? cli_round(parameter->own_se, 3) : cli_round(100 * share, 3)).text,
                            is_signed ? "" : "%", ends[0], ends[1]);
    free(ends[0]);
    free(ends[1]);
    return text;
}

json_t *cli_errors_json(const gpfit_parameter *parameter) {
    json_t *errors =
        json_pack("{so so so}", "own_se", cli_json_number(parameter->own_se), "own_lower",
                  cli_json_number(parameter->own_lower), "own_upper", cli_json_number(parameter->own_upper));
    if (*parameter->status)
        cli_json_add(errors, "{ss}", "status", parameter->status);
    if (!isnan(parameter->r_hat))
        cli_json_add(errors, "{so so}", "r_hat", cli_json_number(parameter->r_hat), "effective_draws",
                     cli_json_number(parameter->effective_draws));
    return errors;
}
