/* Files as people save them: each reads as the clean one does, or is refused at the right place. */
#include <unistd.h>

#include "core/base/text.h"
#include "tests/table/tables.h"

static void assert_is_sample(gpfit_table *table, const char *text) {
    size_t x, kind, y;
    char scratch[GPFIT_NUMBER_SIZE];
    if (gpfit_table_find(table, "x", &x, NULL) || gpfit_table_find(table, "catégorie", &kind, NULL) ||
        gpfit_table_find(table, "y", &y, NULL) || gpfit_table_rows(table) != 3) {
        fail_msg("misread:\n%s", text);
        abort();
    }
    double xs[3], ys[3];
    assert_int_equal(gpfit_table_numbers(table, x, xs, NULL), GPFIT_OK);
    assert_int_equal(gpfit_table_numbers(table, y, ys, NULL), GPFIT_OK);
    assert_true(xs[0] == 0.5 && xs[1] == -1.25 && xs[2] == 1234.5);
    assert_true(ys[0] == 1 && isnan(ys[1]) && ys[2] == 3);
    assert_int_equal(gpfit_table_column_kind(table, kind), GPFIT_COLUMN_TEXT);
    assert_string_equal(gpfit_table_text(table, 1, kind, scratch), "-O2");
    gpfit_table_free(table);
}

#define ROWS "0.5,a,1\n-1.25,-O2,\n1234.5,b,3\n"
#define SAMPLE "x,catégorie,y\n" ROWS

static void untidy_files_read_as_the_clean_one(void **state) {
    (void)state;
    const char *const files[] = {
        SAMPLE,
        "\ufeffx,catégorie,y\r\n0.5,a,1\r\n-1.25,-O2,\r\n1234.5,b,3",
        "x,catégorie,y\r0.5,a,1\r-1.25,-O2,NA\r1234.5,b,3\r",
        "x;catégorie;y\n0,5;a;1\n-1,25;-O2;null\n1.234,5;b;3\n",
        "x;catégorie;y\n0,5;a, b;1\n\u22121,25;'-O2;NaN\n1\u00a0234,5;b;3\n",
        "x;catégorie;y\n0.5;a;1\n-1.25;-O2;\n1234.5;b;3\n",
        "x\tcatégorie\ty\n50%\ta\t1\n-1.25\t-O2\t\n1,234.5\tb\t3\n",
        "x|catégorie|y\n.5|a|1\n-125e-2|-O2|#N/A\n+1234.5|b|3.\n",
        "\"X\" , \"CATÉGORIE\",Y \n \"0.5\",\"a\"\"\nb\",1\n\n  \n,,\n-1.25, "
        "-O2\u00a0,\"\"\n\"1,234.5\",b,3\n\n",
        "x,cate\u0301gorie,y\n" ROWS,
        "Results\n\n" SAMPLE,
        "Results for 5\" disks, 2024; final\n" SAMPLE,
        "Results,,\n,,\n" SAMPLE,
        "Exported,2024-01-01\nUser,kim\n\n" SAMPLE,
        "# a, b, c, and d\n" SAMPLE,
        "Inputs,,Outputs\n" SAMPLE,
        "sep=,\n" SAMPLE,
        ",x,catégorie,y\n0,0.5,a,1\n1,-1.25,-O2,\n2,1234.5,b,3\n",
        "Title\n,x,catégorie,y\n0,0.5,a,1\n1,-1.25,-O2,\n2,1234.5,b,3\n",
        "x,catégorie,y,\n0.5,a,1,\n-1.25,-O2,\n1234.5,b,3,,\n",
    };
    for (size_t i = 0; i < sizeof files / sizeof *files; i++)
        assert_is_sample(table_of(files[i]), files[i]);
    assert_is_sample(table_with("x,cat\xe9gorie,y\n" ROWS, "encoding", "windows-1252"), "windows-1252");
    assert_is_sample(table_with("a,b,c\n" SAMPLE, "header_row", "2"), "header_row");
}

