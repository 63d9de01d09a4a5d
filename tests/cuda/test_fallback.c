/* The back ends that wrap others, over emulated cards: the fall-back to the CPU, and several cards as one. */
#include <stdlib.h>
#include <string.h>

#include "kernels/choice/chooser.h"
#include "kernels/choice/multi_gpu.h"
#include "kernels/cpu/cpu_backend.h"
#include "tests/cuda/fixture.h"
#include "tests/cuda/solver_answers.h"

enum { FIRST_ROWS = 3, SECOND_ROWS = 5, ROWS = 9, POINTS = 2, MODELS = 3 };

static void count_note(const char *text, void *notes) {
    assert_non_null(strstr(text, "going on with the CPU: GPU "));
    ++*(int *)notes;
}

static backend *open_cards(fixture *self) {
    gpu_figures figures[MOST_GPUS];
    int count = gpfit_cuda_module.list(figures, &self->cause);
    return count ? multi_gpu_open(&gpfit_cuda_module, self->request, figures, count, &self->cause) : NULL;
}

static backend *with_fallback(fixture *self, backend *gpu, int *notes) {
    backend *cpu = cpu_backend_open(2, &self->cause);
    require(gpu && cpu);
    backend *both = chooser_open(cpu, &(backend_options){.note = count_note, .context = notes}, (job_size){0},
                                 &self->cause);
    require(both);
    chooser_adopt(both, gpu, self->kernel->compiled);
    return both;
}

typedef struct {
    double likelihoods[2][MODELS], w_traces[2][MODELS];
    double mean[POINTS], variance[POINTS], alpha[ROWS], diagonal[ROWS], block[4];
} answers;

static void evaluate(fixture *self, backend *subject, backend_batch *batch, answers *out, int round) {
    for (size_t i = 0; i < MODELS; i++) {
        self->evaluations[i].dataset = i % 2;
        self->evaluations[i].gradient = i == 1 ? NULL : self->gradients[i];
    }
    require(subject->operations->batch_evaluate(batch, self->evaluations, MODELS, NULL, &self->cause));
    for (size_t i = 0; i < MODELS; i++) {
        out->likelihoods[round][i] = self->evaluations[i].log_likelihood;
        out->w_traces[round][i] = self->evaluations[i].w_trace;
    }
}

/* Every operation, with a batch and a posterior alive at once. */
static answers use_everything(fixture *self, backend *subject) {
    const backend_operations *call = subject->operations;
    const program *compiled = self->kernel->compiled;
    random_rows *rows = random_rows_create(101, ROWS);
    backend_dataset all = rows->dataset, first = all;
    first.rows = FIRST_ROWS;
    backend_dataset second = {SECOND_ROWS, all.inputs, all.units};
    backend_model model = random_model(self->kernel, rows);
    backend_batch *batch =
        call->batch_create(subject, compiled, (backend_dataset[]){all, first}, 2, &self->cause);
    backend_posterior *posterior = call->posterior_create(subject, compiled, &first, &model, &self->cause);
    require(batch && posterior && call->posterior_extend(posterior, &second, &model, &self->cause));
    rows->variance[ROWS - 1] = -1e6;
    assert_false(call->posterior_extend(posterior, &all, &model, &self->cause));
    assert_int_equal(self->cause.kind, FAILURE_NOT_FACTORED);
    rows->variance[ROWS - 1] = 0.1;
    require(call->posterior_extend(posterior, &all, &model, &self->cause));

    answers out;
    posterior_query query = {.count = POINTS,
                             .points = self->rows->storage,
                             .component = ALL_COMPONENTS,
                             .mean = out.mean,
                             .variance = out.variance};
    evaluate(self, subject, batch, &out, 0);
    require(call->posterior_predict(posterior, &query, &self->cause) &&
            call->posterior_weights(posterior, out.alpha, out.diagonal, &self->cause) &&
            call->posterior_inverse_block(posterior, (size_t[]){7, 0}, 2, out.block, &self->cause));
    evaluate(self, subject, batch, &out, 1);
    call->batch_free(batch);
    call->posterior_free(posterior);
    free(rows);
    return out;
}

