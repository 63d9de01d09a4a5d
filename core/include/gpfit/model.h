/* Models: make one, fit it, look inside, predict, save and load. Include gpfit.h.
 *
 * A model serves one thread at a time. It keeps the back end, threads and device of the options it
 * was made or loaded with; the options of later calls supply only callbacks. Text and arrays that a
 * model hands out are its own, and last until it is fitted, given rows or values, or freed. */
#ifndef GPFIT_MODEL_H
#define GPFIT_MODEL_H

#include "base.h"
#include "config.h"
#include "table.h"

typedef struct gpfit_model gpfit_model;

#define GPFIT_NONE ((size_t)-1) /* an index that points to nothing */

/* ---- Making and fitting ---- */

/* A model at the config's starting values. A NULL table reads data.file. Both are copied. */
GPFIT_API gpfit_status gpfit_model_create(gpfit_model **model, const gpfit_config *config,
                                          const gpfit_table *table, const gpfit_options *options,
                                          gpfit_error *error);

/* Numeric rows. NaN is an empty cell. */
typedef struct {
    size_t size;
    size_t rows, columns;
    const double *inputs;         /* [rows][columns] */
    const double *target;         /* [rows] */
    const double *noise_variance; /* [rows] known variances in the target's units, or NULL */
    const char *const *names;     /* [columns], or NULL for x0, x1, ... */
    const char *target_name;      /* NULL for y */
} gpfit_arrays;

/* `yaml` is a config that needs no data.file or data.target; NULL gives the default model. */
GPFIT_API gpfit_status gpfit_model_from_arrays(gpfit_model **model, const gpfit_arrays *arrays,
                                               const char *yaml, const gpfit_options *options,
                                               gpfit_error *error);
GPFIT_API void gpfit_model_free(gpfit_model *model);

/* Finds the likelihood and its gradient at the present values, for the summary and the parameters. */
GPFIT_API gpfit_status gpfit_model_evaluate(gpfit_model *model, gpfit_error *error);

/* The log marginal likelihood in own units, with `count` named parameters at other own values, even beyond
 * their bounds. Unless NULL, `targets` replaces that of each training row, a class by its index, and
 * gradient[parameter_count] is by the own values, and 0 by fixed ones. Nothing in the model changes. */
GPFIT_API gpfit_status gpfit_model_log_likelihood(gpfit_model *model, const char *const *names,
                                                  const double *own_values, size_t count,
                                                  const double *targets, size_t target_count,
                                                  double *log_likelihood, double *gradient,
                                                  gpfit_error *error);

/* Chooses the model, if the config has no kernel, and maximizes the log posterior from the config's starts.
 * If the progress callback stops it, the model keeps the best values so far, the result is GPFIT_OK and the
 * summary says `interrupted`. */
GPFIT_API gpfit_status gpfit_model_fit(gpfit_model *model, const gpfit_options *options, gpfit_error *error);

/* Recomputes the transforms from all the rows, then fits once from the present values. A choice is kept. */
GPFIT_API gpfit_status gpfit_model_refit(gpfit_model *model, const gpfit_options *options,
                                         gpfit_error *error);

/* Adds training rows, in O(n^2) each if the likelihood is Gaussian, keeping the parameters and transforms.
 * Columns are matched by name; arrays without names are in the order of gpfit_model_input. On failure nothing
 * is added. */
GPFIT_API gpfit_status gpfit_model_add_rows(gpfit_model *model, const gpfit_table *rows,
                                            const gpfit_options *options, gpfit_error *error);
GPFIT_API gpfit_status gpfit_model_add_arrays(gpfit_model *model, const gpfit_arrays *arrays,
                                              const gpfit_options *options, gpfit_error *error);

/* ---- Looking inside ---- */