static void headers_are_not_taken_for_titles(void **state) {
    (void)state;
    const struct {
        const char *text, *first_name;
        size_t rows, columns;
    } cases[] = {
        {"a,b\n", "a", 0, 2},
        {"a\n1\n2\n", "a", 2, 1},
        {"a\nx|y\nz\n", "a", 2, 1},
        {"0,1,y\n1,2,3\n", "0", 1, 3},
        {"a,b\nx,y\n\nz,w\n", "a", 2, 2},
        {",a\nx,y\nz,w\n", "", 2, 2},
        {"a,b\nx,1\nx,2\n\ny,failed\nx,3\n", "a", 4, 2},
        {"a,b\nx,1\n\ny,failed\nx,3\n", "a", 3, 2},
        {"a,b\n\ny,failed\nx,3\n", "a", 2, 2},
        {"a,b,c\nx,1,2\n\ny,z,w\nx,3,4\n", "a", 3, 3},
        {"mass, kg;size, m\n1,5;2,5\n", "mass, kg", 1, 2},
        {"Exported,2024-01-01\nUser,kim\n\na,b\n1,2\n", "a", 1, 2},
        {"User,kim\nExported,2024-01-01\n\na,b\n1,2\n", "a", 1, 2},
        {"Mauna Loa, monthly means\nmonth,co2\n2024-01,420\n", "month", 1, 2},
        {"Run 5, 2024\r\nx,y\r\n1,2\r\n", "x", 1, 2},
        {"a, b\nx, y\nz, 1\n", "a", 2, 2},
        {"a, b\nx,y\nz,w\n", "a", 2, 2},
        {"x\n1\n2,5\nNA\n", "x", 3, 1},
        {"k,x\nmean,1\nmax,3\nmean,2\n", "k", 3, 2},
        {"k,x,y\nmin,1,5\nmax,3,5\nmean,2,4\n", "k", 3, 3},
        {"Spectra\n400,410,y\n1,2,3\n", "400", 1, 3},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        gpfit_table *table = table_of(cases[i].text);
        if (gpfit_table_rows(table) != cases[i].rows || gpfit_table_columns(table) != cases[i].columns ||
            strcmp(gpfit_table_column_name(table, 0), cases[i].first_name) != 0)
            fail_msg("misread:\n%s", cases[i].text);
        gpfit_table_free(table);
    }
}

/* The error from reading the text, or else from the numbers of its column x. */
static void assert_refused(const char *text, const char *place_text, const char *cause) {
    gpfit_table *table;
    gpfit_error error = GPFIT_INIT(gpfit_error);
    size_t column;
    double values[8];
    if (!read_bytes(&table, text, strlen(text), NULL, &error) &&
        !gpfit_table_find(table, "x", &column, &error))
        gpfit_table_numbers(table, column, values, &error);
    gpfit_table_free(table);
    assert_mentions(error.message, place_text);
    assert_mentions(error.message, cause);
    assert_int_equal(error.status, GPFIT_BAD_INPUT);
}

static void bad_files_are_refused_at_their_place(void **state) {
    (void)state;
    assert_refused("\n\n", "t.csv: ", "empty");
    assert_refused("x,y\n1,2\n3\n", "t.csv:3: ", "1 cell, but the header on line 1 has 2");
    assert_refused("x,y\r\n1,2\r\n3,4,5\r\n", "t.csv:3: ", "3 cells");
    assert_refused("x,y\n1,\"a\nb\"\n3,\"4\n", "t.csv:4:2: ", "never closed");
    assert_refused("x,y\n1,a\"b\n", "t.csv:2:2: ", "misplaced quote");
    assert_refused("x,y\n1,caf\xe9\n", "t.csv:2:2: ", "data.encoding");
    assert_refused("y,x\n1,2\n3,oops\n4,5\n", "t.csv:3:2: ", "'oops' in column 'x' is not a number");
    assert_refused("x,y\n1,2\ninf,3\n", "t.csv:3:1: ", "not finite");
    assert_refused("x,y\n1.5,2\n\"1,234\",3\n", "t.csv:3:1: '1,234'", "data.decimal");
    assert_refused("x,y\n\"64,32\",3\n", "t.csv:2:1: ", "data.decimal");
    assert_refused("x;y\n1,234;3\n", "t.csv:2:1: ", "data.decimal");
    assert_refused("x;y\n1.234;3,5\n", "t.csv:2:1: ", "data.decimal");
    assert_refused("x,y\n03/04/2020,3\n", "t.csv:2:1: '03/04/2020'", "data.date_order");
    assert_refused("x,y\n13/04/2020,3\n04/13/2020,3\n03/04/2020,3\n", "t.csv:4:1: ", "data.date_order");
    assert_refused("x,y\n2020-01-01,3\n2020-02-30,3\n", "t.csv:3:1: ", "not a date");
    assert_refused("x,y\n1,3\n2,3\n2020-01-05,3\n", "t.csv:4:1: ", "not a number");
    assert_refused("x,x\n1,2\n", "t.csv:1: ", "both named 'x'");
    assert_refused("xx,loss\n1,2\n", "t.csv:1: ", "the nearest is 'xx'");
    assert_refused("k,x\na,1\nb,2\nTotal,3\n", "t.csv:4: ", "totals");
    assert_refused("k,x\na,1\nb,2\nAverage,1.5\n", "t.csv:4: ", "means");
    assert_refused("x,y\nmm,kg\n1,2\n3,4\n", "t.csv:2:1: ", "line of units");
    assert_refused("x,y\n1,2\n3,4\nSource: a survey\n", "t.csv:4: ", "if it is a note");
    assert_refused("x,y\nJan-24,1\nFeb-24,2\n", "t.csv:2:1: ", "data.date_order");
}

