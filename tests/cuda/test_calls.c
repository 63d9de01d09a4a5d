/* What the module asks of the driver and the libraries, under emulation. */
#include <cuda.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kernels/cuda/module/memory.h"
#include "tests/cuda/fixture.h"

static emulator_state pristine;

static int restore_emulator(void **state) {
    (void)state;
    emulator = pristine;
    return 0;
}

static emulator_counts count_evaluation(fixture *self, size_t models) {
    emulator.counts = (emulator_counts){0};
    require(fixture_evaluate(self, models));
    return emulator.counts;
}

static void an_evaluation_is_one_upload_download_and_wait(void **state) {
    (void)state;
    size_t instructions[2];
    for (int i = 0; i < 2; i++) {
        fixture *self = fixture_create(100, 3 * i, 70);
        instructions[i] = self->kernel->compiled->instruction_count;
        require(fixture_open(self));
        for (size_t models = 1; models <= 5; models += 4) {
            emulator_counts counts = count_evaluation(self, models);
            assert_true(counts.uploads == 1 && counts.downloads == 1 && counts.sleeps == 1 &&
                        counts.spins == 0);
            assert_int_equal(counts.launches, 6);
            assert_int_equal(counts.batched_factorizations, models > 1);
            assert_int_equal(counts.single_factorizations, models == 1);
            assert_true((size_t)counts.downloaded_bytes <=
                        512 + models * 8 * (16 + self->kernel->compiled->constant_count));
            fixture_assert_agrees_with_cpu(self, models);
        }
        self->evaluations[0].gradient = NULL;
        assert_int_equal(count_evaluation(self, 1).launches, 2);
        fixture_assert_agrees_with_cpu(self, 1);
        fixture_free(self);
    }
    assert_true(instructions[1] > 5 * instructions[0]);
}

static void a_few_larger_matrices_get_plain_solves(void **state) {
    (void)state;
    const struct {
        size_t rows, models;
        bool looped;
    } cases[] = {{63, 8, true}, {63, 9, false}, {62, 8, false}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        fixture *self = fixture_create(100, 0, cases[i].rows);
        require(fixture_open(self));
        emulator_counts counts = count_evaluation(self, cases[i].models);
        assert_int_equal(counts.single_solves, cases[i].looped ? cases[i].models : 0);
        assert_int_equal(counts.batched_solves, !cases[i].looped);
        fixture_assert_agrees_with_cpu(self, cases[i].models);
        fixture_free(self);
    }
}

/* A T4's shared memory holds 123 rows. */
static void blocks_take_one_kernel_as_far_as_shared_memory_goes(void **state) {
    (void)state;
    const struct {
        size_t rows;
        int kilobytes;
        bool is_fused;
    } cases[] = {{160, 227, true}, {161, 227, false}, {123, 64, true}, {124, 64, false}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        emulator.shared_bytes = 1024 * cases[i].kilobytes;
        fixture *self = fixture_create(100, 0, cases[i].rows);
        require(fixture_open(self));
        backend_call(self->subject, batch_free, self->batch);
        backend_dataset both[] = {self->rows->dataset, self->rows->dataset};
        require((self->batch = backend_call(self->subject, batch_create, self->subject,
                                            self->kernel->compiled, both, 2, &self->cause)));
        self->evaluations[1].given = 48;
        emulator_counts counts = count_evaluation(self, 2);
        assert_int_equal(counts.sleeps, cases[i].is_fused ? 1 : 2);
        assert_int_equal(counts.launches == 2 && counts.batched_factorizations == 0, cases[i].is_fused);
        fixture_assert_agrees_with_cpu(self, 1);
        fixture_free(self);
    }
}

/* The streams fork once to factor, and once to invert. */
static void large_matrices_go_on_several_streams(void **state) {
    (void)state;
    fixture *self = fixture_create(100, 0, 1030);
    require(fixture_open(self));
    emulator_counts counts = count_evaluation(self, 2);
    assert_true(counts.forks == 4 && counts.uploads == 1 && counts.downloads == 1 && counts.sleeps == 1);
    fixture_assert_agrees_with_cpu(self, 2);
    emulator.skip_work = true;
    assert_int_equal(count_evaluation(self, 1).forks, 0);
    assert_int_equal(count_evaluation(self, MOST_MODELS).forks, 2 * MOST_BRANCHES);
    fixture_free(self);
}

