/* The encoder, from specs written as structs. */
#include "core/data/encoder.h"
#include "tests/table/tables.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define NAME(text) ((data_name){text, {"c.yaml", 1, 1}})
#define NAMES(...) ((data_names){(data_name[]){__VA_ARGS__}, COUNT(((data_name[]){__VA_ARGS__}))})
#define COLUMN(text) ((feature_expression){.name = (text)})
#define EQUALS(text, wanted) ((feature_expression){FEATURE_EQUALS, .name = (text), .label = (wanted)})
#define APPLY(operation, constant, ...)                                                                      \
    ((feature_expression){operation, .number = (constant), .operands = (feature_expression[]){__VA_ARGS__},  \
                          .operand_count = COUNT(((feature_expression[]){__VA_ARGS__}))})

typedef struct {
    gpfit_table *table;
    encoder *plan;
    size_t *rows, count;
    encoded_rows encoded;
    gpfit_error error;
} fixture;

static gpfit_status add_all_inputs(encoder *plan, gpfit_error *error) {
    gpfit_status status = GPFIT_OK;
    for (size_t i = 0; !status && i < encoder_candidate_count(plan); i++) {
        encoder_candidate candidate = encoder_candidate_at(plan, i);
        int index;
        status = encoder_add_input(plan, NAME(candidate.name), candidate.is_text, &index, error);
    }
    return status;
}

static gpfit_status try_encoding(fixture *f, const data_spec *spec, const char *csv) {
    *f = (fixture){.table = table_of(csv)};
    gpfit_status status;
    if ((status = encoder_create(&f->plan, spec, f->table, &f->error)) ||
        (status = add_all_inputs(f->plan, &f->error)) ||
        (status = encoder_usable_rows(f->plan, f->table, &f->rows, &f->count, NULL, &f->error)) ||
        (status = encoder_fit(f->plan, f->table, f->rows, f->count, &f->error)))
        return status;
    return encoder_encode(&f->encoded, f->plan, f->table, f->rows, f->count, true, &f->error);
}

static fixture encode(const data_spec *spec, const char *csv) {
    fixture f;
    if (try_encoding(&f, spec, csv)) {
        fail_msg("%s", f.error.message);
        abort();
    }
    return f;
}

static void release(fixture *f) {
    encoded_rows_release(&f->encoded);
    free(f->rows);
    encoder_free(f->plan);
    gpfit_table_free(f->table);
}

#define assert_values(actual, ...)                                                                           \
    check_values(actual, (double[]){__VA_ARGS__}, COUNT(((double[]){__VA_ARGS__})))
static void check_values(const double *actual, const double *expected, size_t count) {
    for (size_t i = 0; i < count; i++)
        assert_close(actual[i], expected[i], 1e-14);
}

static void assert_refused(const data_spec *spec, const char *csv, const char *message) {
    fixture f;
    assert_int_equal(try_encoding(&f, spec, csv), GPFIT_BAD_INPUT);
    assert_mentions(f.error.message, message);
    release(&f);
}

static void inputs_are_normalized_over_rows_with_a_target(void **state) {
    (void)state;
    data_spec spec = {.target = NAME("Y"), .log = NAMES(NAME("lr"))};
    fixture f = encode(
        &spec, ",x,lr,k,same,none,y\n0,1,0.01,TRUE,5,,2\n1,99,oops,z,5,,\n2,3,1,,5,,4\n3,2,0.1,true,5,,6\n");
    assert_int_equal(encoder_input_count(f.plan), 4);
    assert_values(f.encoded.inputs, 0, 0, 0, 0, 1, 1, 1, 0, 0.5, 0.5, 0, 0);
    assert_values(f.encoded.target, -1, 0, 1);
    const input_unit *units = f.encoded.data.units;
    double spans[] = {units[0].span, units[1].span, units[2].span, units[3].span};
    assert_values(spans, 2, log(100), 1, 1);
    release(&f);
}

static void offsets_and_factors_cost_no_digits(void **state) {
    (void)state;
    data_spec spec = {.target = NAME("y")};
    const char *const files[] = {"x,y\n10000000000100,1e200\n10000000000200,2e200\n10000000000500,3e200\n",
                                 "x,y\n1e-9,1e-200\n2e-9,2e-200\n5e-9,3e-200\n",
                                 "x,y\n1e9,10000000000001\n2e9,10000000000002\n5e9,10000000000003\n"};
    for (size_t i = 0; i < COUNT(files); i++) {
        fixture f = encode(&spec, files[i]);
        assert_values(f.encoded.inputs, 0, 0.25, 1);
        assert_values(f.encoded.target, -1, 0, 1);
        release(&f);
    }
    fixture constant = encode(&spec, "x,y\n1,0.1\n2,0.1\n3,0.1\n");
    assert_close(encoder_target_at(constant.plan, 0)->spread, 1, 0);
    assert_close(constant.encoded.target[0], 0, 0);
    release(&constant);
}

