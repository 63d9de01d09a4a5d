/* Where to start next: values drawn around the best optimum so far, at scales that the rows resolve. */
#ifndef GPFIT_CORE_PROPOSALS_H
#define GPFIT_CORE_PROPOSALS_H

#include "core/base/random.h"
#include "core/fit/fit.h"
#include "core/fit/resolution.h"
#include "core/signal/spectrum.h"
#include "core/signal/steps.h"
#include "core/signal/variogram.h"

enum { OF_TARGET, OF_RESIDUALS, SPECTRA };
enum {
    PROPOSAL_SLOW_PERIODS = 14,
    PROPOSAL_MOST_DRAWS = 1 + PROPOSAL_SLOW_PERIODS + SPECTRA * (SPECTRUM_PEAKS + 2),
    PROPOSAL_PERIODS_REMEMBERED = 32
};

typedef struct {
    input_spacing spacing;
    bool has_free_length, has_free_period, has_free_step;
    spectrum_peaks spectra[SPECTRA];
    signal_steps steps[SPECTRA];
    residual_likeness likeness; /* z is 0 once a move has followed it up */
} input_scales;

typedef struct {
    const parameter_set *set;
    const dataset *data;
    input_scales *inputs; /* [input_count] */
    size_t *leaves;       /* [leaf_count] the first lengthscale of each leaf */
    size_t *periods;      /* [period_count] the free ones */
    size_t *switches;     /* [switch_count] the free change points */
    size_t leaf_count, period_count, switch_count;
    size_t switch_turn, moves, scale_moves, leaf_turn, period_turn, harmonic_turn;
    struct {
        size_t parameter;
        double value;
    } tried[PROPOSAL_PERIODS_REMEMBERED];
    size_t tried_count;
    size_t period_clues;          /* moves that are owed to a peak of the residuals */
    residual_likeness neighbours; /* in all the inputs together, in ranges; z is 0 once followed up */
    gsl_rng generator, *random;
} proposer;

/* It must not be moved afterwards. False without memory. Release it either way. */
bool proposer_init(proposer *self, const parameter_set *set, const dataset *data, uint64_t seed);
void proposer_release(proposer *self);

/* Looks for clues, short scales and periods, in what a new incumbent leaves unexplained in some rows, given
 * alpha = K^-1 (y - mean). False without memory. */
bool proposer_inspect_residuals(proposer *self, const dataset *rows, const double *alpha);

/* How many of the next moves follow a clue. */
size_t proposer_clues(const proposer *self);

/* Makes the next move: draws[PROPOSAL_MOST_DRAWS][parameter_count] of one kind, of which only the best is
 * worth a local fit. Gives their number, and in *period the parameter that they scan, if any. */
size_t proposer_draw(proposer *self, double *draws, int *period, const double *incumbent);

/* Keeps later moves from a period that a local fit has started at. */
void proposer_remember(proposer *self, size_t index, double value);

/* What the search takes off an optimum's log posterior: for a period that is not near the config's guess, the
 * more the shorter it is, and for one that is an alias of a longer one. */
double proposer_handicap(const proposer *self, const double *values);

/* A period, change point or noise in which two optima tell different stories; NO_PARAMETER if they predict
 * alike. */
int proposer_telling_difference(const proposer *self, const double *a, const double *b);

/* The values of a start that no search informs. They depend on nothing but the arguments. */
void draw_start(double *values, const parameter_set *set, uint64_t seed, size_t start);

#endif
