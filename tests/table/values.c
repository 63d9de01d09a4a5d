/* Numbers and dates, to and from text, and series of them. */
#include <float.h>
#include <time.h>

#include "core/table/date.h"
#include "tests/table/tables.h"

static int significant_digits(const char *text) {
    int digits = 0, counted = 0;
    for (; *text && *text != 'e'; text++) {
        counted += *text >= '0' && *text <= '9' && (counted || *text != '0');
        digits = *text > '0' && *text <= '9' ? counted : digits;
    }
    return digits;
}

static void assert_prints_shortest(double value) {
    char text[GPFIT_NUMBER_SIZE], shorter[400];
    double parsed = NAN;
    gpfit_number_format(text, value);
    if (!gpfit_number_parse(text, &parsed) || parsed != value)
        fail_msg("%a printed as %s", value, text);
    int digits = significant_digits(text);
    snprintf(shorter, sizeof shorter, "%.*g", digits - 1, value);
    if (digits > 1 && strtod(shorter, NULL) == value)
        fail_msg("%a printed as %s, but %s would do", value, text, shorter);
}

static void numbers_print_shortest_and_read_back(void **state) {
    (void)state;
    const char *const texts[] = {"0",
                                 "0.1",
                                 "-2.5",
                                 "100000",
                                 "0.0001",
                                 "1e-05",
                                 "1e+15",
                                 "5e-324",
                                 "0.30000000000000004",
                                 "999999999999999.9",
                                 "1.7976931348623157e+308"};
    char text[GPFIT_NUMBER_SIZE];
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        assert_string_equal(gpfit_number_format(text, strtod(texts[i], NULL)), texts[i]);
    for (int exponent = -70; exponent < 70; exponent++) {
        assert_prints_shortest(ldexp(1, exponent));
        assert_prints_shortest(nextafter(ldexp(1, exponent), 0));
        assert_prints_shortest(nextafter(pow(10, exponent), 0));
    }
    uint64_t seed = 1;
    for (int i = 0; i < 30000; i++) {
        assert_prints_shortest(ldexp((double)(next_bits(&seed) >> 11), (int)(next_bits(&seed) % 80) - 75));
        assert_prints_shortest(-(double)(next_bits(&seed) % 1000000) / pow(10, i % 12));
    }
}

static void only_finite_decimal_numbers_parse(void **state) {
    (void)state;
    const char *const texts[] = {"",    ".",   "-",     "1e", "e5", "0x10", "1,5",
                                 "nan", "inf", "1e999", " 1", "1 ", "1.2.3"};
    double value;
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        assert_false(gpfit_number_parse(texts[i], &value));
}

static double years_of(const char *text) {
    date parsed;
    return date_read(&parsed, text, GPFIT_DATES_DMY) ? date_years(&parsed) : NAN;
}

static void dates_are_years_of_the_mean_length(void **state) {
    (void)state;
    assert_close(years_of("1970-01-01"), 1970, 0);
    assert_close(years_of("2370-01-01"), 2370, 1e-12);
    assert_close(years_of("06:00") - 1970, 0.25 / 365.2425, 1e-12);
    const char *const same[] = {"2024-03",
                                "03/2024",
                                "Mar 2024",
                                "2024/3/1",
                                "1 March 2024",
                                "01-MAR-2024",
                                "Mar 1, 2024",
                                "2024-03-01T00:00:00.000Z",
                                "2024-03-01 01:30+01:30",
                                "2024-02-29T19:00:00-0500",
                                "1/3/2024 12:00 AM"};
    for (size_t i = 0; i < sizeof same / sizeof *same; i++)
        assert_close(years_of(same[i]), years_of("2024-03-01"), 0);
    const char *const others[] = {"2023-02-29",       "2024-13",     "1024-8",
                                  "2024-03-01T25:00", "2024-03-01x", "1.2.3",
                                  "2024-03/01",       "May",         "16:9"};
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        assert_true(isnan(years_of(others[i])));
}

static void dates_agree_with_the_c_library(void **state) {
    (void)state;
    uint64_t seed = 2;
    for (int i = 0; i < 5000; i++) {
        time_t seconds = (time_t)(next_bits(&seed) % 60000000000) - 30000000000;
        struct tm civil;
        char text[64];
        strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &civil));
        assert_close(years_of(text), 1970 + (double)seconds / 31556952, 1e-12);
    }
}

static void series_continue_in_their_own_form(void **state) {
    (void)state;
    const char *const cases[][2] = {
        {"t\n0\n0.1\n0.2\n", "t\n0.3\n0.4\n"},
        {"t\n20\n5\n10\n10\n0\nNA\n", "t\n25\n30\n"},
        {"t\n-0.3\n-0.2\n", "t\n-0.1\n0\n"},
        {"t\n10000000000000\n10000000000300\n", "t\n10000000000600\n10000000000900\n"},
        {"t\n2023-10\n2023-11\n", "t\n2023-12\n2024-01\n"},
        {"t\n2023-11-30\n2023-12-31\n", "t\n2024-01-31\n2024-02-29\n"},
        {"t\n2022-07-15\n2023-07-15\n", "t\n2024-07-15\n2025-07-15\n"},
        {"t\n2024-02-12\n2024-02-19\n", "t\n2024-02-26\n2024-03-04\n"},
        {"t\n1/30/2024\n1/31/2024\n", "t\n2/1/2024\n2/2/2024\n"},
        {"t\nJul 2024\nOct 2024\n", "t\nJan 2025\nApr 2025\n"},
        {"t\n2024-12-31T22:00Z\n2024-12-31T23:00Z\n", "t\n2025-01-01T00:00Z\n2025-01-01T01:00Z\n"},
        {"t\n2024-01-01 00:00:00.70\n2024-01-01 00:00:00.80\n",
         "t\n2024-01-01 00:00:00.90\n2024-01-01 00:00:01.00\n"},
        {"t\n9:00 AM\n11:00 AM\n", "t\n01:00 PM\n03:00 PM\n"},
        {"t\n2024-01-01\n2024-01-02\n2024-01-03\n2024-01-04\n2024-01-05\n2024-01-08\n2024-01-09\n2024-01-10\n"
         "2024-01-11\n2024-01-12\n",
         "t\n2024-01-15\n2024-01-16\n"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        gpfit_table *table = table_of(cases[i][0]), *ahead;
        require(gpfit_table_continue(&ahead, table, 0, 2, NULL) == GPFIT_OK);
        assert_csv(ahead, cases[i][1]);
        assert_true(gpfit_table_number(ahead, 1, 0) > gpfit_table_number(ahead, 0, 0));
        gpfit_table_free(ahead);
        gpfit_table_free(table);
    }
    gpfit_table *constant = table_of("t\n1\n1\n"), *ahead;
    assert_int_equal(gpfit_table_continue(&ahead, constant, 0, 2, NULL), GPFIT_BAD_INPUT);
    gpfit_table_free(constant);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_print_shortest_and_read_back),
        cmocka_unit_test(only_finite_decimal_numbers_parse),
        cmocka_unit_test(dates_are_years_of_the_mean_length),
        cmocka_unit_test(dates_agree_with_the_c_library),
        cmocka_unit_test(series_continue_in_their_own_form),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
