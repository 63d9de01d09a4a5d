/* What suggest and optimize both say about trials. */
#ifndef GPFIT_CLI_TRIALS_H
#define GPFIT_CLI_TRIALS_H

#include "app/cli/frame/cli.h"

/* A setting's value as the log holds it, for the caller to free. */
char *trial_setting_text(const gpfit_optimizer *optimizer, size_t setting, double value);

/* "lr=0.01 optimizer=adam", without the inactive settings, for the caller to free. */
char *trial_settings_line(const gpfit_optimizer *optimizer, const double *point);

/* {NAME: value}, with null for an inactive setting. */
json_t *trial_settings_json(const gpfit_optimizer *optimizer, const double *point);

/* {done, failed, running, forgotten}; with a fidelity also `stopped`, and with partial trials `partial` */
json_t *trial_counts_json(const gpfit_optimizer *optimizer);
void trial_counts_note(const cli *call, const gpfit_optimizer *optimizer);

/* {trial, value, settings, constraints}, or null for an id of 0. */
json_t *trial_json(const gpfit_optimizer *optimizer, size_t id);

gpfit_goal trial_goal(const gpfit_optimizer *optimizer, size_t index);

/* "yield 81, cost 12" or "loss 0.4, stopped at epoch 6"; and "loss 0.3 (sd 0.02)". For the caller to free. */
char *trial_values_line(const gpfit_optimizer *optimizer, size_t id);
char *trial_predicted_line(const gpfit_optimizer *optimizer, const gpfit_recommendation *recommended);

/* The ids of the Pareto front, oldest first, for the caller to free. */
size_t *trial_front(const gpfit_optimizer *optimizer, size_t *count);

/* Gives `output` the keys `best`, `recommended` and `left_out`; with several goals `pareto`, and with a cost
 * `spent`. */
json_t *trial_add_answer_json(json_t *output, const gpfit_optimizer *optimizer,
                              const gpfit_recommendation *recommended);

/* [{trial, values, reason}]: the trials that look better than the answer, and do not count; with one goal,
 * best first. */
json_t *trial_left_out_json(const gpfit_optimizer *optimizer);
void trial_note_left_out(const cli *call, const gpfit_optimizer *optimizer);

/* Holds the settings of a list of NAME=VALUE. Returns the exit status. */
int trial_fix_settings(gpfit_optimizer *optimizer, cli_list assignments);

/* Says so if the best trial, or one on the front, has another value than those assignments give. */
void trial_note_unfixed(const cli *call, gpfit_optimizer *optimizer, cli_list assignments);

/* Workers that add to one log take turns, or they would be given the same trial or lose each other's rows.
 * Closing the descriptor, unless it is negative, ends the turn. */
int trial_log_take_turn(const char *path);

/* Says so if the log's last row seems cut short. */
void trial_log_check_end(const cli *call, const char *path);

#endif
