/* Tables as NumPy, R and aligned listings write them; quarters and weeks; and files that are not text. */
#include "tests/table/tables.h"

/* The names and cells, with a bar after each cell and a line for each row. */
static void assert_cells(const char *text, const char *expected) {
    gpfit_table *table = table_of(text);
    char found[400], scratch[GPFIT_NUMBER_SIZE];
    int used = 0;
    for (size_t line = 0; line <= gpfit_table_rows(table); line++) {
        for (size_t c = 0; c < gpfit_table_columns(table); c++)
            used += snprintf(found + used, sizeof found - used, "%s|",
                             line ? gpfit_table_text(table, line - 1, c, scratch)
                                  : gpfit_table_column_name(table, c));
        used += snprintf(found + used, sizeof found - used, "\n");
    }
    if (strcmp(found, expected) != 0)
        fail_msg("read:\n%sas:\n%s", text, found);
    gpfit_table_free(table);
}

static void spaces_and_numpys_header(void **state) {
    (void)state;
    const char *const files[] = {
        "x y\n1.5 -2\n30 4\n",
        "  x   y \r\n1.5  -2 \r\n 30   4",
        "x\t y\n1.5 -2\n30\t4\n",
        " x\u00a0y\n1.5\u00a0-2\n30\u00a04\n",
        "x    y\n---  ---\n1.5  -2\n30   4\n",
        "Spring trial\nx    y\n1.5  -2\n30   4\n",
        "Results of the trial, 3 May\n\nx y\n1.5 -2\n30 4\n",
        "#x y\n1.5 -2\n30 4\n",
        "# x y\n1.5 -2\n30 4\n",
        "# x,y\n1.5,-2\n30,4\n",
        "# x, y\n1.5 -2\n30 4\n",
        "# x y\n1.5,-2\n30,4\n",
        "# x y\n1.5\t-2\n30\t4\n",
        "# x y\n# [m] [s]\n1.5 -2\n30 4\n",
        "# Run of 3 May, by Kim\n# second note\n# x y\n1.5 -2\n# a pause\n30 4\n# the end\n",
        "# a note\n# x,y\n1.5,-2\n30,4\n# the end\n",
    };
    for (size_t i = 0; i < sizeof files / sizeof *files; i++)
        assert_cells(files[i], "x|y|\n1.5|-2|\n30|4|\n");
    assert_cells("# made by Kim\nx, k, y\n", "x|k|y|\n");
    assert_cells("# x f(x,y)\n1 2\n", "x|f(x,y)|\n1|2|\n");
    assert_cells("# of runs,y\n1,2\n", "# of runs|y|\n1|2|\n");
}

static void spaces_inside_cells(void **state) {
    (void)state;
    assert_cells("city y\n\"New York\" 1\nOslo 2\n", "city|y|\nNew York|1|\nOslo|2|\n");
    assert_cells("city      dose (mg)\nNew York  1\nOslo      2\n",
                 "city|dose (mg)|\nNew York|1|\nOslo|2|\n");
    assert_cells("t y\n2024-03-01 12:30 -12\n2024-03-02 12:30 2\n",
                 "t|y|\n2024-03-01 12:30|-12|\n2024-03-02 12:30|2|\n");
    assert_cells("t y\n1/31/2024 2:30 PM 1\n2/1/2024 2:30 AM 2\n",
                 "t|y|\n1/31/2024 2:30 PM|1|\n2/1/2024 2:30 AM|2|\n");
    assert_cells("t y\nJan 2024 1\nFeb 2024 2\nMar 2024 3\n",
                 "t|y|\nJan 2024|1|\nFeb 2024|2|\nMar 2024|3|\n");
    assert_cells("day time y\n2024-03-01 12:30 1\n", "day|time|y|\n2024-03-01|12:30|1|\n");
    assert_cells("a b y\n1  3\n4 5 \n7 8 9\n", "a|b|y|\n1||3|\n4|5||\n7|8|9|\n");
    const char *const named[] = {"flow rate     y\n0.125 0.250\n", "# flow rate, y\n0.125 0.250\n",
                                 "# flow rate\ty\n0.125 0.250\n"};
    for (size_t i = 0; i < sizeof named / sizeof *named; i++)
        assert_cells(named[i], "flow rate|y|\n0.125|0.250|\n");
    assert_cells("   flow rate     y\n0       1.5 -2.25\n1       2.5 -1.25\n",
                 "|flow rate|y|\n0|1.5|-2.25|\n1|2.5|-1.25|\n");
    assert_cells("run temperature   y\n1    20.5    3\n2    21.5    4\n",
                 "run|temperature|y|\n1|20.5|3|\n2|21.5|4|\n");
    assert_cells("\"name\"  x y\n\"a\"  1 2\n\"b\"  3 4\n", "name|x|y|\na|1|2|\nb|3|4|\n");
    assert_cells("x   site   y\n485 north  1\n480 Oslo   2\n", "x|site|y|\n485|north|1|\n480|Oslo|2|\n");
    assert_cells("run site   y\n485 north  1\n480 Oslo   2\n", "run|site|y|\n485|north|1|\n480|Oslo|2|\n");
    assert_cells("flow rate\n1.5\n2.5\n", "flow rate|\n1.5|\n2.5|\n");
    assert_cells("start time\n2024-03-01 12:30\n", "start time|\n2024-03-01 12:30|\n");
}

