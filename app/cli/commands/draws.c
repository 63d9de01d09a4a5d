#include <stdlib.h>

#include "app/cli/model/model.h"

static json_t *draws_json(const gpfit_model *model, const gpfit_draws *draws, double *values) {
    json_t *rows = json_array(), *parameters = json_object();
    for (size_t k = 0; k < draws->count; k++)
        json_array_append_new(rows, json_pack("{sI}", "chain", (json_int_t)(k % draws->chains)));
    for (size_t i = 0; gpfit_model_parameter_draws(model, i, values); i++) {
        gpfit_parameter parameter = cli_parameter(model, i);
        if (parameter.fixed)
            continue;
        json_object_set_new(parameters, parameter.name, cli_errors_json(&parameter));
        for (size_t k = 0; k < draws->count; k++)
            json_object_set_new(json_array_get(rows, k), parameter.name, cli_json_number(values[k]));
    }
    return json_pack("{sI sI so so}", "chains", (json_int_t)draws->chains, "divergences",
                     (json_int_t)draws->divergences, "parameters", parameters, "draws", rows);
}

static gpfit_status write_csv(const gpfit_model *model, const gpfit_draws *draws, double *values,
                              gpfit_error *error) {
    gpfit_table *table = NULL;
    for (size_t k = 0; k < draws->count; k++)
        values[k] = (double)(k % draws->chains);
    gpfit_status status = gpfit_table_create(&table, NULL, draws->count, error);
    if (!status)
        status = gpfit_table_add_numbers(table, "chain", values, error);
    for (size_t i = 0; !status && gpfit_model_parameter_draws(model, i, values); i++)
        if (!cli_parameter(model, i).fixed)
            status = gpfit_table_add_numbers(table, cli_parameter(model, i).name, values, error);
    if (!status)
        status = gpfit_table_write(table, stdout, error);
    gpfit_table_free(table);
    return status;
}

static int print_draws(const cli *call, const gpfit_model *model) {
    gpfit_draws draws = GPFIT_INIT(gpfit_draws);
    gpfit_model_draws(model, &draws);
    if (draws.count == 0)
        return cli_error(CLI_BAD_USAGE, "%s has no draws: fit it with --set fit.draws=1000",
                         call->arguments[0]);
    gpfit_error error = GPFIT_INIT(gpfit_error);
    double *values = cli_allocate(draws.count, sizeof *values);
    int exit_status = call->json ? cli_print_json(draws_json(model, &draws, values))
                      : write_csv(model, &draws, values, &error) ? cli_fail(&error)
                                                                 : CLI_DONE;
    free(values);
    return exit_status;
}

static int run(cli *call) {
    gpfit_model *model = NULL;
    gpfit_error error = GPFIT_INIT(gpfit_error);
    int exit_status = gpfit_model_load(&model, call->arguments[0], &call->options, &error)
                          ? cli_fail(&error)
                          : print_draws(call, model);
    gpfit_model_free(model);
    return exit_status;
}

const cli_command command_draws = {
    .name = "draws",
    .summary = "print a model's draws from its parameters' posterior",
    .usage = "MODEL",
    .description =
        "Prints the draws that fit.draws asked for as CSV: the chain, and each free parameter in its own "
        "units. --json adds each parameter's interval, R-hat and effective draws.",
    .examples = "gpfit fit configs/small.yaml --set fit.draws=1000 -o drawn.json\ngpfit draws drawn.json",
    .least_arguments = 1,
    .most_arguments = 1,
    .run = run,
};