static void empty_inputs_follow_their_rule(void **state) {
    (void)state;
    const char *csv = "x,y\n1,1\n,2\n100,3\n";
    data_spec spec = {.target = NAME("y"), .log = NAMES(NAME("x")), .keep_input_units = true};
    assert_refused(&spec, csv,
                   "t.csv:3:1: input 'x' has no value in this row; give it one, or set data.empty_inputs");
    spec.empty_inputs = EMPTY_INPUTS_FILL;
    fixture filled = encode(&spec, csv);
    assert_values(filled.encoded.inputs, 0, log(10), log(100));
    release(&filled);
    spec.empty_inputs = EMPTY_INPUTS_DROP;
    fixture dropped = encode(&spec, csv);
    assert_int_equal(dropped.count, 2);
    assert_int_equal(dropped.rows[1], 2);
    release(&dropped);
}

static void known_noise_follows_the_target(void **state) {
    (void)state;
    data_spec spec = {.target = NAME("y"), .noise_variance = NAME("v")};
    fixture plain = encode(&spec, "x,v,y\n1,4,2\n2,1,4\n3,0,6\n");
    assert_int_equal(encoder_input_count(plain.plan), 1);
    assert_values(plain.encoded.known_noise, 1, 0.25, 0);
    release(&plain);
    assert_refused(&spec, "x,v,y\n1,-4,2\n", "t.csv:2:2: the noise variance 'v' cannot be -4");
    assert_refused(&spec, "x,v,y\n1,,2\n2,1,3\n", "t.csv:2:2: the noise variance 'v' has no value");
    spec.transforms = &(transform){.kind = TRANSFORM_LOG};
    spec.keep_target_units = true;
    fixture logged = encode(&spec, "x,v,y\n1,1,2\n2,1,10\n");
    assert_values(logged.encoded.target, log(2), log(10));
    assert_values(logged.encoded.known_noise, 0.25, 0.01);
    release(&logged);
    assert_refused(&spec, "x,v,y\n1,1,0\n", "t.csv:2:3: the target 'y' must be positive");
}

static void assert_candidates(const encoder *plan, const char *expected) {
    char names[256] = "", *end = names;
    for (size_t i = 0; i < encoder_candidate_count(plan); i++)
        end = stpcpy(stpcpy(end, i ? " " : ""), encoder_candidate_at(plan, i).name);
    assert_string_equal(names, expected);
}

static void all_inputs_leave_out_what_gives_the_target_away(void **state) {
    (void)state;
    data_feature features[] = {{NAME("log_loss"), APPLY(FEATURE_LOG, 0, COLUMN("loss"))},
                               {NAME("leak"), APPLY(FEATURE_SUM, 0, COLUMN("loss"), COLUMN("c"))},
                               {NAME("log_a"), APPLY(FEATURE_LOG, 0, COLUMN("a"))},
                               {NAME("b"), APPLY(FEATURE_FILL, 0, COLUMN("b"))}};
    data_spec spec = {.target = NAME("log_loss"),
                      .features = features,
                      .feature_count = COUNT(features),
                      .ignore = NAMES(NAME("id")),
                      .reserved = NAMES(NAME("site"), NAME("absent"))};
    fixture f = encode(&spec, "Unnamed: 0,id,a,b,c,site,loss\n0,1,2,3,4,5,6\n");
    assert_candidates(f.plan, "c log_a b");
    release(&f);
}

static void wrong_names_are_refused_with_the_nearest(void **state) {
    (void)state;
    assert_refused(&(data_spec){.target = NAME("los")}, "x,loss\n1,2\n",
                   "c.yaml:1:1: there is no column 'los'; the nearest is 'loss'");
    assert_refused(&(data_spec){.target = NAME("y"), .ignore = NAMES(NAME("z"))}, "x,y\n1,2\n",
                   "no column 'z'");
    assert_refused(&(data_spec){.target = NAME("y"), .has_inputs = true, .inputs = NAMES(NAME("y"))},
                   "x,y\n1,2\n", "is the target");
    assert_refused(&(data_spec){.target = NAME("y")}, "x,x,y\n1,2,3\n", "both named 'x'");
    assert_refused(&(data_spec){.target = NAME("y")}, "x,y\n1,2\n2,failed\n", "t.csv:3:2: 'failed'");
}

