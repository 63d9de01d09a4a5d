/* The checks that every back end must pass, against the scalar reference. */
#ifndef GPFIT_TESTS_BACKEND_SUITE_H
#define GPFIT_TESTS_BACKEND_SUITE_H

#include "kernels/backend.h"

typedef struct {
    backend *subject;
    int trees;        /* random kernels for each check */
    size_t most_rows; /* sizes above this are left out; the largest is 620 */
} backend_suite;

/* Runs them as a cmocka group, and returns how many failed. */
int backend_suite_run(const char *name, backend_suite suite);

#endif
