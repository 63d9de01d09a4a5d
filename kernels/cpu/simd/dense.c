/* Dense algebra on panels. The factor, the inverse and prediction all come down to one inner loop,
 * c -= a b', on a patch of up to three panels by PATCH_WIDTH groups of LANES columns that stays in registers.
 */
#include <math.h>

#include "kernels/cpu/simd/declarations.h"

/* The patch should nearly fill the registers. One group does that for AVX2's 16 and AVX-512's 32. Arm's 32
 * have two lanes, so they take four groups: 24 sums, from 3 + 4 loads. */
#if !defined(PATCH_WIDTH) && defined(__aarch64__)
#define PATCH_WIDTH 4
#elif !defined(PATCH_WIDTH)
#define PATCH_WIDTH 1
#endif

enum { PATCH_PANELS = 3, PATCH_ROWS = PATCH_PANELS * LANES, PATCH_COLUMNS = PATCH_WIDTH * LANES };

/* One group. */
typedef struct {
    real columns[PATCH_PANELS][LANES];
} patch;

#define EACH_GROUP(width)                                                                                    \
    UNROLLED                                                                                                 \
    for (int g = 0; g < (width); g++)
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

/* Not unrolled: the patch, `left` and b take all the registers. */
LEAF void patch_subtract(patch *c, const real *a, size_t a_stride, const real *b, size_t b_stride,
                         size_t begin, size_t end, int count, int width) {
    for (size_t k = begin; k < end; k++) {
        real left[PATCH_PANELS];
        EACH_PANEL (0, count)
            left[p] = vhold(a[p * a_stride + k]);
        EACH_GROUP (width)
            EACH_LANE ()
                EACH_PANEL (0, count)
                    c[g].columns[p][j] =
                        vsubtract_by_lane(c[g].columns[p][j], left[p], b + g * b_stride + k, j);
    }
}

/* The same where a is an upper triangle, whose panel p begins at k = diagonal + p LANES. */
LEAF void patch_subtract_stairs(patch *c, panels a, size_t row, panels b, size_t column, size_t begin,
                                size_t end, ptrdiff_t diagonal, int count, int width) {
    const real *left = panel_of(a, row), *right = panel_of(b, column);
    EACH_PANEL (0, count) {
        size_t from = clamp(diagonal + p * LANES, begin, end);
        size_t to = p + 1 < count ? clamp(diagonal + (p + 1) * LANES, begin, end) : end;
        patch_subtract(c, left, a.stride / LANES, right, b.stride / LANES, from, to, p + 1, width);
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

LEAF void subtract_patch(const panel_product *product, size_t row, size_t column, int count, int width) {
    size_t begin = clamp(product->b_diagonal + (ptrdiff_t)column, product->begin, product->end);
    patch c[PATCH_WIDTH];
    EACH_GROUP (width)
        patch_load(c + g, product->c, row, column + (size_t)g * LANES, count);
    patch_subtract_stairs(c, product->a, row, product->b, column, begin, product->end,
                          product->a_diagonal + (ptrdiff_t)row, count, width);
    EACH_GROUP (width)
        patch_store(product->c, row, column + (size_t)g * LANES, c + g, 0, count);
}

/* Not inlined, which leaves it the registers for its addresses. */
static __attribute__((noinline)) void subtract_whole_patch(const panel_product *product, size_t row,
                                                           size_t column) {
    subtract_patch(product, row, column, PATCH_PANELS, PATCH_WIDTH);
}

/* Groups go together where their rows of b have all begun by the first k. Each sum keeps its order. */
LEAF void subtract_from_rows(const panel_product *product, size_t row, int count) {
    size_t columns = product->columns, column = 0;
    if (product->c_diagonal != DENSE)
        columns = clamp(product->c_diagonal + (ptrdiff_t)row + count * LANES, 0, columns);
    if (PATCH_WIDTH > 1 && count == PATCH_PANELS) {
        size_t first = clamp(product->a_diagonal + (ptrdiff_t)row, product->begin, product->end),
               begun = clamp((ptrdiff_t)first + LANES - product->b_diagonal, 0, columns);
        for (; column + PATCH_COLUMNS <= begun; column += PATCH_COLUMNS)
            subtract_whole_patch(product, row, column);
    }
    for (; column < columns; column += LANES)
        subtract_patch(product, row, column, count, 1);
}

void PER_ISA(subtract_product)(const panel_product *product) {
    for (size_t row = 0; row < product->rows; row += PATCH_ROWS)
        WITH_PANEL_COUNT(product->rows - row, subtract_from_rows, product, row);
}

LEAF void solve_patch(const panel_solve *system, size_t row, size_t column, size_t begin, int count) {
    patch c;
    patch_load(&c, system->x, row, column, count);
    patch_subtract_stairs(&c, system->x, row, system->factor, column, begin, column,
                          system->x_diagonal + (ptrdiff_t)row, count, 1);
    patch_solve(&c, system->pivots + column * LANES, 0, count);
    patch_store(system->x, row, column, &c, 0, count);
}

/* What the columns before `column` take from a whole patch that starts there. */
LEAF void subtract_earlier(const panel_solve *system, size_t row, size_t column) {
    panel_product product = {.c = system->x,
                             .a = system->x,
                             .b = system->factor,
                             .begin = system->begin,
                             .end = column,
                             .a_diagonal = system->x_diagonal,
                             .b_diagonal = DENSE};
    subtract_whole_patch(&product, row, column);
}

static void solve_rows(const panel_solve *system, size_t row, size_t last) {
    ptrdiff_t diagonal = system->x_diagonal + (ptrdiff_t)row;
    size_t patch_begin = 0, patch_end = 0; /* the columns of the latest whole patch */
    for (size_t column = clamp(diagonal, system->first, last); column < last; column += LANES) {
        /* An upper triangle has only the panels that begin at or before this column. */
        size_t rows = smaller(system->rows - row, (size_t)((ptrdiff_t)column - diagonal) + LANES);
        if (PATCH_WIDTH > 1 && column >= patch_end && column + PATCH_COLUMNS <= last && rows >= PATCH_ROWS) {
            subtract_earlier(system, row, column);
            patch_begin = column;
            patch_end = column + PATCH_COLUMNS;
        }
        WITH_PANEL_COUNT(rows, solve_patch, system, row, column,
                         column < patch_end ? patch_begin : system->begin);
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
    patch_subtract_stairs(&c, system->x, row, system->factor, column, system->begin, column, DENSE, count, 1);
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
