/* What every way of validating shares: progress, and the way from held-out predictions to scores. */
#include <math.h>
#include <stdlib.h>

#include "core/base/options.h"
#include "core/definition/definition.h"
#include "core/model/forecast.h"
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

void validation_record(validation *run, size_t fold, const gpfit_model *predictor,
                       const latent_moments *moments) {
    const definition *whole = run->model->definition;
    size_t count = fold_size(&run->folds, fold);
    run->bounds_probability |= family_bounds_probability(predictor->definition->spec.likelihood);
    for (size_t i = 0; i < count; i++) {
        size_t row = fold_rows(&run->folds, fold)[i];
        forecast expected = forecast_of(predictor, encoded_output(&whole->rows, row), moments, i, count);
        double observed = whole->rows.own_target[row], weights[MOST_MEMBERS];
        if (predictor == run->model)
            forecast_unlearn(&expected, weights, observed);
        own_prediction own = forecast_summary(expected, Z_95);
        run->result->predictions[row] = (gpfit_cv_prediction){.size = sizeof(gpfit_cv_prediction),
                                                              .row = whole->table_rows[row],
                                                              .fold = fold,
                                                              .observed = observed,
                                                              .mean = own.mean,
                                                              .sd = own.sd,
                                                              .lower = own.lower,
                                                              .upper = own.upper,
                                                              .nlpd = forecast_nlpd(expected, observed),
                                                              .output = expected.output};
    }
}

typedef enum { SQUARED_ERROR, SURPRISE, COVERED } loss_kind;

typedef struct {
    const validation *run;
    size_t output; /* or GPFIT_NONE for all */
    double units[MOST_OUTPUTS];
    double *excess; /* [unit_count] scratch */
} scorer;

static double loss_of(const scorer *self, size_t index, loss_kind kind) {
    const gpfit_cv_prediction *row = &self->run->result->predictions[index];
    gp_values at = model_values(self->run->model);
    double miss = predictive_miss(&at, row->observed, row->mean, row->nlpd) /
                  (self->output == GPFIT_NONE ? self->units[row->output] : 1);
    return kind == SQUARED_ERROR ? miss * miss
           : kind == SURPRISE    ? row->nlpd
                                 : row->lower <= row->observed && row->observed <= row->upper;
}

static bool is_scored(const scorer *self, size_t index) {
    return self->output == GPFIT_NONE || self->run->result->predictions[index].output == self->output;
}

/* The mean of a loss over the n tested rows. Errors within one of the G tested units go together, so
 *     se^2 = G / (G - 1) * sum over units of (sum over its rows of (loss - mean))^2 / n^2,
 * which is the usual s^2 / n when each row is a unit. */
static double mean_loss(double *se, const scorer *self, size_t count, loss_kind kind) {
    const fold_set *folds = &self->run->folds;
    const size_t *tested = fold_rows(folds, 0), *end = folds->order + folds->rows;
    double mean = 0, squares = 0, units = 0;
    for (const size_t *row = tested; row < end; row++)
        mean += is_scored(self, *row) ? loss_of(self, *row, kind) : 0;
    mean /= (double)count;
    for (size_t u = 0; u < folds->unit_count; u++)
        self->excess[u] = NAN;
    for (const size_t *row = tested; row < end; row++) {
        double *excess = &self->excess[folds->unit[*row]];
        if (is_scored(self, *row))
            *excess = (isnan(*excess) ? 0 : *excess) + (loss_of(self, *row, kind) - mean);
    }
    for (size_t u = 0; u < folds->unit_count; u++) {
        units += !isnan(self->excess[u]);
        squares += isnan(self->excess[u]) ? 0 : self->excess[u] * self->excess[u];
    }
    *se = units > 1 ? sqrt(squares * units / (units - 1)) / (double)count : NAN;
    return mean;
}

static void score(gpfit_cv_summary *summary, const scorer *self) {
    const fold_set *folds = &self->run->folds;
    summary->rows = 0;
    for (size_t i = folds->first[0]; i < folds->rows; i++)
        summary->rows += is_scored(self, folds->order[i]);
    summary->folds = folds->count;
    summary->rmse = sqrt(mean_loss(&summary->rmse_se, self, summary->rows, SQUARED_ERROR));
    if (summary->rmse > 0)
        summary->rmse_se /= 2 * summary->rmse; /* the slope of the square root */
    summary->nlpd = mean_loss(&summary->nlpd_se, self, summary->rows, SURPRISE);
    summary->coverage95 = mean_loss(&summary->coverage95_se, self, summary->rows, COVERED);
    if (self->run->bounds_probability)
        summary->coverage95 = summary->coverage95_se = NAN;
}

gpfit_status validation_score(validation *run, gpfit_error *error) {
    gpfit_cv *result = run->result;
    const data_spec *spec = &run->model->definition->spec;
    scorer self = {run, GPFIT_NONE, .excess = calloc(run->folds.unit_count, sizeof(double))};
    result->outputs = arena_allocate(&result->memory, spec->outputs.count, sizeof *result->outputs);
    bool is_whole = self.excess && result->outputs &&
                    (result->summary.target = arena_text(&result->memory, spec->target.text));
    model_error_units(self.units, run->model);
    if (is_whole)
        score(&result->summary, &self);
    for (self.output = 0; is_whole && self.output < spec->outputs.count; self.output++) {
        gpfit_cv_summary *summary = &result->outputs[result->output_count++];
        *summary = result->summary;
        score(summary, &self);
        is_whole = (summary->target = arena_text(&result->memory, spec->outputs.items[self.output].text));
    }
    for (const char *label; is_whole && (label = gpfit_model_class(run->model, result->class_count));)
        is_whole = (result->classes[result->class_count++] = arena_text(&result->memory, label));
    free(self.excess);
    if (!is_whole)
        return fail_no_memory(error);

    gpfit_cv_prediction *predictions = run->result->predictions;
    for (size_t row = 0, kept = 0; row < run->folds.rows; row++)
        if (predictions[row].size)
            predictions[kept++] = predictions[row];
    return GPFIT_OK;
}

void gpfit_cv_summarize(const gpfit_cv *cv, gpfit_cv_summary *summary) {
    sized_struct_write(summary, &cv->summary, sizeof cv->summary);
}

bool gpfit_cv_summarize_output(const gpfit_cv *cv, size_t output, gpfit_cv_summary *summary) {
    if (output < cv->output_count)
        sized_struct_write(summary, &cv->outputs[output], sizeof *cv->outputs);
    return output < cv->output_count;
}

bool gpfit_cv_prediction_at(const gpfit_cv *cv, size_t index, gpfit_cv_prediction *prediction) {
    if (index >= cv->summary.rows)
        return false;
    sized_struct_write(prediction, &cv->predictions[index], sizeof *cv->predictions);
    return true;
}

const char *gpfit_cv_class(const gpfit_cv *cv, size_t index) {
    return index < cv->class_count ? cv->classes[index] : NULL;
}

const gpfit_table *gpfit_cv_table(const gpfit_cv *cv) {
    return cv->table;
}

void gpfit_cv_free(gpfit_cv *cv) {
    if (!cv)
        return;
    gpfit_table_free(cv->table);
    arena_free(&cv->memory);
    free(cv->predictions);
    free(cv);
}
