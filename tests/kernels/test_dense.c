/* Each result is multiplied back, at sizes around the vectors' and the blocks', on every instruction set. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/cpu/routines.h"
#include "kernels/dense.h"
#include "tests/support/check.h"

enum { MOST = 203, WIDTH = 101 };
static const size_t SIZES[] = {1, 2, 7, 8, 25, 96, 97, MOST, 0};

static double given[MOST * MOST], matrix[MOST * MOST], roots[MOST * MOST];
static failure cause;

static double dot(const double *a, const double *b, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

/* given = matrix = roots roots' + noise I, for roots[n][rank] */
static void draw(size_t n, size_t rank, double noise) {
    for (size_t i = 0; i < n * rank; i++)
        roots[i] = (2 * drand48() - 1) / sqrt((double)rank);
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j <= i; j++)
            given[i * n + j] = given[j * n + i] =
                dot(roots + i * rank, roots + j * rank, rank) + noise * (i == j);
    memcpy(matrix, given, sizeof given);
}

static void an_inverse_undoes_its_matrix(void **state) {
    (void)state;
    for (size_t at = 0, n; (n = SIZES[at]); at++) {
        draw(n, n, 0.01);
        double solution[MOST];
        memcpy(solution, roots, sizeof solution);
        require(dense_invert(matrix, solution, n, &cause));
        for (size_t i = 0; i < n; i++) {
            assert_true(fabs(dot(given + i * n, solution, n) - roots[i]) < 1e-12);
            for (size_t j = 0; j < n; j++)
                assert_true(fabs(dot(given + i * n, matrix + j * n, n) - (i == j)) < 1e-12);
        }
    }
    assert_false(dense_invert((double[]){1, 2, 2, 1}, NULL, 2, &cause));
    assert_int_equal(cause.kind, FAILURE_NOT_FACTORED);
}

/* With H = S G, they are G' H and G' residual. G is the identity's first columns, repeated. */
static void information_is_added(void **state) {
    (void)state;
    for (size_t at = 0, n; (n = SIZES[at]); at++) {
        draw(n, n, 0.01);
        static double weights[MOST * WIDTH], precision[WIDTH * WIDTH], sums[WIDTH];
        for (size_t i = 0; i < n * WIDTH; i++)
            weights[i] = given[i / WIDTH * n + i % WIDTH % n];
        for (size_t i = 0; i < sizeof precision / sizeof *precision; i++)
            precision[i] = sums[i % WIDTH] = 3;
        require(dense_add_information(precision, sums, given, weights, roots, n, WIDTH, &cause));
        for (size_t i = 0; i < WIDTH; i++) {
            assert_true(fabs(sums[i] - 3 - roots[i % n]) < 1e-12);
            for (size_t j = 0; j <= i; j++)
                assert_true(fabs(precision[i * WIDTH + j] - 3 - given[i % n * n + j % n]) < 1e-12);
        }
    }
}

static size_t pivoted_rank(size_t n, double tolerance, size_t rank, double accuracy) {
    size_t pivots[MOST];
    memcpy(matrix, given, sizeof given);
    assert_true(dense_factor_pivoted(matrix, n, tolerance, pivots, &rank, &cause));
    for (size_t i = 0; i < n; i++) {
        assert_true(i == 0 || i >= rank || matrix[i * n + i] <= matrix[(i - 1) * (n + 1)]);
        for (size_t j = 0; j <= i; j++)
            assert_true(fabs(dot(matrix + i * n, matrix + j * n, smaller(j + 1, rank)) -
                             given[pivots[i] * n + pivots[j]]) < accuracy);
    }
    return rank;
}

static void pivoting_stops_at_the_rank_the_tolerance_or_the_count(void **state) {
    (void)state;
    for (size_t at = 0, n; (n = SIZES[at]); at++) {
        draw(n, n, 0.01);
        assert_int_equal(pivoted_rank(n, 0, SIZE_MAX, 1e-13), n);
        assert_int_equal(pivoted_rank(n, 0, n / 2, 2), n / 2);
        draw(n, (n + 1) / 2, 0);
        assert_int_equal(pivoted_rank(n, 1e-13, n, 1e-13), (n + 1) / 2);
    }
    assert_in_range(pivoted_rank(MOST, 0.1, MOST, 0.1), 1, MOST / 2 - 1);
    memset(given, 0, sizeof given);
    assert_int_equal(pivoted_rank(MOST, 0, MOST, 1e-300), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_inverse_undoes_its_matrix), cmocka_unit_test(information_is_added),
        cmocka_unit_test(pivoting_stops_at_the_rank_the_tolerance_or_the_count)};
    const char *sets[] = {"avx512", "avx2", "baseline"};
    int failed = 0;
    for (size_t i = 0; i < sizeof sets / sizeof *sets; i++)
        if (setenv("GPFIT_ISA", sets[i], 1) == 0 && cpu_routines_choose(&cause))
            failed += cmocka_run_group_tests_name(sets[i], tests, NULL, NULL);
    return failed;
}