static void alignment_decides_where_names_and_cells_hold_spaces(void **state) {
    (void)state;
    const char *const files[] = {
        " flow rate  temp   dose\n      0.13    20   5 mg\n      0.23    35  10 mg\n",
        "flow rate temp  dose\r\n     0.13   20  5 mg\r\n     0.23   35 10 mg\r\n",
        "flow rate temp dose\n0.13      20   5 mg\n0.23      35   10 mg\n",
        "Spring trial\nflow rate temp  dose\n--------- ---- -----\n     0.13   20  5 mg\n     0.23   35 10 "
        "mg\n",
    };
    for (size_t i = 0; i < sizeof files / sizeof *files; i++)
        assert_cells(files[i], "flow rate|temp|dose|\n0.13|20|5 mg|\n0.23|35|10 mg|\n");
    assert_cells("  flow rate     city y\n1       0.5 New York 1\n2       1.5   La Paz 2\n",
                 "|flow rate|city|y|\n1|0.5|New York|1|\n2|1.5|La Paz|2|\n");
    assert_cells("   x    z   y\n0  1       10\n1  2       20\n2  3  2.5  30\n",
                 "|x|z|y|\n0|1||10|\n1|2||20|\n2|3|2.5|30|\n");
    assert_cells("     x  y\nrun      \n7    1  2\n9    3  4\n", "run|x|y|\n7|1|2|\n9|3|4|\n");
    assert_cells("   city run no\n東京 都      1\n La Paz      2\n", "city|run no|\n東京 都|1|\nLa Paz|2|\n");
    assert_cells("flow rate  y  dose\n     0.13 20  5 mg\n     0.23 35 10 mg\n0.3  50  5 mg\n",
                 "flow rate|y|dose|\n0.13|20|5 mg|\n0.23|35|10 mg|\n0.3|50|5 mg|\n");
}

static void a_unit_in_the_name_and_every_cell_is_no_column(void **state) {
    (void)state;
    const char *const files[] = {
        "dose mg    y\n   5 mg  1.5\n  10 mg 20.5\n",
        "dose mg y\n   5 mg 1.5\n  10 mg 20.5\n",
    };
    for (size_t i = 0; i < sizeof files / sizeof *files; i++)
        assert_cells(files[i], "dose mg|y|\n5 mg|1.5|\n10 mg|20.5|\n");
    assert_cells("   y  dose mg\n0  1     5 mg\n1  2    10 mg\n", "|y|dose mg|\n0|1|5 mg|\n1|2|10 mg|\n");
    assert_cells("dose unit  y\n   5 mg    1\n  10 mg    2\n", "dose|unit|y|\n5|mg|1|\n10|mg|2|\n");
}

static void lines_across_a_table_are_no_rows(void **state) {
    (void)state;
    const char *const files[] = {
        "x\ty\n-\t-\n1\t2\n3\t4\n",
        "x y\n- -\n1 2\n3 4\n",
        "x;y;\n\"-\";\"-\";\n1;2;\n3;4;\n",
        "x,y\n---,---\n1,2\n3,4\n",
        "# notes\nx\ty\n5n\t10N\n1\t2\n3\t4\n",
        "x\ty\n=======\n1\t2\n3\t4\n-----\n",
        " x | y\n---+---\n 1 | 2\n 3 | 4\n",
    };
    for (size_t i = 0; i < sizeof files / sizeof *files; i++)
        assert_cells(files[i], "x|y|\n1|2|\n3|4|\n");
    assert_cells("| x | y |\n|:--|--:|\n| 1 | 2 |\n", "|x|y|\n|1|2|\n");
    assert_cells("a\tb\n-\t-\n+\t-\n", "a|b|\n-|-|\n+|-|\n");
    assert_cells("run,a\n---,-\n+--,+\n", "run|a|\n---|-|\n+--|+|\n");
}

