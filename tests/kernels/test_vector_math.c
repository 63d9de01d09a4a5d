/* The vector exponential and logarithm against the C library's, in long double. */
#include <float.h>

#include "kernels/cpu/simd/vector.h"
#include "tests/kernels/random_kernel.h"
#include "tests/support/check.h"

static void assert_within_ulps(double actual, long double expected, double ulps) {
    assert_close((double)((actual - expected) / expected), 0, ulps * DBL_EPSILON);
}

static void exponential_is_accurate(void **state) {
    (void)state;
    uint64_t seed = 1;
    for (int i = 0; i < 200000; i++) {
        double x = i % 2 ? -exp(random_uniform(&seed, -40, 2)) : random_uniform(&seed, -708, 0);
        assert_within_ulps(vexp(splat(x))[i % LANES], expl(x), 1);
    }
}

static void exponential_has_exact_ends(void **state) {
    (void)state;
    assert_true(vexp(splat(0))[0] == 1);
    assert_true(vexp(splat(-709))[0] == 0);
    assert_true(vexp(splat(-1e300))[0] == 0);
    assert_true(vexp(splat(-INFINITY))[0] == 0);
    assert_true(isnan(vexp(splat(NAN))[0]));
}

static void sine_and_cosine_are_accurate(void **state) {
    (void)state;
    uint64_t seed = 3;
    real sine, cosine;
    for (int i = 0; i < 200000; i++) {
        double x = random_uniform(&seed, -1, 1) * exp(random_uniform(&seed, -10, 30));
        long double angle = fmodl(x, 2) * acosl(-1);
        vsincospi(splat(x), &sine, &cosine);
        assert_true(fabsl(sine[i % LANES] - sinl(angle)) < 3e-16 &&
                    fabsl(cosine[i % LANES] - cosl(angle)) < 3e-16);
    }
    vsincospi(splat(1e100), &sine, &cosine);
    assert_true(sine[0] == 0 && cosine[0] == 1);
}

static void logarithm_is_accurate(void **state) {
    (void)state;
    uint64_t seed = 2;
    for (int i = 0; i < 200000; i++) {
        double u = i % 2 ? exp(random_uniform(&seed, -600, 600)) : random_uniform(&seed, 0, 4);
        assert_within_ulps(vlog1p(splat(u))[i % LANES], log1pl(u), 3);
    }
    assert_true(vlog1p(splat(0))[0] == 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exponential_is_accurate), cmocka_unit_test(exponential_has_exact_ends),
        cmocka_unit_test(sine_and_cosine_are_accurate), cmocka_unit_test(logarithm_is_accurate)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
