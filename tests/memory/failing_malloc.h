/* Stands in for malloc in the whole process, so that the libraries under gpfit see failures too. */
#ifndef GPFIT_TESTS_FAILING_MALLOC_H
#define GPFIT_TESTS_FAILING_MALLOC_H

#include <stdbool.h>

/* Makes one allocation fail: the one after `successes` more. */
void fail_allocation_after(long successes);

/* Calls that off, and says whether the allocation was reached. */
bool allocation_has_failed(void);

/* Allocations less frees. Under AddressSanitizer, which reports leaks itself at exit, it stays 0. */
long live_allocations(void);

#endif