/* Raw columns a, b and k; inputs log(a) + b, mean(a, fill(b, 2)) - log(a), k = "on", and log(a). */
#define FEATURE_SPEC                                                                                         \
    (data_spec) {                                                                                            \
        .target = NAME("y"), .has_inputs = true,                                                             \
        .inputs = NAMES(NAME("f"), NAME("g"), NAME("on"), NAME("a"), NAME("k")), .log = NAMES(NAME("a")),    \
        .empty_inputs = EMPTY_INPUTS_FILL, .feature_count = 4,                                               \
        .features = (data_feature[]){                                                                        \
            {NAME("la"), APPLY(FEATURE_LOG, 0, COLUMN("a"))},                                                \
            {NAME("f"), APPLY(FEATURE_SUM, 0, COLUMN("la"), COLUMN("b"))},                                   \
            {NAME("g"),                                                                                      \
             APPLY(FEATURE_DIFFERENCE, 0,                                                                    \
                   APPLY(FEATURE_MEAN, 0, COLUMN("a"), APPLY(FEATURE_FILL, 2, COLUMN("b"))), COLUMN("la"))}, \
            {NAME("on"), EQUALS("k", "é")}},                                                                 \
    }
#define FEATURE_ROWS "a,b,k,note,y\n1,3,é,secret,1\n4,,off,secret,2\n2,-1,e\u0301,secret,4\n"

static void features_have_their_values_and_derivatives(void **state) {
    (void)state;
    data_spec spec = FEATURE_SPEC;
    spec.keep_input_units = true;
    fixture plain = encode(&spec, FEATURE_ROWS);
    assert_values(plain.encoded.inputs, 3, 2, 1, 0, 0, (2 + log(2)) / 2, 3 - log(4), 0, log(4), 1, log(2) - 1,
                  0.5 - log(2), 1, log(2), 0);
    release(&plain);

    spec.keep_input_units = false;
    fixture f = encode(&spec, FEATURE_ROWS);
    double points[3][3], inputs[3][5], weights[5] = {0.3, -1.1, 0.7, 2, 5}, gradient[3];
    assert_int_equal(encoder_raw_count(f.plan), 3);
    assert_int_equal(encoder_read_points(points[0], f.plan, f.table, NULL, 3, NULL), GPFIT_OK);
    assert_int_equal(encoder_encode_points(inputs[0], f.plan, points[0], 3, NULL), GPFIT_OK);
    assert_memory_equal(inputs, f.encoded.inputs, sizeof inputs);
    for (size_t i = 0; i < 3; i++) {
        assert_int_equal(encoder_pull_back(gradient, f.plan, points[i], weights, 1, 1, NULL), GPFIT_OK);
        assert_close(gradient[2], 0, 0);
        for (size_t r = 0; r < 2; r++) {
            double sides[2][3], slope = 0;
            for (size_t side = 0; side < 2; side++) {
                memcpy(sides[side], points[i], sizeof points[i]);
                sides[side][r] += side ? 1e-6 : -1e-6;
            }
            assert_int_equal(encoder_encode_points(inputs[0], f.plan, sides[0], 2, NULL), GPFIT_OK);
            for (size_t j = 0; j < 5; j++)
                slope += weights[j] * (inputs[1][j] - inputs[0][j]) / 2e-6;
            assert_close(gradient[r], slope, 1e-8);
        }
    }
    release(&f);
    assert_refused(&spec, "a,b,k,y\n0,1,x,1\n", "t.csv:2:1: feature 'la' takes the logarithm of 0");
}

static void a_restored_encoder_gives_the_same_rows(void **state) {
    (void)state;
    data_spec spec = FEATURE_SPEC;
    fixture f = encode(&spec, FEATURE_ROWS);
    gpfit_table *kept;
    encoder *restored;
    require(gpfit_table_select(&kept, f.table, f.rows, f.count, NULL) == GPFIT_OK);
    column_use *uses = encoder_column_uses(f.plan, kept);
    require(uses);
    assert_true(uses[0].is_read && !uses[3].is_read);
    free(uses);
    json_t *json = encoder_to_json(f.plan);
    require(encoder_create(&restored, &spec, kept, NULL) == GPFIT_OK);
    assert_int_equal(add_all_inputs(restored, NULL), GPFIT_OK);
    assert_int_equal(encoder_restore(restored, json, "m.json", NULL), GPFIT_OK);
    encoded_rows again;
    require(encoder_encode(&again, restored, kept, NULL, 3, true, NULL) == GPFIT_OK);
    assert_memory_equal(again.inputs, f.encoded.inputs, sizeof(double[3][5]));
    assert_memory_equal(again.target, f.encoded.target, sizeof(double[3]));
    encoded_rows_release(&again);
    json_object_set_new(json_array_get(json_object_get(json, "inputs"), 0), "span", json_real(0));
    assert_int_equal(encoder_restore(restored, json, "m.json", NULL), GPFIT_BAD_INPUT);
    encoder_free(restored);
    json_decref(json);
    gpfit_table_free(kept);
    release(&f);
}

