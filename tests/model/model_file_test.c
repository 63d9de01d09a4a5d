/* Model files: the stored format still opens, and damage is an error. */
#include "core/model/model_file.h"

#include "tests/model/support.h"

#define FIXTURE GPFIT_SOURCE_DIR "/tests/model/fixtures/version-1.json"
#define DEFAULT_MODEL_FIXTURE GPFIT_SOURCE_DIR "/tests/model/fixtures/version-1-default.json"

static json_t *read_fixture(void) {
    json_t *json = json_load_file(FIXTURE, 0, NULL);
    require(json);
    return json;
}

/* The expected values come from the textbook formulas in NumPy, at the stored parameters. */
static void check_fixture(const char *path, double mean, double sd) {
    gpfit_model *model;
    succeed(gpfit_model_load(&model, path, NULL, &error));
    gpfit_table *row = table_of("lr,solver,layers,day,decay\n0.02,sgd,3,2024-09-01,\n");
    gpfit_points points = {.size = sizeof points, .table = row};
    forecast at;
    gpfit_prediction wanted = {.size = sizeof wanted, .mean = &at.mean, .sd = &at.sd};
    succeed(gpfit_model_predict(model, &points, &wanted, NULL, &error));
    gpfit_table_free(row);
    assert_close(at.mean, mean, 1e-9);
    assert_close(at.sd, sd, 1e-9);
    gpfit_summary stored = summary_of(model);
    assert_true(stored.fitted && stored.converged && stored.rows == 9);
    succeed(gpfit_model_set_parameter(model, "mean", parameter_named(model, "mean").value, &error));
    succeed(gpfit_model_evaluate(model, &error));
    assert_close(summary_of(model).log_marginal_likelihood, stored.log_marginal_likelihood, 1e-9);
    gpfit_model_free(model);
}

static void version_1_still_predicts_the_same(void **state) {
    (void)state;
    check_fixture(FIXTURE, 0.812242595416, 0.214518158922);
    check_fixture(DEFAULT_MODEL_FIXTURE, 0.930314169708, 0.198491262078);
}

static void check_unread_column(const char *yaml, const char *rows) {
    gpfit_model *model = model_of_csv(yaml, rows), *loaded;
    gpfit_table *more = table_of("x,later,y\n3,7,2\n");
    char *text;
    succeed(gpfit_model_add_rows(model, more, NULL, &error));
    succeed(gpfit_model_to_string(model, &text, &error));
    succeed(gpfit_model_from_string(&loaded, text, strlen(text), NULL, &error));
    assert_int_equal(gpfit_model_input_count(loaded), 1);
    gpfit_free(text);
    gpfit_table_free(more);
    gpfit_model_free(loaded);
    gpfit_model_free(model);
}

static void unread_columns_stay_out_after_loading(void **state) {
    (void)state;
    check_unread_column("data: {target: y}", "x,later,y\n1,,1\n2,,3\n");
    check_unread_column("{data: {target: y, inputs: [x, later]}, kernel: rbf}", "x,later,y\n1,a,1\n2,b,3\n");
}

static void a_round_trip_changes_no_bit(void **state) {
    (void)state;
    gpfit_model *model =
        model_of_csv("data: {target: y, inputs: [x, c]}",
                     "x,c,secret,y\n0.1,a,hidden,1\n0.2,b,hidden,\n0.4,a,hidden,3\n0.7,b,hidden,2\n");
    gpfit_table *more = table_of("y,c,x\n5,new,1.9\n");
    for (int round = 0; round < 3; round++) { /* as made, fitted, and with a row outside the transforms */
        if (round == 1)
            succeed(gpfit_model_fit(model, NULL, &error));
        if (round == 2)
            succeed(gpfit_model_add_rows(model, more, NULL, &error));
        char *text, *again;
        gpfit_model *loaded;
        succeed(gpfit_model_to_string(model, &text, &error));
        succeed(gpfit_model_from_string(&loaded, text, strlen(text), NULL, &error));
        succeed(gpfit_model_to_string(loaded, &again, &error));
        assert_string_equal(text, again);
        assert_null(strstr(text, "hidden"));
        assert_true(predict_at(loaded, (double[]){0.3, 1}).upper ==
                    predict_at(model, (double[]){0.3, 1}).upper);
        gpfit_free(text);
        gpfit_free(again);
        gpfit_model_free(loaded);
    }
    gpfit_table_free(more);
    gpfit_model_free(model);
}

