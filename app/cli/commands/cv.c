#include <math.h>
#include <stdlib.h>

#include "app/cli/model/model.h"

static gpfit_cv_settings settings = GPFIT_INIT(gpfit_cv_settings);
static const char *output_path;

static const cli_option options[] = {
    {"folds", 'k', "K", "Hold out K shuffled folds in turn (default: each row or group; 5 with --forward)",
     .count = &settings.folds, .least = 1},
    {"refit", 0, NULL, "Fit transforms and parameters anew for each fold", .flag = &settings.refit},
    {"group", 0, "COLUMN", "Keep rows with the same value together", .text = &settings.group},
    {"forward", 0, "COLUMN", "Predict each period of this column from earlier rows only",
     .text = &settings.forward},
    {"output", 'o', "FILE", "Write each row with its prediction to this CSV file", .text = &output_path},
    {0}};

static gpfit_status write_predictions(FILE *stream, const gpfit_cv *cv, const gpfit_table *table,
                                      const char *target, gpfit_error *error) {
    static const char *const SUFFIXES[] = {"fold", "observed", "mean", "sd", "lower", "upper", "nlpd"};
    enum { FOLD, OBSERVED, MEAN, SD, LOWER, UPPER, NLPD, ADDED };
    gpfit_table_writer *writer;
    gpfit_status status = gpfit_table_writer_open(&writer, stream, table, error);
    if (status)
        return status;
    gpfit_table_writer_names(writer, table);
    bool has_classes = gpfit_cv_class(cv, 0);
    for (size_t k = 0; k < ADDED; k++) {
        if (has_classes && k > MEAN && k < NLPD)
            continue;
        char *name = cli_format("%s_%s", target, has_classes && k == MEAN ? "class" : SUFFIXES[k]);
        gpfit_table_writer_text(writer, name);
        free(name);
    }
    status = gpfit_table_writer_end_row(writer, error);
    gpfit_cv_prediction row = GPFIT_INIT(gpfit_cv_prediction);
    for (size_t i = 0; !status && gpfit_cv_prediction_at(cv, i, &row); i++) {
        double added[ADDED] = {
            (double)row.fold + 1, row.observed, row.mean, row.sd, row.lower, row.upper, row.nlpd};
        gpfit_table_writer_cells(writer, table, row.row);
        for (size_t k = 0; k < ADDED; k++)
            if (!has_classes || k == FOLD || k == NLPD)
                gpfit_table_writer_number(writer, added[k]);
            else if (k <= MEAN)
                gpfit_table_writer_text(writer, gpfit_cv_class(cv, (size_t)added[k]));
        status = gpfit_table_writer_end_row(writer, error);
    }
    gpfit_table_writer_close(writer);
    return status;
}

static int save_predictions(const gpfit_cv *cv, const char *target) {
    cli_output output = {0};
    gpfit_error error = GPFIT_INIT(gpfit_error);
    int exit_status = cli_output_open(&output, output_path);
    if (!exit_status && write_predictions(output.stream, cv, gpfit_cv_table(cv), target, &error))
        exit_status = cli_fail(&error);
    return cli_output_close(&output, exit_status);
}

static json_t *scores_json(json_t *result, const gpfit_cv_summary *summary) {
    cli_json_add(result, "{so so so so}", "rmse", cli_json_number(summary->rmse), "rmse_se",
                 cli_json_number(summary->rmse_se), "nlpd", cli_json_number(summary->nlpd), "nlpd_se",
                 cli_json_number(summary->nlpd_se));
    cli_json_add(result, "{so so}", "coverage95", cli_json_number(summary->coverage95), "coverage95_se",
                 cli_json_number(summary->coverage95_se));
    return result;
}

static int print_json(const gpfit_cv *cv, const gpfit_cv_summary *summary) {
    json_t *result = json_object();
    cli_json_add(result, "{ss sI sI sb}", "target", summary->target, "rows", (json_int_t)summary->rows,
                 "folds", (json_int_t)summary->folds, "refit", settings.refit);
    scores_json(result, summary);
    cli_json_add(result, "{sI sI sf}", "evaluations", (json_int_t)summary->evaluations, "unconverged",
                 (json_int_t)summary->unconverged, "seconds", summary->seconds);
    gpfit_cv_summary output = GPFIT_INIT(gpfit_cv_summary);
    for (size_t i = 0; gpfit_cv_summarize_output(cv, i, &output); i++) {
        if (i == 0)
            cli_json_add(result, "{s{}}", "outputs");
        cli_json_add(json_object_get(result, "outputs"), "{so}", output.target,
                     scores_json(json_pack("{sI}", "rows", (json_int_t)output.rows), &output));
    }
    return cli_print_json(result);
}