static void a_column_is_read_both_ways_and_unseen_labels_differ(void **state) {
    (void)state;
    data_spec spec = {.target = NAME("y"), .labels = NAMES(NAME("k"))};
    fixture f = encode(&spec, "n,k,y\n8,1,1\n16,2,2\n");
    int index;
    assert_int_equal(encoder_add_input(f.plan, NAME("n"), true, &index, NULL), GPFIT_OK);
    assert_int_equal(index, 2);
    assert_int_equal(encoder_fit(f.plan, f.table, NULL, 2, NULL), GPFIT_OK);
    gpfit_table *fresh = table_of("K,N\n2,16.0\np,8\nq,8\np,8\n");
    encoded_rows rows;
    require(encoder_encode(&rows, f.plan, fresh, NULL, 4, false, NULL) == GPFIT_OK);
    assert_values(rows.inputs, 1, 1, 1);
    assert_true(rows.inputs[4] >= 2 && rows.inputs[4] != rows.inputs[7] && rows.inputs[4] == rows.inputs[10]);
    assert_int_equal(rows.unseen_count, 3);
    assert_mentions(rows.unseen, "t.csv:3:1: the label 'p' of 'k'");
    encoded_rows_release(&rows);
    gpfit_table_free(fresh);
    release(&f);
}

static void a_log_of_trials_follows_its_space(void **state) {
    (void)state;
    data_setting settings[] = {{NAME("momentum"), .high = 0.8,
                                .conditions = &(data_condition){2, NAMES(NAME("sgd"))}, .condition_count = 1},
                               {NAME("lr"), .low = 0.01, .high = 1, .log = true},
                               {NAME("optimizer"), .choices = NAMES(NAME("adam"), NAME("sgd"))}};
    data_spec spec = {.target = NAME("y"), .settings = settings, .setting_count = COUNT(settings)};
    fixture f = encode(&spec, "id,lr,optimizer,momentum,y\n1,10,sgd,0.2,1\n2,0.1,adam,,2\n3,1,adam,0.8,3\n"
                              "4,1,adam,,failed\n5,1,adam,,NA\n6,1,adam,,\n7,1,adam,,inf\n8,1,adam,,NaN\n");
    assert_values(f.encoded.inputs, 0.25, 1.5, 1, 0.5, 0.5, 0, 0.5, 1, 0);
    row_state states[8];
    const row_state expected[] = {ROW_FAILED, ROW_FORGOTTEN, ROW_RUNNING, ROW_FAILED, ROW_FAILED};
    assert_int_equal(encoder_row_states(f.plan, f.table, states, NULL), GPFIT_OK);
    assert_memory_equal(states + 3, expected, sizeof expected);
    spec.empty_target_failed = true;
    assert_int_equal(encoder_row_states(f.plan, f.table, states, NULL), GPFIT_OK);
    assert_int_equal(states[5], ROW_FAILED);
    release(&f);
    assert_refused(&spec, "lr,optimizer,momentum,y\n1,sgd,,1\n", "t.csv:2:3: input 'momentum' has no value");

    fixture fresh = encode(&spec, "lr,optimizer,momentum,y\n");
    double inputs[3];
    assert_int_equal(encoder_encode_points(inputs, fresh.plan,
                                           (double[]){NAN, 1, encoder_raw_value(fresh.plan, 2, "sgd")}, 1,
                                           NULL),
                     GPFIT_OK);
    assert_values(inputs, 0.5, 1, 1);
    release(&fresh);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(inputs_are_normalized_over_rows_with_a_target),
        cmocka_unit_test(offsets_and_factors_cost_no_digits),
        cmocka_unit_test(empty_inputs_follow_their_rule),
        cmocka_unit_test(known_noise_follows_the_target),
        cmocka_unit_test(all_inputs_leave_out_what_gives_the_target_away),
        cmocka_unit_test(wrong_names_are_refused_with_the_nearest),
        cmocka_unit_test(features_have_their_values_and_derivatives),
        cmocka_unit_test(a_restored_encoder_gives_the_same_rows),
        cmocka_unit_test(a_column_is_read_both_ways_and_unseen_labels_differ),
        cmocka_unit_test(a_log_of_trials_follows_its_space),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
