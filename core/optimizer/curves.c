#include "core/optimizer/curves.h"

#include <gsl/gsl_cdf.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { FEW_TRIALS = 3 };

gpfit_status curve_check(const optimizer_spec *spec, const gpfit_trial *trial, place where,
                         gpfit_error *error) {
    const char *name = spec->space.fidelity.column;
    size_t count = trial->curve ? trial->curve_count : 0;
    if (!name && (trial->state == GPFIT_TRIAL_STOPPED || trial->step > 0 || count > 0))
        return fail_at(
            error, where,
            "a trial has steps only if the config has a fidelity, such as {epoch: {range: [2, 50]}}");
    if (name && (trial->step < 0 || isinf(trial->step)))
        return fail_at(error, where, "'%s' must be finite and not negative, got %g", name, trial->step);
    for (const double *at = trial->curve; count > 0; count--, at += 2) {
        if (spec_check_value(spec, spec->goals, at[1], where, error) != GPFIT_OK)
            return GPFIT_BAD_INPUT;
        if (!(isfinite(at[0]) && isfinite(at[1]) && (at == trial->curve ? at[0] >= 0 : at[0] > at[-2])))
            return fail_at(error, where, "a trial's curve needs finite values at a rising '%s', got %g at %g",
                           name, at[1], at[0]);
    }
    return GPFIT_OK;
}

static double last_step(const trial_record *trial) {
    return trial->curve_count ? trial->curve[2 * trial->curve_count - 2] : NAN;
}

/* A trial that ends by itself before the last step is done. Its curve says so, by carrying its value on to
 * there. */
void curve_record(trial_record *record, const optimizer_spec *spec, const gpfit_trial *trial) {
    double full = spec->space.fidelity.last;
    if (!spec->space.fidelity.column)
        return;
    record->curve_count = trial->curve ? trial->curve_count : 0;
    if (record->curve_count)
        memcpy(record->curve, trial->curve, 2 * record->curve_count * sizeof(double));
    bool is_done = record->state == GPFIT_TRIAL_DONE, is_carried = last_step(record) >= full;
    record->step = trial->step > 0 ? trial->step : is_done ? full : fmax(last_step(record), 0);
    if (!is_done && record->state != GPFIT_TRIAL_STOPPED)
        return;
    double end = is_carried ? fmax(record->step, full) : record->step;
    record->state = end >= full ? GPFIT_TRIAL_DONE : GPFIT_TRIAL_STOPPED;
    while (last_step(record) >= end)
        record->curve_count--;
    record->curve[2 * record->curve_count] = end;
    record->curve[2 * record->curve_count++ + 1] = record->values[0];
}

char *gpfit_optimizer_format_curve(const gpfit_trial *trial) {
    gpfit_trial given;
    sized_struct_read(&given, sizeof given, trial);
    char *text = calloc(given.curve_count + 1, 2 * (size_t)GPFIT_NUMBER_SIZE), *end = text;
    for (size_t k = 0; text && given.curve && k < 2 * given.curve_count; k++) {
        if (k > 0)
            *end++ = k % 2 ? '=' : ' ';
        end += strlen(gpfit_number_format(end, given.curve[k]));
    }
    return text;
}

gpfit_status curve_parse(gpfit_trial *trial, arena *memory, const char *text, place where,
                         gpfit_error *error) {
    char *words = arena_text(memory, text), *rest = NULL;
    double *curve = arena_allocate(memory, strlen(text) / 2 + 1, sizeof *curve);
    if (!words || !curve)
        return fail_no_memory(error);
    trial->curve = curve;
    trial->curve_count = 0;
    for (char *word = strtok_r(words, " ", &rest); word; word = strtok_r(NULL, " ", &rest), curve += 2) {
        char *sign = strchr(word, '=');
        if (sign)
            *sign = '\0';
        if (!sign || !*word || !sign[1] || !gpfit_number_parse(word, curve) ||
            !gpfit_number_parse(sign + 1, curve + 1))
            return fail_at(error, where,
                           "results on the way are written as STEP=VALUE, as in '2=0.9 6=0.41'; got '%s'",
                           text);
        trial->curve_count++;
    }
    return GPFIT_OK;
}

