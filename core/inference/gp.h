/* Inference: the likelihood of many models at once, and the posterior of one. Everything above uses this, and
 * nothing else uses a back end. An engine, and what was made on it, serves one thread at a time. */
#ifndef GPFIT_CORE_GP_H
#define GPFIT_CORE_GP_H

#include <gsl/gsl_rng.h>

#include "core/inference/predictive.h"
#include "core/solver/solver.h"

/* ---- Engines: the hardware that the options ask for ---- */

typedef struct backend gp_engine;

gpfit_status gp_engine_open(gp_engine **opened, const gpfit_options *options, job_size workload,
                            gpfit_error *error);
void gp_engine_close(gp_engine *engine);
const backend_traits *gp_engine_traits(const gp_engine *engine);

/* A GPU to use in place of a CPU that was chosen for a shorter job; NULL if that would not pay. */
gp_engine *gp_engine_upgrade(const gp_engine *engine, const gpfit_options *options, job_size workload);

solver_plan gp_choose_solver(const inference_settings *wanted, uint64_t seed, const program *compiled,
                             const dataset *data, const parameter_set *set, const gpfit_options *options);

/* Whether the host has room for the dataset's solver. */
bool gp_check_memory(const dataset *data, failure *cause);

/* About how many regressions on all the rows an evaluation comes to. */
double gp_regressions(const dataset *data, const parameter_set *set);
job_size gp_job_of_fits(const program *compiled, const dataset *data, const parameter_set *set, double fits);

/* An estimate, for an exact job on the CPU; 0 on a GPU. */
double gp_engine_seconds(const gp_engine *engine, job_size workload);

/* For the caller to free; NULL without memory. */
char *gp_cuda_source(const program *compiled);

/* ---- Likelihoods. The program, and the datasets' rows, must outlive the batch. ---- */

typedef struct gp_batch gp_batch;

/* How far a likelihood that iterates goes: to report it, to climb to an optimum, to rank optima, or to rank
 * starts. */
typedef enum { ACCURACY_FULL, ACCURACY_CLIMB, ACCURACY_ROUGH, ACCURACY_SCREEN } gp_accuracy;

/* The sites that an evaluation leaves. All zeros are none yet. Its owner frees `sites`. */
typedef struct {
    size_t count;
    site *sites;
} gp_state;

typedef struct {
    size_t dataset; /* which of the batch's */
    gp_values at;
    double *gradient; /* [parameter_count], filled in if it factors; NULL for the value alone */
    /* A family with sites iterates. Its state is a warm start for the same batch, at nearby values. Either
     * may be NULL. Sites that do not settle count as a matrix that does not factor. */
    const gp_state *warm;
    gp_state *state;
    /* [parameter_count]^2, or NULL: the average information (Gilmour, Thompson and Cullis, 1995), which is
     * near minus the Hessian at an optimum, and under an exact solver is never indefinite. Under a local one,
     * only a family with sites gives it. */
    double *information;
    gp_accuracy accuracy;
    bool insists_on_information; /* then any family gives it, though at several times the price */

    bool has_information;
    bool factored;
    double log_likelihood;
    double mean_diagonal; /* of the matrix, even if it does not factor */
} gp_evaluation;

gpfit_status gp_batch_create(gp_batch **batch, gp_engine *engine, const program *compiled,
                             const dataset *datasets, size_t count, gpfit_error *error);
/* One that does not factor is no error. `phases` may be
 * NULL. */
gpfit_status gp_evaluate(gp_batch *batch, gp_evaluation *evaluations, size_t count, phase_times *phases,
                         gpfit_error *error);
void gp_batch_free(gp_batch *batch);

/* The arithmetic of one regression with its gradient. */
static inline double gp_operations(const program *compiled, const dataset *data) {
    return solver_operations(compiled, data->rows, &data->inference);
}
/* What the information adds to the time of such an evaluation, as a share of it. */
double gp_information_cost(const program *compiled, size_t rows);

gpfit_status gp_fail_to_factor(const char *where, gpfit_error *error);

/* ---- Posteriors. The program, parameters and units must outlive them; rows and values are copied. ---- */

typedef struct gp_posterior gp_posterior;

/* Both raise the jitter if they must. Extending a Gaussian one costs O(n^2) a row, and on failure changes
 * nothing. */
gpfit_status gp_condition(gp_posterior **posterior, gp_engine *engine, const program *compiled,
                          const dataset *data, gp_values at, gpfit_error *error);
gpfit_status gp_extend(gp_posterior *posterior, const dataset *added, gpfit_error *error);
void gp_posterior_free(gp_posterior *posterior);

/* One of the first function alone, that has learned nothing from these rows. */
gpfit_status gp_prior(gp_posterior **untrained, gp_engine *engine, const program *compiled,
                      const dataset *data, gp_values at, gpfit_error *error);

/* The posterior of one of the model's functions, which the whole owns. The first is the whole itself, and
 * what is said below of "the latent function" holds for each. */
gp_posterior *gp_function(gp_posterior *posterior, size_t function);

