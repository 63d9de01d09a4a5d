/* Laplace's approximation for classes and counts (Rasmussen and Williams 2006, sections 3.4 and 5.5.1).
 *
 * With f = m + K a, Newton's method maximizes Psi = sum of log p(y | f) - a'(f - m) / 2. A step is a
 * regression on f + v p', with the variances v = 1 / W, where p' and -W are the first two derivatives of log
 * p. At the mode, log q(y) = Psi - log |I + K W| / 2. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/inference/sites.h"

enum { MOST_STEPS = 100, MOST_HALVINGS = 60 };

/* In f, for each gp_accuracy. The error that such a step leaves is about half its square. */
static const double LAST_STEP[] = {3e-4, 0.01, 0.1, 0.3};
static const double LEAST_CURVATURE = 1e-10;
static const double NUDGE = 1e-6;

typedef struct {
    const site_problem *problem;
    gp_evaluation *evaluation;
    bool is_bernoulli;
    size_t rows;
    double *mean, *f, *a, *next_f, *next_a, *skew, *w_diagonal; /* each [rows]; skew is d log W / df */
    double *scratch_gradient;                                   /* [parameter_count] */
} laplace;

/* Less its greatest value, for counts, so that large ones keep the digits that a comparison needs. */
static double log_density(const laplace *self, double y, double f) {
    if (self->is_bernoulli)
        return -fmax(y > 0 ? -f : f, 0) - log1p(exp(-fabs(f)));
    return y > 0 ? y * (f - log(y) - expm1(f - log(y))) : -exp(f);
}

static double log_density_offset(const laplace *self, double y) {
    int sign;
    return self->is_bernoulli || y == 0 ? 0 : y * (log(y) - 1) - lgamma_r(y + 1, &sign);
}

/* Psi, at this share of the way to the next point. */
static double objective(const laplace *self, double share) {
    double sum = 0;
    for (size_t i = 0; i < self->rows; i++) {
        double f = self->f[i] + share * (self->next_f[i] - self->f[i]),
               a = self->a[i] + share * (self->next_a[i] - self->a[i]);
        sum += log_density(self, self->problem->data->target[i], f) - a * (f - self->mean[i]) / 2;
    }
    return sum;
}

static void place_sites(laplace *self, const double *latent) {
    const site_problem *problem = self->problem;
    for (size_t i = 0; i < self->rows; i++) {
        double y = problem->data->target[i], f = latent[i], rate = exp(f), slope = y - rate, curvature = rate;
        self->skew[i] = 1;
        if (self->is_bernoulli) {
            double yes = 1 / (1 + 1 / rate), no = 1 / (1 + rate);
            slope = y > 0 ? no : -yes;
            curvature = yes * no;
            self->skew[i] = no - yes;
        }
        if (curvature < LEAST_CURVATURE) {
            curvature = LEAST_CURVATURE;
            self->skew[i] = 0;
        }
        problem->residual[i] = f - self->mean[i] + slope / curvature;
        problem->variance[i] = 1 / curvature + self->evaluation->at.jitter;
    }
}

/* A posterior gives alpha for the price of a factor, with no backward pass. */
static gpfit_status solve_sites(laplace *self, bool *factored, gpfit_error *error) {
    const site_problem *problem = self->problem;
    backend_dataset inputs = {self->rows, problem->data->inputs, problem->data->units};
    backend_model model = {self->evaluation->at.values, problem->residual, problem->variance};
    failure cause;
    backend_posterior *factor = backend_call(problem->engine, posterior_create, problem->engine,
                                             problem->compiled, &inputs, &model, &cause);
    *factored =
        factor && backend_call(problem->engine, posterior_weights, factor, self->next_a, NULL, &cause);
    backend_call(problem->engine, posterior_free, factor);
    for (size_t i = 0; *factored && i < self->rows; i++)
        self->next_f[i] = self->mean[i] + problem->residual[i] - problem->variance[i] * self->next_a[i];
    return *factored || cause.kind == FAILURE_NOT_FACTORED ? GPFIT_OK : fail_from_kernels(error, &cause);
}

/* Psi is concave, so halving each step until it rises always ends at the mode. The first step leaves f = m,
 * with sites placed at a guess. Where a step is lost in rounding, the mode is as near as it can be. */
static gpfit_status find_mode(laplace *self, bool *found, gpfit_error *error) {
    const double *target = self->problem->data->target, *warm = self->evaluation->warm;
    for (size_t i = 0; i < self->rows; i++)
        self->next_f[i] = warm ? warm[i] : self->is_bernoulli ? 0 : log(target[i] + 0.5);
    double best = objective(self, 0), last_step = LAST_STEP[self->evaluation->accuracy];
    *found = false;
    for (int step = 0; step < MOST_STEPS && !*found; step++) {
        double *origin = self->w_diagonal, share = 1, longest = 0;
        memcpy(origin, step ? self->f : self->next_f, self->rows * sizeof *origin);
        place_sites(self, origin);
        bool factored;
        gpfit_status status = solve_sites(self, &factored, error);
        if (status || !factored)
            return status;
        for (size_t i = 0; i < self->rows; i++)
            longest = fmax(longest, fabs(self->next_f[i] - origin[i]));
        for (int i = 0; i < MOST_HALVINGS && longest > last_step && !(objective(self, share) >= best); i++)
            share /= 2;
        double reached = objective(self, share);
        *found = longest <= last_step || (step > 0 && !(reached > best));
        best = reached;
        for (size_t i = 0; i < self->rows; i++) {
            self->f[i] += share * (self->next_f[i] - self->f[i]);
            self->a[i] += share * (self->next_a[i] - self->a[i]);
        }
    }
    return GPFIT_OK;
}

