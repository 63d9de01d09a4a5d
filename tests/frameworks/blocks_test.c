/* Blocks of points against the joint posterior of each alone, with its derivative for each pair and input. */
#include "tests/model/support.h"

enum { ROWS = 21, WIDTH = 2, BLOCKS = 26, SIZE = 7, COUNT = BLOCKS * SIZE };

static void check_block(gpfit_model *model, const double *values, const double *mean,
                        const double *covariance, const double *by_mean, const double *by_covariance,
                        const double *gradient) {
    double means[SIZE], pairs[SIZE][SIZE], mean_slopes[SIZE][WIDTH], pair_slopes[SIZE][SIZE][WIDTH];
    gpfit_points points = points_of(values, SIZE);
    gpfit_posterior wanted = {.size = sizeof wanted,
                              .mean = means,
                              .covariance = *pairs,
                              .mean_gradient = *mean_slopes,
                              .covariance_gradient = **pair_slopes};
    succeed(gpfit_model_posterior(model, &points, &wanted, NULL, &error));
    for (size_t i = 0; i < SIZE; i++) {
        assert_close(mean[i], means[i], 1e-11);
        for (size_t j = 0; j < SIZE; j++)
            assert_close(covariance[i * SIZE + j], pairs[i][j], 1e-11);
        for (size_t k = 0; k < WIDTH; k++) {
            double expected = by_mean[i] * mean_slopes[i][k];
            for (size_t j = 0; j < SIZE; j++)
                expected +=
                    (by_covariance[i * SIZE + j] + by_covariance[j * SIZE + i]) * pair_slopes[i][j][k];
            assert_close(gradient[i * WIDTH + k], expected, 1e-10);
        }
    }
}

static void agrees_however_many_points_are_shared(void **state) {
    (void)state;
    double inputs[ROWS * WIDTH], target[ROWS], values[COUNT * WIDTH], mean[COUNT], covariance[COUNT * SIZE],
        by_mean[COUNT], by_covariance[COUNT * SIZE], gradient[COUNT * WIDTH];
    fill_uniform(inputs, (size_t)ROWS * WIDTH, 1);
    fill_normal(target, ROWS, 3, 2);
    fill_uniform(values, (size_t)COUNT * WIDTH, 3);
    fill_normal(by_mean, COUNT, 1, 4);
    fill_normal(by_covariance, (size_t)COUNT * SIZE, 1, 5);
    gpfit_model *model = make_model("{kernel: {sum: [matern32, {linear: x1}]}, mean: {linear: x0, slope: 2}}",
                                    inputs, target, ROWS, WIDTH);
    gpfit_points points = points_of(values, COUNT);
    for (size_t shared = 0; shared <= SIZE; shared++) {
        for (size_t i = 0; i < (size_t)COUNT * WIDTH; i++)
            values[i] = i / WIDTH % SIZE < shared ? values[i % ((size_t)SIZE * WIDTH)] : values[i];
        succeed(gpfit_model_block_posterior(model, &points, SIZE, mean, covariance, NULL, &error));
        succeed(gpfit_model_block_pull_back(model, &points, SIZE, by_mean, by_covariance, gradient, NULL,
                                            &error));
        for (size_t first = 0; first < COUNT; first += SIZE)
            check_block(model, values + first * WIDTH, mean + first, covariance + first * SIZE,
                        by_mean + first, by_covariance + first * SIZE, gradient + first * WIDTH);
    }
    gpfit_model_free(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(agrees_however_many_points_are_shared)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
