/* A model's figures, for people and as JSON. */
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "app/cli/model/model.h"

enum { PAGE_WIDTH = 100, LABEL_WIDTH = 25, NUMBER_WIDTH = 12 };

void cli_print_paragraph(const char *label, const char *text) {
    int indent = cli_text_width(label), column = indent;
    char *copy = cli_format("%s", text), *rest = copy;
    fputs(label, stdout);
    for (const char *word; (word = strsep(&rest, " "));) {
        int width = cli_text_width(word);
        if (column > indent && column + 1 + width > PAGE_WIDTH) {
            printf("\n%*s", indent, "");
            column = indent;
        }
        column += (column > indent && putchar(' ')) + width;
        fputs(word, stdout);
    }
    putchar('\n');
    free(copy);
}

void cli_print_fact(const char *label, const char *format, ...) {
    va_list values;
    va_start(values, format);
    cli_print_padded(label, LABEL_WIDTH);
    vprintf(format, values);
    putchar('\n');
    va_end(values);
}

/* As a place's three axes do. */
static bool repeats_last_input(const gpfit_model *model, size_t index) {
    return index > 0 &&
           !strcmp(gpfit_model_kernel_input(model, index), gpfit_model_kernel_input(model, index - 1));
}

void cli_print_subject(const gpfit_model *model) {
    gpfit_summary summary = cli_summary(model);
    gpfit_output output = GPFIT_INIT(gpfit_output);
    for (size_t i = 0; gpfit_model_output(model, i, &output); i++)
        printf("Target: %s%s, %zu row%s\n", output.name, output.log_target ? " (by its logarithm)" : "",
               output.rows, output.rows == 1 ? "" : "s");
    if (cli_names_likelihood(&summary))
        printf("Likelihood: %s%s%s\n", summary.likelihood,
               *summary.positive_class ? ", for the probability of " : "", summary.positive_class);
    cli_text names;
    if (gpfit_model_class_count(model)) {
        cli_text_open(&names);
        for (size_t k = 0; k < gpfit_model_class_count(model); k++)
            fprintf(names.stream, "%s%s", k ? ", " : "", gpfit_model_class(model, k));
        char *classes = cli_text_close(&names);
        cli_print_paragraph("Classes: ", classes);
        free(classes);
    }
    cli_text_open(&names);
    for (size_t i = 0; i < gpfit_model_kernel_input_count(model); i++)
        if (!repeats_last_input(model, i))
            fprintf(names.stream, "%s%s", i ? ", " : "", gpfit_model_kernel_input(model, i));
    char *inputs = cli_text_close(&names);
    cli_print_paragraph("Inputs: ", *inputs ? inputs : "none");
    free(inputs);
}

static void print_parameter(const gpfit_model *model, const gpfit_parameter *parameter,
                            parameter_detail detail) {
    int digits = strcmp(parameter->kind, "at") == 0 ? 6 : 3; /* of a bound, which may be a year */
    printf("%*.5g", NUMBER_WIDTH, parameter->value);
    if (detail != SHOW_VALUES && parameter->fixed)
        printf("%*s", (detail == SHOW_BOUNDS ? 2 : 1) * NUMBER_WIDTH, "");
    else if (detail == SHOW_GRADIENTS)
        printf("%*.4g", NUMBER_WIDTH, parameter->gradient);
    else if (detail == SHOW_BOUNDS)
        printf("%*.*g%*.*g", NUMBER_WIDTH, digits, parameter->lower, NUMBER_WIDTH, digits, parameter->upper);
    char *own = cli_own_units(model, parameter), *errors = cli_describe_errors(model, parameter);
    printf("%s%s", *own ? "  " : "", own);
    if (parameter->fixed || *errors)
        printf("  (%s)", parameter->fixed ? "fixed" : errors);
    putchar('\n');
    free(own);
    free(errors);
}

void cli_print_parameters(const gpfit_model *model, parameter_detail detail) {
    size_t count = gpfit_model_parameter_count(model);
    int width = cli_text_width("parameter");
    for (size_t i = 0; i < count; i++)
        width = (int)fmax(width, cli_text_width(cli_parameter(model, i).name));

    printf("\n%-*s%*s", width, "parameter", NUMBER_WIDTH, "value");
    if (detail == SHOW_GRADIENTS)
        printf("%*s", NUMBER_WIDTH, "gradient");
    if (detail == SHOW_BOUNDS)
        printf("%*s%*s", NUMBER_WIDTH, "from", NUMBER_WIDTH, "to");
    puts(detail == SHOW_VALUES ? "  in own units (standard error, 95% interval)" : "  in own units");
    for (size_t i = 0; i < count; i++) {
        gpfit_parameter parameter = cli_parameter(model, i);
        cli_print_padded(parameter.name, width);
        print_parameter(model, &parameter, detail);
    }
    putchar('\n');
}

