/* Dense algebra on panels. The factor, the inverse and prediction all come down to one inner loop,
 * c -= a b', on a patch of up to three panels by LANES columns that stays in registers. */
#include <math.h>

#include "kernels/cpu/simd/declarations.h"

enum { PATCH_PANELS = 3, PATCH_ROWS = PATCH_PANELS * LANES };

typedef struct {
    real columns[PATCH_PANELS][LANES];
} patch;

#define EACH_PANEL(from, count)                                                                              \
    UNROLLED                                                                                                 \
    for (int p = (from); p < (count); p++)
#define EACH_LANE()                                                                                          \
    UNROLLED                                                                                                 \
    for (int j = 0; j < LANES; j++)

/* Calls an inlined function with its last argument, a count of panels, as a constant. */
#define WITH_PANEL_COUNT(rows, function, ...)                                                                \
    ((rows) >= 3 * LANES   ? function(__VA_ARGS__, 3)                                                        \
     : (rows) >= 2 * LANES ? function(__VA_ARGS__, 2)                                                        \
                           : function(__VA_ARGS__, 1))

LEAF real *panel_of(panels matrix, size_t row) {
    return (real *)(matrix.data + row / LANES * matrix.stride);
}

LEAF size_t clamp(ptrdiff_t value, size_t low, size_t high) {
    return value < (ptrdiff_t)low ? low : smaller((size_t)value, high);
}

LEAF void patch_load(patch *c, panels matrix, size_t row, size_t column, int count) {
    EACH_PANEL (0, count)
        EACH_LANE ()
            c->columns[p][j] = panel_of(matrix, row + p * LANES)[column + j];
}

LEAF void patch_store(panels matrix, size_t row, size_t column, const patch *c, int from, int count) {
    EACH_PANEL (from, count)
        EACH_LANE ()
            panel_of(matrix, row + p * LANES)[column + j] = c->columns[p][j];
}

/* Not unrolled: the patch, `left` and one element of b take all of AVX2's 16 registers. */
LEAF void patch_subtract(patch *c, const real *a, size_t a_stride, const double *b, size_t begin, size_t end,
                         int count) {
    for (size_t k = begin; k < end; k++) {
        real left[PATCH_PANELS];
        EACH_PANEL (0, count)
            left[p] = vhold(a[p * a_stride + k]);
        EACH_LANE ()
            EACH_PANEL (0, count)
                c->columns[p][j] -= left[p] * b[k * LANES + j];
    }
}

/* The same where a is an upper triangle, whose panel p begins at k = diagonal + p LANES. */
LEAF void patch_subtract_stairs(patch *c, panels a, size_t row, const real *b, size_t begin, size_t end,
                                ptrdiff_t diagonal, int count) {
    const real *left = panel_of(a, row);
    EACH_PANEL (0, count) {
        size_t from = clamp(diagonal + p * LANES, begin, end);
        size_t to = p + 1 < count ? clamp(diagonal + (p + 1) * LANES, begin, end) : end;
        patch_subtract(c, left, a.stride / LANES, (const double *)b, from, to, p + 1);
    }
}

/* c = c inverse(pivot)', by substitution. */
LEAF void patch_solve(patch *c, const double *pivot, int from, int count) {
    EACH_LANE () {
        EACH_PANEL (from, count)
            c->columns[p][j] *= pivot[j * LANES + j];
        UNROLLED
        for (int later = j + 1; later < LANES; later++)
            EACH_PANEL (from, count)
                c->columns[p][later] -= c->columns[p][j] * pivot[j * LANES + later];
    }
}

LEAF void subtract_from_rows(const panel_product *product, size_t row, int count) {
    size_t columns = product->columns;
    if (product->c_diagonal != DENSE)
        columns = clamp(product->c_diagonal + (ptrdiff_t)row + count * LANES, 0, columns);
    for (size_t column = 0; column < columns; column += LANES) {
        size_t begin = clamp(product->b_diagonal + (ptrdiff_t)column, product->begin, product->end);
        patch c;
        patch_load(&c, product->c, row, column, count);
        patch_subtract_stairs(&c, product->a, row, panel_of(product->b, column), begin, product->end,
                              product->a_diagonal + (ptrdiff_t)row, count);
        patch_store(product->c, row, column, &c, 0, count);
    }
}

