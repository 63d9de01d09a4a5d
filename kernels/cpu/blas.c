#include "kernels/cpu/blas.h"

#include <stdlib.h>

#include "kernels/openblas.h"

enum { SMALLEST_SIDE = 48 };

/* Copies between panels and a column-major matrix. */
static void convert(double *plain, panels matrix, size_t rows, size_t columns, bool to_plain) {
    for (size_t row = 0; row < rows; row += matrix.lanes) {
        double *panel = panels_at(matrix, row, 0);
        for (size_t column = 0; column < columns; column++)
            for (size_t lane = 0; lane < matrix.lanes; lane++) {
                double *own = &panel[column * matrix.lanes + lane],
                       *other = &plain[column * rows + row + lane];
                *(to_plain ? other : own) = *(to_plain ? own : other);
            }
    }
}

bool blas_subtract_product(const panel_product *product) {
    size_t rows = product->rows, columns = product->columns, depth = product->end - product->begin;
    if (smaller(rows, smaller(columns, depth)) < SMALLEST_SIDE ||
        product->a_diagonal + (ptrdiff_t)rows > (ptrdiff_t)product->begin ||
        product->b_diagonal + (ptrdiff_t)columns > (ptrdiff_t)product->begin)
        return false;
    const openblas *blas = openblas_load(&(failure){0});
    double *a = blas ? malloc(((rows + columns) * depth + rows * columns) * sizeof *a) : NULL;
    if (!a)
        return false;
    double *b = a + rows * depth, *c = b + columns * depth;
    convert(a, panels_from(product->a, 0, product->begin), rows, depth, true);
    convert(b, panels_from(product->b, 0, product->begin), columns, depth, true);
    convert(c, product->c, rows, columns, true);
    SERIALLY(blas->cblas_dgemm(CblasColMajor, CblasNoTrans, CblasTrans, (int)rows, (int)columns, (int)depth,
                               -1, a, (int)rows, b, (int)columns, 1, c, (int)rows));
    convert(c, product->c, rows, columns, false);
    free(a);
    return true;
}
