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

static number input_of(const probe *at, const double *row, int input) {
    return row[input] + (input == at->input ? STEP * I : 0);
}

static number matrix_entry(const probe *at, const kernel_node *node, int a, int b) {
    int rank = (int)node->rank;
    number sum = a == b ? value_of(at, node->own + a) : 0;
    for (int j = 0; j < rank; j++)
        sum += value_of(at, node->loadings + a * rank + j) * value_of(at, node->loadings + b * rank + j);
    return sum;
}

static number coregion_value(const probe *at, const kernel_node *node, int a, int b) {
    int labels = (int)node->label_count;
    if (a < labels && b < labels)
        return matrix_entry(at, node, a, b);
    number mean = 0;
    for (int label = 0; a == b && label < labels; label++)
        mean += matrix_entry(at, node, label, label) / labels;
    return mean;
}

static number switch_value(const probe *at, const kernel_node *node, number x) {
    input_unit unit = at->model->dataset->units[node->inputs[0]];
    number u = (unit.origin + unit.span * x - value_of(at, node->at)) / value_of(at, node->width);
    u = is(node, "after") ? u : -u;
    return creal(u) > 0 ? 1 / (1 + cexp(-u)) : cexp(u) / (1 + cexp(u));
}

static number wave_value(const probe *at, const kernel_node *node, const double *a, const double *b) {
    number turns = 0, d = 0;
    for (int i = 0; i < (int)node->input_count; i++) {
        int input = node->inputs[i];
        d = (input_of(at, a, input) - b[input]) * at->model->dataset->units[input].span;
        turns += d / value_of(at, node->period + (node->ard ? i : 0));
    }
    if (is(node, "cosine"))
        return ccos(2 * M_PI * turns);
    number w = 2 * M_PI / value_of(at, node->period), decay = value_of(at, node->decay),
           size = creal(d) < 0 ? -d : d;
    return cexp(-size / decay) * (ccos(w * d) + csin(w * size) / (w * decay));
}

static number leaf_value(const probe *at, const kernel_node *node, const double *a, const double *b) {
    int first = node->inputs[0];
    if (is(node, "coregion"))
        return coregion_value(at, node, (int)a[first], (int)b[first]);
    if (is(node, "after") || is(node, "before"))
        return switch_value(at, node, input_of(at, a, first)) * switch_value(at, node, b[first]);
    if (is(node, "cosine") || is(node, "oscillator"))
        return wave_value(at, node, a, b);
    number sum = 0;
    for (int i = 0; i < (int)node->input_count; i++) {
        int input = node->inputs[i], own = node->ard ? i : 0;
        number x = input_of(at, a, input), length = value_of(at, node->lengthscale + own);
        number scaled = (x - b[input]) / length;
        if (node->rotates) {
            number angle = (value_of(at, node->angle) + 90 * i) * M_PI / 180;
            scaled = (ccos(angle) * (input_of(at, a, first) - b[first]) +
                      csin(angle) * (input_of(at, a, node->inputs[1]) - b[node->inputs[1]])) /
                     length;
        }
        if (node->leaf->metric == METRIC_SINE)
            scaled = csin(M_PI * (x - b[input]) * at->model->dataset->units[input].span /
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

void reference_direction(double *direction, const reference_model *model, size_t parameter) {
    probe step = {model, (int)parameter, NO_INPUT, ALL_COMPONENTS};
    for (size_t i = 0; i < model->dataset->rows; i++) {
        direction[i] = 0;
        for (size_t j = 0; j < model->dataset->rows; j++)
            direction[i] += covariance_of(&step, row_of(model, i), row_of(model, j)) * model->alpha[j];
    }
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