/* What is not known yet is NaN, 0 or "". */
typedef struct {
    size_t size;
    size_t rows;
    const char *target;
    bool log_target;
    const char *backend; /* "cpu" or "cuda": the one that evaluated or fitted it */
    double log_marginal_likelihood, log_prior, log_posterior, jitter;

    bool fitted, converged, interrupted;
    const char *stop_reason; /* of the best start: a phrase for people */
    size_t starts, failed_starts, best_start;
    size_t iterations;  /* of the best start */
    size_t evaluations; /* of all starts, and of the search for them */
    double seconds;     /* 0 in a loaded model: a model file holds no times */

    double
        own_log_marginal_likelihood; /* of the target as it was given: with the Jacobians of its transforms */
    const char *likelihood;          /* as a config names it */
    const char *positive_class; /* of two classes, the label whose probability is predicted; else, or if no
                                   row has it, "" */
    const char *support; /* what the target holds: "reals", "counts", "shares" (of trials) or "classes" */
    const char *link;    /* what the kernel models of the target's mean: "identity", "log" or "logit" */
    bool discounts_rows; /* whether wild rows get low weights */
} gpfit_summary;

GPFIT_API void gpfit_model_summary(const gpfit_model *model, gpfit_summary *summary);

/* The targets: one, unless data.target is a list. Then a training row is one target's cell, and the summary
 * has all their names and the first one's log_target. */
typedef struct {
    size_t size;
    const char *name;
    size_t rows;
    bool log_target;
    double deviation;           /* of its training values, in its own units; NaN for a single one */
    const char *positive_class; /* as in the summary */
    const char *transform;      /* "none", "log", "sqrt" or "logit": the scale of parameters and components.
                                   log_target is true only if the config says `transform: log` */
} gpfit_output;

GPFIT_API size_t gpfit_model_output_count(const gpfit_model *model);
GPFIT_API bool gpfit_model_output(const gpfit_model *model, size_t index, gpfit_output *output);

/* [rows] the output that each training row is for; NULL unless data.target is a list. */
GPFIT_API const size_t *gpfit_model_training_outputs(const gpfit_model *model);

/* The classes of a categorical target, in sort order; other models have none. A class is reached by choices
 * between two groups of them. Each such split has a latent function, its log odds, with a name such as
 * "ash+elm/oak". In `output` of gpfit_points, a sample then takes a class; a posterior, and the importance of
 * inputs, take a split. Wherever a target's value is asked for, it is the index of a class. */
GPFIT_API size_t gpfit_model_class_count(const gpfit_model *model);
GPFIT_API const char *gpfit_model_class(const gpfit_model *model, size_t index);
GPFIT_API size_t gpfit_model_split_count(const gpfit_model *model);
GPFIT_API const char *gpfit_model_split(const gpfit_model *model, size_t index);

/* correlations[output_count][output_count]: by the kernel, of the outputs' functions at the same inputs. */
GPFIT_API gpfit_status gpfit_model_output_correlations(gpfit_model *model, double *correlations,
                                                       gpfit_error *error);

/* How the model is evaluated. The sizes are 0 for exact inference. A fit or an evaluation may change them. */
typedef struct {
    size_t size;
    const char *method; /* "exact" or "vecchia" */
    size_t block, neighbours, prediction_neighbours, inducing;
    double estimated_loss; /* of likelihood, in nats for a row; NaN until it is fitted or evaluated */
    const char *solver;    /* as inference.solver names it */
} gpfit_inference;

GPFIT_API void gpfit_model_inference(const gpfit_model *model, gpfit_inference *inference);

/* Without a kernel in the config, a fit chooses: the model is then a weighted set of members, the best first.
 * Predictions and leave-one-out mix them. Parameters, nodes, components and likelihoods are the first one's.
 */
typedef struct {
    size_t size;
    double weight;
    const char *config; /* YAML that fits this member alone */
    size_t reason_count;
    const char *const *reasons; /* [reason_count] what it is and why, for people */
} gpfit_member;

/* 0 if nothing was chosen. */
GPFIT_API size_t gpfit_model_member_count(const gpfit_model *model);
GPFIT_API bool gpfit_model_member(const gpfit_model *model, size_t index, gpfit_member *member);