static answers answers_of_cpu(fixture *self) {
    backend *cpu = cpu_backend_open(1, &self->cause);
    require(cpu);
    answers out = use_everything(self, cpu);
    backend_close(cpu);
    return out;
}

static void assert_same_answers(answers actual, answers expected) {
    double got[sizeof actual / sizeof(double)], wanted[sizeof actual / sizeof(double)];
    memcpy(got, &actual, sizeof got);
    memcpy(wanted, &expected, sizeof wanted);
    for (size_t i = 0; i < sizeof got / sizeof *got; i++)
        assert_close(got[i], wanted[i], 1e-10 * (1 + fabs(wanted[i])));
}

/* A few failures are overcome on the card: a wave shrinks. The last round has none. */
static void each_call_fails_in_turn_and_nothing_is_lost(void **state) {
    (void)state;
    fixture *self = fixture_create(100, 1, ROWS);
    answers expected = answers_of_cpu(self);
    int fallbacks = 0;
    bool injected = true;
    for (long call = 1; injected; call++, fixture_close(self)) {
        int notes = 0;
        self->subject = with_fallback(self, gpfit_cuda_module.open(&self->request, &self->cause), &notes);
        use_everything(self, self->subject); /* loads the kernels */
        emulator.calls_until_failure = call;
        assert_same_answers(use_everything(self, self->subject), expected);
        injected = emulator.calls_until_failure == 0;
        emulator.calls_until_failure = 0;
        assert_in_range(notes, 0, injected);
        assert_string_equal(self->subject->traits.name, notes ? "cpu" : "cuda");
        assert_int_equal(self->subject->traits.threads, 2);
        assert_int_equal(self->subject->traits.gpus, !notes);
        fallbacks += notes;
    }
    assert_true(fallbacks > 100);
    fixture_free(self);
}

/* Most calls are of a few kinds, so a spread of them fails. */
static void a_solver_goes_on_where_its_card_fails(void **state) {
    (void)state;
    fixture *self = fixture_create(100, 0, 24);
    backend *cpu = cpu_backend_open(1, &self->cause);
    solver_plan plans[] = {{&low_rank_solver, .inducing = 48, .is_forced = true},
                           {&vecchia_solver, 4, 4, 8, 2, .thinning = 1}};
    for (const solver_plan *plan = plans; plan < plans + 2; plan++) {
        solver_answers expected = solver_answers_of(cpu, *plan, self->kernel, self->rows);
        int fallbacks = 0;
        bool injected = true;
        for (long call = 0; injected; call += 11, fixture_close(self)) {
            int notes = 0;
            self->subject = with_fallback(self, gpfit_cuda_module.open(&self->request, &self->cause), &notes);
            emulator.calls_until_failure = call;
            solver_answers actual = solver_answers_of(self->subject, *plan, self->kernel, self->rows);
            injected = emulator.calls_until_failure == 0;
            emulator.calls_until_failure = 0;
            assert_solver_answers(&actual, &expected);
            assert_in_range(notes, 0, injected && call > 0);
            fallbacks += notes;
        }
        assert_true(fallbacks > 8);
    }
    backend_close(cpu);
    fixture_free(self);
}

