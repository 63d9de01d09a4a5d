#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "app/cli/model/model.h"

static const char *output, *config_path;

static const cli_option options[] = {
    {"output", 'o', "MODEL", "Save the fitted model to this JSON file", .text = &output},
    {"write-config", 0, "FILE", "Save the config of the model that was chosen", .text = &config_path},
    {0}};

static json_t *discounted_json(const gpfit_model *model, const gpfit_leave_one_out *scores) {
    json_t *rows = json_array();
    for (size_t i = 0; i < scores->rows; i++)
        if (scores->weight[i] < CLI_DISCOUNTED)
            json_array_append_new(
                rows, json_pack("{sI sI sf sf}", "row", (json_int_t)scores->table_rows[i] + 1, "line",
                                (json_int_t)gpfit_table_line(gpfit_model_table(model), scores->table_rows[i]),
                                "observed", scores->actual[i], "weight", scores->weight[i]));
    return rows;
}

static void print_discounted(const gpfit_model *model, const gpfit_leave_one_out *scores) {
    enum { MOST_SHOWN = 30 };
    cli_text text;
    cli_text_open(&text);
    size_t count = 0;
    for (size_t i = 0; i < scores->rows; i++)
        if (scores->weight[i] < CLI_DISCOUNTED && count++ < MOST_SHOWN)
            fprintf(text.stream, "%s%zu", count > 1 ? ", " : "",
                    gpfit_table_line(gpfit_model_table(model), scores->table_rows[i]));
    if (count > MOST_SHOWN)
        fprintf(text.stream, " and %zu more, which --json lists", count - MOST_SHOWN);
    char *lines = cli_text_close(&text);
    if (count > 0)
        cli_print_paragraph("Discounted lines         ", lines);
    free(lines);
}

static int print_json(gpfit_model *model, const gpfit_leave_one_out *scores) {
    gpfit_summary summary = cli_summary(model);
    json_t *result = cli_evaluation_json(model), *warnings = json_array();
    for (size_t i = 0; i < gpfit_model_warning_count(model); i++)
        json_array_append_new(warnings, json_string(gpfit_model_warning(model, i)));
    cli_json_add(result, "{so sb sb ss}", "log_posterior", cli_json_number(summary.log_posterior),
                 "converged", summary.converged, "interrupted", summary.interrupted, "stop_reason",
                 summary.stop_reason);
    cli_json_add(result, "{sI sI sI sI sf}", "starts", (json_int_t)summary.starts, "failed_starts",
                 (json_int_t)summary.failed_starts, "iterations", (json_int_t)summary.iterations,
                 "evaluations", (json_int_t)summary.evaluations, "seconds", summary.seconds);
    cli_json_add(result, "{so so so}", "loo_rmse", cli_json_number(scores->rmse), "loo_nlpd",
                 cli_json_number(scores->nlpd), "loo_coverage95", cli_json_number(scores->coverage95));
    cli_json_add(result, "{ss so so}", "target", summary.target, "inputs", cli_inputs_json(model), "warnings",
                 warnings);
    cli_json_add(result, "{so}", "chosen", cli_chosen_json(model));
    if (summary.discounts_rows)
        cli_json_add(result, "{so}", "discounted", discounted_json(model, scores));
    gpfit_error error = GPFIT_INIT(gpfit_error);
    if (gpfit_model_training_outputs(model) && scores->rows && cli_add_outputs_json(result, model, &error))
        cli_fail(&error);
    return cli_print_json(result);
}

static void print_effort(const gpfit_summary *summary) {
    char failed[48] = "";
    if (summary->failed_starts)
        snprintf(failed, sizeof failed, " (%zu failed)", summary->failed_starts);
    cli_print_fact("Stopped", "%s", summary->stop_reason);
    cli_print_fact("Work", "%zu start%s%s, %zu evaluation%s, run on the %s, %.2f s elapsed", summary->starts,
                   summary->starts == 1 ? "" : "s", failed, summary->evaluations,
                   summary->evaluations == 1 ? "" : "s",
                   strcmp(summary->backend, "cuda") == 0 ? "GPU" : "CPU", summary->seconds);
}