static void truncation_is_an_error_but_reformatting_is_not(void **state) {
    (void)state;
    json_t *json = read_fixture();
    char *text = json_dumps(json, JSON_SORT_KEYS | JSON_INDENT(4));
    require(text);
    gpfit_model *model;
    for (size_t length = 0; length < strlen(text); length += 97)
        refuse(gpfit_model_from_string(&model, text, length, NULL, &error), "cut short");
    succeed(gpfit_model_from_string(&model, text, strlen(text), NULL, &error));
    gpfit_model_free(model);
    free(text);
    json_decref(json);
}

static void edits_and_other_files_are_named(void **state) {
    (void)state;
    json_t *json = read_fixture();
    gpfit_model *model;
    json_object_set_new(json_array_get(json_object_get(json, "parameters"), 0), "value", json_real(2));
    refuse(model_from_json(&model, json, "m.json", NULL, &error), "m.json: the model has been edited");
    json_object_set_new(json, "version", json_integer(MODEL_FILE_VERSION + 1));
    refuse(model_from_json(&model, json, "m.json", NULL, &error), "upgrade gpfit");
    refuse(gpfit_model_from_string(&model, "[1]", 3, NULL, &error), "not a gpfit model");
    json_decref(json);
}

/* Returns whether it was refused. What loads must be usable, or fail with a message. */
static bool try_resealed(json_t *document) {
    char checksum[CHECKSUM_SIZE];
    model_file_checksum(checksum, document);
    json_t *sealed = json_copy(document);
    json_object_set_new(sealed, "checksum", json_string(checksum));
    gpfit_model *model;
    gpfit_error error = GPFIT_INIT(gpfit_error);
    gpfit_status status = model_from_json(&model, sealed, "m.json", NULL, &error);
    assert_true(status == GPFIT_OK || (status == GPFIT_BAD_INPUT && !model && error.message[0]));
    gpfit_leave_one_out scores = GPFIT_INIT(gpfit_leave_one_out);
    if (model && gpfit_model_leave_one_out(model, &scores, &error))
        assert_int_equal(error.status, GPFIT_FAILED);
    gpfit_model_free(model);
    json_decref(sealed);
    return status != GPFIT_OK;
}

/* Replaces each value below `node` in turn with each wrong one; of a list, only the first two. */
static size_t spoil(json_t *document, json_t *node, const json_t *wrong_values) {
    size_t refused = 0;
    void *entry = json_object_iter(node);
    for (size_t i = 0; entry || (i < 2 && i < json_array_size(node)); i++) {
        json_t *original = json_incref(entry ? json_object_iter_value(entry) : json_array_get(node, i));
        for (size_t k = 0; k <= json_array_size(wrong_values); k++) {
            json_t *value = k < json_array_size(wrong_values) ? json_array_get(wrong_values, k) : original;
            assert_int_equal(
                entry ? json_object_iter_set(node, entry, value) : json_array_set(node, i, value), 0);
            refused += value != original && try_resealed(document);
        }
        refused += spoil(document, original, wrong_values);
        json_decref(original);
        entry = entry ? json_object_iter_next(node, entry) : NULL;
    }
    return refused;
}

static void wrong_values_never_crash_even_with_a_right_checksum(void **state) {
    (void)state;
    json_t *json = read_fixture(), *wrong = json_loads("[null, -1, 0, 1e308, \"x\", [], {}]", 0, NULL);
    assert_false(try_resealed(json));
    assert_true(spoil(json, json, wrong) > 200);
    json_decref(wrong);
    json_decref(json);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(version_1_still_predicts_the_same),
        cmocka_unit_test(unread_columns_stay_out_after_loading),
        cmocka_unit_test(a_round_trip_changes_no_bit),
        cmocka_unit_test(truncation_is_an_error_but_reformatting_is_not),
        cmocka_unit_test(edits_and_other_files_are_named),
        cmocka_unit_test(wrong_values_never_crash_even_with_a_right_checksum),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
