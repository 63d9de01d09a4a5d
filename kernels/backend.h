/* The seam between gpfit's algorithms and the hardware: evaluate a batch of models, and predict.
 *
 * A model is a program, a dataset and parameter values. Its matrix is
 *     K = k(X, X) + diag(noise + known_noise).
 * Every pointer here is to host memory. A back end, and what was made from it, serves one thread
 * at a time. Programs must outlive the batches and posteriors made from them, and those must be
 * freed before their back end. Functions that return false or NULL fill in `cause`. */
#ifndef GPFIT_KERNELS_BACKEND_H
#define GPFIT_KERNELS_BACKEND_H

#include "kernels/compiler/program.h"

/* Rows as the kernel sees them, after every transform. A back end copies what it needs. */
typedef struct {
    size_t rows;
    const double *inputs;      /* [rows][input_count], finite; labels are codes */
    const double *target;      /* [rows] */
    const double *known_noise; /* [rows] variances, or NULL */
    const double *spans;       /* [input_count], or NULL; see program_bind */
    size_t input_count;        /* the program's */
} backend_dataset;

typedef struct {
    const double *values; /* [parameter_count] */
    double noise;         /* a variance, jitter included */
    double mean;
} backend_parameters;

typedef struct {
    size_t dataset; /* which of the batch's */
    backend_parameters parameters;
    double *gradient; /* [parameter_count], filled in if the matrix factors; NULL for the value alone */

    bool factored; /* false if K is not positive definite, or a result is not finite */
    double log_likelihood, noise_gradient, mean_gradient;
    double mean_diagonal; /* of K; set even if it does not factor */
} backend_evaluation;

/* Seconds spent in each phase, added to what the struct holds. */
typedef struct {
    double prepare, forward, factor, inverse, backward;
} backend_phases;

enum { ALL_COMPONENTS = -1 };

/* The posterior of the latent function. Any output may be NULL. */
typedef struct {
    size_t count;
    const double *points; /* [count][input_count] */
    int component;        /* ALL_COMPONENTS; or one top-level term alone, without the constant mean */
    double *mean;         /* [count] */
    double *variance;     /* [count], never negative */
    double *mean_gradient, *variance_gradient; /* [count][input_count]; 0 for labels */
    double *covariance;                        /* [count][count] */
} backend_query;

typedef struct backend backend;
typedef struct backend_batch backend_batch;
typedef struct backend_posterior backend_posterior;

typedef struct {
    void (*close)(backend *self);

    /* Refuses, with the memory it needs, a dataset whose matrix would not fit. */
    backend_batch *(*batch_create)(backend *self, const program *compiled, const backend_dataset *datasets,
                                   size_t dataset_count, failure *cause);
    /* Any number of evaluations, on any of the datasets. One that does not factor is no failure,
     * and does not disturb the others. `phases` may be NULL; asking for them may slow a GPU down. */
    bool (*batch_evaluate)(backend_batch *batch, backend_evaluation *evaluations, size_t count,
                           backend_phases *phases, failure *cause);
    void (*batch_free)(backend_batch *batch);

    backend_posterior *(*posterior_create)(backend *self, const program *compiled,
                                           const backend_dataset *dataset,
                                           const backend_parameters *parameters, failure *cause);
    /* Adds rows in O(n^2) each; their spans are ignored. On failure the posterior is as it was. */
    bool (*posterior_append)(backend_posterior *posterior, const backend_dataset *added, failure *cause);
    /* Works through the points in blocks, so memory does not grow with them, except for a covariance. */
    bool (*posterior_predict)(backend_posterior *posterior, const backend_query *query, failure *cause);
    /* alpha = K^-1 (y - mean) and the diagonal of K^-1, each [rows]; either may be NULL. */
    bool (*posterior_weights)(backend_posterior *posterior, double *alpha, double *inverse_diagonal,
                              failure *cause);
    /* block[count][count] = K^-1 at the given rows and the same columns. */
    bool (*posterior_inverse_block)(backend_posterior *posterior, const size_t *rows, size_t count,
                                    double *block, failure *cause);
    void (*posterior_free)(backend_posterior *posterior);
} backend_operations;

/* Each back end's own struct begins with this one. Its *_free operations accept NULL. Under BACKEND_AUTO
 * any operation may move the work from a GPU to the CPU, and all but `operations` then describe the CPU. */
struct backend {
    const backend_operations *operations;
    const char *name; /* "cpu" or "cuda" */
    char isa[32];     /* "avx2", "sm_90" */
    char detail[256]; /* for people: the card, or the state of the dense algebra */
    int threads;
    int gpus;         /* the cards that it works on */
    bool provisional; /* BACKEND_AUTO took the CPU for a short job, and might choose otherwise for a long one
                       */
};

typedef enum { BACKEND_AUTO, BACKEND_CPU, BACKEND_CUDA } backend_choice;

enum { ALL_GPUS = -1 };

typedef struct {
    backend_choice choice;
    int threads; /* 0: as many as the process may use */
    int device;  /* or ALL_GPUS */
    bool spin;   /* wait for the GPU by spinning */
    /* Hears, at most once, that BACKEND_AUTO gave up a GPU. It may be NULL, and is kept by the back end. */
    void (*note)(const char *text, void *context);
    void *context;
} backend_options;

/* Roughly what will be asked of the back end, so that BACKEND_AUTO can weigh a GPU's start-up. */
typedef struct {
    const program *compiled; /* may be NULL */
    size_t rows;
    double evaluations; /* of all the fits together */
} backend_workload;

/* Whether even the fastest of cards would. If not, none need be looked for. */
bool backend_repays_gpu(backend_workload workload, int threads);

backend *backend_open(const backend_options *options, backend_workload workload, failure *cause);
void backend_close(backend *opened);

#endif
