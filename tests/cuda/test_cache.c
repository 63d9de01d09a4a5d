/* The cache of cubins and the self-check of new ones, under emulation. */
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kernels/cuda/module/cache.h"
#include "kernels/cuda/module/device.h"
#include "tests/cuda/fixture.h"

static char folder[PATH_MAX];

/* Counts the files, and gives the last one's path. */
static size_t list_cache(char path[PATH_MAX]) {
    char pattern[PATH_MAX + 2];
    snprintf(pattern, sizeof pattern, "%s/*", folder);
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    size_t count = found.gl_pathc;
    if (count && path)
        snprintf(path, PATH_MAX, "%s", found.gl_pathv[count - 1]);
    globfree(&found);
    return count;
}

static int empty_cache(void **state) {
    (void)state;
    char path[PATH_MAX];
    while (list_cache(path))
        if (unlink(path) != 0)
            return 1;
    emulator.fault = NULL;
    emulator.architecture = 90;
    return setenv("GPFIT_CACHE_DIR", folder, 1);
}

static long compilations_to_evaluate(fixture *self) {
    emulator.counts.compilations = 0;
    require(fixture_open(self) && fixture_evaluate(self, 1));
    fixture_assert_agrees_with_cpu(self, 1);
    fixture_close(self);
    return emulator.counts.compilations;
}

static void a_kernel_is_compiled_once_for_each_architecture(void **state) {
    (void)state;
    fixture *self = fixture_create(100, 1, 9);
    assert_int_equal(compilations_to_evaluate(self), 1);
    self->kernel->values[0] *= 2;
    assert_int_equal(compilations_to_evaluate(self), 0);
    emulator.architecture = 80;
    assert_int_equal(compilations_to_evaluate(self), 1);
    assert_int_equal(list_cache(NULL), 2);
    fixture_free(self);
}

static void a_damaged_entry_is_replaced(void **state) {
    (void)state;
    fixture *self = fixture_create(100, 0, 9);
    compilations_to_evaluate(self);
    char path[PATH_MAX];
    struct stat status;
    require(list_cache(path) == 1 && stat(path, &status) == 0);
    const long places[] = {8, 100, status.st_size - 100}; /* in the header, the key and the cubin */
    for (size_t i = 0; i < 3; i++) {
        FILE *file = fopen(path, "r+");
        require(file && fseek(file, places[i], SEEK_SET) == 0 && fputs("damage", file) >= 0 &&
                fclose(file) == 0);
        assert_int_equal(compilations_to_evaluate(self), 1);
    }
    require(truncate(path, status.st_size / 2) == 0);
    assert_int_equal(compilations_to_evaluate(self), 1);
    assert_int_equal(compilations_to_evaluate(self), 0);
    setenv("GPFIT_CACHE_DIR", path, 1); /* a file, so nothing can be kept */
    assert_int_equal(compilations_to_evaluate(self), 1);
    fixture_free(self);
}

static void a_wrong_kernel_is_neither_used_nor_kept(void **state) {
    (void)state;
    fixture *self = fixture_create(100, 2, 9);
    emulator.fault = "exp";
    assert_false(fixture_open(self));
    assert_says(&self->cause, FAILURE_DEVICE, "disagrees with the CPU");
    assert_null(self->subject->operations->posterior_create(self->subject, self->kernel->compiled,
                                                            &self->rows->dataset, &self->evaluations[0].model,
                                                            &self->cause));
    assert_says(&self->cause, FAILURE_DEVICE, "disagrees with the CPU");
    assert_int_equal(list_cache(NULL), 0);
    fixture_free(self);
}

/* Each of these calls serves one method alone. */
static void the_self_check_covers_every_method(void **state) {
    (void)state;
    const char *const cases[][2] = {{"gemm", "of one matrix"},
                                    {"potrfBatched", "of a batch ("},
                                    {"trsmBatched", "of a batch ("},
                                    {"gemmStridedBatched", "of a batch ("},
                                    {"gemm that adds", "of panels"}};
    fixture *self = fixture_create(100, 0, 9);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++, fixture_close(self)) {
        emulator.fault = cases[i][0];
        assert_false(fixture_open(self));
        assert_says(&self->cause, FAILURE_DEVICE, cases[i][1]);
        assert_int_equal(((cuda_device *)self->subject)->limits.panel_width, 1024);
    }
    assert_int_equal(list_cache(NULL), 0);
    fixture_free(self);
}

/* Calls fail in turn through the compiler and into the self-check. */
static void an_unfinished_self_check_keeps_nothing(void **state) {
    (void)state;
    fixture *self = fixture_create(100, 0, 9);
    self->subject = gpfit_cuda_module.open(&self->request, &self->cause);
    require(self->subject);
    for (long call = 1; call < 30; call += call < 5 ? 1 : 6) {
        emulator.calls_until_failure = call;
        assert_null(self->subject->operations->batch_create(self->subject, self->kernel->compiled,
                                                            &self->rows->dataset, 1, &self->cause));
        assert_int_equal(list_cache(NULL), 0);
    }
    fixture_free(self);
}

static void the_compilers_log_reaches_the_user(void **state) {
    (void)state;
    failure cause;
    cuda_cubin cubin;
    assert_false(
        cuda_compile(&cubin, NULL, &(cuda_recipe){"int x = misspelt;", PART_LIKELIHOOD, 90}, &cause));
    assert_says(&cause, FAILURE_DEVICE, "misspelt");
}

/* Once an entry exists, every read must find some writer's whole cubin. */
static bool write_and_read(char mark) {
    enum { SIZE = 100000 };
    static char bytes[SIZE];
    memset(bytes, mark, SIZE);
    bool whole = true;
    for (int round = 0; whole && round < 50; round++) {
        cuda_cache_write(&(cuda_cubin){bytes, SIZE - mark}, "one key");
        cuda_cubin read = {0};
        whole = cuda_cache_read(&read, "one key") && read.size == (size_t)(SIZE - read.bytes[0]) &&
                memcmp(read.bytes, read.bytes + 1, read.size - 1) == 0;
        free(read.bytes);
    }
    return whole;
}

static void processes_share_the_cache(void **state) {
    (void)state;
    enum { WRITERS = 4 };
    for (int writer = 0; writer < WRITERS; writer++)
        if (fork() == 0)
            _exit(!write_and_read((char)writer));
    for (int writer = 0; writer < WRITERS; writer++) {
        int status = 1;
        wait(&status);
        assert_int_equal(status, 0);
    }
    assert_int_equal(list_cache(NULL), 1);
}

int main(void) {
    const char *base = getenv("GPFIT_CACHE_DIR");
    snprintf(folder, sizeof folder, "%s/made/on/demand", base ? base : "cache");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_kernel_is_compiled_once_for_each_architecture, empty_cache),
        cmocka_unit_test_setup(a_damaged_entry_is_replaced, empty_cache),
        cmocka_unit_test_setup(a_wrong_kernel_is_neither_used_nor_kept, empty_cache),
        cmocka_unit_test_setup(the_self_check_covers_every_method, empty_cache),
        cmocka_unit_test_setup(an_unfinished_self_check_keeps_nothing, empty_cache),
        cmocka_unit_test_setup(the_compilers_log_reaches_the_user, empty_cache),
        cmocka_unit_test_setup(processes_share_the_cache, empty_cache)};
    return cmocka_run_group_tests_name("the cache of emulated cubins", tests, NULL, NULL);
}
