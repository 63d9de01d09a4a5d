/* Fails each allocation of each step in turn, from reading a config to sampling from a model.
 * The step must then report an error or give the usual result, and must leak nothing either way. */
#include <fcntl.h>
#include <unistd.h>

#include "core/base/text.h"
#include "gpfit.h"
#include "tests/memory/failing_malloc.h"
#include "tests/table/tables.h"
#include "tests/table/whole_table.h"

enum { ROWS = 5, INPUTS = 4, PATH_SIZE = 64 };

static const char config_text[] = "data: {file: rows.csv, target: y, log: [a], empty_inputs: fill}\n"
                                  "features: {f: {difference: [b, {fill: [a, 1]}]}}\n"
                                  "kernel:\n"
                                  "  sum:\n"
                                  "    - product: [&smooth {matern52: [a, f]}, {hamming: k}]\n"
                                  "    - mix: [*smooth, {periodic: day}]\n"
                                  "priors: weak\n"
                                  "fit: {starts: 2, max_iterations: 2}\n";
static const char rows_text[] = "Title\na;b;k;day;y\n1;0,5;é;2024-01;2\n2;1;q;2024-02;1\n4;;é;2024-03;5\n"
                                "8;2;q;2024-04;\n3;7;q;2024-05;3\n";

static const gpfit_options options = {.size = sizeof options, .backend = GPFIT_BACKEND_CPU, .threads = 1};

typedef struct {
    char folder[PATH_SIZE];
    gpfit_config *config;
    gpfit_table *table;
    gpfit_model *model;
} scene;

/* A step makes its own objects, sums them up as a hash, and frees them. */
typedef gpfit_status step(const scene *given, uint64_t *result, gpfit_error *error);

static void write_text(const char *path, const char *text) {
    FILE *file = fopen(path, "w");
    require(file);
    fputs(text, file);
    fclose(file);
}

static uint64_t hash_number(uint64_t hash, double value) {
    char text[GPFIT_NUMBER_SIZE];
    return text_hash(hash, gpfit_number_format(text, value));
}

/* Makes no allocation. */
static uint64_t hash_file(const char *path) {
    char text[1 << 14] = "";
    int file = open(path, O_RDONLY);
    require(file >= 0 && read(file, text, sizeof text - 1) > 0);
    close(file);
    return text_hash(0, text);
}

static gpfit_status read_config(const scene *given, uint64_t *result, gpfit_error *error) {
    (void)given;
    gpfit_config *config = NULL;
    char *yaml = NULL;
    gpfit_status status;
    if (!(status = gpfit_config_read(&config, "config.yaml", error)) &&
        !(status = gpfit_config_set(config, "fit.seed", "3", error)) &&
        !(status = gpfit_config_to_yaml(config, &yaml, error)))
        *result = text_hash(0, yaml);
    gpfit_free(yaml);
    gpfit_config_free(config);
    return status;
}

static gpfit_status read_and_continue_table(const scene *given, uint64_t *result, gpfit_error *error) {
    (void)given;
    gpfit_table *table = NULL, *ahead = NULL;
    gpfit_status status;
    if (!(status = gpfit_table_read(&table, "rows.csv", NULL, error)) &&
        !(status = gpfit_table_continue(&ahead, table, 3, 40, error)) &&
        !(status = gpfit_table_append(table, ahead, error)))
        *result = table_hash(table);
    gpfit_table_free(ahead);
    gpfit_table_free(table);
    return status;
}

static gpfit_status extend_log(const scene *given, uint64_t *result, gpfit_error *error) {
    unlink("log.csv");
    gpfit_status status = gpfit_table_append_to_file("log.csv", NULL, given->table, error); /* makes it */
    if (!status && !(status = gpfit_table_append_to_file("log.csv", NULL, given->table, error)) &&
        !(status = gpfit_table_set_in_file("log.csv", NULL, 3, "y", "0.5", error)))
        *result = hash_file("log.csv");
    return status;
}

