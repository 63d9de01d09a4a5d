#include <math.h>

#include "app/cli/frame/cli.h"

enum { BAR_WIDTH = 30 };

static gpfit_importance_settings settings = GPFIT_INIT(gpfit_importance_settings);

static const cli_option options[] = {
    {"samples", 0, "N",
     "How many points to sample; more give smaller errors (default: 4096; 512 with vecchia)",
     .count = &settings.samples, .least = 64},
    {0}};

static int print_json(const gpfit_importance *importance, const char *target) {
    json_t *inputs = json_object();
    gpfit_input_importance input = GPFIT_INIT(gpfit_input_importance);
    for (size_t i = 0; gpfit_importance_at(importance, i, &input); i++)
        json_object_set_new(inputs, input.name,
                            json_pack("{so so so so}", "total", cli_json_number(input.total), "total_se",
                                      cli_json_number(input.total_se), "main", cli_json_number(input.main),
                                      "main_se", cli_json_number(input.main_se)));
    return cli_print_json(json_pack("{ss so}", "target", target, "inputs", inputs));
}

static void print_table(const gpfit_importance *importance, const gpfit_summary *summary) {
    gpfit_input_importance input = GPFIT_INIT(gpfit_input_importance);
    int width = cli_text_width("input");
    for (size_t i = 0; gpfit_importance_at(importance, i, &input); i++)
        width = cli_text_width(input.name) > width ? cli_text_width(input.name) : width;
    printf("Shares of the variance of the predicted %s%s. An input's total includes its interactions.\n\n",
           summary->log_target ? "logarithm of " : "", summary->target);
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

static int run(cli *call) {
    gpfit_model *model = NULL;
    gpfit_importance *importance = NULL;
    gpfit_error error = GPFIT_INIT(gpfit_error);
    int exit_status = CLI_DONE;
    settings.seed = call->seed;
    if (gpfit_model_load(&model, call->arguments[0], &call->options, &error) ||
        gpfit_model_importance(&importance, model, &settings, &call->options, &error)) {
        exit_status = cli_fail(&error);
    } else {
        gpfit_summary summary = GPFIT_INIT(gpfit_summary);
        gpfit_model_summary(model, &summary);
        cli_progress_clear();
        if (call->json)
            exit_status = print_json(importance, summary.target);
        else
            print_table(importance, &summary);
    }
    gpfit_importance_free(importance);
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
