/* Stopping trials early, by asynchronous successive halving (Li et al., 2020).
 *
 * Rungs lie at the fidelity's first step, and at each threefold of it. A trial that passes one goes on if it
 * is in the best third of those that have got so far. No worker waits for another.
 *
 * At the first rung it is compared only with the first trials, which fill the space. Later ones crowd where
 * early results are good, and would raise the bar above every slow starter. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/sort.h"
#include "core/optimizer/curves.h"

enum { RUNG_RATIO = 3, FIRST_TRIALS = 20 };
static const double LEAST_SAVING = 1.5; /* the last step over a rung's: with less, stopping would not pay */
static const double KEPT_RATIO = 1.15;  /* of steps on a curve, so that a long one stays short */

/* Infinite past the last. */
static double rung_step(const space_fidelity *fidelity, size_t rung) {
    double step = fidelity_first_rung(fidelity) * pow(RUNG_RATIO, (double)rung);
    return rung == 0 || step * LEAST_SAVING <= fidelity->last ? step : INFINITY;
}

static bool passes_rung(const space_fidelity *fidelity, double from, double to) {
    size_t rung = 0;
    while (rung_step(fidelity, rung) <= from)
        rung++;
    return rung_step(fidelity, rung) <= to;
}

/* A trial that has failed, or that cannot be the best, must not keep others from going on. */
static bool sets_pace(const optimizer_spec *spec, const trial_record *trial) {
    if (trial->state == GPFIT_TRIAL_DONE)
        return trial_competes(spec, trial);
    return trial->state != GPFIT_TRIAL_FAILED && trial->is_inside &&
           region_keeps_fixed(&spec->allowed, trial->point, true);
}

/* A trial that is gaining is judged as if it gained as much again. */
static double outlook(const optimizer_spec *spec, const trial_record *trial, double step) {
    double loss = curve_loss_at(spec, trial, step), sooner = step / RUNG_RATIO;
    double gain =
        sooner >= fidelity_first_rung(&spec->space.fidelity) ? curve_loss_at(spec, trial, sooner) - loss : 0;
    return loss - fmax(gain, 0);
}

/* The worst outlook at a step with which a trial is in the best third; NaN if no other has got there.
 * losses[trial_count] is scratch. */
static double bar_at(const gpfit_optimizer *self, double step, size_t id, double *losses) {
    size_t count = 0, most = step < RUNG_RATIO * fidelity_first_rung(&self->spec.space.fidelity)
                                 ? FIRST_TRIALS
                                 : SIZE_MAX;
    for (size_t t = 0; self->trials && t < self->trial_count && count < most; t++) {
        losses[count] = outlook(&self->spec, &self->trials[t], step);
        count += t + 1 != id && !isnan(losses[count]) && sets_pace(&self->spec, &self->trials[t]);
    }
    sort_numbers(losses, count);
    return count ? losses[count < RUNG_RATIO ? 0 : (count + 1) / RUNG_RATIO - 1] : NAN;
}

bool gpfit_optimizer_rung(const gpfit_optimizer *optimizer, size_t rung, double *step, double *value) {
    const optimizer_spec *spec = &optimizer->spec;
    if (!spec->space.fidelity.column || isinf(*step = rung_step(&spec->space.fidelity, rung)))
        return false;
    double *losses = zeros_create(1, optimizer->trial_count),
           bar = losses ? bar_at(optimizer, *step, 0, losses) : NAN;
    *value = spec->goals->kind == GOAL_MATCH      ? spec->goals->match + bar
             : spec->goals->kind == GOAL_MAXIMIZE ? -bar
                                                  : bar;
    free(losses);
    return true;
}

/* Copies a curve up to a step, and returns its length. Its last point makes way unless it is worth keeping.
 */
static size_t keep_before(double *curve, const trial_record *trial, const space_fidelity *fidelity,
                          double step) {
    size_t count = 0;
    while (trial && count < trial->curve_count && trial->curve[2 * count] < step)
        count++;
    if (count > 1) {
        double last = trial->curve[2 * count - 2], before = trial->curve[2 * count - 4];
        count -= last < KEPT_RATIO * before && !passes_rung(fidelity, before, last) && step < fidelity->last;
    }
    if (count)
        memcpy(curve, trial->curve, 2 * count * sizeof *curve);
    return count;
}

static gpfit_status find_running(gpfit_trial *told, const gpfit_optimizer *self, gpfit_error *error) {
    const char *name = self->spec.space.fidelity.column;
    if (!name)
        return fail_with(
            error, GPFIT_BAD_INPUT,
            "results on the way need a fidelity in the config, such as {epoch: {range: [2, 50]}}");
    if (!(told->step >= 0 && isfinite(told->step)))
        return fail_with(error, GPFIT_BAD_INPUT, "'%s' must be finite and not negative, got %g", name,
                         told->step);
    if (told->id > self->trial_count)
        return fail_with(error, GPFIT_BAD_INPUT, "there is no trial %zu; the last is %zu", told->id,
                         self->trial_count);
    return told->id == 0 && told->point ? trials_find_pending(&told->id, self, told->point, error) : GPFIT_OK;
}

gpfit_status gpfit_optimizer_report(gpfit_optimizer *optimizer, const gpfit_trial *trial, bool *goes_on,
                                    size_t *id, gpfit_error *error) {
    const space_fidelity *fidelity = &optimizer->spec.space.fidelity;
    gpfit_trial told;
    sized_struct_read(&told, sizeof told, trial);
    told.size = sizeof told;
    *goes_on = false;
    gpfit_status status = find_running(&told, optimizer, error);
    if (status != GPFIT_OK)
        return status;
    const trial_record *old = told.id ? &optimizer->trials[told.id - 1] : NULL;
    double *losses = zeros_create(1, optimizer->trial_count + 2 * (old ? old->curve_count : 0) + 2);
    if (!losses)
        return fail_no_memory(error);
    double *curve = losses + optimizer->trial_count;
    told.curve = curve;
    told.curve_count = keep_before(curve, old, fidelity, told.step);
    double before = told.curve_count ? curve[2 * told.curve_count - 2] : -1;
    curve[2 * told.curve_count] = told.step;
    curve[2 * told.curve_count + 1] = told.value;
    told.curve_count += isfinite(told.value) != 0;
    trial_record now = {.curve = curve, .curve_count = told.curve_count};
    bool is_behind =
        passes_rung(fidelity, before, told.step) &&
        outlook(&optimizer->spec, &now, told.step) > bar_at(optimizer, told.step, told.id, losses);
    told.state = !isfinite(told.value)         ? GPFIT_TRIAL_FAILED
                 : told.step >= fidelity->last ? GPFIT_TRIAL_DONE
                 : is_behind                   ? GPFIT_TRIAL_STOPPED
                                               : GPFIT_TRIAL_PENDING;
    status = gpfit_optimizer_tell(optimizer, &told, id, error);
    *goes_on = status == GPFIT_OK && told.state == GPFIT_TRIAL_PENDING;
    free(losses);
    return status;
}
