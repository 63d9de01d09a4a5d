#include <stdlib.h>
#include <sys/stat.h>

#include "app/cli/report/report.h"

static const char *output_path;

static const cli_option options[] = {
    {"output", 'o', "FILE.html", "The page to write; - is standard output", .text = &output_path}, {0}};

static gpfit_status report_saved_model(FILE *page, const cli *call, gpfit_error *error) {
    gpfit_model *model = NULL;
    gpfit_status status = gpfit_model_load(&model, call->arguments[0], &call->options, error);
    if (!status)
        status = report_model(page, call, model, error);
    gpfit_model_free(model);
    return status;
}

static gpfit_status report_config(FILE *page, const cli *call, const gpfit_config *config,
                                  gpfit_error *error) {
    if (gpfit_config_has(config, "space") || gpfit_config_has(config, "candidates"))
        return report_trials(page, call, config, error);
    gpfit_model *model = NULL;
    gpfit_status status = gpfit_model_create(&model, config, NULL, &call->options, error);
    if (!status)
        status = gpfit_model_fit(model, &call->options, error);
    if (!status)
        status = report_model(page, call, model, error);
    gpfit_model_free(model);
    return status;
}

/* The page is made in memory, so that a failure or Ctrl-C on the way leaves nothing behind. */
static int write_page(const cli *call, const gpfit_config *config, bool is_folder) {
    gpfit_error error = GPFIT_INIT(gpfit_error);
    cli_text page;
    cli_text_open(&page);
    gpfit_status status = is_folder ? report_sweep(page.stream, call->arguments[0], &error)
                          : config  ? report_config(page.stream, call, config, &error)
                                    : report_saved_model(page.stream, call, &error);
    char *text = cli_text_close(&page);
    cli_progress_clear();
    if (!status && cli_is_stdout(output_path))
        fputs(text, stdout);
    else if (!status)
        status = gpfit_write_file(output_path, text, page.length, &error);
    free(text);

    if (status || cli_is_stdout(output_path))
        return status ? cli_fail(&error) : CLI_DONE;
    if (call->json)
        return cli_print_json(json_pack("{ss sI}", "output", output_path, "bytes", (json_int_t)page.length));
    cli_note(call, "wrote %s", output_path);
    return CLI_DONE;
}

static int run(cli *call) {
    const char *source = call->arguments[0];
    if (!output_path)
        return cli_error(CLI_BAD_USAGE, "name the page to write with -o FILE.html");
    struct stat found;
    bool is_folder = !stat(source, &found) && S_ISDIR(found.st_mode);
    gpfit_config *config = NULL;
    int exit_status = cli_check_output(output_path, source);
    if (!exit_status && !is_folder && cli_describes_config(call, source))
        exit_status = cli_load_config(call, source, &config);
    if (!exit_status && config)
        exit_status = cli_check_output_spares_data(output_path, config);
    if (!exit_status)
        exit_status = write_page(call, config, is_folder);
    gpfit_config_free(config);
    return exit_status;
}

const cli_command command_report = {
    .name = "report",
    .summary = "draw a model, a sweep or a log of trials on one HTML page",
    .usage = "MODEL -o FILE.html\nSWEEP_DIR -o FILE.html\nCONFIG -o FILE.html",
    .description =
        "Writes one page of plots that needs no network and runs no scripts. A saved model gives its "
        "predictions, checks and kernel, and a sweep's folder its ranking. A config with a search space "
        "gives the progress of its trials; any other config is fitted first.",
    .examples = "gpfit report model.json -o model.html\ngpfit report configs/co2.yaml -o co2.html",
    .options = options,
    .least_arguments = 1,
    .most_arguments = 1,
    .takes_config = true,
    .run = run,
};