void PER_ISA(subtract_product)(const panel_product *product) {
    for (size_t row = 0; row < product->rows; row += PATCH_ROWS)
        WITH_PANEL_COUNT(product->rows - row, subtract_from_rows, product, row);
}

LEAF void solve_patch(const panel_solve *system, size_t row, size_t column, int count) {
    patch c;
    patch_load(&c, system->x, row, column, count);
    patch_subtract_stairs(&c, system->x, row, panel_of(system->factor, column), system->begin, column,
                          system->x_diagonal + (ptrdiff_t)row, count);
    patch_solve(&c, system->pivots + column * LANES, 0, count);
    patch_store(system->x, row, column, &c, 0, count);
}

static void solve_rows(const panel_solve *system, size_t row, size_t last) {
    ptrdiff_t diagonal = system->x_diagonal + (ptrdiff_t)row;
    for (size_t column = clamp(diagonal, system->first, last); column < last; column += LANES) {
        /* An upper triangle has only the panels that begin at or before this column. */
        size_t rows = smaller(system->rows - row, (size_t)((ptrdiff_t)column - diagonal) + LANES);
        WITH_PANEL_COUNT(rows, solve_patch, system, row, column);
    }
}

void PER_ISA(solve)(const panel_solve *system) {
    for (size_t row = 0; row < system->rows; row += PATCH_ROWS)
        solve_rows(system, row, system->last);
}

/* Factors the patch's first panel, which lies on the diagonal, and solves those below it. */
LEAF bool factor_patch(const panel_solve *system, size_t row, int count) {
    size_t column = system->first + row;
    double *pivot = system->pivots + column * LANES;
    patch c;
    patch_load(&c, system->x, row, column, count);
    patch_subtract_stairs(&c, system->x, row, panel_of(system->factor, column), system->begin, column, DENSE,
                          count);
    real *block = c.columns[0];
    bool positive = true;
    EACH_LANE () {
        positive &= block[j][j] > 0;
        double reciprocal = 1 / sqrt(block[j][j]);
        block[j] *= reciprocal;
        UNROLLED
        for (int later = j + 1; later < LANES; later++)
            block[later] -= block[j] * block[j][later];
        ((real *)pivot)[j] = block[j];
        pivot[j * LANES + j] = reciprocal;
    }
    patch_solve(&c, pivot, 1, count);
    patch_store(system->x, row, column, &c, 1, count);
    return positive;
}

bool PER_ISA(factor)(const panel_solve *system) {
    for (size_t row = 0; row < system->rows; row += PATCH_ROWS) {
        solve_rows(system, row, system->first + row);
        size_t end = smaller(row + PATCH_ROWS, system->rows);
        for (size_t panel = row; panel < end; panel += LANES)
            if (!WITH_PANEL_COUNT(end - panel, factor_patch, system, panel))
                return false;
    }
    return true;
}

void PER_ISA(outer)(panels out, const double *left, const double *right, size_t rows, size_t columns) {
    for (size_t row = 0; row < rows; row += LANES) {
        real *panel = panel_of(out, row), factor = *(const real *)(left + row);
        for (size_t column = 0; column < columns; column += LANES)
            EACH_LANE ()
                panel[column + j] = factor * right[column + j];
    }
}

void PER_ISA(dot)(double *out, const double *panel, const double *vector, size_t begin, size_t end) {
    const real *columns = (const real *)panel;
    real partial[LANES] = {0}, total = {0};
    for (size_t k = begin; k < end; k += LANES)
        EACH_LANE ()
            partial[j] += columns[k + j] * (vector ? splat(vector[k + j]) : columns[k + j]);
    EACH_LANE ()
        total += partial[j];
    *(real *)out = total;
}
