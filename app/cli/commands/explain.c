#include "app/cli/model/model.h"

static bool cuda;

static const cli_option options[] = {
    {"cuda", 0, NULL, "Print the generated CUDA source instead; needs no GPU", .flag = &cuda}, {0}};

static int print_json(const gpfit_model *model, const char *program) {
    json_t *parameters = json_object();
    for (size_t i = 0; i < gpfit_model_parameter_count(model); i++) {
        gpfit_parameter parameter = cli_parameter(model, i);
        json_object_set_new(parameters, parameter.name,
                            json_pack("{so so sb s[oo]}", "value", cli_json_number(parameter.value),
                                      "own_value", cli_json_number(parameter.own_value), "fixed",
                                      parameter.fixed, "bounds", cli_json_number(parameter.lower),
                                      cli_json_number(parameter.upper)));
    }
    gpfit_summary summary = cli_summary(model);
    return cli_print_json(json_pack("{sI ss so so ss}", "rows", (json_int_t)summary.rows, "target",
                                    summary.target, "inputs", cli_inputs_json(model), "parameters",
                                    parameters, cuda ? "cuda_source" : "program", program));
}

static void print_kernel(const gpfit_model *model) {
    gpfit_node node = GPFIT_INIT(gpfit_node);
    putchar('\n');
    for (size_t i = 0; gpfit_model_node(model, i, &node); i++) {
        printf("%*s%s: %s", 2 * (int)node.depth, "", node.name, node.type);
        for (size_t k = 0; k < node.input_count; k++)
            printf("%s%s", k ? ", " : " of ", gpfit_model_kernel_input(model, node.inputs[k]));
        putchar('\n');
    }
}

static int run(cli *call, gpfit_model *model) {
    gpfit_error error = GPFIT_INIT(gpfit_error);
    char *program;
    if (cuda ? gpfit_model_cuda_source(model, &program, &error)
             : gpfit_model_program(model, &program, &error))
        return cli_fail(&error);
    if (!call->json && !cuda) {
        cli_print_subject(model);
        print_kernel(model);
        cli_print_parameters(model, SHOW_BOUNDS);
    }
    if (!call->json)
        fputs(program, stdout);
    int exit_status = call->json ? print_json(model, program) : CLI_DONE;
    gpfit_free(program);
    return exit_status;
}

const cli_command command_explain = {
    .name = "explain",
    .summary = "show a config's parameters and its compiled program",
    .usage = "CONFIG\nDATA.csv --target COLUMN",
    .description =
        "Shows what a config comes to once it meets its data: the kernel tree, every parameter with "
        "its starting value and bounds, and the program that the kernel compiles to.",
    .examples = "gpfit explain configs/co2.yaml\ngpfit explain configs/wide.yaml --cuda > wide.cu",
    .options = options,
    .least_arguments = 1,
    .most_arguments = 1,
    .takes_config = true,
    .run_on_model = run,
};
