/* What every way of validating shares: progress, and the way from held-out predictions to scores. */
#include <math.h>
#include <stdlib.h>

#include "core/base/options.h"
#include "core/definition/definition.h"
#include "core/validation/validation.h"
#include "kernels/machine.h"

static const double Z_95 = 1.959963984540054;

bool validation_proceed(const validation *run, size_t folds_done, size_t further_evaluations) {
    if (!run->options.progress)
        return true;
    gpfit_progress progress = {.size = sizeof progress,
                               .stage = "cv",
                               .done = folds_done,
                               .total = run->folds.count,
                               .evaluations = run->result->summary.evaluations + further_evaluations,
                               .best = NAN,
                               .seconds = machine_seconds() - run->started};
    return run->options.progress(&progress, run->options.context);
}

gpfit_status validation_interrupted(gpfit_error *error) {
    return fail_with(error, GPFIT_INTERRUPTED, "cross-validation was interrupted");
}

bool fit_fell_short(const gpfit_model *model) {
    return model->definition->fit.max_iterations > 0 && !fit_stop_converged(model->fit.stop);
}

void validation_record(validation *run, size_t fold, size_t row, const gpfit_model *predictor,
                       latent_moments latent) {
    const definition *whole = run->model->definition;
    const encoder_target *target = encoder_target_of(predictor->definition->encoder);
    double observed = whole->rows.own_target[row];
    gp_values at = model_values(predictor);
    own_prediction own = predictive_summary(&at, target, latent, Z_95);
    run->result->predictions[row] =
        (gpfit_cv_prediction){.size = sizeof(gpfit_cv_prediction),
                              .row = whole->table_rows[row],
                              .fold = fold,
                              .observed = observed,
                              .mean = own.mean,
                              .sd = own.sd,
                              .lower = own.lower,
                              .upper = own.upper,
                              .nlpd = predictive_nlpd(&at, target, latent, observed)};
}

gpfit_status validation_predict(validation *run, size_t fold, const gpfit_model *predictor,
                                gp_posterior *posterior, const dataset *held_out, gpfit_error *error) {
    size_t count = held_out->rows;
    double *moments = calloc(2 * count, sizeof *moments);
    if (!moments)
        return fail_no_memory(error);
    posterior_query query = {.count = count,
                             .points = held_out->inputs,
                             .component = ALL_COMPONENTS,
                             .mean = moments,
                             .variance = moments + count};
    gpfit_status status = gp_predict(posterior, &query, error);
    const gp_values *at = gp_values_of(posterior);
    for (size_t i = 0; !status && i < count; i++) {
        size_t row = fold_rows(&run->folds, fold)[i];
        latent_moments latent = {query.mean[i], query.variance[i], observation_variance(at, held_out, i)};
        /* A fold that was trained on one class alone may have taken it for the other. */
        if (observation_likelihood(at) == LIKELIHOOD_BERNOULLI &&
            held_out->target[i] != run->model->definition->rows.target[row])
            latent.mean = -latent.mean;
        validation_record(run, fold, row, predictor, latent);
    }
    free(moments);
    return status;
}

static double squared_error(const gpfit_cv_prediction *row) {
    return (row->observed - row->mean) * (row->observed - row->mean);
}

static double surprise(const gpfit_cv_prediction *row) {
    return row->nlpd;
}

static double covered(const gpfit_cv_prediction *row) {
    return row->lower <= row->observed && row->observed <= row->upper;
}

/* The mean of a loss over the n tested rows. Errors within one of the G tested units go together, so
 *     se^2 = G / (G - 1) * sum over units of (sum over its rows of (loss - mean))^2 / n^2,
 * which is the usual s^2 / n when each row is a unit. excess[unit_count] is scratch. */
static double mean_loss(double *se, const validation *run, double (*loss)(const gpfit_cv_prediction *),
                        double *excess) {
    const fold_set *folds = &run->folds;
    const size_t *tested = fold_rows(folds, 0);
    size_t count = run->result->summary.rows;
    double mean = 0, squares = 0, units = (double)(folds->unit_count - folds->forward);
    for (size_t i = 0; i < count; i++)
        mean += loss(&run->result->predictions[tested[i]]);
    mean /= (double)count;
    for (size_t u = 0; u < folds->unit_count; u++)
        excess[u] = 0;
    for (size_t i = 0; i < count; i++)
        excess[folds->unit[tested[i]]] += loss(&run->result->predictions[tested[i]]) - mean;
    for (size_t u = 0; u < folds->unit_count; u++)
        squares += excess[u] * excess[u];
    *se = units > 1 ? sqrt(squares * units / (units - 1)) / (double)count : NAN;
    return mean;
}

gpfit_status validation_score(validation *run, gpfit_error *error) {
    double *excess = calloc(run->folds.unit_count, sizeof *excess);
    if (!excess)
        return fail_no_memory(error);
    gpfit_cv_summary *summary = &run->result->summary;
    summary->rows = run->folds.rows - run->folds.first[0];
    summary->folds = run->folds.count;
    summary->rmse = sqrt(mean_loss(&summary->rmse_se, run, squared_error, excess));
    if (summary->rmse > 0)
        summary->rmse_se /= 2 * summary->rmse; /* the slope of the square root */
    summary->nlpd = mean_loss(&summary->nlpd_se, run, surprise, excess);
    summary->coverage95 = mean_loss(&summary->coverage95_se, run, covered, excess);
    if (run->model->definition->spec.likelihood ==
        LIKELIHOOD_BERNOULLI) /* its intervals bound the probability */
        summary->coverage95 = summary->coverage95_se = NAN;
    free(excess);

    gpfit_cv_prediction *predictions = run->result->predictions;
    for (size_t row = 0, kept = 0; row < run->folds.rows; row++)
        if (predictions[row].size)
            predictions[kept++] = predictions[row];
    return GPFIT_OK;
}

void gpfit_cv_summarize(const gpfit_cv *cv, gpfit_cv_summary *summary) {
    sized_struct_write(summary, &cv->summary, sizeof cv->summary);
}

bool gpfit_cv_prediction_at(const gpfit_cv *cv, size_t index, gpfit_cv_prediction *prediction) {
    if (index >= cv->summary.rows)
        return false;
    sized_struct_write(prediction, &cv->predictions[index], sizeof *cv->predictions);
    return true;
}

const gpfit_table *gpfit_cv_table(const gpfit_cv *cv) {
    return cv->table;
}

void gpfit_cv_free(gpfit_cv *cv) {
    if (!cv)
        return;
    gpfit_table_free(cv->table);
    free(cv->predictions);
    free(cv);
}