static void spinning_and_the_card_can_be_chosen(void **state) {
    (void)state;
    fixture *self = fixture_create(100, 0, 5);
    self->request.spin = true;
    self->request.device = 1;
    require(fixture_open(self));
    emulator_counts counts = count_evaluation(self, 1);
    assert_true(counts.spins == 1 && counts.sleeps == 0);
    assert_int_equal(emulator.last_card, 1);
    assert_string_equal(self->subject->traits.isa, "sm_90");
    fixture_free(self);
}

/* The emulator runs every other launch backwards. */
static void the_order_of_blocks_changes_no_bit(void **state) {
    (void)state;
    fixture *self = fixture_create(100, 3, 70);
    require(fixture_open(self));
    require(fixture_evaluate(self, 1));
    double likelihood = self->evaluations[0].log_likelihood;
    memcpy(self->gradients[1], self->gradients[0], sizeof self->gradients[0]);
    emulator.calls_until_failure = 3; /* after the upload and one launch */
    assert_false(fixture_evaluate(self, 1));
    require(fixture_evaluate(self, 1));
    assert_true(self->evaluations[0].log_likelihood == likelihood);
    assert_memory_equal(self->gradients[0], self->gradients[1], sizeof self->gradients[0]);
    fixture_free(self);
}

static void the_host_programs_context_stays_current(void **state) {
    (void)state;
    for (int card = 0; card < 2; card++) {
        CUcontext own, current;
        cuInit(0);
        cuDevicePrimaryCtxRetain(&own, card);
        cuCtxPushCurrent(own);
        fixture *self = fixture_create(100, 0, 5);
        require(fixture_open(self) && fixture_evaluate(self, 2));
        cuCtxGetCurrent(&current);
        assert_ptr_equal(current, own);
        self->subject->operations->batch_free(self->batch);
        backend_close(self->subject);
        self->subject = NULL;
        assert_true(emulator_has_context());
        cuCtxPopCurrent(&current);
        assert_ptr_equal(current, own);
        cuDevicePrimaryCtxRelease(card);
        fixture_free(self);
    }
}

static void a_batch_too_large_is_split(void **state) {
    (void)state;
    for (int foreseen = 0; foreseen < 2; foreseen++) {
        emulator = pristine;
        fixture *self = fixture_create(100, 0, 60);
        require(fixture_open(self));
        size_t one_model = emulator.used_memory[0];
        if (foreseen)
            emulator.memory = 256000000 + 8 * one_model;
        else
            emulator.hidden_memory = emulator.memory - 4 * one_model;
        assert_in_range(count_evaluation(self, MOST_MODELS).uploads, 3, MOST_MODELS / 2);
        fixture_assert_agrees_with_cpu(self, MOST_MODELS);
        fixture_free(self);
    }
}

static void a_model_too_large_is_refused_with_its_size(void **state) {
    (void)state;
    emulator.memory = 16000000000;
    fixture *self = fixture_create(100, 0, 50000);
    assert_false(fixture_open(self));
    assert_says(&self->cause, FAILURE_MEMORY, "50000 rows needs 20.4 GB");
    assert_null(self->subject->operations->posterior_create(self->subject, self->kernel->compiled,
                                                            &self->rows->dataset, &self->evaluations[0].model,
                                                            &self->cause));
    assert_says(&self->cause, FAILURE_MEMORY, "50000 rows needs 20.1 GB");
    fixture_close(self);
    self->request.rows = 50000;
    assert_null(gpfit_cuda_module.open(&self->request, &self->cause));
    assert_says(&self->cause, FAILURE_MEMORY, "15.7 GB to spare");
    fixture_free(self);
}

/* Nothing is computed, but each call's sizes are checked against the memory that it names. */
static void fifty_thousand_rows_take_one_matrix(void **state) {
    (void)state;
    fixture *self = fixture_create(100, 0, 5);
    require(fixture_open(self));
    fixture_close(self);
    free(self->rows);
    self->rows = random_rows_create(100, 50000);
    self->evaluations[0].model = random_model(self->kernel, self->rows);
    emulator.skip_work = true;
    require(fixture_open(self));
    emulator_counts counts = count_evaluation(self, 1);
    assert_true(counts.uploads == 1 && counts.downloads == 1 && counts.sleeps == 1);
    assert_in_range(emulator.used_memory[0], 20000000000, 20500000000);
    fixture_free(self);
}

