/* Asks a model for what a user would, so that whatever a reader let through gets used. */
#ifndef GPFIT_TESTS_USE_MODEL_H
#define GPFIT_TESTS_USE_MODEL_H

#include <string.h>

#include "tests/fuzz/fuzz.h"

static const gpfit_options on_one_thread = {
    .size = sizeof on_one_thread, .backend = GPFIT_BACKEND_CPU, .threads = 1};

static inline void predict_own_rows(gpfit_model *model) {
    gpfit_error error = GPFIT_INIT(gpfit_error);
    gpfit_points points = {.size = sizeof points, .table = gpfit_model_table(model)};
    size_t rows = gpfit_table_rows(points.table);
    double *results = calloc(2 * rows, sizeof *results);
    HOLDS(results);
    gpfit_prediction prediction = {.size = sizeof prediction, .mean = results, .sd = results + rows};
    if (succeeded(gpfit_model_predict(model, &points, &prediction, NULL, &error), &error))
        for (size_t row = 0; row < rows; row++)
            HOLDS(!(prediction.sd[row] < 0));
    free(results);
}

static inline void use_model(gpfit_model *model) {
    gpfit_error error = GPFIT_INIT(gpfit_error);
    gpfit_parameter item = GPFIT_INIT(gpfit_parameter);
    for (size_t i = 0; gpfit_model_parameter(model, i, &item); i++)
        HOLDS(item.name[0]);
    gpfit_input input = GPFIT_INIT(gpfit_input);
    for (size_t i = 0; gpfit_model_input(model, i, &input); i++)
        HOLDS(input.name[0]);
    succeeded(gpfit_model_evaluate(model, &error), &error);
    predict_own_rows(model);

    char *text = NULL;
    gpfit_model *again = NULL;
    if (succeeded(gpfit_model_to_string(model, &text, &error), &error) &&
        gpfit_model_from_string(&again, text, strlen(text), &on_one_thread, &error)) {
        fprintf(stderr, "a saved model does not load: %s\n", error.message);
        abort();
    }
    gpfit_model_free(again);
    gpfit_free(text);
}

#endif