static gpfit_status fit(const scene *given, uint64_t *result, gpfit_error *error) {
    gpfit_model *model = NULL;
    gpfit_summary summary = GPFIT_INIT(gpfit_summary);
    gpfit_status status;
    if (!(status = gpfit_model_create(&model, given->config, given->table, &options, error)) &&
        !(status = gpfit_model_fit(model, &options, error))) {
        gpfit_model_summary(model, &summary);
        *result = hash_number(gpfit_model_warning_count(model), summary.log_posterior);
    }
    gpfit_model_free(model);
    return status;
}

static gpfit_status save(const scene *given, uint64_t *result, gpfit_error *error) {
    gpfit_status status = gpfit_model_save(given->model, "model.json", error);
    *result = hash_file("model.json");
    return status;
}

static gpfit_status save_to_string(const scene *given, uint64_t *result, gpfit_error *error) {
    char *text;
    gpfit_status status = gpfit_model_to_string(given->model, &text, error);
    *result = status ? 0 : text_hash(0, text);
    gpfit_free(text);
    return status;
}

static gpfit_status load_and_predict(const scene *given, uint64_t *result, gpfit_error *error) {
    gpfit_model *model = NULL;
    double mean[ROWS], sd[ROWS];
    gpfit_points points = {.size = sizeof points, .table = given->table};
    gpfit_prediction prediction = {.size = sizeof prediction, .mean = mean, .sd = sd};
    gpfit_status status;
    if (!(status = gpfit_model_load(&model, "model.json", &options, error)) &&
        !(status = gpfit_model_predict(model, &points, &prediction, &options, error)))
        for (size_t row = 0; row < ROWS; row++)
            *result = hash_number(hash_number(*result, mean[row]), sd[row]);
    gpfit_model_free(model);
    return status;
}

static gpfit_status grow_and_refit(const scene *given, uint64_t *result, gpfit_error *error) {
    gpfit_model *model = NULL;
    gpfit_leave_one_out scores = GPFIT_INIT(gpfit_leave_one_out);
    gpfit_status status;
    if (!(status = gpfit_model_create(&model, given->config, given->table, &options, error)) &&
        !(status = gpfit_model_leave_one_out(model, &scores, error)) &&
        !(status = gpfit_model_add_rows(model, given->table, &options, error)) &&
        !(status = gpfit_model_refit(model, &options, error)) &&
        !(status = gpfit_model_leave_one_out(model, &scores, error)))
        *result = hash_number(0, scores.nlpd);
    gpfit_model_free(model);
    return status;
}

static gpfit_status differentiate_and_sample(const scene *given, uint64_t *result, gpfit_error *error) {
    gpfit_model *model = NULL;
    double slopes[ROWS * INPUTS], joint_slopes[ROWS * ROWS * INPUTS], sample[ROWS];
    gpfit_points points = {.size = sizeof points, .table = given->table};
    gpfit_posterior wanted = {
        .size = sizeof wanted, .mean_gradient = slopes, .covariance_gradient = joint_slopes};
    gpfit_status status;
    if (!(status = gpfit_model_create(&model, given->config, given->table, &options, error)) &&
        !(status = gpfit_model_posterior(model, &points, &wanted, &options, error)) &&
        !(status = gpfit_model_sample(model, &points, 1, 0, sample, &options, error)))
        *result = hash_number(hash_number(hash_number(0, slopes[0]), joint_slopes[0]), sample[0]);
    gpfit_model_free(model);
    return status;
}

