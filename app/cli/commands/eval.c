#include "app/cli/model/model.h"

static int run(cli *call, gpfit_model *model) {
    gpfit_error error = GPFIT_INIT(gpfit_error);
    if (gpfit_model_evaluate(model, &error))
        return cli_fail(&error);
    if (call->json)
        return cli_print_json(cli_evaluation_json(model));
    gpfit_summary summary = cli_summary(model);
    cli_print_subject(model);
    cli_print_parameters(model, SHOW_GRADIENTS);
    cli_print_likelihood(model, &summary);
    return CLI_DONE;
}

const cli_command command_eval = {
    .name = "eval",
    .summary = "give the likelihood and its gradient at the starting values",
    .usage = "CONFIG\nDATA.csv --target COLUMN",
    .description = "Computes the log marginal likelihood at the config's starting values, and its derivative "
                   "by each parameter that is not fixed. Nothing is fitted.",
    .examples = "gpfit eval configs/co2.yaml\ngpfit eval configs/small.yaml --set noise=0.5 --json",
    .least_arguments = 1,
    .most_arguments = 1,
    .takes_config = true,
    .run_on_model = run,
};
