#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "app/cli/model/model.h"

static gpfit_kernel_search_settings settings = GPFIT_INIT(gpfit_kernel_search_settings);
static const char *output_path;
static double seconds = NAN;
static int score;
static cli_list leaves;

static const cli_option options[] = {
    {"output", 'o', "CONFIG2", "Write the config with the kernel that was found to this file",
     .text = &output_path},
    {"score", 0, "bic|loo", "Compare kernels by BIC (default), or by leave-one-out density",
     .choice = &score},
    {"seconds", 0, "S", "Stop after this long (default: 100, unless --fits is given)", .number = &seconds},
    {"fits", 0, "N", "Stop after this many fits", .count = &settings.max_fits, .least = 1},
    {"terms", 0, "N", "Allow at most this many terms (default: 8)", .count = &settings.max_terms, .least = 1},
    {"rows", 0, "N", "Search on a random N rows of a longer table (default: 600)",
     .count = &settings.max_rows, .least = 1},
    {"leaf", 0, "TYPE", "Use only the given leaves for numeric inputs; may be repeated", .list = &leaves},
    {0}};

/* A column's name may hold what YAML takes for a line break, or refuses: neither may end a comment. */
static void print_comment(FILE *stream, const gpfit_kernel_term *term) {
    fprintf(stream, "#   %s: ", term->name);
    for (const unsigned char *c = (const unsigned char *)term->description; *c; c++) {
        size_t control = *c < ' ' || *c == 0x7f                                  ? 1
                         : c[0] == 0xc2 && c[1] < 0xa0                           ? 2
                         : c[0] == 0xe2 && c[1] == 0x80 && (c[2] & 0xfe) == 0xa8 ? 3
                                                                                 : 0;
        fputc(control ? ' ' : *c, stream);
        c += control ? control - 1 : 0;
    }
    fprintf(stream, " (sd %.3g)\n", term->sd);
}

/* Returns the exit status, with the text in *page. */
static int config_page(const gpfit_kernel_search *search, char **page) {
    gpfit_error error = GPFIT_INIT(gpfit_error);
    gpfit_config *config = NULL;
    char *yaml = NULL;
    bool failed = gpfit_config_copy(&config, gpfit_kernel_search_config(search), &error) ||
                  cli_repoint_data(config, output_path, &error) ||
                  gpfit_config_to_yaml(config, &yaml, &error);
    gpfit_config_free(config);
    if (failed)
        return cli_fail(&error);
    cli_text text;
    cli_text_open(&text);
    fputs("# A kernel from gpfit find-kernel, starting at its fitted values.\n", text.stream);
    gpfit_kernel_term term = GPFIT_INIT(gpfit_kernel_term);
    for (size_t i = 0; gpfit_kernel_search_term(search, i, &term); i++)
        print_comment(text.stream, &term);
    fputs(yaml, text.stream);
    gpfit_free(yaml);
    *page = cli_text_close(&text);
    return CLI_DONE;
}

static json_t *terms_json(const gpfit_kernel_search *search) {
    json_t *terms = json_array();
    gpfit_kernel_term term = GPFIT_INIT(gpfit_kernel_term);
    for (size_t i = 0; gpfit_kernel_search_term(search, i, &term); i++) {
        json_t *inputs = json_array();
        for (size_t k = 0; k < term.input_count; k++)
            json_array_append_new(inputs, json_string(term.inputs[k]));
        json_array_append_new(terms,
                              json_pack("{ss ss ss so so so}", "name", term.name, "formula", term.formula,
                                        "description", term.description, "inputs", inputs, "period",
                                        cli_json_number(term.period), "sd", cli_json_number(term.sd)));
    }
    return terms;
}

static int print_json(const gpfit_kernel_search *search, const gpfit_kernel_search_summary *summary,
                      const char *page) {
    json_t *result = json_object(), *steps = json_array();
    gpfit_kernel_step step = GPFIT_INIT(gpfit_kernel_step);
    for (size_t i = 0; gpfit_kernel_search_step(search, i, &step); i++)
        json_array_append_new(steps, json_pack("{ss so sI}", "formula", step.formula, "score",
                                               cli_json_number(step.score), "fits", (json_int_t)step.fits));
    cli_json_add(result, "{ss so so}", "formula", summary->formula, "terms", terms_json(search), "noise_sd",
                 cli_json_number(summary->noise_sd));
    cli_json_add(result, "{sI sI so so}", "rows", (json_int_t)summary->rows, "parameter_count",
                 (json_int_t)summary->parameters, "log_marginal_likelihood",
                 cli_json_number(summary->log_marginal_likelihood), "bic", cli_json_number(summary->bic));
    cli_json_add(result, "{so so sb ss}", "loo_rmse", cli_json_number(summary->loo_rmse), "loo_nlpd",
                 cli_json_number(summary->loo_nlpd), "finished", summary->finished, "stop_reason",
                 summary->stop_reason);
    cli_json_add(result, "{sI sI sf so ss}", "fits", (json_int_t)summary->fits, "evaluations",
                 (json_int_t)summary->evaluations, "seconds", summary->seconds, "steps", steps, "config",
                 page);
    return cli_print_json(result);
}

