/* Sorting any number of runs in fixed memory. They wait in a nameless file, and each read of it picks
 * out the next block in order. */
#ifndef GPFIT_CORE_SWEEP_ORDER_H
#define GPFIT_CORE_SWEEP_ORDER_H

#include <stdio.h>

#include "gpfit/base.h"

/* Ordered by group, then loss, then run. */
typedef struct {
    size_t group;
    double loss; /* never NaN */
    size_t run;  /* no two are the same */
} order_entry;

typedef struct {
    FILE *spool;
    order_entry *block; /* [2 * block_size] */
    size_t block_size, filled, taken;
    size_t count; /* added so far */
} run_order;

/* Release the order whatever the status. */
gpfit_status run_order_open(run_order *order, size_t block_size, gpfit_error *error);
void run_order_release(run_order *order);

/* A failed write is reported by run_order_next. */
void run_order_add(run_order *order, order_entry entry);

/* Call it `count` times, after the last run_order_add. */
gpfit_status run_order_next(run_order *order, order_entry *entry, gpfit_error *error);

#endif
