/* One cross-validation in progress, and the two ways to predict its folds. */
#ifndef GPFIT_CORE_VALIDATION_H
#define GPFIT_CORE_VALIDATION_H

#include "core/model/model.h"
#include "core/validation/folds.h"

struct gpfit_cv {
    gpfit_cv_summary summary;
    gpfit_cv_summary *outputs; /* [output_count], which is 0 unless data.target is a list */
    size_t output_count, class_count;
    const char *classes[MOST_CLASSES];
    arena memory; /* of those, and of the names */
    gpfit_table *table;
    gpfit_cv_prediction *predictions; /* by training row, with size 0 until tested; in the end only those */
};

typedef struct {
    gpfit_model *model; /* of all the rows; fitted, unless each fold is */
    fold_set folds;
    gpfit_cv *result;
    gpfit_options options;
    double started;
    bool bounds_probability; /* a fold was predicted by a family whose intervals do */
} validation;

/* With the model's kernel and noise: each fold from all the other rows, or from the earlier ones. */
gpfit_status validate_in_closed_form(validation *run, gpfit_error *error);

/* With a model of its own for each fold. */
gpfit_status validate_with_refits(validation *run, gpfit_error *error);

/* Stores the predictions of a fold, from moments[members][its rows] on the modelled scales of `predictor`. */
void validation_record(validation *run, size_t fold, const gpfit_model *predictor,
                       const latent_moments *moments);

/* Whether the model was asked to move from its starting values, and did not converge. */
bool fit_fell_short(const gpfit_model *model);

/* Reports progress. False if the caller asks to stop; validation_interrupted is then the status. */
bool validation_proceed(const validation *run, size_t folds_done, size_t further_evaluations);
gpfit_status validation_interrupted(gpfit_error *error);

/* Fills in the summary's scores, and leaves only the tested rows' predictions. */
gpfit_status validation_score(validation *run, gpfit_error *error);

#endif
