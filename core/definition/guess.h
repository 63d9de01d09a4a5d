/* What the data alone suggest for each parameter. */
#ifndef GPFIT_CORE_GUESS_H
#define GPFIT_CORE_GUESS_H

#include "core/definition/definition.h"
#include "core/fit/spectrum.h"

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
    size_t periods_guessed;
} input_survey;

typedef struct {
    const definition *owner;
    const dataset *data;
    input_survey *inputs; /* [input_count] */
    double target_mean, target_deviation;
    double
        unexplained; /* at most 1: how far variances may lie below the target's, once the mean is taken off */
    bool target_is_constant;
} data_survey;

/* Both are false without memory. Guess the parameters in order. */
bool survey_begin(data_survey *survey, const definition *owner, const dataset *data);
bool survey_guess(parameter_guess *guess, data_survey *survey, size_t index);
void survey_end(data_survey *survey);

#endif
