/* The answer so far, as JSON; and the trials that are left out of it. */
#include <math.h>
#include <stdlib.h>

#include "app/cli/commands/suggest/trials.h"

enum { MOST_NOTED = 5, REASON_SIZE = 600 };

static json_t *values_json(const gpfit_optimizer *optimizer, size_t id) {
    json_t *values = json_object();
    gpfit_trial trial = GPFIT_INIT(gpfit_trial);
    for (size_t g = 0;
         g < gpfit_optimizer_goal_count(optimizer) && gpfit_optimizer_trial(optimizer, id, &trial); g++)
        json_object_set_new(values, trial_goal(optimizer, g).name, cli_json_number(trial.values[g]));
    return values;
}

static json_t *front_json(const gpfit_optimizer *optimizer) {
    size_t count, *ids = trial_front(optimizer, &count);
    json_t *front = json_array();
    for (size_t k = 0; k < count; k++) {
        json_t *entry = trial_json(optimizer, ids[k]);
        json_object_del(entry, "value");
        json_object_set_new(entry, "values", values_json(optimizer, ids[k]));
        json_array_append_new(front, entry);
    }
    free(ids);
    return front;
}

static double first_loss(const gpfit_optimizer *optimizer, size_t id) {
    gpfit_trial trial = GPFIT_INIT(gpfit_trial);
    gpfit_goal goal = trial_goal(optimizer, 0);
    double value = gpfit_optimizer_trial(optimizer, id, &trial) ? trial.values[0] : NAN;
    return fmin(!isnan(goal.match) ? fabs(value - goal.match) : goal.maximizes ? -value : value, INFINITY);
}

static int by_first_goal(const void *first, const void *second, void *optimizer) {
    size_t a = *(const size_t *)first, b = *(const size_t *)second;
    double left = first_loss(optimizer, a), right = first_loss(optimizer, b);
    return left == right ? (a > b) - (a < b) : left < right ? -1 : 1;
}

json_t *trial_left_out_json(const gpfit_optimizer *optimizer) {
    size_t count, *best = trial_front(optimizer, &count), total = gpfit_optimizer_trial_count(optimizer);
    size_t *order = cli_allocate(total, sizeof *order);
    for (size_t k = 0; k < total; k++)
        order[k] = k + 1;
    qsort_r(order, total, sizeof *order, by_first_goal, (void *)optimizer);
    json_t *list = json_array();
    char reason[REASON_SIZE];
    for (size_t k = 0; k < total; k++)
        if (gpfit_optimizer_left_out(optimizer, order[k], best, count, reason, sizeof reason))
            json_array_append_new(list, json_pack("{sI so ss}", "trial", (json_int_t)order[k], "values",
                                                  values_json(optimizer, order[k]), "reason", reason));
    free(order);
    free(best);
    return list;
}

void trial_note_left_out(const cli *call, const gpfit_optimizer *optimizer) {
    json_t *list = trial_left_out_json(optimizer);
    for (size_t k = 0; k < json_array_size(list) && k < MOST_NOTED; k++) {
        const json_t *entry = json_array_get(list, k);
        size_t id = (size_t)json_integer_value(json_object_get(entry, "trial"));
        char *values = trial_values_line(optimizer, id);
        cli_note(call, "note: trial %zu (%s) is left out: %s", id, values,
                 json_string_value(json_object_get(entry, "reason")));
        free(values);
    }
    if (json_array_size(list) > MOST_NOTED)
        cli_note(call, "note: so are %zu more, which --json lists", json_array_size(list) - MOST_NOTED);
    json_decref(list);
}

json_t *trial_add_answer_json(json_t *output, const gpfit_optimizer *optimizer,
                              const gpfit_recommendation *recommended) {
    json_t *believed = trial_json(optimizer, recommended->id);
    json_object_set_new(believed, "predicted", cli_json_number(recommended->predicted));
    json_object_set_new(believed, "sd", cli_json_number(recommended->sd));
    json_object_set_new(believed, "noise_matters", json_boolean(recommended->noise_matters));
    json_object_set_new(output, "best", trial_json(optimizer, gpfit_optimizer_best_seen(optimizer)));
    json_object_set_new(output, "recommended", believed);
    json_object_set_new(output, "left_out", trial_left_out_json(optimizer));
    if (gpfit_optimizer_goal_count(optimizer) > 1)
        json_object_set_new(output, "pareto", front_json(optimizer));
    if (gpfit_optimizer_cost_name(optimizer))
        json_object_set_new(output, "spent", cli_json_number(gpfit_optimizer_spent(optimizer)));
    return output;
}