static void print_score(const char *label, double value, double se, const char *unit) {
    if (isnan(se))
        cli_print_fact(label, "%.4g%s", value, unit);
    else
        cli_print_fact(label, "%.4g%s, with a standard error of %.2g%s", value, unit, se, unit);
}

static void print_scores(const gpfit_cv_summary *summary) {
    print_score("RMSE", summary->rmse, summary->rmse_se, "");
    print_score("Negative log density", summary->nlpd, summary->nlpd_se, "");
    if (!isnan(summary->coverage95))
        print_score("95% coverage", 100 * summary->coverage95, round(1e4 * summary->coverage95_se) / 100,
                    "%");
}

static void print_tested(const gpfit_cv_summary *summary) {
    cli_print_fact("Tested", "%zu row%s of %s", summary->rows, summary->rows == 1 ? "" : "s",
                   summary->target);
}

static void print_summary(const gpfit_cv *cv, const gpfit_cv_summary *summary, const char *group) {
    gpfit_cv_summary output = GPFIT_INIT(gpfit_cv_summary);
    bool has_outputs = gpfit_cv_summarize_output(cv, 0, &output);
    const char *column = settings.forward ? settings.forward : group ? group : "";
    const char *manner = settings.forward ? "each forecast from the rows with an earlier "
                         : group          ? "grouped by "
                         : !settings.folds || summary->folds == summary->rows ? "leave-one-out"
                                                                              : "shuffled";
    if (!has_outputs)
        print_tested(summary);
    cli_print_fact("Folds", "%zu, %s%s%s", summary->folds, manner, column,
                   has_outputs ? ", with a row's targets held out together" : "");
    cli_print_fact("Parameters", "%s",
                   settings.refit ? "fitted anew for each fold"
                                  : "fitted to all rows (--refit keeps the tested rows out of the fit)");
    if (!has_outputs)
        print_scores(summary);
    for (size_t i = 0; gpfit_cv_summarize_output(cv, i, &output); i++) {
        putchar('\n');
        print_tested(&output);
        print_scores(&output);
    }
}

static int report(const cli *call, const gpfit_cv *cv, const gpfit_config *config) {
    gpfit_cv_summary summary = GPFIT_INIT(gpfit_cv_summary);
    gpfit_cv_summarize(cv, &summary);
    const char *target = gpfit_config_text(config, "data.target"); /* NULL for a list */
    cli_progress_clear();
    if (summary.unconverged)
        cli_note(call, "note: %zu of the fits stopped before converging; try a higher fit.max_iterations",
                 summary.unconverged);
    int exit_status = output_path ? save_predictions(cv, target ? target : "output") : CLI_DONE;
    if (output_path && cli_is_stdout(output_path))
        return exit_status;
    if (call->json)
        return print_json(cv, &summary) ? CLI_FAILED : exit_status;
    print_summary(cv, &summary, settings.group ? settings.group : gpfit_config_text(config, "data.group"));
    return exit_status;
}

static int run(cli *call, gpfit_config *config) {
    gpfit_cv *cv = NULL;
    gpfit_error error = GPFIT_INIT(gpfit_error);
    int exit_status = gpfit_cross_validate(&cv, config, NULL, &settings, &call->options, &error)
                          ? cli_fail(&error)
                          : report(call, cv, config);
    gpfit_cv_free(cv);
    return exit_status;
}

const cli_command command_cv = {
    .name = "cv",
    .summary = "cross-validate a model",
    .usage = "CONFIG\nDATA.csv --target COLUMN",
    .description =
        "Predicts each row without having seen it, and reports the RMSE, the negative log predictive "
        "density and the share of rows inside their 95% intervals, in the target's own units and with "
        "standard errors. By default the model is fitted once and the folds follow in closed form; "
        "--refit fits each fold anew, so that nothing leaks from the rows that are tested.",
    .examples = "gpfit cv configs/small.yaml\n"
                "gpfit cv configs/small.yaml --folds 10 --refit -o held-out.csv\n"
                "gpfit cv configs/co2.yaml --forward year",
    .options = options,
    .least_arguments = 1,
    .most_arguments = 1,
    .takes_config = true,
    .run_on_config = run,
    .output = &output_path,
};
