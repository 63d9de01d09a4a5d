/* Targets that the other rows contradict, by Rosner's generalized extreme Studentized deviate test.
 *
 * With Q = (y - mean)' K^-1 (y - mean), leaving out a row lowers Q by its z^2, so that
 *     t^2 = z^2 / ((Q - z^2) / freedom)
 * has Student's distribution, whatever scale or noise the fit took on to absorb that row. Outliers mask each
 * other, so the worst rows leave in turn, and all up to the last significant one are suspects. */
#include <gsl/gsl_cdf.h>
#include <math.h>
#include <stdlib.h>

#include "core/diagnostics/diagnostics.h"
#include "core/model/query.h"

enum { LEAST_FREEDOM = 4, MOST_CANDIDATES = 256 };

static const double LEVEL = 0.002;     /* for the whole table */
static const double LEAST_T = 5;       /* real noise has longer tails than a Gaussian */
static const double LEAST_MISS = 0.05; /* of the target's deviation */

/* The rows with the largest residuals. Sweeping one out of K^-1 and alpha leaves it out of the model: then
 * its alpha is its miss, and minus its diagonal the variance of that. */
typedef struct {
    const residuals *all;
    size_t count;
    sort_entry *order; /* [all->count], of which the first `count` are the candidates */
    double *block, *alpha;
    double squares, freedom; /* Q, and its degrees of freedom */
    size_t left_out[MOST_CANDIDATES], left_count;
} deletion;

static const residual *candidate_at(const deletion *self, size_t k) {
    return &self->all->items[self->order[k].index];
}

static gpfit_status read_block(deletion *self) {
    const residuals *all = self->all;
    gpfit_model *model = all->model;
    size_t m = self->count, rows[MOST_CANDIDATES];
    double mean = model->fit.values[model->problem->parameters.mean];
    for (size_t i = 0; i < all->count; i++) {
        self->order[i] = (sort_entry){-fabs(all->z[i]), i};
        self->squares += all->items[i].alpha * (all->items[i].y - mean);
    }
    sort_entries(self->order, all->count);
    for (size_t k = 0; k < m; k++)
        rows[k] = candidate_at(self, k)->row;
    backend_posterior *posterior;
    failure cause;
    gpfit_status status = model_posterior(model, &posterior, NULL);
    if (status)
        return status;
    if (!model->engine->operations->posterior_inverse_block(posterior, rows, m, self->block, &cause))
        return fail_from_kernels(NULL, &cause);
    for (size_t k = 0; k < m; k++) {
        const residual *item = candidate_at(self, k);
        for (size_t j = 0; j < m; j++)
            self->block[k * m + j] *= (double)(item->copies * candidate_at(self, j)->copies);
        self->block[k * m + k] = item->precision;
        self->alpha[k] = item->alpha;
    }
    return GPFIT_OK;
}

/* Goodnight's sweep operator: `sign` is 1 to leave a row out, and -1 to put it back. */
static void sweep(deletion *self, size_t k, double sign) {
    size_t m = self->count;
    double *block = self->block, pivot = block[k * m + k];
    self->squares -= self->alpha[k] * self->alpha[k] / pivot;
    self->freedom -= sign;
    for (size_t i = 0; i < m; i++) {
        if (i == k)
            continue;
        double ratio = block[i * m + k] / pivot;
        for (size_t j = 0; j < m; j++)
            block[i * m + j] -= ratio * block[k * m + j];
        block[i * m + k] = sign * ratio;
        self->alpha[i] -= ratio * self->alpha[k];
    }
    for (size_t j = 0; j < m; j++)
        block[k * m + j] *= sign / pivot;
    self->alpha[k] *= sign / pivot;
    block[k * m + k] = -1 / pivot;
}

static double z_of(const deletion *self, size_t k) {
    double diagonal = self->block[k * self->count + k], extra = residual_extra_variance(candidate_at(self, k));
    return diagonal < 0 ? self->alpha[k] / sqrt(extra - diagonal)
                        : self->alpha[k] / sqrt(diagonal + extra * diagonal * diagonal);
}

/* Of a row that is left out. */
static double t_of(const deletion *self, size_t k) {
    return fabs(z_of(self, k)) / sqrt(fmax(self->squares, 1e-12) / self->freedom);
}

