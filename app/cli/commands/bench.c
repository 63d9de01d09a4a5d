#include "app/cli/model/model.h"

static size_t models = 1, repeats;

static const cli_option options[] = {
    {"models", 0, "B", "Evaluate B models in each batch (default: 1)", .count = &models, .least = 1},
    {"repeats", 0, "N", "Time N batches (default: about a second's worth)", .count = &repeats, .least = 1},
    {0}};

typedef struct {
    const char *name, *meaning;
    double ms;
} phase;

enum { PHASES = 5 };

static int print_json(size_t rows, const gpfit_benchmark *timing, const phase phases[PHASES]) {
    json_t *by_phase = json_object();
    for (int i = 0; i < PHASES; i++)
        json_object_set_new(by_phase, phases[i].name, cli_json_number(phases[i].ms));
    json_t *result = json_pack("{ss ss? ss? si}", "backend", timing->backend, "isa", timing->isa, "detail",
                               timing->detail, "threads", timing->threads);
    cli_json_add(result, "{sI sI sI so}", "rows", (json_int_t)rows, "models", (json_int_t)timing->models,
                 "repeats", (json_int_t)timing->repeats, "operations_per_pair",
                 cli_json_number(timing->operations_per_pair));
    cli_json_add(result, "{so so so}", "log_marginal_likelihood",
                 cli_json_number(timing->log_marginal_likelihood), "ms_per_evaluation",
                 cli_json_number(timing->ms_per_evaluation), "phases", by_phase);
    cli_json_add(result, "{so}", "busy_cores", cli_json_number(timing->busy_cores));
    return cli_print_json(result);
}

static void print_timing(size_t rows, const gpfit_benchmark *timing, const phase phases[PHASES]) {
    cli_print_fact("Back end", "%s (%s), %d thread%s", timing->backend, timing->isa, timing->threads,
                   timing->threads == 1 ? "" : "s");
    if (timing->detail && *timing->detail)
        cli_print_fact("", "%s", timing->detail);
    cli_print_fact("Batch", "%zu model%s of %zu rows, %.0f operations for each pair of rows", timing->models,
                   timing->models == 1 ? "" : "s", rows, timing->operations_per_pair);
    cli_print_fact("Log marginal likelihood", "%.3f", timing->log_marginal_likelihood);
    cli_print_fact("One evaluation", "%.3f ms, the median of %zu", timing->ms_per_evaluation,
                   timing->repeats);
    if (timing->models > 1)
        cli_print_fact("For each model", "%.3f ms", timing->ms_per_evaluation / timing->models);
    putchar('\n');
    for (int i = 0; i < PHASES; i++)
        printf("%-9s%10.3f ms  %s\n", phases[i].name, phases[i].ms, phases[i].meaning);
}

static int run(cli *call, gpfit_model *model) {
    gpfit_error error = GPFIT_INIT(gpfit_error);
    gpfit_benchmark timing = GPFIT_INIT(gpfit_benchmark);
    if (gpfit_model_benchmark(model, models, repeats, &timing, &error))
        return cli_fail(&error);
    const phase phases[PHASES] = {{"prepare", "coefficients and tables for each row", timing.ms_prepare},
                                  {"forward", "the kernel matrix", timing.ms_forward},
                                  {"factor", "its Cholesky factor", timing.ms_factor},
                                  {"inverse", "its inverse", timing.ms_inverse},
                                  {"backward", "the gradient", timing.ms_backward}};
    if (call->json)
        return print_json(cli_summary(model).rows, &timing, phases);
    print_timing(cli_summary(model).rows, &timing, phases);
    return CLI_DONE;
}

const cli_command command_bench = {
    .name = "bench",
    .summary = "time one evaluation of the likelihood and its gradient",
    .usage = "CONFIG\nDATA.csv --target COLUMN",
    .description =
        "Gives the median time of one evaluation of the likelihood and its gradient, phase by phase. "
        "Each evaluation is at new parameter values, so nothing is reused from the one before.",
    .examples = "gpfit bench configs/wide.yaml\ngpfit bench configs/small.yaml --models 64 --json",
    .options = options,
    .least_arguments = 1,
    .most_arguments = 1,
    .takes_config = true,
    .run_on_model = run,
};