static void unusable_cards_are_refused(void **state) {
    (void)state;
    fixture *self = fixture_create(100, 0, 5);
    const struct {
        int *setting, value;
        const char *words;
    } cases[] = {{&emulator.cards, 0, "no CUDA-capable device"},
                 {&emulator.driver_version, 11080, "the driver supports CUDA 11.8"},
                 {&emulator.architecture, 61, "cannot compile for emulation on the host (sm_61)"},
                 {&self->request.device, 2, "there is no GPU 2: the driver shows 2"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        emulator = pristine;
        *cases[i].setting = cases[i].value;
        assert_false(fixture_open(self));
        assert_says(&self->cause, FAILURE_DEVICE, cases[i].words);
    }
    fixture_free(self);
}

enum {
    READ_DEVICE_MEMORY,
    COPY_TOO_MUCH,
    CHANGE_AN_UPLOAD,
    FREE_IN_FLIGHT,
    UPLOAD_A_HOST_ADDRESS,
    SHARE_BETWEEN_STREAMS,
    SKIP_THE_FORK,
    USE_ANOTHER_CARD,
    MISTAKES
};

typedef struct {
    cuda_device *device;
    char *memory;
    long stride;
} byte_writer;

static bool write_byte(const void *context, long item, long branch) {
    (void)branch;
    const byte_writer *self = context;
    return cuda_upload(self->device, self->memory + item * self->stride, "", 1);
}

static void make_mistake(cuda_device *device, int mistake) {
    failure cause;
    cuda_buffer buffer = {0};
    const void *word = mistake == UPLOAD_A_HOST_ADDRESS ? &cause : NULL;
    cuda_enter(device, &cause);
    cuda_reserve(device, &buffer, mistake == COPY_TOO_MUCH ? 1 : sizeof word);
    if (mistake == READ_DEVICE_MEMORY && buffer.data)
        (void)*(volatile char *)buffer.data;
    cuda_upload(device, buffer.data, &word, sizeof word);
    if (mistake == CHANGE_AN_UPLOAD)
        word = buffer.data;
    if (mistake == FREE_IN_FLIGHT)
        cuda_release(&buffer);
    cuda_open_branches(device, 2);
    byte_writer writer = {device, buffer.data, mistake != SHARE_BETWEEN_STREAMS};
    cuda_fork_join(device, 2, 2, write_byte, &writer);
    if (mistake == SKIP_THE_FORK) {
        device->queue = device->branches;
        write_byte(&writer, 0, 0);
    }
    cuda_wait(device);
    writer.device =
        (cuda_device *)gpfit_cuda_module.open(&(cuda_request){.device = mistake == USE_ANOTHER_CARD}, &cause);
    cuda_enter(writer.device, &cause);
    write_byte(&writer, 0, 0);
}

/* The last round makes no mistake. */
static void the_doubles_catch_mistakes(void **state) {
    (void)state;
    fixture *self = fixture_create(100, 0, 5);
    require(fixture_open(self));
    for (int mistake = 0; mistake <= MISTAKES; mistake++) {
        pid_t child = fork();
        if (child == 0) {
            setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
            signal(SIGSEGV, SIG_DFL);
            close(STDERR_FILENO);
            make_mistake((cuda_device *)self->subject, mistake);
            _exit(0);
        }
        int status = 0;
        assert_int_equal(waitpid(child, &status, 0), child);
        assert_int_equal(WIFSIGNALED(status), mistake < MISTAKES);
    }
    fixture_free(self);
}

int main(void) {
    pristine = emulator;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(an_evaluation_is_one_upload_download_and_wait, restore_emulator),
        cmocka_unit_test_setup(a_few_larger_matrices_get_plain_solves, restore_emulator),
        cmocka_unit_test_setup(blocks_take_one_kernel_as_far_as_shared_memory_goes, restore_emulator),
        cmocka_unit_test_setup(large_matrices_go_on_several_streams, restore_emulator),
        cmocka_unit_test_setup(spinning_and_the_card_can_be_chosen, restore_emulator),
        cmocka_unit_test_setup(the_order_of_blocks_changes_no_bit, restore_emulator),
        cmocka_unit_test_setup(the_host_programs_context_stays_current, restore_emulator),
        cmocka_unit_test_setup(a_batch_too_large_is_split, restore_emulator),
        cmocka_unit_test_setup(a_model_too_large_is_refused_with_its_size, restore_emulator),
        cmocka_unit_test_setup(fifty_thousand_rows_take_one_matrix, restore_emulator),
        cmocka_unit_test_setup(unusable_cards_are_refused, restore_emulator),
        cmocka_unit_test_setup(the_doubles_catch_mistakes, restore_emulator)};
    return cmocka_run_group_tests_name("calls to the emulated CUDA", tests, NULL, NULL);
}