/* What a fit found suspicious. Each names the parameter or column, and what to try. */
GPFIT_API size_t gpfit_model_warning_count(const gpfit_model *model);
GPFIT_API const char *gpfit_model_warning(const gpfit_model *model, size_t index);

/* The best log posterior after each evaluation of one start: NULL, with *count 0, if it has none. */
GPFIT_API const double *gpfit_model_trace(const gpfit_model *model, size_t start, size_t *count);

/* Each training row predicted from all the others, in the target's own units and with noise. */
typedef struct {
    size_t size;
    size_t rows;
    double rmse, nlpd, coverage95;
    const size_t *table_rows;                         /* [rows] their places in gpfit_model_table */
    const double *actual, *mean, *sd, *lower, *upper; /* [rows]; the interval holds 95% */
    const double *z; /* [rows] (actual - mean) / sd on the modelled scale: standard normal if calibrated */
    const double *row_nlpd; /* [rows] */
    const double *weight;   /* [rows] how much student_t lets each row count; 1 for other likelihoods */
} gpfit_leave_one_out;

/* Over several outputs, rmse counts each error in its output's deviations. */
GPFIT_API gpfit_status gpfit_model_leave_one_out(gpfit_model *model, gpfit_leave_one_out *result,
                                                 gpfit_error *error);

/* The rows of one output. Its arrays replace those of any earlier call for another. */
GPFIT_API gpfit_status gpfit_model_output_leave_one_out(gpfit_model *model, size_t output,
                                                        gpfit_leave_one_out *result, gpfit_error *error);

typedef struct {
    size_t size;
    const char *name;   /* "kernel.lengthscale[age]" */
    const char *kind;   /* "scale", "lengthscale", "period", "alpha", "weights", "noise", "mean", "slope",
                           "variation", "degrees_of_freedom", "shape", "decay", "at", "width", "angle",
                           "loadings" or "own" */
    const char *column; /* the input it belongs to, or NULL */
    bool fixed;
    double value, lower, upper; /* in normalized and standardized units; a bound may be infinite */
    double own_value;           /* in the data's units (a variance for scale and noise); NaN if it has none */
    double gradient;            /* of the log marginal likelihood; NaN before an evaluation, or if fixed */
    double own_se; /* the standard error of own_value, or of value if that is all it has; NaN without one */
    const char *own_unit;          /* "km" or "degrees" where gpfit knows it; else "" */
    size_t output;                 /* whose noise or mean it is; otherwise 0 */
    double own_lower, own_upper;   /* a 95% interval, in the units of own_se */
    const char *status;            /* why it has no error: "at a bound" or "not settled"; else "" */
    double r_hat, effective_draws; /* NaN without fit.draws */
} gpfit_parameter;

/* Fixed parameters are counted too. Functions that take an index return false if it is too large. */
GPFIT_API size_t gpfit_model_parameter_count(const gpfit_model *model);
GPFIT_API bool gpfit_model_parameter(const gpfit_model *model, size_t index, gpfit_parameter *parameter);
GPFIT_API gpfit_status gpfit_model_set_parameter(gpfit_model *model, const char *name, double value,
                                                 gpfit_error *error);

/* The draws from the parameters' posterior that fit.draws asked for. Draw i is from chain i % chains. */
typedef struct {
    size_t size;
    size_t count, chains, divergences;
} gpfit_draws;

GPFIT_API void gpfit_model_draws(const gpfit_model *model, gpfit_draws *draws);
/* values[count] of one parameter, in the units of its own_se. */
GPFIT_API bool gpfit_model_parameter_draws(const gpfit_model *model, size_t index, double *values);

