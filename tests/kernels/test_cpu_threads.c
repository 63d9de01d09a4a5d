/* What the CPU back end promises about threads, and about sizes beyond the scalar reference's reach. */
#include <glob.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kernels/cpu/cpu_backend.h"
#include "kernels/cpu/engine.h"
#include "tests/kernels/random_kernel.h"
#include "tests/support/check.h"

enum { MOST_MODELS = 5 };

typedef struct {
    double log_likelihood, w_trace, gradient[RANDOM_MOST_PARAMETERS];
} result;

/* The result of the first of `models`, which differs from the rest in its residual. */
static result evaluate(const random_kernel *kernel, const random_rows *rows, int threads, size_t models) {
    static result results[MOST_MODELS];
    backend_evaluation evaluations[MOST_MODELS];
    for (size_t i = 0; i < models; i++)
        evaluations[i] = (backend_evaluation){
            .model = {kernel->values, i ? rows->variance : rows->residual, rows->variance},
            .gradient = results[i].gradient};
    failure cause;
    backend *cpu = cpu_backend_open(threads, &cause);
    require(cpu);
    backend_batch *batch = cpu->operations->batch_create(cpu, kernel->compiled, &rows->dataset, 1, &cause);
    require(batch && cpu->operations->batch_evaluate(batch, evaluations, models, NULL, &cause));
    require(evaluations[0].factored);
    cpu->operations->batch_free(batch);
    backend_close(cpu);
    results[0].log_likelihood = evaluations[0].log_likelihood;
    results[0].w_trace = evaluations[0].w_trace;
    return results[0];
}

static void bits_depend_on_neither_threads_nor_batch(void **state) {
    (void)state;
    const size_t sizes[] = {61, 250, 650};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        random_kernel *kernel = random_kernel_create(40 + i, 2);
        random_rows *rows = random_rows_create(i, sizes[i]);
        result alone = evaluate(kernel, rows, 1, 1);
        for (int threads = 2; threads <= 5; threads += 3)
            for (size_t models = 1; models <= 3; models += 2) {
                result shared = evaluate(kernel, rows, threads, models);
                assert_memory_equal(&shared, &alone, (2 + kernel->parameter_count) * sizeof(double));
            }
        random_kernel_free(kernel);
        free(rows);
    }
}

/* Alone, this model's first rows are on the tape; side by side, none are. With many threads the strips of the
 * factor are lower. */
static void bits_depend_on_neither_tape_nor_strips(void **state) {
    (void)state;
    random_kernel *kernel = NULL;
    bound_kernel *bound = NULL;
    for (uint64_t seed = 0; !bound || bound->slot_count < 10 || bound->slot_count > 25; seed++) {
        bound_kernel_free(bound);
        if (kernel)
            random_kernel_free(kernel);
        kernel = random_kernel_create(seed, 2);
        bound = bound_kernel_create(kernel->compiled, MOST_LANES);
        require(bound && seed < 100);
    }
    random_rows *rows =
        random_rows_create(3, (size_t)sqrt(1e7 / (double)bound->slot_count)); /* 40 MB of tape */
    require(rows->dataset.rows > 600 && rows->dataset.rows <= 1024);
    result alone = evaluate(kernel, rows, 1, 1), beside = evaluate(kernel, rows, 2, 2),
           many = evaluate(kernel, rows, 9, 1);
    assert_memory_equal(&beside, &alone, (2 + kernel->parameter_count) * sizeof(double));
    assert_memory_equal(&many, &alone, (2 + kernel->parameter_count) * sizeof(double));
    bound_kernel_free(bound);
    random_kernel_free(kernel);
    free(rows);
}

static void a_large_model_agrees_with_the_baseline(void **state) {
    (void)state;
    random_kernel *kernel = random_kernel_create(41, 1);
    random_rows *rows = random_rows_create(1, 1531);
    result best = evaluate(kernel, rows, 2, 1);
    setenv("GPFIT_ISA", "baseline", 1);
    result baseline = evaluate(kernel, rows, 2, 1);
    unsetenv("GPFIT_ISA");
    assert_close(best.log_likelihood, baseline.log_likelihood, 1e-11 * fabs(baseline.log_likelihood));
    assert_close(best.w_trace, baseline.w_trace, 1e-9 * fabs(baseline.w_trace));
    for (size_t p = 0; p < kernel->parameter_count; p++)
        assert_close(best.gradient[p], baseline.gradient[p], 1e-8 * (1 + fabs(baseline.gradient[p])));
    random_kernel_free(kernel);
    free(rows);
}

static void an_unknown_instruction_set_is_refused(void **state) {
    (void)state;
    failure cause;
    setenv("GPFIT_ISA", "mmx", 1);
    assert_null(cpu_backend_open(1, &cause));
    unsetenv("GPFIT_ISA");
    assert_non_null(strstr(cause.message, "avx512, avx2 or baseline, got 'mmx'"));
}

static void wait_for_predecessor(void *context, size_t index, int worker) {
    (void)worker;
    pool_await(context, index);
    atomic_fetch_add((atomic_size_t *)context, 1);
}

static size_t run_chain(thread_pool *pool, size_t count) {
    atomic_size_t done = 0;
    pool_run(pool, count, wait_for_predecessor, &done);
    return done;
}

static size_t count_threads(void) {
    glob_t tasks;
    require(glob("/proc/self/task/*", 0, NULL, &tasks) == 0);
    size_t count = tasks.gl_pathc;
    globfree(&tasks);
    return count;
}

/* Ends only if both tasks run at once. */
static void meet(void *context, size_t index, int worker) {
    (void)index, (void)worker;
    atomic_fetch_add((atomic_size_t *)context, 1);
    pool_await(context, 2);
}

static void idle_workers_retire_and_come_back(void **state) {
    (void)state;
    size_t before = count_threads();
    thread_pool *pool = pool_create(3);
    for (int round = 0; round < 2; round++) {
        atomic_size_t arrived = 0;
        pool_run(pool, 2, meet, &arrived);
        for (int tries = 0; tries < 3000 && count_threads() > before; tries++)
            usleep(20000);
        assert_true(count_threads() <= before);
    }
    pool_free(pool);
}

static void a_pool_works_in_a_forked_child(void **state) {
    (void)state;
    thread_pool *pool = pool_create(4);
    for (size_t count = 0; count < 200; count++)
        assert_int_equal(run_chain(pool, count % 9), count % 9);
    pid_t child = fork();
    if (child == 0) {
        atomic_size_t arrived = 0;
        pool_run(pool, 2, meet, &arrived);
        size_t done = run_chain(pool, 50);
        pool_free(pool);
        _exit(done == 50 ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
    pool_free(pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(bits_depend_on_neither_threads_nor_batch),
                                       cmocka_unit_test(bits_depend_on_neither_tape_nor_strips),
                                       cmocka_unit_test(a_large_model_agrees_with_the_baseline),
                                       cmocka_unit_test(an_unknown_instruction_set_is_refused),
                                       cmocka_unit_test(idle_workers_retire_and_come_back),
                                       cmocka_unit_test(a_pool_works_in_a_forked_child)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
