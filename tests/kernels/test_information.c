/* V' K^-1 V on the CPU, against the scalar reference. */
#include <string.h>

#include "kernels/cpu/cpu_backend.h"
#include "tests/kernels/reference.h"
#include "tests/support/check.h"

enum { CHECKED = 6, ROW_PARAMETERS = 2 }; /* of the kernel's parameters; a slope of the mean, and a noise */

static double *information_of(const random_kernel *kernel, const random_rows *rows, const double *slopes,
                              int threads) {
    program widened = *kernel->compiled;
    size_t width = widened.parameter_count += ROW_PARAMETERS;
    double *information = calloc(width + 1, width * sizeof *information);
    failure cause;
    backend *cpu = cpu_backend_open(threads, &cause);
    require(cpu && information);
    backend_evaluation evaluation = {.model = random_model(kernel, rows),
                                     .gradient = information + width * width,
                                     .information = information,
                                     .row_slopes = slopes,
                                     .row_parameters = ROW_PARAMETERS};
    backend_batch *batch = backend_call(cpu, batch_create, cpu, &widened, &rows->dataset, 1, &cause);
    require(batch && backend_call(cpu, batch_evaluate, batch, &evaluation, 1, NULL, &cause));
    assert_true(evaluation.has_information);
    backend_call(cpu, batch_free, batch);
    backend_close(cpu);
    return information;
}

static double whitened_product(const reference_model *reference, const double *a, const double *b) {
    size_t n = reference->dataset->rows;
    double sum = 0;
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < n; j++)
            sum += a[i] * reference->inverse[i * n + j] * b[j];
    return sum;
}

static void check_case(uint64_t seed, int depth, size_t n) {
    random_kernel *kernel = random_kernel_create(seed, depth);
    random_rows *rows = random_rows_create(seed, n);
    backend_model model = random_model(kernel, rows);
    reference_model reference = reference_create(kernel, &rows->dataset, &model);
    size_t own = kernel->parameter_count, width = own + ROW_PARAMETERS, count = ROW_PARAMETERS;
    size_t parameters[CHECKED + ROW_PARAMETERS] = {own, own + 1};
    double *slopes = calloc(n, sizeof(double) * 2 * ROW_PARAMETERS),
           *directions = calloc(n, sizeof(double) * (CHECKED + ROW_PARAMETERS));
    require(slopes && directions);
    for (size_t i = 0; i < n; i++) {
        directions[i] = slopes[4 * i] = sin((double)i);
        slopes[4 * i + 3] = 2 + cos((double)i);
        directions[n + i] = slopes[4 * i + 3] * reference.alpha[i];
    }
    for (size_t p = 0; p < own; p += 1 + own / CHECKED)
        if (!kernel->is_fixed[p]) {
            reference_direction(directions + n * count, &reference, p);
            parameters[count++] = p;
        }
    double *alone = information_of(kernel, rows, slopes, 1),
           *shared = information_of(kernel, rows, slopes, 3);
    assert_memory_equal(alone, shared, width * width * sizeof(double));
    for (size_t a = 0; a < count; a++)
        for (size_t b = 0; b < count; b++) {
            double size = sqrt(alone[parameters[a] * (width + 1)] * alone[parameters[b] * (width + 1)]);
            assert_close(alone[parameters[a] * width + parameters[b]],
                         whitened_product(&reference, directions + a * n, directions + b * n),
                         1e-9 * (1 + size));
        }
    free(alone);
    free(shared);
    free(slopes);
    free(directions);
    reference_release(&reference);
    random_kernel_free(kernel);
    free(rows);
}

static void every_instruction_set_agrees_with_the_reference(void **state) {
    (void)state;
    static const char *const sets[] = {"baseline", "avx2", "avx512"};
    static const size_t sizes[] = {1, 7, 8, 25, 33, 12, 49};
    for (size_t set = 0; set < 3; set++) {
        failure cause;
        setenv("GPFIT_ISA", sets[set], 1);
        backend *cpu = cpu_backend_open(1, &cause);
        assert_true(cpu || set > 0);
        for (size_t tree = 0; cpu && tree < 21; tree++)
            check_case(100 * set + tree, (int)(tree % 4), sizes[tree % 7]);
        if (cpu) /* several tiles, some of them on the tape */
            check_case(41, 1, 205);
        backend_close(cpu);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_instruction_set_agrees_with_the_reference)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