static void print_summary(const gpfit_kernel_search *search, const gpfit_kernel_search_summary *summary) {
    gpfit_kernel_step step = GPFIT_INIT(gpfit_kernel_step);
    printf("%10s  %s\n", score == GPFIT_SCORE_BIC ? "BIC" : "LOO NLPD", "kernel");
    for (size_t i = 0; gpfit_kernel_search_step(search, i, &step); i++)
        printf("%10.*f  %s\n", score == GPFIT_SCORE_BIC ? 1 : 4, step.score, step.formula);
    putchar('\n');
    gpfit_kernel_term term = GPFIT_INIT(gpfit_kernel_term);
    for (size_t i = 0; gpfit_kernel_search_term(search, i, &term); i++)
        printf("%-14s sd %-9.3g %s\n", term.name, term.sd, term.description);
    if (!isnan(summary->noise_sd))
        printf("%-14s sd %.3g\n", "noise", summary->noise_sd);
    putchar('\n');
    cli_print_fact("Leave-one-out error", "RMSE %.4g", summary->loo_rmse);
    cli_print_fact("Stopped", "%s", summary->stop_reason);
    cli_print_fact("Work", "%zu fit%s, %.1f s", summary->fits, summary->fits == 1 ? "" : "s",
                   summary->seconds);
}

static int report(const cli *call, const gpfit_kernel_search *search) {
    gpfit_kernel_search_summary summary = GPFIT_INIT(gpfit_kernel_search_summary);
    gpfit_kernel_search_summarize(search, &summary);
    cli_progress_clear();
    char *page = NULL;
    int exit_status = config_page(search, &page);
    if (!page)
        return exit_status;
    gpfit_error error = GPFIT_INIT(gpfit_error);
    bool to_file = !cli_is_stdout(output_path);
    if (to_file && gpfit_write_file(output_path, page, strlen(page), &error))
        exit_status = cli_fail(&error);
    if (call->json) {
        exit_status = print_json(search, &summary, page) ? CLI_FAILED : exit_status;
    } else if (to_file && !exit_status) {
        print_summary(search, &summary);
        cli_note(call, "saved the config to %s", output_path);
    } else { /* also when the file could not be written, so that the search is not lost */
        fputs(page, stdout);
        cli_note(call, "stopped after %zu fits: %s", summary.fits, summary.stop_reason);
    }
    if (!summary.finished)
        cli_note(
            call,
            "note: the search was cut short; more --seconds or --fits, or fewer --rows, let it go further");
    free(page);
    return exit_status;
}

static int run(cli *call, gpfit_config *config) {
    if (seconds <= 0)
        return cli_error(CLI_BAD_USAGE, "--seconds must be positive, not %g", seconds);
    settings.max_seconds = isnan(seconds) ? 0 : seconds;
    settings.score = (gpfit_kernel_score)score;
    settings.leaves = leaves.items;
    settings.leaf_count = leaves.count;

    gpfit_kernel_search *search = NULL;
    gpfit_error error = GPFIT_INIT(gpfit_error);
    int exit_status = gpfit_find_kernel(&search, config, NULL, &settings, &call->options, &error)
                          ? cli_fail(&error)
                          : report(call, search);
    gpfit_kernel_search_free(search);
    return exit_status;
}

const cli_command command_find_kernel = {
    .name = "find-kernel",
    .summary = "find a kernel that suits the data",
    .usage = "CONFIG\nDATA.csv --target COLUMN",
    .description =
        "Searches greedily over sums and products of leaves and groups of inputs, and writes an ordinary "
        "config that describes each term in a line. Without -o the config goes to standard output. Any "
        "kernel in CONFIG is ignored. Ctrl-C stops early and keeps the best kernel so far.",
    .examples = "gpfit find-kernel datasets/co2.csv --target co2 -o found.yaml\n"
                "gpfit find-kernel configs/small.yaml --score loo --leaf matern52 --leaf linear",
    .options = options,
    .least_arguments = 1,
    .most_arguments = 1,
    .takes_config = true,
    .interruptible = true,
    .run_on_config = run,
    .output = &output_path,
};
