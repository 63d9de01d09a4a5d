#include "tests/kernels/reference.h"

#include <complex.h>
#include <string.h>

#include "tests/support/check.h"

typedef double complex number;
static const double STEP = 1e-30;

/* Which parameter, or which input of the first row, takes the complex step. */
typedef struct {
    const reference_model *model;
    int parameter, input, component;
} probe;

static number value_of(const probe *at, int parameter) {
    return at->model->kernel->values[parameter] + (parameter == at->parameter ? STEP * I : 0);
}

static bool is(const kernel_node *node, const char *name) {
    return strcmp(node->leaf->name, name) == 0;
}

static number leaf_value(const probe *at, const kernel_node *node, const double *a, const double *b) {
    number sum = 0;
    for (int i = 0; i < (int)node->input_count; i++) {
        int input = node->inputs[i], own = node->ard ? i : 0;
        number x = a[input] + (input == at->input ? STEP * I : 0),
               length = value_of(at, node->lengthscale + own);
        number scaled = (x - b[input]) / length;
        if (node->leaf->metric == METRIC_SINE)
            scaled = csin(M_PI * (x - b[input]) * at->model->dataset->spans[input] /
                          value_of(at, node->period + own)) /
                     length;
        sum += node->leaf->metric == METRIC_MISMATCH ? (a[input] != b[input]) / length
               : node->leaf->metric == METRIC_DOT    ? x * b[input] / (length * length)
                                                     : scaled * scaled;
    }
    if (is(node, "linear"))
        return sum;
    if (node->leaf->profile == PROFILE_EXPONENTIAL)
        return cexp(is(node, "rbf") ? -sum / 2 : is(node, "periodic") ? -2 * sum : -sum);
    if (is(node, "rq"))
        return cpow(1 + sum / (2 * value_of(at, node->alpha)), -value_of(at, node->alpha));
    number r = creal(sum) > 0 ? csqrt(sum) : 0;
    if (is(node, "matern12"))
        return cexp(-r);
    if (is(node, "matern32"))
        return (1 + sqrt(3) * r) * cexp(-sqrt(3) * r);
    return (1 + sqrt(5) * r + 5 * r * r / 3) * cexp(-sqrt(5) * r);
}

static number node_value(const probe *at, const kernel_node *node, const double *a, const double *b) {
    number value = node->kind == NODE_LEAF ? leaf_value(at, node, a, b)
                                           : node->kind == NODE_CONSTANT || node->kind == NODE_PRODUCT;
    for (int i = 0; i < (int)node->child_count; i++) {
        number child = node_value(at, &node->children[i], a, b);
        if (node->kind == NODE_PRODUCT)
            value *= child;
        else if (node != at->model->kernel->nodes || at->component == ALL_COMPONENTS || at->component == i)
            value += node->kind == NODE_MIX ? value_of(at, node->weights + i) * child : child;
    }
    return node->scale == NO_PARAMETER ? value : value_of(at, node->scale) * value;
}

static double covariance_of(const probe *at, const double *a, const double *b) {
    number value = node_value(at, at->model->kernel->nodes, a, b);
    return at->parameter == NO_PARAMETER && at->input == NO_INPUT ? creal(value) : cimag(value) / STEP;
}

static const double *row_of(const reference_model *model, size_t row) {
    return model->dataset->inputs + row * RANDOM_INPUTS;
}

/* Gauss-Jordan elimination in place. Returns the log-determinant. */
static double invert(double *matrix, size_t n) {
    double log_determinant = 0;
    for (size_t k = 0; k < n; k++) {
        double pivot = matrix[k * n + k];
        log_determinant += log(pivot);
        matrix[k * n + k] = 1;
        for (size_t j = 0; j < n; j++)
            matrix[k * n + j] /= pivot;
        for (size_t i = 0; i < n; i++) {
            if (i == k)
                continue;
            double factor = matrix[i * n + k];
            matrix[i * n + k] = 0;
            for (size_t j = 0; j < n; j++)
                matrix[i * n + j] -= factor * matrix[k * n + j];
        }
    }
    return log_determinant;
}

reference_model reference_create(const random_kernel *kernel, const backend_dataset *dataset,
                                 const backend_model *given) {
    size_t n = dataset->rows;
    reference_model model = {.kernel = kernel,
                             .dataset = dataset,
                             .inverse = calloc(n * n, sizeof(double)),
                             .alpha = calloc(n, sizeof(double))};
    require(model.inverse && model.alpha);
    probe plain = {&model, NO_PARAMETER, NO_INPUT, ALL_COMPONENTS};
    for (size_t i = 0; i < n; i++) {
        for (size_t j = 0; j <= i; j++)
            model.inverse[i * n + j] = model.inverse[j * n + i] =
                covariance_of(&plain, row_of(&model, i), row_of(&model, j));
        model.inverse[i * n + i] += given->variance[i];
        model.mean_diagonal += model.inverse[i * n + i] / (double)n;
    }
    model.log_likelihood = -(invert(model.inverse, n) + (double)n * log(2 * M_PI)) / 2;
    for (size_t i = 0; i < n; i++) {
        for (size_t j = 0; j < n; j++)
            model.alpha[i] += model.inverse[i * n + j] * given->residual[j];
        model.log_likelihood -= model.alpha[i] * given->residual[i] / 2;
        model.w_trace += (model.alpha[i] * model.alpha[i] - model.inverse[i * n + i]) / 2;
        model.alpha_sum += model.alpha[i];
    }
    return model;
}

void reference_release(reference_model *model) {
    free(model->inverse);
    free(model->alpha);
}

double reference_gradient(const reference_model *model, size_t parameter) {
    probe step = {model, (int)parameter, NO_INPUT, ALL_COMPONENTS};
    size_t n = model->dataset->rows;
    double total = 0;
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j <= i; j++)
            total += (i == j ? 0.5 : 1) * (model->alpha[i] * model->alpha[j] - model->inverse[i * n + j]) *
                     covariance_of(&step, row_of(model, i), row_of(model, j));
    return total;
}

void reference_posterior(double *mean, double *covariance, const reference_model *model, const double *a,
                         const double *b, int component, int input) {
    probe stepped = {model, NO_PARAMETER, input, component},
          plain = {model, NO_PARAMETER, NO_INPUT, component};
    size_t n = model->dataset->rows;
    double *to_b = calloc(n + 1, sizeof *to_b);
    require(to_b);
    for (size_t i = 0; i < n; i++)
        to_b[i] = covariance_of(&plain, b, row_of(model, i));
    *mean = 0;
    *covariance = covariance_of(&stepped, a, b);
    for (size_t i = 0; i < n; i++) {
        double to_a = covariance_of(&stepped, a, row_of(model, i)), solved = 0;
        for (size_t j = 0; j < n; j++)
            solved += model->inverse[i * n + j] * to_b[j];
        *mean += to_a * model->alpha[i];
        *covariance -= to_a * solved;
    }
    free(to_b);
}
