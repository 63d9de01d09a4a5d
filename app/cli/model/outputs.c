/* What a summary says of a model with several targets. */
#include <math.h>
#include <stdlib.h>

#include "app/cli/model/model.h"

enum { COLUMN = 9 };

typedef struct {
    size_t count;
    gpfit_leave_one_out *scores; /* only the totals are still good */
    double *correlations;
} output_figures;

static gpfit_status figures_find(output_figures *self, gpfit_model *model, gpfit_error *error) {
    size_t count = gpfit_model_output_count(model);
    *self = (output_figures){count, cli_allocate(count, sizeof *self->scores),
                             cli_allocate(count * count, sizeof(double))};
    gpfit_status status = gpfit_model_output_correlations(model, self->correlations, error);
    for (size_t i = 0; !status && i < count; i++) {
        self->scores[i].size = sizeof *self->scores;
        status = gpfit_model_output_leave_one_out(model, i, &self->scores[i], error);
    }
    return status;
}

static void figures_release(output_figures *self) {
    free(self->scores);
    free(self->correlations);
}

static int column_width(const gpfit_model *model, size_t output) {
    int width = cli_text_width(cli_target(model, output).name);
    return 2 + (width > 5 ? width : 5);
}

gpfit_status cli_print_outputs(gpfit_model *model, gpfit_error *error) {
    output_figures all;
    gpfit_status status = figures_find(&all, model, error);
    bool has_intervals = !isnan(all.scores->coverage95);
    int width = cli_text_width("target");
    for (size_t i = 0; i < all.count; i++)
        width = column_width(model, i) > width ? column_width(model, i) : width;
    if (!status) {
        puts("\nEach value predicted from all the others, and the fitted correlations:\n");
        printf("%-*s%*s%*s%*s%*s  ", width, "target", COLUMN, "rows", COLUMN + 2, "RMSE", COLUMN + 2,
               "own sd", COLUMN + 1, has_intervals ? "coverage" : "log loss");
        for (size_t i = 0; i < all.count; i++) {
            const char *name = cli_target(model, i).name;
            printf("%*s%s", column_width(model, i) - cli_text_width(name), "", name);
        }
        putchar('\n');
    }
    for (size_t i = 0; !status && i < all.count; i++) {
        gpfit_output output = cli_target(model, i);
        cli_print_padded(output.name, width);
        printf("%*zu%*.4g%*.4g", COLUMN, output.rows, COLUMN + 2, all.scores[i].rmse, COLUMN + 2,
               output.deviation);
        if (has_intervals)
            printf("%*.1f%%  ", COLUMN, 100 * all.scores[i].coverage95);
        else
            printf("%*.3f  ", COLUMN + 1, all.scores[i].nlpd);
        for (size_t k = 0; k < all.count; k++)
            printf("%*.2f", column_width(model, k), all.correlations[i * all.count + k]);
        putchar('\n');
    }
    figures_release(&all);
    return status;
}

gpfit_status cli_add_outputs_json(json_t *result, gpfit_model *model, gpfit_error *error) {
    output_figures all;
    gpfit_status status = figures_find(&all, model, error);
    json_t *outputs = json_object(), *correlations = json_object();
    for (size_t i = 0; !status && i < all.count; i++) {
        json_t *row = json_object();
        for (size_t k = 0; k < all.count; k++)
            json_object_set_new(row, cli_target(model, k).name,
                                cli_json_number(all.correlations[i * all.count + k]));
        gpfit_output output = cli_target(model, i);
        json_object_set_new(correlations, output.name, row);
        json_object_set_new(outputs, output.name,
                            json_pack("{sI so so so}", "rows", (json_int_t)output.rows, "loo_rmse",
                                      cli_json_number(all.scores[i].rmse), "loo_nlpd",
                                      cli_json_number(all.scores[i].nlpd), "loo_coverage95",
                                      cli_json_number(all.scores[i].coverage95)));
        if (*output.positive_class)
            cli_json_add(json_object_get(outputs, output.name), "{ss}", "positive_class",
                         output.positive_class);
    }
    cli_json_add(result, "{so so}", "outputs", outputs, "correlations", correlations);
    figures_release(&all);
    return status;
}
