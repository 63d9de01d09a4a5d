/* Each call to the emulated CUDA, and each allocation on the host, fails in its turn. The failure must
 * be reported, leak nothing, and leave the object usable. */
#include <string.h>

#include "kernels/cuda/module/device.h"
#include "tests/cuda/fixture.h"

enum { FIRST_ROWS = 3, ALL_ROWS = 70, POINTS = 3 };

static bool allocations_fail;

void *__real_malloc(size_t size), *__real_calloc(size_t count, size_t size),
    *__real_realloc(void *old, size_t size);
/* The linker takes the doubles' calls for calls to these too, and then refuses hidden ones. */
#pragma GCC visibility push(default)
void *__wrap_malloc(size_t size), *__wrap_calloc(size_t count, size_t size),
    *__wrap_realloc(void *old, size_t size);
#pragma GCC visibility pop

void *__wrap_malloc(size_t size) {
    return allocations_fail && emulator_fails() ? NULL : __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size) {
    return allocations_fail && emulator_fails() ? NULL : __real_calloc(count, size);
}

void *__wrap_realloc(void *old, size_t size) {
    return allocations_fail && emulator_fails() ? NULL : __real_realloc(old, size);
}

static void arm(fixture *self, long call) {
    self->cause = (failure){.kind = FAILURE_REQUEST};
    emulator.calls_until_failure = call;
    allocations_fail = true;
}

/* Returns whether the failure was injected. Some are overcome: a wave shrinks, a cubin is compiled anew. */
static bool disarm(const fixture *self, bool succeeded) {
    bool injected = emulator.calls_until_failure == 0;
    emulator.calls_until_failure = 0;
    allocations_fail = false;
    assert_false(emulator_has_context());
    if (!succeeded) {
        assert_true(injected && self->cause.message[0]);
        assert_true(self->cause.kind == FAILURE_MEMORY || self->cause.kind == FAILURE_DEVICE);
    }
    return injected;
}

static void opening_fails_cleanly(void **state) {
    (void)state;
    fixture *self = fixture_create(100, 0, 9);
    require(fixture_open(self));
    fixture_close(self);
    long call = 0, failures = 0;
    for (bool injected = true; injected; fixture_close(self)) {
        arm(self, ++call);
        bool opened = fixture_open(self);
        injected = disarm(self, opened);
        failures += !opened;
    }
    assert_true(failures > 25);
    fixture_free(self);
}

static void an_evaluation_can_be_repeated(void **state) {
    (void)state;
    fixture *self = fixture_create(100, 0, 9);
    long failures = 0;
    for (long panel_width = 4; panel_width <= 16; panel_width *= 4) {
        bool injected = true;
        for (long call = 1; injected; call++, fixture_close(self)) {
            require(fixture_open(self));
            const backend_operations *operations = self->subject->operations;
            operations->batch_free(self->batch);
            ((cuda_device *)self->subject)->limits.panel_width = panel_width;
            self->batch = operations->batch_create(self->subject, self->kernel->compiled,
                                                   &self->rows->dataset, 1, &self->cause);
            require(self->batch);
            arm(self, call);
            bool evaluated = operations->batch_evaluate(self->batch, self->evaluations, 2, &(phase_times){0},
                                                        &self->cause);
            injected = disarm(self, evaluated);
            failures += !evaluated;
            require(evaluated || fixture_evaluate(self, 2));
            fixture_assert_agrees_with_cpu(self, 2);
        }
    }
    assert_true(failures > 80);
    fixture_free(self);
}

typedef struct {
    double mean[POINTS], variance[POINTS], gradients[2][POINTS * RANDOM_INPUTS], covariance[POINTS * POINTS];
    double alpha[ALL_ROWS], diagonal[ALL_ROWS], block[4];
} answers;

static bool answer(fixture *self, backend_posterior *posterior, answers *out) {
    const backend_operations *operations = self->subject->operations;
    *out = (answers){0};
    posterior_query query = {
        POINTS,        self->rows->storage, ALL_COMPONENTS,    out->mean,
        out->variance, out->gradients[0],   out->gradients[1], .covariance = out->covariance};
    return operations->posterior_predict(posterior, &query, &self->cause) &&
           operations->posterior_weights(posterior, out->alpha, out->diagonal, &self->cause) &&
           operations->posterior_inverse_block(posterior, (size_t[]){2, 0}, 2, out->block, &self->cause);
}

static backend_posterior *create_posterior(fixture *self) {
    backend_dataset first = self->rows->dataset;
    first.rows = FIRST_ROWS;
    return self->subject->operations->posterior_create(self->subject, self->kernel->compiled, &first,
                                                       &self->evaluations[0].model, &self->cause);
}

/* So many that the posterior has to move. */
static bool append_rest(fixture *self, backend_posterior *posterior) {
    return self->subject->operations->posterior_extend(posterior, &self->rows->dataset,
                                                       &self->evaluations[0].model, &self->cause);
}

static void a_posterior_stays_as_it_was(void **state) {
    (void)state;
    fixture *self = fixture_create(100, 0, ALL_ROWS);
    require(fixture_open(self));
    answers before, after, actual;
    backend_posterior *posterior = create_posterior(self);
    require(posterior && answer(self, posterior, &before) && append_rest(self, posterior) &&
            answer(self, posterior, &after));
    long call = 0;
    do {
        self->subject->operations->posterior_free(posterior);
        arm(self, ++call);
        posterior = create_posterior(self);
        bool appended = posterior && append_rest(self, posterior);
        if (!disarm(self, appended && answer(self, posterior, &actual)))
            break;
        if (posterior) {
            require(answer(self, posterior, &actual));
            assert_memory_equal(&actual, appended ? &after : &before, sizeof actual);
        }
    } while (true);
    assert_true(call > 80);
    self->subject->operations->posterior_free(posterior);
    fixture_free(self);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(opening_fails_cleanly),
                                       cmocka_unit_test(an_evaluation_can_be_repeated),
                                       cmocka_unit_test(a_posterior_stays_as_it_was)};
    return cmocka_run_group_tests_name("failures of the emulated CUDA", tests, NULL, NULL);
}