/* Where the latent variance dwarfs a row's curvature, the mode misses the mass that lies on the wrong side of
 * the link. So a kernel that is white and huge can seem to explain rare events best. Given the other rows'
 * sites, each row's own integral is one-dimensional, and this adds up how far Laplace's rule overshoots
 * those. */
static double overstatement(const laplace *self) {
    static const encoder_target unscaled = {.spread = 1};
    double sum = 0;
    for (size_t i = 0; i < self->rows; i++) {
        double y = self->problem->data->target[i], v = self->problem->variance[i], alpha = self->next_a[i];
        double cavity = fmax(1 / (alpha * alpha - 2 * self->w_diagonal[i]) - v, 0);
        sum += log_density(self, y, self->f[i]) + log_density_offset(self, y) -
               (cavity * alpha * alpha + log1p(cavity / v)) / 2 +
               predictive_nlpd(&self->evaluation->at, &unscaled,
                               (latent_moments){self->f[i] - cavity * alpha, cavity, 0}, y);
    }
    return fmax(sum, 0);
}

/* The regression's own gradient is the explicit part. The mode moves by V (K + V)^-1 (dK a + dm), and log q
 * with it by s = -diag(posterior covariance) dW/df / 2. That is u'(dK a + dm), with u = (K + V)^-1 V s: the
 * derivative of the regression's gradient, which is quadratic in the residual, along V s. */
static gpfit_status add_implicit_gradient(laplace *self, gpfit_error *error) {
    const site_problem *problem = self->problem;
    gp_evaluation *evaluation = self->evaluation;
    double *alpha = self->next_a, *nudged = self->next_f, *by_mean = self->a;
    for (size_t i = 0; i < self->rows; i++) {
        double v = problem->variance[i],
               covariance = v * (1 - v * (alpha[i] * alpha[i] - 2 * self->w_diagonal[i]));
        nudged[i] = problem->residual[i] - NUDGE * covariance * self->skew[i] / 2;
    }
    backend_evaluation regression = {
        .gradient = self->scratch_gradient, .alpha = by_mean, .w_diagonal = self->w_diagonal};
    gpfit_status status = sites_regress(&regression, problem, evaluation, nudged, error);
    if (status || !(evaluation->factored = regression.factored))
        return status;
    for (size_t i = 0; i < evaluation->at.parameters->noise; i++)
        evaluation->gradient[i] += (regression.gradient[i] - evaluation->gradient[i]) / NUDGE;
    for (size_t i = 0; i < self->rows; i++)
        by_mean[i] = alpha[i] + (by_mean[i] - alpha[i]) / NUDGE;
    observation_pull_back(evaluation->gradient, &evaluation->at, problem->data, by_mean, NULL);
    return GPFIT_OK;
}

/* A regression's likelihood is -(r' alpha + log |K + V| + n log 2 pi) / 2. Without a gradient there is no
 * alpha, so r is 0. */
static gpfit_status evaluate_at_mode(laplace *self, bool found, gpfit_error *error) {
    const site_problem *problem = self->problem;
    gp_evaluation *evaluation = self->evaluation;
    double value = objective(self, 0), *zeros = memset(self->next_f, 0, self->rows * sizeof *zeros);
    bool differentiates = found && evaluation->gradient;
    if (found)
        place_sites(self, self->f);
    backend_evaluation regression = {0};
    if (differentiates)
        regression = (backend_evaluation){
            .gradient = evaluation->gradient, .alpha = self->next_a, .w_diagonal = self->w_diagonal};
    gpfit_status status =
        sites_regress(&regression, problem, evaluation, differentiates ? problem->residual : zeros, error);
    if (status || !found || !regression.factored)
        return status;
    for (size_t i = 0; i < self->rows; i++)
        value += log_density_offset(self, problem->data->target[i]) +
                 (log(2 * M_PI * problem->variance[i]) +
                  (differentiates ? problem->residual[i] * self->next_a[i] : 0)) /
                     2;
    evaluation->log_likelihood = value + regression.log_likelihood;
    evaluation->factored = isfinite(evaluation->log_likelihood);
    if (evaluation->state)
        memcpy(evaluation->state, self->f, self->rows * sizeof *self->f);
    evaluation->overstatement = differentiates ? overstatement(self) : 0;
    return differentiates && evaluation->factored ? add_implicit_gradient(self, error) : GPFIT_OK;
}

gpfit_status laplace_evaluate(const site_problem *problem, gp_evaluation *evaluation, gpfit_error *error) {
    size_t n = problem->data->rows;
    double *block = zeros_create(7 * n + evaluation->at.parameters->count, 1);
    if (!block)
        return fail_no_memory(error);
    laplace self = {problem,
                    evaluation,
                    observation_likelihood(&evaluation->at) == LIKELIHOOD_BERNOULLI,
                    n,
                    block,
                    block + n,
                    block + 2 * n,
                    block + 3 * n,
                    block + 4 * n,
                    block + 5 * n,
                    block + 6 * n,
                    block + 7 * n};
    for (size_t i = 0; i < n; i++)
        self.f[i] = self.mean[i] = observation_mean(&evaluation->at, problem->data, i);
    bool found;
    evaluation->factored = false;
    gpfit_status status = find_mode(&self, &found, error);
    if (!status)
        status = evaluate_at_mode(&self, found, error);
    free(block);
    return status;
}
