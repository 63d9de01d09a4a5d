#include <math.h>
#include <string.h>

#include "app/cli/model/model.h"

enum { BAR_WIDTH = 30 };

static gpfit_importance_settings settings = GPFIT_INIT(gpfit_importance_settings);

static const cli_option options[] = {
    {"samples", 0, "N",
     "How many points to sample; more give smaller errors (default: 4096; 512 under approximate inference)",
     .count = &settings.samples, .least = 64},
    {0}};

static json_t *inputs_json(const gpfit_importance *importance) {
    json_t *inputs = json_object();
    gpfit_input_importance input = GPFIT_INIT(gpfit_input_importance);
    for (size_t i = 0; gpfit_importance_at(importance, i, &input); i++)
        json_object_set_new(inputs, input.name,
                            json_pack("{so so so so}", "total", cli_json_number(input.total), "total_se",
                                      cli_json_number(input.total_se), "main", cli_json_number(input.main),
                                      "main_se", cli_json_number(input.main_se)));
    return inputs;
}

static void print_table(const gpfit_importance *importance, const gpfit_model *model) {
    gpfit_input_importance input = GPFIT_INIT(gpfit_input_importance);
    int width = cli_text_width("input");
    for (size_t i = 0; gpfit_importance_at(importance, i, &input); i++)
        width = cli_text_width(input.name) > width ? cli_text_width(input.name) : width;
    printf("%sShares of the variance of the predicted %s%s. An input's total includes its interactions.\n\n",
           settings.output ? "\n" : "", cli_modelled_scale(model, settings.output),
           cli_function_name(model, settings.output));
    cli_print_padded("input", width);
    printf("  %6s  %6s  %6s\n", "total", "error", "alone");
    for (size_t i = 0; gpfit_importance_at(importance, i, &input); i++) {
        cli_print_padded(input.name, width);
        printf("  %6.3f  %6.3f  %6.3f", input.total, input.total_se, input.main);
        for (long mark = 0; mark < lround(BAR_WIDTH * input.total); mark++)
            fputs(mark ? "#" : "  #", stdout);
        putchar('\n');
    }
}

static json_t *result_json(const gpfit_importance *importance, const gpfit_model *model) {
    const char *scale = cli_modelled_scale(model, settings.output);
    return json_pack("{ss ss so}", "target", cli_function_name(model, settings.output), "scale",
                     !*scale                 ? "own"
                     : strstr(scale, "odds") ? "log_odds"
                     : strstr(scale, "root") ? "sqrt"
                                             : "log",
                     "inputs", inputs_json(importance));
}

static int rank_for_each_target(const cli *call, gpfit_model *model) {
    json_t *results = json_object();
    gpfit_error error = GPFIT_INIT(gpfit_error);
    for (; settings.output < cli_function_count(model); settings.output++) {
        gpfit_importance *importance;
        if (gpfit_model_importance(&importance, model, &settings, &call->options, &error)) {
            json_decref(results);
            return cli_fail(&error);
        }
        cli_progress_clear();
        if (!call->json)
            print_table(importance, model);
        json_object_set_new(results, cli_function_name(model, settings.output),
                            result_json(importance, model));
        gpfit_importance_free(importance);
    }
    const char *target = cli_summary(model).target;
    int exit_status =
        !call->json ? CLI_DONE
                    : cli_print_json(gpfit_model_training_outputs(model) || gpfit_model_split_count(model)
                                         ? json_pack("{ss sO}", "target", target, "outputs", results)
                                         : json_incref(json_object_get(results, target)));
    json_decref(results);
    return exit_status;
}

static int run(cli *call) {
    gpfit_model *model = NULL;
    gpfit_error error = GPFIT_INIT(gpfit_error);
    settings.seed = call->seed;
    int exit_status = gpfit_model_load(&model, call->arguments[0], &call->options, &error)
                          ? cli_fail(&error)
                          : rank_for_each_target(call, model);
    gpfit_model_free(model);
    return exit_status;
}

const cli_command command_importance = {
    .name = "importance",
    .summary = "rank a model's inputs by how much they matter",
    .usage = "MODEL",
    .description =
        "Prints each raw input's total-effect Sobol index: the share of the variance of the posterior "
        "mean that involves it, when each column varies independently over its training values. It works "
        "for any kernel, and sees through features. The share that an input explains alone is shown too.",
    .examples = "gpfit importance model.json",
    .options = options,
    .least_arguments = 1,
    .most_arguments = 1,
    .run = run,
};
