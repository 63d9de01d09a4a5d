#include "kernels/cpu/blas.h"

#include <cblas.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

/* The OpenMP runtime's own declarations; its header belongs to one compiler. */
int omp_get_max_threads(void);
void omp_set_num_threads(int threads);

enum { SMALLEST_SIDE = 48 };

bool blas_is_usable(void) {
    return openblas_get_parallel() != OPENBLAS_THREAD;
}

/* OpenBLAS takes a processor that it does not know for one without AVX2. */
static bool runs_fallback_kernels(void) {
#if defined(__x86_64__)
    static const char *const fallbacks[] = {"Prescott", "Core2", "Nehalem", "Barcelona", "Sandybridge"};
    for (size_t i = 0; i < sizeof fallbacks / sizeof *fallbacks; i++)
        if (strcasecmp(openblas_get_corename(), fallbacks[i]) == 0)
            return __builtin_cpu_supports("avx2");
#endif
    return false;
}

void blas_describe(char *text, size_t size) {
    snprintf(text, size, "OpenBLAS runs its %s kernels%s", openblas_get_corename(),
             runs_fallback_kernels()
                 ? ", a slow fallback on this processor (set OPENBLAS_CORETYPE=Haswell or SkylakeX)"
                 : "");
}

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
    double *a = malloc(((rows + columns) * depth + rows * columns) * sizeof *a);
    if (!a)
        return false;
    double *b = a + rows * depth, *c = b + columns * depth;
    convert(a, panels_from(product->a, 0, product->begin), rows, depth, true);
    convert(b, panels_from(product->b, 0, product->begin), columns, depth, true);
    convert(c, product->c, rows, columns, true);
    int threads = omp_get_max_threads(); /* a setting of this thread alone */
    omp_set_num_threads(1);
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasTrans, (int)rows, (int)columns, (int)depth, -1, a,
                (int)rows, b, (int)columns, 1, c, (int)rows);
    omp_set_num_threads(threads);
    convert(c, product->c, rows, columns, false);
    free(a);
    return true;
}
