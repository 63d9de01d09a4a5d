#include "app/cli/commands/optimize/stopping.h"

#include <math.h>
#include <stdlib.h>

#include "app/cli/commands/optimize/result.h"
#include "app/cli/commands/suggest/trials.h"

size_t stopping_finished_count(const gpfit_optimizer *optimizer) {
    return gpfit_optimizer_trial_count(optimizer) -
           gpfit_optimizer_state_count(optimizer, GPFIT_TRIAL_PENDING) -
           gpfit_optimizer_state_count(optimizer, GPFIT_TRIAL_ABANDONED);
}

static size_t finished_after(const gpfit_optimizer *optimizer, size_t id) {
    size_t count = 0;
    for (gpfit_trial trial = GPFIT_INIT(gpfit_trial); gpfit_optimizer_trial(optimizer, ++id, &trial);)
        count +=
            trial.has_fixed && trial.state != GPFIT_TRIAL_PENDING && trial.state != GPFIT_TRIAL_ABANDONED;
    return count;
}

static bool is_as_good(gpfit_goal goal, double value, double wanted) {
    if (!isnan(goal.match))
        return fabs(value - goal.match) <= fabs(wanted - goal.match);
    return goal.maximizes ? value >= wanted : value <= wanted;
}

static bool repeats_values(const gpfit_optimizer *optimizer, size_t id, size_t earlier) {
    gpfit_trial a = GPFIT_INIT(gpfit_trial), b = GPFIT_INIT(gpfit_trial);
    bool repeats = gpfit_optimizer_trial(optimizer, id, &a) && gpfit_optimizer_trial(optimizer, earlier, &b);
    for (size_t g = 0; repeats && g < gpfit_optimizer_goal_count(optimizer); g++)
        repeats = a.values[g] == b.values[g];
    return repeats;
}

/* The last trial that improved the Pareto front, or 0. */
static size_t latest_on_front(const gpfit_optimizer *optimizer) {
    size_t count, *ids = trial_front(optimizer, &count), latest = 0;
    for (size_t k = count; !latest && k-- > 0;) {
        latest = ids[k];
        for (size_t earlier = 0; latest && earlier < k; earlier++)
            latest = repeats_values(optimizer, ids[k], ids[earlier]) ? 0 : latest;
    }
    free(ids);
    return latest;
}

/* A result with other values of the fixed settings is not what this run seeks. Its id is 0 if there is none.
 */
static gpfit_trial best_with_fixed(const gpfit_optimizer *optimizer) {
    gpfit_trial best = GPFIT_INIT(gpfit_trial), trial = GPFIT_INIT(gpfit_trial);
    for (size_t id = 1;
         gpfit_optimizer_goal_count(optimizer) == 1 && gpfit_optimizer_trial(optimizer, id, &trial); id++)
        if (trial.feasible && trial.has_fixed &&
            (!best.id || !is_as_good(trial_goal(optimizer, 0), best.value, trial.value)))
            best = trial;
    return best;
}

static double spent_so_far(const gpfit_optimizer *optimizer, const job *jobs, size_t running) {
    double sum = gpfit_optimizer_spent(optimizer);
    for (size_t i = 0; i < running; i++)
        sum += result_cost_so_far(&jobs[i], optimizer);
    return sum;
}

const char *stopping_rule_met(const stopping_rules *rules, const gpfit_optimizer *optimizer, const job *jobs,
                              size_t running, double seconds) {
    gpfit_trial best = best_with_fixed(optimizer);
    bool has_best = best.id;
    if (has_best && is_as_good(trial_goal(optimizer, 0), best.value, rules->until))
        return "until";
    if (rules->trials && stopping_finished_count(optimizer) + running >= rules->trials)
        return "trials";
    if (rules->patience &&
        finished_after(optimizer, has_best ? best.id : latest_on_front(optimizer)) >= rules->patience)
        return "patience";
    if (!isnan(rules->budget) && spent_so_far(optimizer, jobs, running) >= rules->budget)
        return "budget";
    return seconds >= rules->seconds ? "time" : NULL;
}
