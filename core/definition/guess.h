/* What the data alone suggest for each parameter. */
#ifndef GPFIT_CORE_GUESS_H
#define GPFIT_CORE_GUESS_H

#include "core/definition/definition.h"
#include "core/signal/plane_waves.h"
#include "core/signal/spectrum.h"
#include "core/signal/steps.h"

/* In the units that the back end sees. */
typedef struct {
    double start, plausible_low, plausible_high, natural;
    double low, high; /* the default bounds */
    double unit, offset;
    bool has_units;
    bool mixes_units; /* one lengthscale serves inputs whose units differ */
    prior weak_prior;
    double alternatives[PARAMETER_MAX_ALTERNATIVES];
    size_t alternative_count;
} parameter_guess;

typedef struct {
    double deviation, root_mean_square;
    bool has_spectrum;
    spectrum_peaks peaks;
    size_t periods_guessed, steps_guessed[2]; /* of `after` and `before` */
} input_survey;

typedef struct {
    const definition *owner;
    const dataset *data;
    input_survey *inputs;         /* [input_count] */
    const encoder_target *target; /* the first output */
    double target_mean, target_deviation;
    double
        unexplained; /* at most 1: how far variances may lie below the target's, once the mean is taken off */
    bool target_is_constant;
    const kernel_node *wave_leaf, *task_leaf;
    plane_waves waves;   /* over wave_leaf's inputs */
    double *task_starts; /* task_leaf's loadings, and then its own variances, in their target's deviations */
} data_survey;

/* Both are false without memory. Guess the parameters in order. */
bool survey_begin(data_survey *survey, const definition *owner, const dataset *data);
bool survey_guess(parameter_guess *guess, data_survey *survey, size_t index);
void survey_end(data_survey *survey);

/* For guess.c: fills in task_starts. */
bool survey_tasks(data_survey *survey, const kernel_node *leaf);

#endif
