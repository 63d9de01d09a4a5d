/* Sums after swaps of inputs, against the textbook mean at the points that they stand for. */
#include <string.h>

#include "kernels/cpu/swaps.h"
#include "tests/kernels/reference.h"
#include "tests/support/check.h"

enum { ROWS = 19, SAMPLES = 3, POINTS = RANDOM_INPUTS + 2, SWAPS = RANDOM_INPUTS + 2 };

static const int ALL_INPUTS[RANDOM_INPUTS] = {0, 1, 2, 3, 4, 5, 6};

static void check_kernel(uint64_t seed) {
    random_kernel *kernel = random_kernel_create(seed, (int)(seed % 5));
    random_rows *rows = random_rows_create(seed, ROWS), *drawn = random_rows_create(seed + 1000, SAMPLES + 1);
    backend_model model = random_model(kernel, rows);
    reference_model reference = reference_create(kernel, &rows->dataset, &model);

    /* Swap s gives point s: A itself, A with each of B's inputs in turn, and B. */
    input_swap items[SWAPS] = {[SWAPS - 1] = {POINTS - 1, ALL_INPUTS, RANDOM_INPUTS}};
    double samples[SAMPLES][POINTS][RANDOM_INPUTS], sums[SAMPLES][SWAPS];
    for (size_t k = 0; k < SAMPLES; k++) {
        const double *a = drawn->dataset.inputs + k * RANDOM_INPUTS, *b = a + RANDOM_INPUTS;
        for (size_t p = 0; p < POINTS; p++)
            memcpy(samples[k][p], p + 1 < POINTS ? a : b, sizeof samples[k][p]);
        for (size_t input = 0; input < RANDOM_INPUTS; input++) {
            samples[k][input + 1][input] = b[input];
            items[input + 1] = (input_swap){input + 1, ALL_INPUTS + input, 1};
        }
    }
    failure cause;
    swap_predictor *predictor =
        swap_predictor_create(kernel->compiled, kernel->values, &rows->dataset, reference.alpha,
                              &(input_swaps){items, SWAPS, POINTS}, 1, &cause);
    require(predictor);
    swap_predictor_run(predictor, sums[0], samples[0][0], SAMPLES);
    for (size_t k = 0; k < SAMPLES; k++) {
        for (size_t s = 0; s < SWAPS; s++) {
            double mean, variance;
            reference_posterior(&mean, &variance, &reference, samples[k][s], samples[k][s], ALL_COMPONENTS,
                                NO_INPUT);
            assert_close(sums[k][s], mean, 1e-9 * (1 + fabs(mean)));
        }
    }
    swap_predictor_free(predictor);
    reference_release(&reference);
    free(rows);
    free(drawn);
    random_kernel_free(kernel);
}

static void swaps_give_the_mean_at_their_points(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 60; seed++)
        check_kernel(seed);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(swaps_give_the_mean_at_their_points)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
