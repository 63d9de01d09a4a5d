/* What a GPU would have saved on each shape of kernel, and whether that has come to the price of using one.
 * Nobody can tell how long a fit will go on. Paying once the savings forgone equal the price wastes at most
 * the price, and a job that is shorter than the price never pays it. */
#ifndef GPFIT_KERNELS_CHOICE_LEDGER_H
#define GPFIT_KERNELS_CHOICE_LEDGER_H

#include <stdint.h>

#include "kernels/choice/cost.h"

enum { LEDGER_ACCOUNTS = 32 };

/* What some work needs compiled. */
typedef struct {
    uint64_t key;
    double operations; /* for a pair of rows */
    unsigned parts;    /* a bit for each cuda_part */
} kernel_shape;

typedef struct {
    uint64_t key;
    work_cost forgone[1 << PART_COUNT]; /* by the parts that it needed */
    unsigned compiled;                  /* parts */
    bool is_promised;
} ledger_account;

typedef struct {
    ledger_account accounts[LEDGER_ACCOUNTS];
    const gpu_figures *cards; /* UNBEATABLE_GPU, until the real ones have been looked for */
    int card_count;
    double price_factor; /* on starting and compiling */
    bool is_started;
} ledger;

kernel_shape ledger_shape(const program *compiled, unsigned parts);

/* Whether this work and the work forgone repay what is still to pay: starting, compiling, and `moving`. */
bool ledger_favours_gpu(const ledger *self, kernel_shape shape, work_cost work, work_cost moving);

void ledger_forgo(ledger *self, kernel_shape shape, work_cost work); /* that was done on the CPU */
void ledger_pay(ledger *self, kernel_shape shape);
void ledger_promise(ledger *self, kernel_shape shape);        /* any work of this shape favours the GPU */
bool ledger_has_paid(const ledger *self, kernel_shape shape); /* for a part that evaluates */

#endif
