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

enum { LEAST_FREEDOM = 4, LEAST_CANDIDATES = 48, MOST_CANDIDATES = 256, SMALL_TABLE = 100 };

static const double LEVEL = 0.002;     /* for the whole table */
static const double ORDINARY = 2.5;    /* robust deviations of z, which masking does not inflate */
static const double LEAST_MISS = 0.05; /* of the target's deviation */
static const double USUAL_MISSES = 4;  /* times the other rows' root mean square */

/* An outlier that a fit has absorbed is this large, and still has this z. */
static const double ABSORBED_MISS = 0.7, ABSORBED_Z = 2;
static const double SMOOTH_LENGTHSCALE = 0.4; /* of an input's range, times the leaf's inputs */
static const double SMOOTH_NOISE = 0.001;     /* of the target's variance */

/* The rows with the largest residuals. Sweeping one out of K^-1 and alpha leaves it out of the model: then
 * its alpha is its miss, and minus its diagonal the variance of that. */
typedef struct {
    const residuals *all;
    const double *fitted_z; /* [all->count] */
    size_t count;
    sort_entry *order; /* [all->count], of which the first `count` are the candidates */
    double ordinary_z;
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
    size_t rows[MOST_CANDIDATES], m = LEAST_CANDIDATES;
    gp_values at = model_values(model);
    /* Under Vecchia each row's alpha and precision come from its own neighbours, and the block from others.
     * They do not add up to Q, and only the block's correlations agree with them. Nor do those of one
     * output among several. */
    bool is_local = !solver_is_exact(&model->fit.inference) || gpfit_model_output_count(model) > 1;
    double scales[MOST_CANDIDATES];
    for (size_t i = 0; i < all->count; i++) {
        self->order[i] = (sort_entry){-fabs(all->z[i]), i};
        double mean = observation_mean(&at, &model->definition->rows.data, all->items[i].row);
        self->squares += is_local ? all->z[i] * all->z[i] : all->items[i].alpha * (all->items[i].y - mean);
    }
    sort_entries(self->order, all->count);
    self->ordinary_z = -ORDINARY * self->order[all->count / 2].key / gsl_cdf_ugaussian_Pinv(0.75);
    for (size_t i = 0; i < all->count && -self->order[i].key > self->ordinary_z; i++)
        m += 3; /* with the neighbours that it misleads */
    m = self->count = m < self->count ? m : self->count;
    for (size_t k = 0; k < m; k++)
        rows[k] = candidate_at(self, k)->row;
    gp_posterior *posterior;
    gpfit_status status = model_posterior(model, &posterior, NULL);
    if (status || (status = gp_precision_block(posterior, rows, m, self->block, NULL)))
        return status;
    for (size_t k = 0; k < m; k++)
        scales[k] = is_local ? sqrt(candidate_at(self, k)->precision / self->block[k * m + k])
                             : (double)candidate_at(self, k)->copies;
    for (size_t k = 0; k < m; k++) {
        const residual *item = candidate_at(self, k);
        for (size_t j = 0; j < m; j++)
            self->block[k * m + j] *= scales[k] * scales[j];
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
    double diagonal = self->block[k * self->count + k],
           extra = residual_extra_variance(candidate_at(self, k));
    return diagonal < 0 ? self->alpha[k] / sqrt(extra - diagonal)
                        : self->alpha[k] / sqrt(diagonal + extra * diagonal * diagonal);
}

/* Of a row that is left out. */
static double t_of(const deletion *self, size_t k) {
    return fabs(z_of(self, k)) / sqrt(fmax(self->squares, 1e-12) / self->freedom);
}

/* Real noise has longer tails than a Gaussian, and more rows reach further into them. */
static bool is_significant(const deletion *self, double t) {
    return t > (self->all->count < SMALL_TABLE ? 4.5 : 5) &&
           2 * (double)self->all->count * gsl_cdf_tdist_Q(fmin(t, 1e4), self->freedom) < LEVEL;
}

static void leave_out_suspects(deletion *self) {
    size_t suspects = 0,
           most = self->all->count / 5 < self->count / 2 ? self->all->count / 5 : self->count / 2;
    while (self->left_count < most && self->freedom > LEAST_FREEDOM) {
        size_t worst = 0;
        double largest = 0;
        for (size_t k = 0; k < self->count; k++)
            if (self->block[k * self->count + k] > 0 && fabs(z_of(self, k)) > largest)
                largest = fabs(z_of(self, worst = k));
        if (!(largest > fmin(self->ordinary_z, ORDINARY * sqrt(self->squares / self->freedom))))
            break;
        sweep(self, self->left_out[self->left_count++] = worst, 1);
        if (is_significant(self, t_of(self, worst)))
            suspects = self->left_count;
    }
    while (self->left_count > suspects)
        sweep(self, self->left_out[--self->left_count], -1);
}

/* The first and last rows along an input are extrapolated to, and functions are often steep there. */
static bool is_at_edge(const gpfit_model *model, size_t row) {
    const encoder *coder = model->definition->encoder;
    size_t width = encoder_raw_count(coder);
    for (size_t k = 0; k < width; k++) {
        double value = model->raw.points[row * width + k];
        if (encoder_raw_at(coder, k)->is_smooth &&
            (value == model->raw.spreads[k].least || value == model->raw.spreads[k].greatest))
            return true;
    }
    return false;
}

static bool is_rough(const definition *source) {
    for (size_t i = 0; i < source->node_count; i++)
        if (source->nodes[i].node->leaf == leaf_type_named("matern12"))
            return true;
    return false;
}

/* A suspect must stand out from the noise where it lies, and by enough to matter. */
static bool report(warning_list *list, const deletion *self, double *z, double *local) {
    const residuals *all = self->all;
    const definition *source = all->model->definition;
    const encoder_target *target = all->target;
    bool is_fitted = self->fitted_z == all->z;
    double squares = 0;
    for (size_t k = 0; k < all->count; k++) {
        size_t i = self->order[k].index;
        double diagonal = k < self->count ? self->block[k * self->count + k] : 1;
        z[i] = k >= self->count ? all->z[i] : diagonal > 0 ? z_of(self, k) : NAN;
        local[i] = 1;
        if (diagonal > 0)
            squares += pow(k < self->count ? self->alpha[k] / diagonal : all->items[i].miss, 2);
    }
    double least_miss = fmax((is_fitted ? LEAST_MISS : ABSORBED_MISS) * sqrt(all->variance),
                             USUAL_MISSES * sqrt(squares / (double)(all->count - self->left_count)));
    list->failed |= !find_local_noise(local, all, z);

    bool counts = target_kind_of(source, all->output) == TARGET_COUNTS, all_high = true;
    row_list found = {0};
    double actual = 0, expected = 0;
    for (size_t s = 0; s < self->left_count; s++) {
        size_t k = self->left_out[s];
        const residual *item = candidate_at(self, k);
        double own = source->rows.own_target[item->row];
        double predicted = encoder_target_decode(target, item->y - self->alpha[k]);
        double allowance =
            fabs(self->alpha[k]) < sqrt(all->variance) && is_at_edge(all->model, item->row) ? 2 : 1;
        if (!is_significant(self, t_of(self, k) / fmax(allowance, local[self->order[k].index])) ||
            fabs(self->alpha[k]) < least_miss ||
            (!is_fitted && fabs(self->fitted_z[self->order[k].index]) < ABSORBED_Z) ||
            (counts &&
             fabs(sqrt(own) - sqrt(fmax(predicted, 0.5))) < 2)) /* a Poisson root has an sd of 1/2 */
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
                "correct or empty the cell%s, since a row with no data.target is left out",
                target->name, one ? "an outlier" : "outliers", describe_rows(all->model, &found).text,
                one ? "" : "the worst is ", describe_value(all->model, target->name, actual).text, expected,
                one ? "its" : "their", one ? "" : "s");
    warning_calls_for(list, (finding){.kind = FINDING_WILD_ROWS});
    warning_append(list, one ? "; if it is real, set likelihood: " : "; if they are real, set likelihood: ");
    warning_append(list, family_wider(source->spec.likelihood)->name);
    if (all_high && target_could_be_log(source, all->output))
        warning_append(list, " or data.transform: log");
    else if (!is_rough(source))
        warning_append(list, " or a kernel with a rougher leaf, such as matern12");
    return true;
}

static bool test_rows(warning_list *list, const residuals *all, const residuals *fitted) {
    size_t m = all->count < MOST_CANDIDATES ? all->count : MOST_CANDIDATES;
    deletion self = {.all = all,
                     .fitted_z = fitted->z,
                     .count = m,
                     .order = calloc(all->count + 1, sizeof(sort_entry)),
                     .block = zeros_create(m, m),
                     .alpha = zeros_create(m, 1),
                     .freedom = (double)all->count - 1 - fmin((double)all->tuned, (double)all->count / 4)};
    double *scratch = zeros_create(all->count, 2);
    gpfit_status status =
        self.order && self.block && self.alpha && scratch ? read_block(&self) : GPFIT_NO_MEMORY;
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

/* Among few rows, a fit can bend its lengthscales to an outlier until no row predicts another. So those that
 * it still misses are tested again under a smooth function with little noise, for one more factorization. */
static bool test_rows_if_smooth(warning_list *list, const residuals *fitted) {
    const definition *source = fitted->model->definition;
    const parameter_set *set = &source->parameters;
    gpfit_model smooth = *fitted->model; /* which lends its definition and back end */
    smooth.posterior = NULL;
    smooth.shadows = (model_shadows){0};
    smooth.leave_one_out = NULL;
    double *values = smooth.fit.values = zeros_create(set->count, 1);
    list->failed |= !values;
    if (!values)
        return false;
    for (size_t i = 0; i < set->count; i++) {
        const parameter *item = &set->items[i];
        const kernel_node *node = item->node < 0 ? NULL : source->nodes[item->node].node;
        values[i] = fitted->model->fit.values[i];
        if (item->fixed)
            continue;
        bool is_another_outputs =
            source->spec.outputs.count && i != parameters_first_noise(set) + fitted->output;
        if (item->kind == PARAMETER_NOISE && !is_another_outputs)
            values[i] = SMOOTH_NOISE * fitted->variance;
        /* A fit may move any factor between a scale and a coregion, so they go back together. */
        if (item->kind == PARAMETER_SCALE || item->kind == PARAMETER_LOADING || item->kind == PARAMETER_OWN)
            values[i] = item->start;
        if (node && item->kind == PARAMETER_LENGTHSCALE && node->leaf->role == ROLE_DISTANCE) {
            const encoder_input *input =
                encoder_input_at(source->encoder, item->input < 0 ? node->inputs[0] : item->input);
            values[i] = SMOOTH_LENGTHSCALE * (double)node->input_count * input->range / input->span;
        }
    }
    residuals all;
    gpfit_status status = residuals_create(&all, &smooth, fitted->output, NULL);
    list->failed |= status == GPFIT_NO_MEMORY;
    bool found = !status && all.count == fitted->count && test_rows(list, &all, fitted);
    residuals_release(&all);
    model_drop_posterior(&smooth);
    free(smooth.leave_one_out);
    free(values);
    return found;
}

bool warn_about_outliers(warning_list *list, const residuals *all) {
    double worst = 0; /* a fit that has absorbed an outlier still misses it by much */
    for (size_t i = 0; i < all->count; i++)
        worst = fmax(worst, fabs(all->items[i].miss));
    if (worst < LEAST_MISS * sqrt(all->variance))
        return false;
    return test_rows(list, all, all) ||
           (all->count < SMALL_TABLE && worst > 0.1 * sqrt(all->variance) && test_rows_if_smooth(list, all));
}
