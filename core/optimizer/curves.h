/* A trial's results on the way, and how they compare with other trials' at the same step. */
#ifndef GPFIT_OPTIMIZER_CURVES_H
#define GPFIT_OPTIMIZER_CURVES_H

#include "core/optimizer/state.h"

gpfit_status curve_check(const optimizer_spec *spec, const gpfit_trial *trial, place where,
                         gpfit_error *error);

/* Once the record has its value: gives it its step, a curve that ends in that value, and the state that these
 * bear out. The record's curve has room for one point more than the trial's. */
void curve_record(trial_record *record, const optimizer_spec *spec, const gpfit_trial *trial);

/* From the text of gpfit_optimizer_format_curve. */
gpfit_status curve_parse(gpfit_trial *trial, arena *memory, const char *text, place where,
                         gpfit_error *error);

/* The loss at a step, linear between reports; NaN before the first and after the last. */
double curve_loss_at(const optimizer_spec *spec, const trial_record *trial, double step);

/* The first step at which a trial may be stopped; above 0. */
double fidelity_first_rung(const space_fidelity *fidelity);

/* What a trial tells the model: its last value. NaN if it has failed, or is yet to reach the first rung. */
double curve_latest_value(const optimizer_spec *spec, const trial_record *trial);

/* steps[count]: the steps of those values of trials[count], on a log scale from 0 at the first rung to 1 for
 * a full trial. */
void curves_place_steps(double *steps, const gpfit_optimizer *self, const size_t *trials, size_t count);

/* On that scale, the furthest that a few trials have reached. A model's word on any later step is a guess. */
double curves_known_step(const gpfit_optimizer *self);

/* Gives each trial the normal score of its place among all, or NaN for one without a result. A trial
 * is placed where it last reported, and those that never got so far count as behind it. Without a fidelity
 * it is placed by how many beat it. */
void curves_score(gpfit_optimizer *self);

#endif
