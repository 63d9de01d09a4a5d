#include "kernels/cpu/rank.h"

#include <string.h>

pair_block cpu_rank_pairs(const cpu_rank *self, const row_set *a, const row_set *b, int worker) {
    size_t each = bound_kernel_registers(self->kernel, self->factor.lanes);
    return (pair_block){self->kernel, a, b, .component = ALL_COMPONENTS,
                        .registers = self->registers + (size_t)worker * each};
}

panels cpu_rank_scratch(const cpu_rank *self, int worker, size_t which) {
    return panels_from(self->scratch, (2 * (size_t)worker + which) * RANK_STRIP, 0);
}

void cpu_rank_subtract(const cpu_rank *self, panels c, panels a, panels b, size_t rows, size_t columns,
                       size_t depth) {
    for (size_t column = 0; column < columns; column += RANK_STRIP)
        engine_subtract_product(&self->engine,
                                (panel_product){panels_from(c, 0, column), a, panels_from(b, column, 0), rows,
                                                smaller(RANK_STRIP, columns - column), 0, depth, DENSE, DENSE,
                                                DENSE});
}

void cpu_rank_apply(double *out, const cpu_rank *self, panels matrix, size_t rows, size_t columns,
                    const double *vector) {
    for (size_t row = 0; row < rows; row += matrix.lanes) {
        _Alignas(64) double sums[MOST_LANES];
        self->engine.routines->dot(sums, panels_at(matrix, row, 0), vector, 0, columns);
        memcpy(out + row, sums, matrix.lanes * sizeof *sums);
    }
}
