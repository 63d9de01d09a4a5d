/* A random model on the emulated module, which these tests link directly. */
#ifndef GPFIT_TESTS_CUDA_FIXTURE_H
#define GPFIT_TESTS_CUDA_FIXTURE_H

#include "kernels/cuda/entry.h"
#include "tests/cuda/emulation/emulator.h"
#include "tests/kernels/random_kernel.h"
#include "tests/support/check.h"

enum { MOST_MODELS = 12 };

typedef struct {
    random_kernel *kernel;
    random_rows *rows;
    double *variances;                           /* [MOST_MODELS][rows] */
    backend_evaluation evaluations[MOST_MODELS]; /* with gradients; they differ in their noise */
    double gradients[MOST_MODELS][RANDOM_MOST_PARAMETERS];
    cuda_request request;
    failure cause;
    backend *subject;
    backend_batch *batch;
} fixture;

fixture *fixture_create(uint64_t seed, int depth, size_t rows);
/* Opens the back end, and a batch of the rows. */
bool fixture_open(fixture *self);
bool fixture_evaluate(fixture *self, size_t models);
void fixture_assert_agrees_with_cpu(const fixture *self, size_t models);
/* Also asserts that nothing is left on the card. */
void fixture_close(fixture *self);
void fixture_free(fixture *self);

void assert_says(const failure *cause, failure_kind kind, const char *words);

#endif