const dataset *gp_rows(const gp_posterior *posterior);
const gp_values *gp_values_of(const gp_posterior *posterior);

/* The latent function, with the mean unless the query is for one component. */
gpfit_status gp_predict(gp_posterior *posterior, const posterior_query *query, gpfit_error *error);

/* moments[rows][functions], of observations at those rows. Without `with_variance`, that is 0. */
gpfit_status gp_predict_rows(gp_posterior *posterior, const dataset *rows, bool with_variance,
                             latent_moments *moments, gpfit_error *error);

/* alpha = K^-1 (y - mean) and the diagonal of K^-1, each [rows]; either may be NULL. */
gpfit_status gp_weights(gp_posterior *posterior, double *alpha, double *precision, gpfit_error *error);
/* alpha of the first function, without keeping a posterior, and near enough to look for patterns in. */
gpfit_status gp_rough_weights(double *alpha, gp_engine *engine, const program *compiled, const dataset *data,
                              gp_values at, gpfit_error *error);
/* block[count][count] = K^-1 at the given rows and the same columns. */
gpfit_status gp_precision_block(gp_posterior *posterior, const size_t *rows, size_t count, double *block,
                                gpfit_error *error);

/* How much a training row counts, next to what its noise alone would make it: 1 without heavy tails. */
double gp_row_weight(const gp_posterior *posterior, size_t row);

/* The same rows at other values. Sites stay as they are. */
gpfit_status gp_shadow(gp_posterior **shadow, const gp_posterior *posterior, const double *values,
                       gpfit_error *error);

/* How the predictions of one function depend on the mean's coefficients, until its posterior changes. */
typedef struct gp_coefficients gp_coefficients;

/* directions[count][parameter_count] are moves of them. It needs freeing even after a failure. */
gpfit_status gp_coefficients_create(gp_coefficients **created, gp_posterior *posterior,
                                    const double *directions, size_t count, gpfit_error *error);
/* Where each is dear, many are merged into fewer. */
size_t gp_coefficients_count(const gp_coefficients *self);
/* swings[directions][count]: what each move adds to means[count], the predictions at the points. */
gpfit_status gp_coefficients_swing(double *swings, gp_coefficients *self, const double *points, size_t count,
                                   const double *means, gpfit_error *error);
void gp_coefficients_free(gp_coefficients *self);

/* moments[count][functions]: some training rows given all the others, whose sites stay as they are. Where a
 * row's class gets over half of the probability, the splits that it does not reach are left at even odds.
 * With refitted[functions], whose directions are a root of their covariance, the mean's coefficients come
 * from the other rows too, if so many rows have a closed form. The list, or an entry, may be NULL. */
gpfit_status gp_held_out(gp_posterior *posterior, gp_coefficients *const *refitted, const size_t *rows,
                         size_t count, latent_moments *moments, gpfit_error *error);

bool gp_holds_out_in_closed_form(const gp_posterior *posterior, size_t count);

/* gp_held_out of one row, and of that function alone. */
gpfit_status gp_held_out_of_function(gp_posterior *posterior, size_t row, latent_moments *moments,
                                     gpfit_error *error);

/* samples[sample_count][count]: joint draws of the latent function at points[count][input_count]. */
gpfit_status gp_sample(gp_posterior *posterior, const double *points, size_t count, double *samples,
                       size_t sample_count, gsl_rng *random, gpfit_error *error);

/* For an approximate solver, at these values: what it loses, in nats for a row, and the sizes that its
 * predictions need. Both change `data->inference`. The first also grows it while that pays. */
gpfit_status gp_size_likelihood(dataset *data, gp_engine *engine, const program *compiled, gp_values at,
                                const inference_settings *wanted, gpfit_error *error);
gpfit_status gp_size_predictions(dataset *data, gp_engine *engine, const program *compiled, gp_values at,
                                 const inference_settings *wanted, gpfit_error *error);

/* ---- The exact posterior mean after each of many swaps of inputs, until the posterior changes ---- */

typedef struct gp_swaps gp_swaps;

/* `swaps` must outlive it. It needs freeing even after a failure. */
gpfit_status gp_swaps_create(gp_swaps **created, gp_posterior *posterior, const input_swaps *swaps,
                             gpfit_error *error);
/* means[count][swaps] from samples[count][point_count][input_count]. */
void gp_swaps_predict(gp_swaps *self, double *means, const double *samples, size_t count);
void gp_swaps_free(gp_swaps *self);

/* ---- The posterior covariance of any points with a few references, until the posterior changes ---- */

typedef struct gp_references gp_references;

/* `solved` is that output of a query at the references. */
gpfit_status gp_references_create(gp_references **references, gp_posterior *posterior, const double *points,
                                  size_t count, const double *solved, gpfit_error *error);
/* covariance[references][count], and gradient[references][count][input_count]; either may be NULL. */
gpfit_status gp_cross_covariance(gp_references *references, const double *points, size_t count,
                                 double *covariance, double *gradient, gpfit_error *error);
void gp_references_free(gp_references *references);

#endif
