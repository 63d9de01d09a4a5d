#include "core/sweep/order.h"

#include <stdlib.h>

#include "core/base/error.h"

gpfit_status run_order_open(run_order *order, size_t block_size, gpfit_error *error) {
    *order = (run_order){.block_size = block_size, .block = malloc(2 * block_size * sizeof(order_entry))};
    if (!order->block)
        return fail_no_memory(error);
    order->spool = tmpfile();
    return order->spool ? GPFIT_OK : fail_with(error, GPFIT_FAILED, "cannot make a temporary file: %m");
}

void run_order_release(run_order *order) {
    if (order->spool)
        fclose(order->spool);
    free(order->block);
}

void run_order_add(run_order *order, order_entry entry) {
    fwrite(&entry, sizeof entry, 1, order->spool);
    order->count++;
}

static int compare_entries(const void *first, const void *second) {
    const order_entry *a = first, *b = second;
    if (a->group != b->group)
        return a->group < b->group ? -1 : 1;
    if (a->loss != b->loss)
        return a->loss < b->loss ? -1 : 1;
    return (a->run > b->run) - (a->run < b->run);
}

static void keep_least(run_order *order) {
    qsort(order->block, order->filled, sizeof *order->block, compare_entries);
    if (order->filled > order->block_size)
        order->filled = order->block_size;
}

/* Fills the block with the least entries that come after the last one taken. */
static bool read_block(run_order *order) {
    bool is_first = !order->taken, is_full = false;
    order_entry after = is_first ? (order_entry){0} : order->block[order->taken - 1], entry;
    order->filled = order->taken = 0;
    if (fflush(order->spool) != 0 || fseek(order->spool, 0, SEEK_SET) != 0)
        return false;
    while (fread(&entry, sizeof entry, 1, order->spool) == 1) {
        if ((!is_first && compare_entries(&entry, &after) <= 0) ||
            (is_full && compare_entries(&entry, &order->block[order->block_size - 1]) > 0))
            continue;
        order->block[order->filled++] = entry;
        if (order->filled == 2 * order->block_size) {
            keep_least(order);
            is_full = true;
        }
    }
    keep_least(order);
    return order->filled && !ferror(order->spool);
}

gpfit_status run_order_next(run_order *order, order_entry *entry, gpfit_error *error) {
    if (order->taken == order->filled && !read_block(order))
        return fail_with(error, GPFIT_FAILED, "cannot use a temporary file to rank the runs: %m");
    *entry = order->block[order->taken++];
    return GPFIT_OK;
}
