/* Tables built from arrays, written as CSV and JSON, and added to files. */
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tests/table/tables.h"
#include "tests/table/whole_table.h"

static gpfit_table *trial(double rate, const char *flag) {
    gpfit_table *table;
    require(gpfit_table_create(&table, NULL, 1, NULL) == GPFIT_OK);
    assert_int_equal(gpfit_table_add_numbers(table, "rate", &rate, NULL), GPFIT_OK);
    assert_int_equal(gpfit_table_add_labels(table, "flag", &flag, NULL), GPFIT_OK);
    return table;
}

static void text_cannot_become_a_formula(void **state) {
    (void)state;
    const char *const cases[][2] = {{"=1+1", "'=1+1"},    {"-O2", "'-O2"},
                                    {"+a", "'+a"},        {"@a", "'@a"},
                                    {" =a", "'=a"},       {"'=a", "''=a"},
                                    {"'a", "'a"},         {"-1.5", "-1.5"},
                                    {"a;=b", "\"a;=b\""}, {"=\"a\",b", "\"'=\"\"a\"\",b\""}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char expected[64];
        snprintf(expected, sizeof expected, "rate,flag\n-2,%s\n", cases[i][1]);
        gpfit_table *table = trial(-2, cases[i][0]);
        assert_csv(table, expected);
        gpfit_table_free(table);
    }
}

static void assert_same_cells(const gpfit_table *a, const gpfit_table *b) {
    assert_int_equal(gpfit_table_rows(a), gpfit_table_rows(b));
    assert_int_equal(gpfit_table_columns(a), gpfit_table_columns(b));
    for (size_t c = 0; c < gpfit_table_columns(a); c++) {
        for (size_t row = 0; row < gpfit_table_rows(a); row++) {
            char first[GPFIT_NUMBER_SIZE], second[GPFIT_NUMBER_SIZE];
            double x = gpfit_table_number(a, row, c), y = gpfit_table_number(b, row, c);
            assert_string_equal(gpfit_table_text(a, row, c, first), gpfit_table_text(b, row, c, second));
            assert_true(x == y || (isnan(x) && isnan(y)));
        }
    }
    assert_int_equal(table_hash(a), table_hash(b));
}

static gpfit_table *random_table(uint64_t *seed) {
    enum { ROWS = 6, PIECES = 5 };
    const char *const pieces[] = {"a", "é", "\"", ",", ";", "|",  "\n", "\r\n",
                                  "'", "=", "-",  "@", "7", "NA", "a b"};
    char texts[ROWS][4 * PIECES] = {""};
    const char *cells[ROWS];
    double numbers[ROWS];
    for (size_t row = 0; row < ROWS; row++) {
        char *end = texts[row];
        for (uint64_t count = next_bits(seed) % (PIECES + 1); count; count--)
            end = stpcpy(end, pieces[next_bits(seed) % (sizeof pieces / sizeof *pieces)]);
        cells[row] = texts[row];
        numbers[row] = ldexp((double)(int64_t)next_bits(seed), (int)(next_bits(seed) % 200) - 160);
    }
    gpfit_table *table;
    require(gpfit_table_create(&table, NULL, ROWS, NULL) == GPFIT_OK);
    assert_int_equal(gpfit_table_add_texts(table, "text", cells, NULL), GPFIT_OK);
    assert_int_equal(gpfit_table_add_numbers(table, "number", numbers, NULL), GPFIT_OK);
    return table;
}

static gpfit_table *through_json(const gpfit_table *table) {
    json_t *json = table_to_json(table);
    gpfit_table *restored;
    require(table_from_json(&restored, json, "m.json", NULL) == GPFIT_OK);
    json_decref(json);
    return restored;
}

static void random_tables_read_back_as_themselves(void **state) {
    (void)state;
    uint64_t seed = 3;
    for (int i = 0; i < 2000; i++) {
        gpfit_table *table = random_table(&seed);
        char *text = csv_of(table);
        gpfit_table *from_csv = table_of(text), *from_json = through_json(table);
        assert_same_cells(table, from_csv);
        assert_same_cells(table, from_json);
        gpfit_table_free(from_json);
        gpfit_table_free(from_csv);
        free(text);
        gpfit_table_free(table);
    }
}

static void a_subset_keeps_kinds_values_and_places(void **state) {
    (void)state;
    gpfit_table *table = table_of("day;x;k\n03/04/2020;1,234;7\n13/04/2020;0,5;a\n14/04/2020;2;b\n"), *subset;
    require(gpfit_table_select(&subset, table, NULL, 1, NULL) == GPFIT_OK);
    gpfit_table *restored = through_json(subset);
    assert_same_cells(subset, restored);
    assert_close(gpfit_table_number(restored, 0, 0), gpfit_table_number(table, 0, 0), 0);
    assert_close(gpfit_table_number(restored, 0, 1), 1.234, 0);
    assert_int_equal(gpfit_table_column_kind(restored, 2), GPFIT_COLUMN_TEXT);
    assert_int_equal(gpfit_table_line(subset, 0), 2);
    gpfit_table_free(restored);
    gpfit_table_free(subset);
    assert_int_equal(gpfit_table_select(&subset, table, (size_t[]){3}, 1, NULL), GPFIT_BAD_INPUT);
    gpfit_table_free(table);
}

