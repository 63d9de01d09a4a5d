#include "tests/cuda/fixture.h"

#include <string.h>

#include "kernels/cpu/cpu_backend.h"

fixture *fixture_create(uint64_t seed, int depth, size_t rows) {
    fixture *self = calloc(1, sizeof *self);
    require(self);
    self->kernel = random_kernel_create(seed, depth);
    self->rows = random_rows_create(seed, rows);
    self->variances = calloc(MOST_MODELS * rows + 1, sizeof(double));
    require(self->variances);
    for (size_t i = 0; i < MOST_MODELS * rows; i++)
        self->variances[i] = self->rows->variance[i % rows] * (1 + floor((double)i / (double)rows)) / 2;
    for (size_t i = 0; i < MOST_MODELS; i++)
        self->evaluations[i] = (backend_evaluation){
            .model = {self->kernel->values, self->rows->residual, self->variances + i * rows},
            .gradient = self->gradients[i]};
    self->request = (cuda_request){.open_reference = cpu_backend_open};
    return self;
}

bool fixture_open(fixture *self) {
    self->subject = gpfit_cuda_module.open(&self->request, &self->cause);
    if (self->subject)
        self->batch = self->subject->operations->batch_create(self->subject, self->kernel->compiled,
                                                              &self->rows->dataset, 1, &self->cause);
    return self->batch != NULL;
}

bool fixture_evaluate(fixture *self, size_t models) {
    return self->subject->operations->batch_evaluate(self->batch, self->evaluations, models, NULL,
                                                     &self->cause);
}

void fixture_assert_agrees_with_cpu(const fixture *self, size_t models) {
    failure cause;
    backend *cpu = cpu_backend_open(1, &cause);
    require(cpu);
    backend_batch *batch =
        cpu->operations->batch_create(cpu, self->kernel->compiled, &self->rows->dataset, 1, &cause);
    for (const backend_evaluation *actual = self->evaluations; actual < self->evaluations + models;
         actual++) {
        double gradient[RANDOM_MOST_PARAMETERS];
        backend_evaluation expected = {.model = actual->model, .gradient = gradient};
        require(batch && cpu->operations->batch_evaluate(batch, &expected, 1, NULL, &cause));
        assert_true(expected.factored && actual->factored);
        assert_close(actual->log_likelihood, expected.log_likelihood, 1e-10 * fabs(expected.log_likelihood));
        for (size_t p = 0; actual->gradient && p < self->kernel->parameter_count; p++)
            if (!self->kernel->is_fixed[p])
                assert_close(actual->gradient[p], gradient[p], 1e-9 * (1 + fabs(gradient[p])));
    }
    cpu->operations->batch_free(batch);
    backend_close(cpu);
}

void fixture_close(fixture *self) {
    if (self->subject)
        self->subject->operations->batch_free(self->batch);
    backend_close(self->subject);
    self->subject = NULL;
    self->batch = NULL;
    assert_int_equal(emulator.live_objects, 0);
    assert_false(emulator_has_context());
}

void fixture_free(fixture *self) {
    fixture_close(self);
    random_kernel_free(self->kernel);
    free(self->rows);
    free(self->variances);
    free(self);
}

void assert_says(const failure *cause, failure_kind kind, const char *words) {
    if (cause->kind != kind || !strstr(cause->message, words))
        fail_msg("expected \"%s\" of kind %d, got \"%s\" of kind %d", words, kind, cause->message,
                 cause->kind);
}