/* The verdict comes after the parameters, where a long list of them cannot push it off the screen. */
static void print_summary(gpfit_model *model, const gpfit_leave_one_out *scores) {
    gpfit_summary summary = cli_summary(model);
    cli_print_subject(model);
    cli_print_choice(model);
    cli_print_parameters(model, SHOW_VALUES);
    cli_print_likelihood(model, &summary);
    print_effort(&summary);
    print_discounted(model, scores);
    gpfit_error error = GPFIT_INIT(gpfit_error);
    if (scores->rows > 1 && gpfit_model_output_count(model) > 1) {
        if (cli_print_outputs(model, &error))
            cli_fail(&error);
    } else if (scores->rows > 1 && !strcmp(summary.support, "classes")) {
        size_t errors = 0;
        for (size_t i = 0; i < scores->rows; i++)
            errors += round(scores->mean[i]) != scores->actual[i];
        cli_print_fact("Leave-one-out error", "log loss %s, with %zu of %zu rows in the wrong class",
                       cli_round(scores->nlpd, 4).text, errors, scores->rows);
    } else if (scores->rows > 1) {
        cli_print_fact("Leave-one-out error", "RMSE %s, where %s%s itself has an sd of %s",
                       cli_round(scores->rmse, 4).text,
                       strcmp(summary.support, "shares") ? "" : "the share of ", summary.target,
                       cli_round(cli_target(model, 0).deviation, 4).text);
        if (!isnan(scores->coverage95))
            cli_print_fact("Leave-one-out coverage", "%.1f%% of rows lie in their 95%% intervals",
                           100 * scores->coverage95);
    }
    for (size_t i = 0; i < gpfit_model_warning_count(model); i++) {
        putchar('\n');
        cli_print_paragraph("Warning: ", gpfit_model_warning(model, i));
    }
}

static int describe(const cli *call, gpfit_model *model) {
    gpfit_error error = GPFIT_INIT(gpfit_error);
    gpfit_leave_one_out scores = {.size = sizeof scores, .rmse = NAN, .nlpd = NAN, .coverage95 = NAN};
    /* These scores cost as much as an evaluation, which someone who pressed Ctrl-C will not wait for. */
    if (!cli_summary(model).interrupted && gpfit_model_leave_one_out(model, &scores, &error))
        cli_note(call, "note: there are no leave-one-out scores: %s", error.message);
    if (call->json)
        return print_json(model, &scores);
    print_summary(model, &scores);
    return CLI_DONE;
}

static int print_model(const gpfit_model *model) {
    gpfit_error error = GPFIT_INIT(gpfit_error);
    char *text;
    if (gpfit_model_to_string(model, &text, &error))
        return cli_fail(&error);
    fputs(text, stdout);
    gpfit_free(text);
    return CLI_DONE;
}

static int run(cli *call, gpfit_model *model) {
    gpfit_error error = GPFIT_INIT(gpfit_error);
    if (config_path && cli_is_stdout(config_path))
        return cli_error(CLI_BAD_USAGE,
                         "--write-config takes a file; --json prints the configs, under chosen");
    if (cli_check_output(config_path, call->arguments[0]) ||
        cli_check_output_spares_data(config_path, gpfit_model_config(model)))
        return CLI_BAD_USAGE;
    if (config_path && output && strcmp(config_path, output) == 0)
        return cli_error(CLI_BAD_USAGE, "--write-config and --output name the same file");
    if (gpfit_model_fit(model, &call->options, &error))
        return cli_fail(&error);
    cli_progress_clear();
    int config_status = config_path ? cli_write_config(model, config_path) : CLI_DONE;
    if (output && cli_is_stdout(output))
        return print_model(model) ? CLI_FAILED : config_status;

    /* The model is saved first, and described even if saving failed: neither loses the other. */
    bool saved = output && !gpfit_model_save(model, output, &error);
    int exit_status = describe(call, model);
    if (saved)
        cli_note(call, "saved %s to %s", cli_interrupted() ? "the best model so far" : "the model", output);
    else if (output)
        exit_status = cli_fail(&error);
    else if (!call->json)
        cli_note(call, "to keep the model, add -o model.json");
    return exit_status ? exit_status : config_status;
}

const cli_command command_fit = {
    .name = "fit",
    .summary = "fit a model to a table, and save it",
    .usage = "CONFIG\nDATA.csv --target COLUMN",
    .description =
        "Finds the parameters with the greatest posterior density, and prints them with the "
        "likelihood, the leave-one-out error and any warnings. Given a table, or a config without a kernel, "
        "it "
        "chooses the model, and says what it chose. Ctrl-C stops early and keeps the best model so far.",
    .examples = "gpfit fit datasets/friedman-100.csv --target y -o model.json\n"
                "gpfit fit configs/co2.yaml --set fit.starts=1",
    .options = options,
    .least_arguments = 1,
    .most_arguments = 1,
    .takes_config = true,
    .interruptible = true,
    .run_on_model = run,
    .output = &output,
};
