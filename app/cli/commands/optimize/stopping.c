#include "app/cli/commands/optimize/stopping.h"

size_t stopping_finished_count(const gpfit_optimizer *optimizer) {
    return gpfit_optimizer_state_count(optimizer, GPFIT_TRIAL_DONE) +
           gpfit_optimizer_state_count(optimizer, GPFIT_TRIAL_FAILED);
}

static size_t finished_after(const gpfit_optimizer *optimizer, size_t id) {
    size_t count = 0;
    for (gpfit_trial trial = GPFIT_INIT(gpfit_trial); gpfit_optimizer_trial(optimizer, ++id, &trial);)
        count += trial.state == GPFIT_TRIAL_DONE || trial.state == GPFIT_TRIAL_FAILED;
    return count;
}

const char *stopping_rule_met(const stopping_rules *rules, const gpfit_optimizer *optimizer, size_t running,
                              double seconds) {
    gpfit_trial best = GPFIT_INIT(gpfit_trial);
    bool has_best = gpfit_optimizer_trial(optimizer, gpfit_optimizer_best_seen(optimizer), &best);
    if (has_best &&
        (gpfit_optimizer_maximizes(optimizer) ? best.value >= rules->until : best.value <= rules->until))
        return "until";
    if (rules->trials && stopping_finished_count(optimizer) + running >= rules->trials)
        return "trials";
    if (rules->patience && finished_after(optimizer, has_best ? best.id : 0) >= rules->patience)
        return "patience";
    return seconds >= rules->seconds ? "time" : NULL;
}