double curve_loss_at(const optimizer_spec *spec, const trial_record *trial, double step) {
    if (trial->state == GPFIT_TRIAL_ABANDONED || !(step <= last_step(trial)) || step < trial->curve[0])
        return NAN;
    const double *at = trial->curve;
    while (at[0] < step)
        at += 2;
    double value = at[0] == step ? at[1] : at[-1] + (at[1] - at[-1]) * ((step - at[-2]) / (at[0] - at[-2]));
    return spec_goal_loss(spec->goals, value);
}

static bool has_result(const optimizer_spec *spec, const trial_record *trial) {
    if (!spec->space.fidelity.column)
        return trial->state == GPFIT_TRIAL_DONE;
    return trial->curve_count > 0 && trial->state != GPFIT_TRIAL_ABANDONED &&
           trial->state != GPFIT_TRIAL_FAILED &&
           (trial->state != GPFIT_TRIAL_PENDING || last_step(trial) >= spec->space.fidelity.first);
}

double fidelity_first_rung(const space_fidelity *fidelity) {
    return fidelity->first > 0 ? fidelity->first : fmin(1, fidelity->last / 27);
}

double curve_latest_value(const optimizer_spec *spec, const trial_record *trial) {
    return has_result(spec, trial) ? trial->curve[2 * trial->curve_count - 1] : NAN;
}

/* The last step may be only a bound, as under Optuna. So a full trial lies no more than threefold past the
 * latest report on the way. */
static double step_span(const gpfit_optimizer *self) {
    const space_fidelity *fidelity = &self->spec.space.fidelity;
    double latest = fidelity_first_rung(fidelity);
    for (const trial_record *trial = self->trials; trial < self->trials + self->trial_count; trial++)
        for (size_t k = 0; k < trial->curve_count && trial->curve[2 * k] < fidelity->last; k++)
            latest = fmax(latest, trial->curve[2 * k]);
    return log(fmin(3 * latest, fidelity->last) / fidelity_first_rung(fidelity));
}

static double place_step(const space_fidelity *fidelity, double span, double step) {
    return fmin(log(fmax(step / fidelity_first_rung(fidelity), 1)) / span, 1);
}

void curves_place_steps(double *steps, const gpfit_optimizer *self, const size_t *trials, size_t count) {
    double span = step_span(self);
    for (size_t k = 0; k < count; k++)
        steps[k] = place_step(&self->spec.space.fidelity, span, last_step(&self->trials[trials[k]]));
}

double curves_known_step(const gpfit_optimizer *self) {
    double furthest[FEW_TRIALS] = {0}; /* in falling order */
    if (!self->spec.space.fidelity.column)
        return 1;
    for (const trial_record *trial = self->trials; trial < self->trials + self->trial_count; trial++) {
        double step = has_result(&self->spec, trial) ? last_step(trial) : 0;
        for (size_t k = 0; k < FEW_TRIALS; k++) {
            double passed = fmin(furthest[k], step);
            furthest[k] = fmax(furthest[k], step);
            step = passed;
        }
    }
    return place_step(&self->spec.space.fidelity, step_span(self), furthest[FEW_TRIALS - 1]);
}

/* How far `other` counts as ahead of the trial: 1, 0, or a half for a tie. */
static double lead_of(const optimizer_spec *spec, const trial_record *other, const trial_record *trial) {
    if (!spec->space.fidelity.column)
        return trial_beats(spec, other, trial) ? 1 : trial_beats(spec, trial, other) ? 0 : 0.5;
    double step = fmin(last_step(trial), spec->space.fidelity.last);
    double own = curve_loss_at(spec, trial, step), theirs = curve_loss_at(spec, other, step);
    if (isnan(theirs)) /* it ended sooner; or its curve is lost, and it got further */
        return other->curve[0] > step;
    return theirs < own ? 1 : theirs == own ? 0.5 : 0;
}

void curves_score(gpfit_optimizer *self) {
    const optimizer_spec *spec = &self->spec;
    for (size_t t = 0; t < self->trial_count; t++) {
        double ahead = 0, count = 0;
        for (size_t k = 0; has_result(spec, &self->trials[t]) && k < self->trial_count; k++) {
            if (has_result(spec, &self->trials[k])) {
                ahead += k == t ? 0.5 : lead_of(spec, &self->trials[k], &self->trials[t]);
                count++;
            }
        }
        self->trials[t].score = count ? gsl_cdf_ugaussian_Pinv(ahead / count) : NAN;
    }
}