static void a_swap_of_neighbours_is_one_edit(void **state) {
    (void)state;
    nearest_name nearest = {.wanted = "matern25"};
    nearest_name_offer(&nearest, "matern12");
    nearest_name_offer(&nearest, "Matern52");
    assert_string_equal(nearest.best, "Matern52");
    assert_int_equal(nearest.distance, 1);
}

static double first_number(const char *text, const char *key, const char *value) {
    gpfit_table *table = table_with(text, key, value);
    double number = gpfit_table_number(table, 0, 0);
    gpfit_table_free(table);
    return number;
}

static void clues_and_keys_settle_ambiguous_forms(void **state) {
    (void)state;
    assert_close(first_number("x,y\n\"1,234\",3\n", "decimal", "point"), 1234, 0);
    assert_close(first_number("x,y\n\"1,234\",3\n", "decimal", ","), 1.234, 0);
    assert_close(first_number("x,y\n\"1,234\",3\n\"1,234.5\",3\n", NULL, NULL), 1234, 0);
    assert_close(first_number("x;y\n1,234;0,5\n", NULL, NULL), 1.234, 0);
    assert_close(first_number("x;y\n1.234;0.5\n", NULL, NULL), 1.234, 0);
    assert_close(first_number("x;y\n1.234;1\n2.345,6;1\n", NULL, NULL), 1234, 0);
    assert_close(first_number("x\n0,5\n1\n", NULL, NULL), 0.5, 0);
    assert_close(first_number("x\nApr-20\n", "date_order", "dmy"), first_number("x\n2020-04\n", NULL, NULL),
                 0);
    double april = first_number("x\n2020-04-03\n", NULL, NULL);
    assert_close(first_number("x\n03/04/2020\n", "date_order", "dmy"), april, 0);
    assert_close(first_number("x\n04/03/20\n", "date_order", "mdy"), april, 0);
    assert_close(first_number("x\n03.04.2020\n13.04.2020\n", NULL, NULL), april, 0);
    assert_close(first_number("x\n4/3/2020\n4/13/2020\n", NULL, NULL), april, 0);
}

static void one_word_never_turns_varied_numbers_into_labels(void **state) {
    (void)state;
    gpfit_table *table = table_of("varied,few,words\n1,1,1\n2,1,2\n3,2,3\n4,2,4\n5,1,5\n6,1,6\n"
                                  "-,-,a\n-,-,a\n-,-,a\n-,-,b\n-,-,b\n-,-,c\n-,-,c\n");
    assert_int_equal(gpfit_table_column_kind(table, 0), GPFIT_COLUMN_NUMBER);
    assert_int_equal(gpfit_table_column_kind(table, 1), GPFIT_COLUMN_TEXT);
    assert_int_equal(gpfit_table_column_kind(table, 2), GPFIT_COLUMN_TEXT);
    gpfit_table_free(table);
}

