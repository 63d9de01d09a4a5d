/* What only a card does, or does in its own way, beside the suite that every back end passes. */
#ifndef GPFIT_TESTS_CUDA_CARD_SUITE_H
#define GPFIT_TESTS_CUDA_CARD_SUITE_H

#include "tests/kernels/backend_suite.h"

/* Runs them as a cmocka group, and returns how many failed. The largest model has about so many rows. */
int card_suite_run(backend_suite suite, size_t largest_rows);

#endif