/* The kernel tree, each node before its children. Node 0 is the root. */
typedef struct {
    size_t size;
    const char *type; /* "sum", "product", "mix", "constant", "matern52", ... */
    const char *name; /* its name in the config, else its path: the prefix of its parameters' names */
    bool named;       /* whether the config named it */
    size_t depth, parent, child_count; /* the root's parent is GPFIT_NONE */
    /* Indices of parameters, or GPFIT_NONE. `weight` is its own, in the mix that is its parent. With
     * ard, `lengthscale` and `period` are each the first of input_count; otherwise the only one. */
    size_t scale, weight, lengthscale, period, alpha;
    bool ard;
    size_t input_count;
    const size_t *inputs; /* [input_count] indices for gpfit_model_kernel_input; a place is its first axis */
    size_t decay, at, width, angle;
    size_t loadings, own; /* the first of loadings[label_count][rank] and of own[label_count] */
    size_t label_count, rank;
} gpfit_node;

GPFIT_API size_t gpfit_model_node_count(const gpfit_model *model);
GPFIT_API bool gpfit_model_node(const gpfit_model *model, size_t index, gpfit_node *node);

/* The top-level terms: the children of a root sum or mix, or else the whole kernel. */
GPFIT_API size_t gpfit_model_component_count(const gpfit_model *model);
GPFIT_API const char *gpfit_model_component_name(const gpfit_model *model, size_t index);

/* The columns and features that the kernel reads, and then any others of the mean, noise and exposure.
 * A latitude and longitude make three in a row, each named LATITUDE,LONGITUDE. */
GPFIT_API size_t gpfit_model_kernel_input_count(const gpfit_model *model);
GPFIT_API const char *gpfit_model_kernel_input(const gpfit_model *model, size_t index);

/* A raw input: a column that a prediction needs. */
typedef struct {
    size_t size;
    const char *name;
    bool is_label, is_date, is_log;
    double least, greatest, median; /* over the training rows; for labels, median is the commonest one */
    size_t label_count;
    const char *const *labels; /* [label_count]; a point holds a label's index */
    size_t coordinate;         /* its place in data.coordinates, from 1, with the longitude first; or 0 */
    bool is_degrees;           /* a latitude or longitude */
} gpfit_input;

GPFIT_API size_t gpfit_model_input_count(const gpfit_model *model);
GPFIT_API bool gpfit_model_input(const gpfit_model *model, size_t index, gpfit_input *input);
/* The index of the input with exactly that name, if there is one. */
GPFIT_API bool gpfit_model_find_input(const gpfit_model *model, const char *name, size_t *index);

/* The training rows as points[rows][input_count] and target[rows], in their own units. Either may be NULL. */
GPFIT_API void gpfit_model_training_rows(const gpfit_model *model, double *points, double *target);

/* The table as it was given, with the rows that were added. A loaded model has only the training
 * rows, and only the cells that it reads. With a list in data.target, each row is there once for each target,
 * which the column "(output)" names. */
GPFIT_API const gpfit_table *gpfit_model_table(const gpfit_model *model);
GPFIT_API const gpfit_config *gpfit_model_config(const gpfit_model *model);

/* The compiled program for people, and its CUDA source. Free the text with gpfit_free. */
GPFIT_API gpfit_status gpfit_model_program(const gpfit_model *model, char **text, gpfit_error *error);
GPFIT_API gpfit_status gpfit_model_cuda_source(const gpfit_model *model, char **text, gpfit_error *error);

/* Medians over the repeats, in milliseconds for all the models together. */
typedef struct {
    size_t size;
    const char *backend, *isa, *detail;
    int threads;
    size_t models, repeats;
    double log_marginal_likelihood; /* at the present values */
    double ms_per_evaluation, ms_prepare, ms_forward, ms_factor, ms_inverse, ms_backward;
    double operations_per_pair; /* of the kernel, forward and backward */
    double busy_cores; /* the process's processor time over the wall time, during the timed repeats */
} gpfit_benchmark;

/* Times the likelihood and gradient of `models` copies, each time at new values near the present
 * ones. With 0 repeats, it repeats for about a second. */
GPFIT_API gpfit_status gpfit_model_benchmark(gpfit_model *model, size_t models, size_t repeats,
                                             gpfit_benchmark *result, gpfit_error *error);