static gpfit_status observe(const scene *given, uint64_t *result, gpfit_error *error) {
    static const char *const configs[] = {"{data: {target: y, inputs: a}, likelihood: student_t, noise: {by: "
                                          "k, varies_with: a}, mean: {linear: a}}",
                                          "{data: {target: k, inputs: a}, likelihood: bernoulli}"};
    gpfit_status status = GPFIT_OK;
    for (size_t i = 0; !status && i < sizeof configs / sizeof *configs; i++) {
        scene other = {.table = given->table};
        uint64_t scores = 0;
        if (!(status = gpfit_config_parse(&other.config, configs[i], NULL, error)) &&
            !(status = gpfit_config_set(other.config, "fit.max_iterations", "1", error)))
            status = grow_and_refit(&other, &scores, error);
        *result ^= scores;
        gpfit_config_free(other.config);
    }
    return status;
}

static void fail_each_allocation(const scene *given, step *run) {
    uint64_t usual = 0;
    long refusals = 0;
    assert_int_equal(run(given, &usual, NULL), GPFIT_OK);
    for (long turn = 0;; turn++) {
        gpfit_error error = GPFIT_INIT(gpfit_error);
        uint64_t result = 0;
        long before = live_allocations();
        fail_allocation_after(turn);
        gpfit_status status = run(given, &result, &error);
        bool has_failed = allocation_has_failed();
        if (live_allocations() != before)
            fail_msg("allocation %ld: %ld blocks leak (%s)", turn, live_allocations() - before,
                     error.message);
        if (status ? !error.message[0] : result != usual)
            fail_msg("allocation %ld: another result, and no error", turn);
        refusals += status == GPFIT_NO_MEMORY;
        if (!has_failed) {
            assert_int_equal(status, GPFIT_OK);
            print_message("%ld allocations, %ld reported as out of memory\n", turn, refusals);
            break;
        }
    }
    assert_true(refusals > 0);
}

#define STEP_TEST(name)                                                                                      \
    static void name##_survives(void **state) {                                                              \
        fail_each_allocation(*state, name);                                                                  \
    }
STEP_TEST(read_config)
STEP_TEST(read_and_continue_table)
STEP_TEST(extend_log)
STEP_TEST(fit)
STEP_TEST(save)
STEP_TEST(save_to_string)
STEP_TEST(load_and_predict)
STEP_TEST(grow_and_refit)
STEP_TEST(differentiate_and_sample)
STEP_TEST(observe)

static int set_up(void **state) {
    static scene given = {.folder = "/tmp/gpfit-allocations-XXXXXX"};
    *state = &given;
    if (!mkdtemp(given.folder) || chdir(given.folder))
        return 1;
    write_text("config.yaml", config_text);
    write_text("rows.csv", rows_text);
    gpfit_error error = GPFIT_INIT(gpfit_error);
    if (gpfit_config_read(&given.config, "config.yaml", &error) ||
        gpfit_table_read(&given.table, "rows.csv", NULL, &error) ||
        gpfit_model_create(&given.model, given.config, given.table, &options, &error) ||
        gpfit_model_fit(given.model, &options, &error) || gpfit_model_save(given.model, "model.json", &error))
        print_error("%s\n", error.message);
    return error.status;
}

/* The folder can be removed only if no failed write left a temporary file in it. */
static int tear_down(void **state) {
    scene *given = *state;
    gpfit_model_free(given->model);
    gpfit_table_free(given->table);
    gpfit_config_free(given->config);
    const char *const files[] = {"config.yaml", "rows.csv", "log.csv", "model.json"};
    for (size_t i = 0; i < sizeof files / sizeof *files; i++)
        unlink(files[i]);
    return rmdir(given->folder);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(read_config_survives),
        cmocka_unit_test(read_and_continue_table_survives),
        cmocka_unit_test(extend_log_survives),
        cmocka_unit_test(fit_survives),
        cmocka_unit_test(save_survives),
        cmocka_unit_test(save_to_string_survives),
        cmocka_unit_test(load_and_predict_survives),
        cmocka_unit_test(grow_and_refit_survives),
        cmocka_unit_test(differentiate_and_sample_survives),
        cmocka_unit_test(observe_survives),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
