/* Student's t by variational Bayes (Tipping and Lawrence 2005). A row's noise is normal with the variance s /
 * g, where g is gamma with the shape and rate h = freedom / 2. For independent beliefs about f and each g,
 * with the weights w = E g, log p(y) >= log N(y | m, K + diag(s / w)) + sum of (c(h) + h (log w - w + 1)),
 *     c(h) = log Gamma(h + 1/2) - log Gamma(h) + h log h - (h + 1/2) log(h + 1/2) + 1/2.
 * The weights maximize this bound, so its gradient has no implicit terms. Every variance is positive, and no
 * step that is kept lowers the bound, so the iteration converges although the likelihood is not log-concave.
 */
#include <gsl/gsl_sf_psi.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/inference/sites.h"

enum { ROW_STEPS = 30 };

/* For each gp_accuracy. It stops once the next step promises a smaller rise, in nats: the value errs by about
 * that, and the gradient by its root. Steps are many only far from any good optimum, where a search need not
 * wait for them. */
static const struct {
    double rise;
    int steps;
} LIMITS[] = {{1e-10, 1000}, {1e-5, 100}, {0.01, 4}, {1, 2}};

typedef struct {
    const site_problem *problem;
    gp_evaluation *evaluation;
    size_t rows;
    double freedom;
    double *scale, *weight, *safe_weight, *alpha, *w_diagonal; /* each [rows] */
    double *gradient;                                          /* [parameter_count] */
} student;

static gpfit_status evaluate_bound(student *self, double *bound, gpfit_error *error) {
    const site_problem *problem = self->problem;
    int sign;
    double h = self->freedom / 2,
           constant =
               lgamma_r(h + 0.5, &sign) - lgamma_r(h, &sign) - h * log1p(0.5 / h) - log(h + 0.5) / 2 + 0.5,
           sum = 0;
    for (size_t i = 0; i < self->rows; i++) {
        problem->variance[i] = self->scale[i] / self->weight[i];
        sum += constant + h * (log(self->weight[i]) - self->weight[i] + 1);
    }
    backend_evaluation regression = {
        .gradient = self->gradient, .alpha = self->alpha, .w_diagonal = self->w_diagonal};
    gpfit_status status = sites_regress(&regression, problem, self->evaluation, problem->residual, error);
    *bound = !status && regression.factored ? regression.log_likelihood + sum : NAN;
    return status;
}

/* w = (freedom + 1) / (freedom + E (y - f)^2 / s), for a row that the others miss by `miss`, with the
 * variance `cavity`. */
static double reweigh(const student *self, double weight, double scale, double miss, double cavity) {
    double total = scale + weight * cavity;
    return (self->freedom + 1) / (self->freedom + (scale * miss * miss / total + cavity) / total);
}

/* One such update of every row is a step of EM, and cannot lower the bound: that goes to safe_weight.
 * Repeating it for each row, with the others held still, goes much further for no more algebra: that goes to
 * `next`. Gives about the rise to come. */
static double propose(student *self, double *next) {
    double rise = 0;
    for (size_t i = 0; i < self->rows; i++) {
        double alpha = self->alpha[i], held_out = 1 / fmax(alpha * alpha - 2 * self->w_diagonal[i], 1e-300);
        double miss = alpha * held_out, cavity = fmax(held_out - self->problem->variance[i], 0);
        double weight = self->safe_weight[i] = reweigh(self, self->weight[i], self->scale[i], miss, cavity);
        rise += (self->freedom + 1) / 4 * pow(log(weight / self->weight[i]), 2);
        for (int step = 0; step < ROW_STEPS; step++)
            weight = reweigh(self, weight, self->scale[i], miss, cavity);
        next[i] = weight;
    }
    return rise;
}

static gpfit_status maximize_bound(student *self, double *next, double *bound, gpfit_error *error) {
    double tolerance = LIMITS[self->evaluation->accuracy].rise;
    int steps = LIMITS[self->evaluation->accuracy].steps;
    gpfit_status status = evaluate_bound(self, bound, error);
    for (int step = 0; !status && isfinite(*bound) && step < steps && propose(self, next) > tolerance;
         step++) {
        double before = *bound;
        memcpy(self->weight, next, self->rows * sizeof *next);
        if ((status = evaluate_bound(self, bound, error)) || *bound > before)
            continue;
        memcpy(self->weight, self->safe_weight, self->rows * sizeof *next);
        status = evaluate_bound(self, bound, error);
        if (!(*bound > before))
            break; /* what is left is lost in rounding */
    }
    return status;
}

static void pull_back(student *self) {
    const gp_values *at = &self->evaluation->at;
    double h = self->freedom / 2, constant = gsl_sf_psi(h + 0.5) - gsl_sf_psi(h) - log1p(0.5 / h),
           by_freedom = 0;
    for (size_t i = 0; i < self->rows; i++) {
        self->w_diagonal[i] /= self->weight[i];
        by_freedom += (constant + log(self->weight[i]) - self->weight[i] + 1) / 2;
    }
    observation_pull_back(self->gradient, at, self->problem->data, self->alpha, self->w_diagonal);
    self->gradient[at->parameters->observation.freedom] = by_freedom;
    memcpy(self->evaluation->gradient, self->gradient, at->parameters->count * sizeof *self->gradient);
}

gpfit_status student_evaluate(const site_problem *problem, gp_evaluation *evaluation, gpfit_error *error) {
    const gp_values *at = &evaluation->at;
    size_t n = problem->data->rows;
    double *block = zeros_create(6 * n + at->parameters->count, 1), bound;
    if (!block)
        return fail_no_memory(error);
    student self = {problem,
                    evaluation,
                    n,
                    at->values[at->parameters->observation.freedom],
                    block,
                    block + n,
                    block + 2 * n,
                    block + 3 * n,
                    block + 4 * n,
                    block + 6 * n};
    observation_rows(problem->residual, self.scale, at, problem->data);
    /* A cold start trusts a row no more than the mean alone would, so that the function has not yet bent to
     * an outlier when that is first judged. */
    for (size_t i = 0; i < n; i++)
        self.weight[i] = evaluation->warm
                             ? evaluation->warm[i]
                             : fmax(reweigh(&self, 1, self.scale[i], problem->residual[i], 0), 1e-300);
    gpfit_status status = maximize_bound(&self, block + 5 * n, &bound, error);
    evaluation->log_likelihood = bound;
    evaluation->factored = !status && isfinite(bound);
    if (evaluation->factored && evaluation->gradient)
        pull_back(&self);
    if (evaluation->factored && evaluation->state)
        memcpy(evaluation->state, self.weight, n * sizeof *self.weight);
    free(block);
    return status;
}
