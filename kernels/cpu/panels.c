#include "kernels/cpu/panels.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20 };

double *doubles_create(size_t count) {
    size_t bytes = larger(count, 1) * sizeof(double), alignment = bytes >= HUGE_PAGE ? HUGE_PAGE : CACHE_LINE;
    void *memory;
    if (posix_memalign(&memory, alignment, round_up(bytes, CACHE_LINE)) != 0)
        return NULL;
    if (alignment == HUGE_PAGE) /* a product reads from more small pages than the TLB holds */
        madvise(memory, bytes / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    return memset(memory, 0, bytes);
}

panels panels_create(size_t rows, size_t columns, size_t lanes) {
    /* An odd number of cache lines keeps neighbouring panels out of each other's cache sets. */
    size_t line = CACHE_LINE / sizeof(double), stride = round_up(columns * lanes, 2 * line) + line;
    return (panels){doubles_create(rows / lanes * stride), stride, lanes};
}

void panels_clear(panels matrix, size_t rows, size_t columns) {
    for (size_t row = 0; row < rows; row += matrix.lanes)
        memset(panels_at(matrix, row, 0), 0, columns * matrix.lanes * sizeof(double));
}