static void damaged_json_is_refused(void **state) {
    (void)state;
    const char *const documents[] = {
        "[]",
        "{\"rows\": 1, \"columns\": []}",
        "{\"rows\": 1, \"columns\": [{\"cells\": [1]}]}",
        "{\"rows\": 1, \"columns\": [{\"name\": \"a\", \"kind\": \"other\", \"cells\": [1]}]}",
        "{\"rows\": 1, \"columns\": [{\"name\": \"a\", \"kind\": \"text\", \"cells\": [[1, 2]]}]}",
        ("{\"rows\": 1, \"columns\": [{\"name\": \"a\", \"kind\": \"text\", \"cells\": [1]},"
         " {\"name\": \"b\", \"kind\": \"text\", \"cells\": []}]}")};
    for (size_t i = 0; i < sizeof documents / sizeof *documents; i++) {
        json_t *json = json_loads(documents[i], 0, NULL);
        gpfit_table *table;
        require(json);
        assert_int_equal(table_from_json(&table, json, "m.json", NULL), GPFIT_BAD_INPUT);
        json_decref(json);
    }
}

static void rows_are_appended_by_name(void **state) {
    (void)state;
    gpfit_table *table, *more = table_of("B,c\n5,x\n");
    require(gpfit_table_from_matrix(&table, (double[]){1, 2, NAN, 4}, 2, 2, (const char *[]){"a", "b"},
                                    NULL) == GPFIT_OK);
    assert_int_equal(gpfit_table_append(table, more, NULL), GPFIT_OK);
    assert_int_equal(gpfit_table_append(table, table, NULL), GPFIT_OK);
    assert_csv(table, "a,b\n1,2\n,4\n,5\n1,2\n,4\n,5\n");
    assert_int_equal(gpfit_table_add_numbers(more, "c", (double[]){1}, NULL), GPFIT_BAD_INPUT);
    gpfit_table_free(more);
    gpfit_table_free(table);
}

#define SCRATCH_PATH "/tmp/gpfit-log-XXXXXX"

static void make_file(char *path, const char *text) {
    FILE *file = fdopen(mkstemp(path), "w");
    require(file);
    fputs(text, file);
    fclose(file);
}

/* Checks the file, and removes it. */
static void assert_file_holds(const char *path, const char *expected) {
    char text[256];
    FILE *file = fopen(path, "r");
    require(file);
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    unlink(path);
    assert_string_equal(text, expected);
}

static void a_log_is_extended_in_its_own_style(void **state) {
    (void)state;
    const char *const cases[][3] = {
        {"", "rate,flag\n1.125,'-é\n", "utf-8"},
        {"flag,loss,rate", "flag,loss,rate\n'-é,,1.125\n", "utf-8"},
        {"\ufeffLog\r\nRate;Flag;loss;\r\n0,5;a;1;\r\n",
         "\ufeffLog\r\nRate;Flag;loss;\r\n0,5;a;1;\r\n1,1250;'-é;;\r\n", "utf-8"},
        {"rate;flag\n0.5;a\n", "rate;flag\n0.5;a\n1.1250;'-é\n", "utf-8"},
        {"rate\tflag\n2\t\xe8\n", "rate\tflag\n2\t\xe8\n1.125\t'-\xe9\n", "latin1"},
    };
    gpfit_table *rows = trial(1.125, "-é");
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char path[] = SCRATCH_PATH;
        gpfit_table_format format = format_with("encoding", cases[i][2]);
        make_file(path, cases[i][0]);
        assert_int_equal(gpfit_table_append_to_file(path, &format, rows, NULL), GPFIT_OK);
        assert_file_holds(path, cases[i][1]);
    }
    gpfit_table_free(rows);
}

static void a_failed_append_leaves_the_log_whole(void **state) {
    (void)state;
    char lacking[] = SCRATCH_PATH, full[] = SCRATCH_PATH;
    gpfit_table *rows = trial(0.123456789, "a");
    make_file(lacking, "rate,loss\n");
    assert_int_equal(gpfit_table_append_to_file(lacking, NULL, rows, NULL), GPFIT_BAD_INPUT);
    assert_file_holds(lacking, "rate,loss\n");

    make_file(full, "rate,flag\n");
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){15, usual.rlim_max});
    gpfit_status status = gpfit_table_append_to_file(full, NULL, rows, NULL);
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_int_equal(status, GPFIT_FAILED);
    assert_file_holds(full, "rate,flag\n");
    gpfit_table_free(rows);
}

static void a_result_is_set_in_its_own_row(void **state) {
    (void)state;
    char path[] = SCRATCH_PATH;
    make_file(path, "Log\r\nk;x;loss\r\n \"a\" ;0,5;\r\n\r\n\"b\r\nc\";1,50;\r\nd ;2;\r\n");
    assert_int_equal(gpfit_table_set_in_file(path, NULL, 1, "loss", "0.25", NULL), GPFIT_OK);
    assert_int_equal(gpfit_table_set_in_file(path, NULL, 3, "loss", "failed", NULL), GPFIT_BAD_INPUT);
    assert_file_holds(path, "Log\r\nk;x;loss\r\n \"a\" ;0,5;\r\n\r\n\"b\r\nc\";1,50;0,25\r\nd ;2;\r\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_cannot_become_a_formula),
        cmocka_unit_test(random_tables_read_back_as_themselves),
        cmocka_unit_test(a_subset_keeps_kinds_values_and_places),
        cmocka_unit_test(damaged_json_is_refused),
        cmocka_unit_test(rows_are_appended_by_name),
        cmocka_unit_test(a_log_is_extended_in_its_own_style),
        cmocka_unit_test(a_failed_append_leaves_the_log_whole),
        cmocka_unit_test(a_result_is_set_in_its_own_row),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