static void gslib_lists_its_names_above_the_rows(void **state) {
    (void)state;
    const char *const files[] = {
        "Soil survey, north field\n2\nEast m\ny\n 1.5  -2\n30   4\n",
        "\r\n 2 10 10 1\r\nEast m    from the gate\r\ny\tppm\r\n1.5\t-2\r\n30\t4\r\n",
        "survey\n2\nEast m\ny\n1.5,-2\n30,4",
    };
    for (size_t i = 0; i < sizeof files / sizeof *files; i++)
        assert_cells(files[i], "East m|y|\n1.5|-2|\n30|4|\n");
    assert_cells("k\n2\na\nb\n3\n", "k|\n2|\na|\nb|\n3|\n");
}

static void row_names_are_a_column_without_a_name(void **state) {
    (void)state;
    const char *const files[] = {
        "\"x\" \"y\"\n\"1\" 50 100\n\"2\" 61 200\n",
        "\"x\",\"y\"\n\"1\",50,100\n\"2\",61,200\n",
        "x y\n1 50 100\n2 61 200\n",
        "x\ty\n1\t50\t100\n2\t61\t200\n",
        "x\ty\t\n1\t50\t100\t\n2\t61\t200\t\n",
        "    x    y\n1  50  100\n2  61  200\n",
    };
    for (size_t i = 0; i < sizeof files / sizeof *files; i++)
        assert_cells(files[i], "|x|y|\n1|50|100|\n2|61|200|\n");
    assert_cells("y\nab 1\ncd 2\nef 3\n", "|y|\nab|1|\ncd|2|\nef|3|\n");
    assert_cells("x y\n1\t50\n2\t61\n", "x|y|\n1|50|\n2|61|\n");
    assert_cells("x\n0,5\n1,5\n2,5\n", "x|\n0,5|\n1,5|\n2,5|\n");
}

static void assert_refused(const char *bytes, size_t length, const char *part) {
    gpfit_table *table;
    gpfit_error error = GPFIT_INIT(gpfit_error);
    assert_int_equal(read_bytes(&table, bytes, length, NULL, &error), GPFIT_BAD_INPUT);
    assert_mentions(error.message, part);
}

#define ASSERT_REFUSED(literal, part) assert_refused(literal, sizeof(literal) - 1, part)

static void doubtful_rows_are_refused_with_the_way_out(void **state) {
    (void)state;
    ASSERT_REFUSED("city y\nOslo 1\nRome 2\nNew York 3\n", "t.csv:4: this row has 3 cells");
    ASSERT_REFUSED("lot y\nlot 1 5\nlot 2 6\nlot 3 7\n", "put a cell that holds one in quotes");
    ASSERT_REFUSED("a b y\n1 2 3\n4 5\n", "write an empty cell as");
    ASSERT_REFUSED("dose mg\ty\n134\t1\t2\n57\t3\t4\n", "if a column has no name, give it one");
    ASSERT_REFUSED("t,y\n1,3,5\n2,4,25\n", "this row has 3 cells");
}