void cli_print_likelihood(const gpfit_model *model, const gpfit_summary *summary) {
    char sizes[256];
    if (cli_describe_inference(sizes, model))
        cli_print_fact("Inference", "%s", sizes);
    cli_print_fact("Log marginal likelihood", "%.3f", summary->log_marginal_likelihood);
    if (summary->own_log_marginal_likelihood != summary->log_marginal_likelihood)
        cli_print_fact("  in own units", "%.3f", summary->own_log_marginal_likelihood);
    if (summary->log_prior != 0)
        cli_print_fact("Log posterior", "%.3f (log prior %.3f)",
                       summary->log_marginal_likelihood + summary->log_prior, summary->log_prior);
    if (summary->jitter > 0)
        cli_print_fact("Jitter", "%.3g, added to the diagonal", summary->jitter);
}

static json_t *inference_json(const gpfit_model *model) {
    gpfit_inference used = GPFIT_INIT(gpfit_inference);
    gpfit_model_inference(model, &used);
    json_t *json = json_pack("{ss ss}", "method", used.method, "solver", used.solver);
    if (used.block)
        cli_json_add(json, "{sI sI sI sI so}", "block", (json_int_t)used.block, "neighbours",
                     (json_int_t)used.neighbours, "inducing", (json_int_t)used.inducing,
                     "prediction_neighbours", (json_int_t)used.prediction_neighbours, "estimated_loss",
                     cli_json_number(used.estimated_loss));
    else if (used.inducing)
        cli_json_add(json, "{sI so}", "inducing", (json_int_t)used.inducing, "estimated_loss",
                     cli_json_number(used.estimated_loss));
    return json;
}

const char *cli_describe_inference(char text[static 256], const gpfit_model *model) {
    gpfit_inference used = GPFIT_INIT(gpfit_inference);
    gpfit_model_inference(model, &used);
    int length = snprintf(
        text, 256,
        "%s, in blocks of %zu rows given %zu neighbours; predictions from %zu rows and %zu inducing points",
        used.solver, used.block, used.neighbours, used.prediction_neighbours, used.inducing);
    if (!used.block)
        length = snprintf(text, 256, "%s, of up to %zu columns", used.solver, used.inducing);
    if (!isnan(used.estimated_loss))
        snprintf(text + length, 256 - (size_t)length, "; about %.2g nats lost for a row",
                 used.estimated_loss);
    return used.block || used.inducing ? text : NULL;
}

json_t *cli_evaluation_json(const gpfit_model *model) {
    gpfit_summary summary = cli_summary(model);
    json_t *parameters = json_object();
    for (size_t i = 0; i < gpfit_model_parameter_count(model); i++) {
        gpfit_parameter parameter = cli_parameter(model, i);
        if (parameter.fixed)
            continue;
        json_object_set_new(parameters, parameter.name,
                            json_pack("{so so so}", "value", cli_json_number(parameter.value), "gradient",
                                      cli_json_number(parameter.gradient), "own_value",
                                      cli_json_number(parameter.own_value)));
        if (summary.fitted || !isnan(parameter.own_se) || !strcmp(parameter.kind, "slope"))
            json_object_update_new(json_object_get(parameters, parameter.name), cli_errors_json(&parameter));
    }
    json_t *result =
        json_pack("{sI ss so so so so}", "rows", (json_int_t)summary.rows, "backend", summary.backend,
                  "log_marginal_likelihood", cli_json_number(summary.log_marginal_likelihood), "log_prior",
                  cli_json_number(summary.log_prior), "jitter", cli_json_number(summary.jitter), "parameters",
                  parameters);
    cli_json_add(result, "{ss so}", "likelihood", summary.likelihood, "own_log_marginal_likelihood",
                 cli_json_number(summary.own_log_marginal_likelihood));
    cli_json_add(result, "{so}", "inference", inference_json(model));
    if (*summary.positive_class)
        cli_json_add(result, "{ss}", "positive_class", summary.positive_class);
    for (size_t k = 0; k < gpfit_model_class_count(model); k++) {
        if (k == 0)
            cli_json_add(result, "{s[]}", "classes");
        json_array_append_new(json_object_get(result, "classes"), json_string(gpfit_model_class(model, k)));
    }
    return result;
}

json_t *cli_inputs_json(const gpfit_model *model) {
    json_t *inputs = json_array();
    for (size_t i = 0; i < gpfit_model_kernel_input_count(model); i++)
        if (!repeats_last_input(model, i))
            json_array_append_new(inputs, json_string(gpfit_model_kernel_input(model, i)));
    return inputs;
}