static bool is_significant(const deletion *self, double t) {
    return t > LEAST_T && t > gsl_cdf_tdist_Qinv(LEVEL / (double)(2 * self->all->count), self->freedom);
}

static void leave_out_suspects(deletion *self) {
    size_t suspects = 0, most = self->all->count / 5 < self->count / 2 ? self->all->count / 5 : self->count / 2;
    while (self->left_count < most && self->freedom > LEAST_FREEDOM) {
        size_t worst = 0;
        double largest = 0;
        for (size_t k = 0; k < self->count; k++)
            if (self->block[k * self->count + k] > 0 && fabs(z_of(self, k)) > largest)
                largest = fabs(z_of(self, worst = k));
        if (!(largest * largest > 3 * self->squares / self->freedom)) /* ordinary, even if masked */
            break;
        sweep(self, self->left_out[self->left_count++] = worst, 1);
        if (is_significant(self, t_of(self, worst)))
            suspects = self->left_count;
    }
    while (self->left_count > suspects)
        sweep(self, self->left_out[--self->left_count], -1);
}

/* A suspect must stand out from the noise where it lies, and by enough to matter. */
static bool report(warning_list *list, const deletion *self, double *z, double *local) {
    const residuals *all = self->all;
    const problem *source = all->model->problem;
    const encoder_target *target = encoder_target_of(source->encoder);
    for (size_t k = 0; k < all->count; k++) {
        z[self->order[k].index] = k < self->count ? z_of(self, k) : all->z[self->order[k].index];
        local[k] = 1;
    }
    for (size_t s = 0; s < self->left_count; s++)
        z[self->order[self->left_out[s]].index] = NAN;
    list->failed |= !find_local_noise(local, all, z);

    bool counts = target_kind_of(source) == TARGET_COUNTS, all_high = true;
    row_list found = {0};
    double actual = 0, expected = 0;
    for (size_t s = 0; s < self->left_count; s++) {
        size_t k = self->left_out[s];
        const residual *item = candidate_at(self, k);
        double own = source->rows.own_target[item->row];
        double predicted = encoder_target_decode(target, item->y - self->alpha[k]);
        if (!is_significant(self, t_of(self, k) / local[self->order[k].index]) ||
            fabs(self->alpha[k]) < LEAST_MISS * sqrt(all->variance) ||
            (counts && fabs(sqrt(own) - sqrt(fmax(predicted, 0.5))) < 2)) /* a Poisson root has an sd of 1/2 */
            continue;
        if (found.count == 0) {
            actual = own;
            expected = predicted;
        }
        all_high &= own > predicted;
        row_list_add(&found, item->row);
    }
    if (found.count == 0)
        return false;
    bool one = found.count == 1;
    warning_add(list,
                "target %s has %s at %s (%s%s, where the other rows predict %.4g): check %s inputs too, and "
                "correct or empty the cell%s, since a row with no data.target is left out; if %s real, try %s",
                target->name, one ? "an outlier" : "outliers", describe_rows(all->model, &found).text,
                one ? "" : "the first is ", describe_value(all->model, target->name, actual).text, expected,
                one ? "its" : "their", one ? "" : "s", one ? "it is" : "they are",
                all_high && target_could_be_log(source) ? "data.transform: log"
                                                        : "a kernel with a rougher leaf, such as matern12");
    return true;
}

bool warn_about_outliers(warning_list *list, const residuals *all) {
    size_t m = all->count < MOST_CANDIDATES ? all->count : MOST_CANDIDATES;
    deletion self = {.all = all,
                     .count = m,
                     .order = calloc(all->count, sizeof(sort_entry)),
                     .block = zeros_create(m, m),
                     .alpha = zeros_create(m, 1),
                     .freedom = (double)all->count - 1 - fmin((double)all->tuned, (double)all->count / 4)};
    double *scratch = zeros_create(all->count, 2);
    gpfit_status status = self.order && self.block && self.alpha && scratch ? read_block(&self) : GPFIT_NO_MEMORY;
    list->failed |= status == GPFIT_NO_MEMORY;
    if (!status)
        leave_out_suspects(&self);
    bool found = self.left_count > 0 && report(list, &self, scratch, scratch + all->count);
    free(self.order);
    free(self.block);
    free(self.alpha);
    free(scratch);
    return found;
}
