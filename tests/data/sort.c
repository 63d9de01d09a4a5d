#include "core/base/sort.h"

#include <string.h>

#include "kernels/hash.h"
#include "tests/support/check.h"

enum { MOST = 3000 };

static int compare(const void *first, const void *second) {
    const sort_entry *a = first, *b = second;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key)
                            : (hash_scramble(a->index) > hash_scramble(b->index)) -
                                  (hash_scramble(a->index) < hash_scramble(b->index));
}

static double key_of(int pattern, size_t i) {
    const double keys[] = {
        (double)hash_scramble(i) - 9e18, (double)(hash_scramble(i) % 3), (double)i, -(double)i, 7,
        i % 2 ? INFINITY : -INFINITY};
    return keys[pattern];
}

static void both_sorts_agree_with_qsort(void **state) {
    (void)state;
    static sort_entry entries[MOST], expected[MOST];
    static double numbers[MOST];
    for (int pattern = 0; pattern < 6; pattern++)
        for (size_t count = 0; count < MOST; count += 1 + count / 2) {
            for (size_t i = 0; i < count; i++)
                entries[i] = expected[i] = (sort_entry){numbers[i] = key_of(pattern, i), i};
            qsort(expected, count, sizeof *expected, compare);
            sort_entries(entries, count);
            sort_numbers(numbers, count);
            for (size_t i = 0; i < count; i++)
                assert_true(entries[i].index == expected[i].index && numbers[i] == expected[i].key);
        }
}

static void nan_loses_nothing(void **state) {
    (void)state;
    double numbers[100], sum = 0;
    for (size_t i = 0; i < 100; i++)
        numbers[i] = i % 2 ? NAN : 100 - (double)i;
    sort_numbers(numbers, 100);
    for (size_t i = 0; i < 100; i++)
        sum += isnan(numbers[i]) ? 1000 : numbers[i];
    assert_close(sum, 50 * 1000 + 50 * 51, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(both_sorts_agree_with_qsort),
                                       cmocka_unit_test(nan_loses_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
