/* OpenBLAS is loaded late, and its calls leave the host program alone. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kernels/openblas.h"
#include "tests/support/check.h"

enum { ORDER = 64, PATIENCE_SECONDS = 60 };

static bool factors_rightly(void) {
    double matrix[ORDER * ORDER] = {0};
    for (size_t i = 0; i < ORDER; i++)
        matrix[i * ORDER + i] = 4;
    int order = ORDER, info = -1;
    const openblas *blas = openblas_load(&(failure){0});
    if (blas)
        SERIALLY(blas->dpotrf_("L", &order, matrix, &order, &info, 1));
    return info == 0 && matrix[ORDER * ORDER - 1] == 2;
}

static void it_is_loaded_by_the_first_call(void **state) {
    (void)state;
    assert_null(dlopen("libopenblas.so.0", RTLD_NOW | RTLD_NOLOAD));
    assert_true(factors_rightly());
    assert_non_null(dlopen("libopenblas.so.0", RTLD_NOW | RTLD_NOLOAD));
}

static void a_call_has_one_thread_and_leaves_the_setting_alone(void **state) {
    (void)state;
    require(openblas_load(&(failure){0}));
    void *library = dlopen("libopenblas.so.0", RTLD_NOW | RTLD_NOLOAD);
    int (*get_threads)(void) = dlsym(library, "omp_get_max_threads"), within = 0;
    void (*set_threads)(int) = dlsym(library, "omp_set_num_threads");
    if (!get_threads || !set_threads) {
        skip();
        return;
    }
    set_threads(3);
    SERIALLY(within = get_threads());
    assert_int_equal(within, 1);
    assert_int_equal(get_threads(), 3);
}

static void *keep_factoring(void *is_done) {
    while (!atomic_load((atomic_bool *)is_done) && factors_rightly())
        continue;
    return NULL;
}

/* Under a limit, however high, a call excludes all others. */
static void a_child_can_call_it_whatever_other_threads_were_doing(void **state) {
    (void)state;
    struct rlimit limit;
    getrlimit(RLIMIT_DATA, &limit);
    limit.rlim_cur -= limit.rlim_cur == RLIM_INFINITY;
    require(setrlimit(RLIMIT_DATA, &limit) == 0);
    static atomic_bool is_done;
    pthread_t thread;
    require(pthread_create(&thread, NULL, keep_factoring, &is_done) == 0);
    int status = 0;
    for (int forks = 0; forks < 20 && status == 0; forks++) {
        pid_t child = fork();
        if (child == 0) {
            alarm(PATIENCE_SECONDS);
            _exit(!factors_rightly());
        }
        waitpid(child, &status, 0);
    }
    atomic_store(&is_done, true);
    pthread_join(thread, NULL);
    assert_int_equal(status, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_is_loaded_by_the_first_call),
        cmocka_unit_test(a_call_has_one_thread_and_leaves_the_setting_alone),
        cmocka_unit_test(a_child_can_call_it_whatever_other_threads_were_doing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