static void a_long_cell_is_cut_between_characters(void **state) {
    (void)state;
    char text[400] = "x\n1\n2\na";
    for (char *end = text + strlen(text); end < text + 300;)
        end = stpcpy(end, "é");
    assert_refused(text, "t.csv:4:1: ", "é' in column 'x'");
}

static void cells_of_a_trial_log_are_told_apart(void **state) {
    (void)state;
    gpfit_table *table = table_of("x,y\n1,failed\n2,NA\n3,\n4,FAILED\n5,0.5\n");
    const gpfit_cell_kind kinds[] = {GPFIT_CELL_FAILED, GPFIT_CELL_MISSING, GPFIT_CELL_EMPTY,
                                     GPFIT_CELL_FAILED, GPFIT_CELL_NUMBER};
    for (size_t row = 0; row < 5; row++)
        assert_int_equal(gpfit_table_cell_kind(table, row, 1), kinds[row]);
    assert_int_equal(gpfit_table_column_kind(table, 1), GPFIT_COLUMN_NUMBER);
    gpfit_table_free(table);
}

/* Longer than the first block that is read, so that rows and characters straddle later ones. */
static void chunks_cover_a_long_file_in_utf16(void **state) {
    (void)state;
    enum { COUNT = 70000 };
    char path[] = "/tmp/gpfit-table-XXXXXX";
    FILE *file = fdopen(mkstemp(path), "w");
    require(file);
    fputs("\xff\xfe", file);
    for (int i = -1; i < COUNT; i++) {
        char line[64] = "x;k\r\n";
        if (i >= 0)
            snprintf(line, sizeof line, "%d,125;\"\xe9\r\n;\"\r\n", i % 1000);
        for (const char *c = line; *c; c++)
            fprintf(file, "%c%c", *c, 0);
    }
    fclose(file);
    gpfit_table_format format = format_with("encoding", "utf-16");
    gpfit_table_reader *reader;
    require(gpfit_table_reader_open(&reader, path, &format, NULL) == GPFIT_OK);
    unlink(path);
    size_t total = 0;
    gpfit_table *chunk;
    while (gpfit_table_reader_next(reader, 333, &chunk, NULL) == GPFIT_OK && chunk) {
        for (size_t row = 0; row < gpfit_table_rows(chunk); row++, total++) {
            char scratch[GPFIT_NUMBER_SIZE];
            assert_close(gpfit_table_number(chunk, row, 0), (double)(total % 1000) + 0.125, 0);
            assert_string_equal(gpfit_table_text(chunk, row, 1, scratch), "é\r\n;");
            assert_int_equal(gpfit_table_line(chunk, row), 2 + 2 * total);
        }
        gpfit_table_free(chunk);
    }
    assert_int_equal(total, COUNT);
    gpfit_table_reader_close(reader);
}

static void assert_repeats_refused(const char *start, const char *unit, size_t count, const char *cause) {
    char *text = malloc(strlen(start) + strlen(unit) * count + 1);
    require(text);
    char *end = stpcpy(text, start);
    for (size_t i = 0; i < count; i++)
        end = stpcpy(end, unit);
    assert_refused(text, "t.csv", cause);
    free(text);
}

static void limits_are_stated(void **state) {
    (void)state;
    assert_repeats_refused("x", ",c", TABLE_MAX_COLUMNS, "10001 columns, and the limit is 10000");
    assert_repeats_refused("x\n", "1\n", TABLE_MAX_ROWS + 1, "limit of 10000000 rows");
    assert_repeats_refused("x\n\"", "0123456789abcde\n", TABLE_MAX_ROW_BYTES / 16 + 1,
                           "MB; is a quote left open?");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(untidy_files_read_as_the_clean_one),
        cmocka_unit_test(headers_are_not_taken_for_titles),
        cmocka_unit_test(bad_files_are_refused_at_their_place),
        cmocka_unit_test(a_swap_of_neighbours_is_one_edit),
        cmocka_unit_test(clues_and_keys_settle_ambiguous_forms),
        cmocka_unit_test(one_word_never_turns_varied_numbers_into_labels),
        cmocka_unit_test(a_long_cell_is_cut_between_characters),
        cmocka_unit_test(cells_of_a_trial_log_are_told_apart),
        cmocka_unit_test(chunks_cover_a_long_file_in_utf16),
        cmocka_unit_test(limits_are_stated),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