/* ---- Predicting ---- */

/* Where to predict: a table, whose columns are matched by name, or else raw numeric points. */
typedef struct {
    size_t size;
    const gpfit_table *table;
    size_t count;          /* without a table */
    const double *values;  /* [count][input_count], in the order and units of gpfit_model_input */
    size_t output;         /* which of several targets to predict */
    const size_t *outputs; /* or one for each point, as for their joint covariance or samples */
} gpfit_points;

/* In the target's own units. The arrays are the caller's, each [count], and any may be NULL. */
typedef struct {
    size_t size;
    double level;                      /* the share inside the interval; 0 means 0.95 */
    double *mean, *sd, *lower, *upper; /* of a new observation, so with noise */
    double *sd_latent;                 /* of the function itself */
    /* [count][class_count]. With these, `mean` is the index of the likeliest, and the rest are NaN. */
    double *probabilities;
} gpfit_prediction;

/* A label that the model has not seen is accepted, with one note for each table, or file read in chunks. */
GPFIT_API gpfit_status gpfit_model_predict(gpfit_model *model, const gpfit_points *points,
                                           const gpfit_prediction *prediction, const gpfit_options *options,
                                           gpfit_error *error);

/* The Gaussian posterior of the function, without noise, in the target's own units; with
 * `transform: log` or counts, that of its logarithm, and with classes or shares that of the log odds. The
 * arrays are the caller's, and any may be NULL. */
typedef struct {
    size_t size;
    bool one_component; /* top-level term `component` alone; their means and the model's mean add up */
    size_t component;
    double *mean, *variance;                   /* [count] */
    double *mean_gradient, *variance_gradient; /* [count][input_count], by the raw inputs; 0 for labels */
    double *covariance;                        /* [count][count] */
    /* [count][count][input_count]: covariance (i, j) by the inputs of point i, with point j held still. */
    double *covariance_gradient;
    double *offset; /* [count]: the model's mean, with any slopes, labels and exposure */
} gpfit_posterior;

GPFIT_API gpfit_status gpfit_model_posterior(gpfit_model *model, const gpfit_points *points,
                                             const gpfit_posterior *posterior, const gpfit_options *options,
                                             gpfit_error *error);

/* samples[sample_count][count]: joint draws of the function, without noise, in the target's own units. */
GPFIT_API gpfit_status gpfit_model_sample(gpfit_model *model, const gpfit_points *points, size_t sample_count,
                                          uint64_t seed, double *samples, const gpfit_options *options,
                                          gpfit_error *error);

/* ---- Saving and loading ---- */

/* Writes one self-contained JSON file, by rename: a failure leaves an earlier file whole. */
GPFIT_API gpfit_status gpfit_model_save(const gpfit_model *model, const char *path, gpfit_error *error);
GPFIT_API gpfit_status gpfit_model_load(gpfit_model **model, const char *path, const gpfit_options *options,
                                        gpfit_error *error);

/* The same text in memory. Free it with gpfit_free. */
GPFIT_API gpfit_status gpfit_model_to_string(const gpfit_model *model, char **text, gpfit_error *error);
GPFIT_API gpfit_status gpfit_model_from_string(gpfit_model **model, const char *text, size_t length,
                                               const gpfit_options *options, gpfit_error *error);

/* Rewrites each real number of a JSON text, in place, with the fewest digits that give the same double. */
GPFIT_API void gpfit_json_shorten_numbers(char *text);

/* Writes any result the same safe way: to a temporary file beside `path`, which then replaces it. */
GPFIT_API gpfit_status gpfit_write_file(const char *path, const void *bytes, size_t length,
                                        gpfit_error *error);

/* Where a write to `path` lands: the end of its symbolic links, even if nothing is there yet. Free *target
 * with gpfit_free. */
GPFIT_API gpfit_status gpfit_follow_links(const char *path, char **target, gpfit_error *error);

#endif