/* With a GPU open for another kernel, this one's posterior moves once its queries have repaid the compile. */
static void a_posterior_moves_with_its_own_copy_of_the_model(void **state) {
    (void)state;
    enum { MANY_ROWS = 150, MANY_POINTS = 400 };
    fixture *self = fixture_create(100, 1, MANY_ROWS), *other = fixture_create(101, 1, MANY_POINTS);
    setenv("GPFIT_GPU_PRICE", "1", 1);
    backend *both = self->subject =
        chooser_open(cpu_backend_open(1, &self->cause), &(backend_options){0}, (job_size){0}, &self->cause);
    unsetenv("GPFIT_GPU_PRICE");
    require(both);
    chooser_adopt(both, gpfit_cuda_module.open(&self->request, &self->cause), other->kernel->compiled);
    backend_model model = random_model(self->kernel, self->rows);
    backend_posterior *posterior = backend_call(both, posterior_create, both, self->kernel->compiled,
                                                &self->rows->dataset, &model, &self->cause);
    require(posterior);
    self->rows->variance[0] = NAN;
    double first[MANY_POINTS] = {0}, latest[MANY_POINTS] = {0};
    posterior_query query = {MANY_POINTS, other->rows->dataset.inputs, ALL_COMPONENTS, .variance = first};
    emulator.counts = (emulator_counts){0};
    int calls = 0;
    for (; calls < 1000 && !emulator.counts.launches; calls++, query.variance = latest)
        require(backend_call(both, posterior_predict, posterior, &query, &self->cause));
    assert_in_range(calls, 2, 999);
    for (size_t i = 0; i < MANY_POINTS; i++)
        assert_close(latest[i], first[i], 1e-9 * (1 + first[i]));
    backend_call(both, posterior_free, posterior);
    fixture_free(self);
    fixture_free(other);
}

static void cards_share_a_batch_by_their_speed(void **state) {
    (void)state;
    const struct {
        int ratio;
        size_t models;
        long shares[2];
    } cases[] = {{2, 12, {6, 6}}, {2, 1, {1, 0}}, {4, 12, {4, 8}}, {64, 12, {0, 12}}};
    fixture *self = fixture_create(100, 1, ROWS);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++, fixture_close(self)) {
        emulator.float64_ratio[0] = cases[i].ratio;
        self->subject = open_cards(self);
        require(self->subject && self->subject->traits.gpus == 2);
        self->batch = self->subject->operations->batch_create(self->subject, self->kernel->compiled,
                                                              &self->rows->dataset, 1, &self->cause);
        emulator.counts = (emulator_counts){0};
        require(self->batch && fixture_evaluate(self, cases[i].models));
        assert_memory_equal(emulator.counts.factorizations_on, cases[i].shares, sizeof cases[i].shares);
        fixture_assert_agrees_with_cpu(self, cases[i].models);
    }
    emulator.float64_ratio[0] = 2;
    fixture_free(self);
}

static void cards_fail_together_or_fall_back_together(void **state) {
    (void)state;
    fixture *self = fixture_create(100, 1, ROWS);
    answers expected = answers_of_cpu(self);
    long call = 0;
    do {
        assert_int_equal(emulator.live_objects, 0);
        emulator.calls_until_failure = ++call;
    } while (!(self->subject = open_cards(self)));
    emulator.calls_until_failure = 0;
    int notes = 0;
    self->subject = with_fallback(self, self->subject, &notes);
    assert_same_answers(use_everything(self, self->subject), expected);
    assert_int_equal(notes, 0);
    emulator_break_card(1);
    assert_same_answers(use_everything(self, self->subject), expected);
    emulator.last_launch = 0;
    assert_int_equal(notes, 1);
    assert_non_null(strstr(self->subject->traits.detail, "GPU 1: cuLaunchKernel failed"));
    fixture_free(self);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_call_fails_in_turn_and_nothing_is_lost),
                                       cmocka_unit_test(a_solver_goes_on_where_its_card_fails),
                                       cmocka_unit_test(a_posterior_moves_with_its_own_copy_of_the_model),
                                       cmocka_unit_test(cards_share_a_batch_by_their_speed),
                                       cmocka_unit_test(cards_fail_together_or_fall_back_together)};
    return cmocka_run_group_tests_name("wrappers over emulated cards", tests, NULL, NULL);
}