static void other_files_are_named(void **state) {
    (void)state;
    ASSERT_REFUSED("PK\3\4\24\0[Content_Types].xml", "an Excel workbook");
    ASSERT_REFUSED("\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "save the sheet as CSV");
    ASSERT_REFUSED("PK\3\4\24\0runs.csv", "a zip archive");
    ASSERT_REFUSED("PAR1\x15\4", "pandas.read_parquet");
    ASSERT_REFUSED("\x93NUMPY\1\0", "numpy.savetxt");
    ASSERT_REFUSED("\x80\5\x95\1", "pandas.read_pickle");
    ASSERT_REFUSED("<stata_dta><header>", "pandas.read_stata");
    ASSERT_REFUSED("MATLAB 5.0 MAT-file, Platform", "writetable");
    ASSERT_REFUSED("{\"x\": 1, \"y\": 2}\n", "a JSON file");
    ASSERT_REFUSED("\x1f\x8b\x08\0\0", "gzip file is damaged");
    ASSERT_REFUSED("x\0,\0y\0\n\0", "data.encoding");
    assert_cells("PAR1,PK\n1,2\n", "PAR1|PK|\n1|2|\n");
}

static void quarters_and_weeks_are_their_first_days(void **state) {
    (void)state;
    gpfit_table *table =
        table_of("period,day\n2024-Q1,2024-01-01\n2024q2,2024-04-01\nQ4 2023,2023-10-01\n"
                 "2024-W05,2024-01-29\n2020W53,2020-12-28\n2025-W01,2024-12-30\n2021-W01-7,2021-01-10\n");
    assert_int_equal(gpfit_table_column_kind(table, 0), GPFIT_COLUMN_DATE);
    for (size_t row = 0; row < gpfit_table_rows(table); row++)
        assert_close(gpfit_table_number(table, row, 0), gpfit_table_number(table, row, 1), 0);
    gpfit_table_free(table);
    table = table_of("a,b,c\n2021-W53,2024-Q5,2024-Q1\n2024-W00,Q12024,pilot\n");
    for (size_t c = 0; c < 3; c++)
        assert_int_equal(gpfit_table_column_kind(table, c), GPFIT_COLUMN_TEXT);
    gpfit_table_free(table);
}

static void series_go_on_in_their_own_form(void **state) {
    (void)state;
    const char *const cases[][2] = {
        {"t\n2023-Q2\n2023-Q3\n", "t\n2023-Q4\n2024-Q1\n"},
        {"t\nQ2 2023\nQ3 2023\n", "t\nQ4 2023\nQ1 2024\n"},
        {"t\n2020-W51\n2020-W52\n", "t\n2020-W53\n2021-W01\n"},
        {"t\n2024-03-01T00:00:00.000001\n2024-03-01T00:00:00.000002\n",
         "t\n2024-03-01T00:00:00.000003\n2024-03-01T00:00:00.000004\n"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        gpfit_table *table = table_of(cases[i][0]), *ahead;
        require(gpfit_table_continue(&ahead, table, 0, 2, NULL) == GPFIT_OK);
        assert_csv(ahead, cases[i][1]);
        gpfit_table_free(ahead);
        gpfit_table_free(table);
    }
}

static void rows_that_were_commented_out_are_no_rows(void **state) {
    (void)state;
    const char *const files[] = {
        "k,x,y\na,1,2\n# b,2,300\nb,2,3\n",
        "k,x,y\n# c,2,300\na,1,2\nb,2,3\n  ## c,2,300",
        "k;x;y\r\na;1;2\r\n# \"b\";2;300\r\nb;2;3\r\n",
        "k\tx\ty\na\t1\t2\n# b\t2\t300\nb\t2\t3\n",
        "k,x,y\na,1,2\n#b,2,300\nb,2,3\n",
        "k x y\na 1 2\n#b 2 300\nb 2 3\n",
        "k,x,y\na,1,2\n# paused, then resumed, at noon, by Kim\nb,2,3\n",
        "k,x,y\na,1,2\n# the 5\" pipe\nb,2,3\n",
    };
    for (size_t i = 0; i < sizeof files / sizeof *files; i++)
        assert_cells(files[i], "k|x|y|\na|1|2|\nb|2|3|\n");
    assert_cells("id,y\n1,2\n# 2,300\n#3,300\n4,5\n", "id|y|\n1|2|\n4|5|\n");
    assert_cells("k\na\n# b\n#\n", "k|\na|\n#|\n");
    assert_cells("k,y\n#,1\n#12,2\n\"# b\",3\n# of runs,4\n", "k|y|\n#|1|\n#12|2|\n# b|3|\n# of runs|4|\n");
    assert_cells("k,y\na,1\nb,2\n#ff0000,3\n\"#a\",4\nc,5\n", "k|y|\na|1|\nb|2|\n#ff0000|3|\n#a|4|\nc|5|\n");
    assert_cells("k,y\n1,1\n#N/A,2\n3,3\n", "k|y|\n1|1|\n#N/A|2|\n3|3|\n");
    ASSERT_REFUSED("k,x,y\na,1,2\n# see,\"below\nb,2,3\n# and above\"\n", "this row has 2 cells");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spaces_and_numpys_header),
        cmocka_unit_test(spaces_inside_cells),
        cmocka_unit_test(alignment_decides_where_names_and_cells_hold_spaces),
        cmocka_unit_test(a_unit_in_the_name_and_every_cell_is_no_column),
        cmocka_unit_test(rows_that_were_commented_out_are_no_rows),
        cmocka_unit_test(lines_across_a_table_are_no_rows),
        cmocka_unit_test(gslib_lists_its_names_above_the_rows),
        cmocka_unit_test(row_names_are_a_column_without_a_name),
        cmocka_unit_test(doubtful_rows_are_refused_with_the_way_out),
        cmocka_unit_test(other_files_are_named),
        cmocka_unit_test(quarters_and_weeks_are_their_first_days),
        cmocka_unit_test(series_go_on_in_their_own_form),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
