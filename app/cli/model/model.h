/* What the commands that work on one model share: opening it, and describing it. */
#ifndef GPFIT_CLI_MODEL_H
#define GPFIT_CLI_MODEL_H

#include "app/cli/frame/cli.h"

/* cli_check_output against the config's data file. */
int cli_check_output_spares_data(const char *path, const gpfit_config *config);

gpfit_summary cli_summary(const gpfit_model *model);
gpfit_parameter cli_parameter(const gpfit_model *model, size_t index);
gpfit_output cli_target(const gpfit_model *model, size_t index);
gpfit_input cli_input(const gpfit_model *model, size_t index);

/* A parameter in the data's units, such as "sd 0.19", or "" if that adds nothing. Free it. */
char *cli_own_units(const gpfit_model *model, const gpfit_parameter *parameter);

/* Its standard error and interval, such as "se 12%, 0.15 to 0.24"; or why it has none; or "". Free it. */
char *cli_describe_errors(const gpfit_model *model, const gpfit_parameter *parameter);
json_t *cli_errors_json(const gpfit_parameter *parameter);
int cli_telling_digits(const gpfit_parameter *parameter); /* that tell the ends of its interval apart */

/* What goes before a target's name to say what the kernel models: "", or such as "logarithm of ". */
const char *cli_modelled_scale(const gpfit_model *model, size_t output);

/* The latent functions: one for each target, or for each split of several classes. */
size_t cli_function_count(const gpfit_model *model);
const char *cli_function_name(const gpfit_model *model, size_t index);

/* Whether it is worth a line: it is not plain Gaussian noise. */
bool cli_names_likelihood(const gpfit_summary *summary);

/* Of several targets, for people and for programs: each one's leave-one-out scores, and their correlations.
 */
gpfit_status cli_print_outputs(gpfit_model *model, gpfit_error *error);
gpfit_status cli_add_outputs_json(json_t *result, gpfit_model *model, gpfit_error *error);

/* data.file is relative to its config, which is about to be written at that path. */
gpfit_status cli_repoint_data(gpfit_config *config, const char *output_path, gpfit_error *error);

/* What a fit chose. */
void cli_print_choice(const gpfit_model *model);
char *cli_describe_mixture(const gpfit_model *model); /* NULL for one member; free it */
json_t *cli_chosen_json(const gpfit_model *model);
int cli_write_config(const gpfit_model *model,
                     const char *path); /* the first member's; returns the exit status */

/* Below this weight, a fit has in effect left a row out. */
#define CLI_DISCOUNTED 0.1

/* For people. */
typedef enum { SHOW_VALUES, SHOW_GRADIENTS, SHOW_BOUNDS } parameter_detail;
void cli_print_subject(const gpfit_model *model);
void cli_print_parameters(const gpfit_model *model, parameter_detail detail);
void cli_print_likelihood(const gpfit_model *model, const gpfit_summary *summary);
void cli_print_fact(const char *label, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Breaks text at spaces to fit a terminal. Later lines are indented as far as `label` reaches. */
void cli_print_paragraph(const char *label, const char *text);

/* For programs: the keys of `eval`. */
const char *cli_describe_inference(char text[static 256], const gpfit_model *model); /* NULL if exact */
json_t *cli_evaluation_json(const gpfit_model *model);
json_t *cli_inputs_json(const gpfit_model *model);

#endif
