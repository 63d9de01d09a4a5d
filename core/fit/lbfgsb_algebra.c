/* Stand-ins for the BLAS and LAPACK routines that L-BFGS-B calls; see lbfgsb.cmake. Its matrices are tiny,
 * and not worth OpenBLAS's address space. They are upper triangles, stored by columns, and its strides are
 * positive. */
#include <math.h>
#include <stddef.h>

void lbfgsb_copy(const int *n, const double *x, const int *x_stride, double *y, const int *y_stride);
void lbfgsb_scale(const int *n, const double *factor, double *x, const int *stride);
void lbfgsb_add_scaled(const int *n, const double *factor, const double *x, const int *x_stride, double *y,
                       const int *y_stride);
double lbfgsb_dot(const int *n, const double *x, const int *x_stride, const double *y, const int *y_stride);
void lbfgsb_factor(const char *triangle, const int *n, double *matrix, const int *stride, int *info);
void lbfgsb_solve(const char *triangle, const char *transposed, const char *diagonal, const int *n,
                  const int *columns, const double *factor, const int *stride, double *right,
                  const int *right_stride, int *info);

void lbfgsb_copy(const int *n, const double *x, const int *x_stride, double *y, const int *y_stride) {
    for (ptrdiff_t i = 0; i < *n; i++)
        y[i * *y_stride] = x[i * *x_stride];
}

void lbfgsb_scale(const int *n, const double *factor, double *x, const int *stride) {
    for (ptrdiff_t i = 0; i < *n; i++)
        x[i * *stride] *= *factor;
}

void lbfgsb_add_scaled(const int *n, const double *factor, const double *x, const int *x_stride, double *y,
                       const int *y_stride) {
    for (ptrdiff_t i = 0; i < *n; i++)
        y[i * *y_stride] += *factor * x[i * *x_stride];
}

double lbfgsb_dot(const int *n, const double *x, const int *x_stride, const double *y, const int *y_stride) {
    double sum = 0;
    for (ptrdiff_t i = 0; i < *n; i++)
        sum += x[i * *x_stride] * y[i * *y_stride];
    return sum;
}

static const int ADJACENT = 1;

static void solve_transposed(int n, const double *factor, ptrdiff_t stride, double *x) {
    for (int i = 0; i < n; i++)
        x[i] = (x[i] - lbfgsb_dot(&i, factor + i * stride, &ADJACENT, x, &ADJACENT)) / factor[i * stride + i];
}

static void solve_upper(int n, const double *factor, ptrdiff_t stride, double *x) {
    for (int i = n - 1; i >= 0; i--) {
        x[i] /= factor[i * stride + i];
        lbfgsb_add_scaled(&i, &(double){-x[i]}, factor + i * stride, &ADJACENT, x, &ADJACENT);
    }
}

/* *info is 0, or the first column, from 1, that has no positive pivot. */
void lbfgsb_factor(const char *triangle, const int *n, double *matrix, const int *stride, int *info) {
    (void)triangle;
    *info = 0;
    for (int j = 0; j < *n && !*info; j++) {
        double *column = matrix + (ptrdiff_t)j * *stride;
        solve_transposed(j, matrix, *stride, column);
        double pivot = column[j] - lbfgsb_dot(&j, column, &ADJACENT, column, &ADJACENT);
        if (pivot > 0)
            column[j] = sqrt(pivot);
        else
            *info = j + 1;
    }
}

/* *info is 0, or a column, from 1, whose diagonal entry is zero. */
void lbfgsb_solve(const char *triangle, const char *transposed, const char *diagonal, const int *n,
                  const int *columns, const double *factor, const int *stride, double *right,
                  const int *right_stride, int *info) {
    (void)triangle, (void)diagonal;
    *info = 0;
    for (int i = 0; i < *n; i++)
        *info = factor[(ptrdiff_t)i * *stride + i] == 0 ? i + 1 : *info;
    for (ptrdiff_t c = 0; c < *columns && !*info; c++)
        (*transposed == 'T' ? solve_transposed : solve_upper)(*n, factor, *stride, right + c * *right_stride);
}
