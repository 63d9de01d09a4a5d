/* Reading, editing and writing configs. */
#include "core/config/values.h"
#include "tests/config/fixture.h"

static gpfit_config *parse(const char *yaml) {
    gpfit_config *config = NULL;
    require(gpfit_config_parse(&config, yaml, NULL, NULL) == GPFIT_OK);
    return config;
}

static void assert_reads(const gpfit_config *config, const char *expected) {
    char *line = NULL;
    require(doc_write(&line, config_root(config), DOC_LINE, NULL) == GPFIT_OK);
    assert_string_equal(line, expected);
    free(line);
}

static void merges_yield_to_own_keys_and_to_earlier_ones(void **state) {
    (void)state;
    gpfit_config *config = parse("a: &a {x: 1, y: 2}\nb: &b {y: 3, z: 4}\nc: {<<: [*a, *b], x: 5}");
    assert_reads(config, "{a: {x: 1, y: 2}, b: {y: 3, z: 4}, c: {y: 2, z: 4, x: 5}}");
    gpfit_config_free(config);
}

static void setting_a_key(void **state) {
    (void)state;
    static const char *const cases[][4] = {
        {"", "fit.starts", "1", "{fit: {starts: 1}}"},
        {"k: [a, {b: 1}]", "k.1.b", "[2, 3]", "{k: [a, {b: [2, 3]}]}"},
        {"a: &a {x: 1}\nb: *a", "b.x", "2", "{a: {x: 1}, b: {x: 2}}"},
        {"noise: 0.1", "noise.fixed", "true", "{noise: {value: 0.1, fixed: true}}"},
        {"noise: 0.1", "noise.sd", "2", "{noise: {sd: 2}}"},
        {"noise: {value: 0.1, fixed: true}", "noise.value", "2", "{noise: {value: 2, fixed: true}}"},
        {"l: [1, 2]", "l.fixed", "true", "{l: {value: [1, 2], fixed: true}}"},
        {"kernel: rbf", "kernel.ard", "false", "{kernel: {rbf: null, ard: false}}"},
        {"kernel: rbf", "kernel", "", "{kernel: null}"},
        {"", "space.\"a.b\".log", "true", "{space: {a.b: {log: true}}}"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        gpfit_config *config = parse(cases[i][0]);
        assert_int_equal(gpfit_config_set(config, cases[i][1], cases[i][2], NULL), GPFIT_OK);
        assert_reads(config, cases[i][3]);
        gpfit_config_free(config);
    }
}

static void a_failed_edit_changes_nothing(void **state) {
    (void)state;
    static const char *const cases[][3] = {{"k.2", "1", "not an item of a list of 2"},
                                           {"k.x", "1", "not an item"},
                                           {"a..b", "1", "not a dotted key"},
                                           {"\"a", "1", "not a dotted key"},
                                           {"a", "[1", "not valid YAML"}};
    gpfit_config *config = parse("k: [a, b]");
    for (size_t i = 0; i < COUNT(cases); i++) {
        gpfit_error error = GPFIT_INIT(gpfit_error);
        assert_int_equal(gpfit_config_set(config, cases[i][0], cases[i][1], &error), GPFIT_BAD_INPUT);
        assert_non_null(strstr(error.message, cases[i][2]));
        assert_reads(config, "{k: [a, b]}");
    }
    gpfit_config_free(config);
}

static void any_name_survives_copying_and_writing(void **state) {
    (void)state;
    static const char *const names[] = {"null",        "",      "a: b", "[x]", "*y",   " pad ",
                                        "2024",        "true",  "<<",   "#",   "-",    "two\nlines",
                                        "it's \"so\"", "größe", "a, b", "~",   "\x01", "\xf0\x9f\x98\x80"};
    gpfit_config *config = parse(""), *copy = NULL;
    require(gpfit_config_set_texts(config, "data.inputs", names, COUNT(names), NULL) == GPFIT_OK);
    require(gpfit_config_copy(&copy, config, NULL) == GPFIT_OK);
    gpfit_config_free(config);
    char *yaml = NULL;
    require(gpfit_config_to_yaml(copy, &yaml, NULL) == GPFIT_OK);
    config = parse(yaml);
    for (size_t i = 0; i < COUNT(names); i++) {
        char key[32];
        snprintf(key, sizeof key, "data.inputs.%zu", i);
        require(gpfit_config_text(config, key));
        assert_string_equal(gpfit_config_text(config, key), names[i]);
    }
    free(yaml);
    gpfit_config_free(config);
    gpfit_config_free(copy);
}

static void a_page_is_laid_out_for_people(void **state) {
    (void)state;
    const char *page = "data: {file: a.csv, target: y}\n"
                       "kernel:\n"
                       "  sum:\n"
                       "  - {rbf: [a, b], lengthscale: 2}\n"
                       "  - {periodic: a, period: {value: 1, fixed: true}}\n";
    gpfit_config *config = parse(page);
    char *yaml = NULL;
    require(gpfit_config_to_yaml(config, &yaml, NULL) == GPFIT_OK);
    assert_string_equal(yaml, page);
    free(yaml);
    gpfit_config_free(config);
}

static void numbers_read_back_exactly(void **state) {
    (void)state;
    static const double values[] = {0, -1.5, 1e-6, 1.0 / 3, 1e300, INFINITY, -INFINITY};
    arena memory = {0};
    for (size_t i = 0; i < COUNT(values); i++) {
        double value = NAN;
        assert_true(doc_is_number(doc_new_number(&memory, values[i]), &value) && value == values[i]);
    }
    arena_free(&memory);
}

static void assert_data_path(const gpfit_config *config, const char *expected) {
    char *path = NULL;
    require(gpfit_config_data_path(config, &path, NULL) == GPFIT_OK);
    assert_string_equal(path, expected);
    free(path);
}

static void the_data_file_is_relative_to_the_config_unless_replaced(void **state) {
    (void)state;
    gpfit_config *config = NULL;
    require(gpfit_config_read(&config, GPFIT_SOURCE_DIR "/configs/co2.yaml", NULL) == GPFIT_OK);
    require(gpfit_config_set(config, "data.file", "a.csv", NULL) == GPFIT_OK);
    assert_data_path(config, GPFIT_SOURCE_DIR "/configs/a.csv");
    require(gpfit_config_set(config, "data.file", "/b.csv", NULL) == GPFIT_OK);
    assert_data_path(config, "/b.csv");
    require(gpfit_config_set_data_file(config, "c.csv", NULL) == GPFIT_OK);
    assert_data_path(config, "c.csv");
    gpfit_config_free(config);

    gpfit_error error = GPFIT_INIT(gpfit_error);
    assert_int_equal(gpfit_config_read(&config, GPFIT_SOURCE_DIR "/configs", &error), GPFIT_BAD_INPUT);
    assert_non_null(strstr(error.message, "cannot read"));
}

static void a_space_is_ordered_by_its_conditions(void **state) {
    (void)state;
    gpfit_config *config =
        parse("goal: maximize\n"
              "space:\n"
              "  width: {range: [8, 64], integer: true, when: {layers: [2, 3], deep: TRUE}}\n"
              "  layers: {range: [1, 3], integer: true}\n"
              "  deep: {choices: [false, true]}\n"
              "constraints: {latency: {max: 20}}\n");
    arena memory = {0};
    config_settings settings;
    require(config_read_settings(&settings, &memory, config, NULL) == GPFIT_OK);
    const search_space *space = &settings.space;
    assert_int_equal(space->goals->kind, GOAL_MAXIMIZE);
    assert_memory_equal(space->order, ((size_t[]){1, 2, 0}), 3 * sizeof(size_t));
    assert_close(space->settings[0].conditions[0].values[1], 3, 0);
    assert_int_equal(space->settings[0].conditions[1].choices[0], 1);
    assert_string_equal(settings.data.settings[0].conditions[0].labels.items[1].text, "3");
    assert_string_equal(settings.data.reserved.items[0].text, "latency");
    assert_true(space->constraints[0].min == -INFINITY && space->constraints[0].max == 20);
    arena_free(&memory);
    gpfit_config_free(config);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(merges_yield_to_own_keys_and_to_earlier_ones),
        cmocka_unit_test(setting_a_key),
        cmocka_unit_test(a_failed_edit_changes_nothing),
        cmocka_unit_test(any_name_survives_copying_and_writing),
        cmocka_unit_test(a_page_is_laid_out_for_people),
        cmocka_unit_test(numbers_read_back_exactly),
        cmocka_unit_test(the_data_file_is_relative_to_the_config_unless_replaced),
        cmocka_unit_test(a_space_is_ordered_by_its_conditions)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
