/* The seam between inference and the hardware: factor matrices, contract them with the kernel's derivatives,
 * and predict. Above it, only core/inference may include this.
 *
 * A model's matrix is K = k(X, X) + diag(variance), and its residual has the density N(0, K).
 * Every pointer here is to host memory. A back end, and what was made from it, serves one thread at a time.
 * What a batch or posterior is made from must outlive it, and it must be freed before its back end.
 * Functions that return false or NULL fill in `cause`. */
#ifndef GPFIT_KERNELS_BACKEND_H
#define GPFIT_KERNELS_BACKEND_H

#include "kernels/work.h"

typedef struct {
    size_t rows;
    const double *inputs;    /* [rows][input_count], finite; labels are codes */
    const input_unit *units; /* [input_count], or NULL; see program_bind */
} backend_dataset;

static inline size_t datasets_most_rows(const backend_dataset *datasets, size_t count) {
    size_t rows = 0;
    for (size_t i = 0; i < count; i++)
        rows = datasets[i].rows > rows ? datasets[i].rows : rows;
    return rows;
}

typedef struct {
    const double *values;              /* [parameter_count] */
    const double *residual, *variance; /* [rows] */
} backend_model;

/* With alpha = K^-1 residual, the likelihood's gradient by K is W = (alpha alpha' - K^-1) / 2. */
typedef struct {
    size_t dataset; /* which of the batch's */
    backend_model model;
    size_t given; /* so many first rows only condition the rest: every result is the whole's less theirs */
    double *gradient; /* [parameter_count], filled in if the matrix factors; NULL for the value alone */
    double *alpha, *w_diagonal; /* [rows], filled in with the gradient; both, or both NULL */

    /* [parameter_count]^2, or NULL: V' K^-1 V, where column i of V is (dK/dparameter i) alpha plus the mean's
     * derivative. It needs the gradient, and no given rows. The residuals and variances depend on the last
     * few parameters alone, by row_slopes[rows][2][row_parameters]: of the mean, and of the variance. They
     * are as many in every evaluation of a batch, and at least one. */
    double *information;
    const double *row_slopes;
    size_t row_parameters;
    bool only_weights; /* only alpha and W's diagonal are wanted, with no given rows: the rest may be unset */

    bool has_information; /* set if it was asked for, and is finite */
    bool factored;        /* false if K is not positive definite, or a result is not finite */
    double log_likelihood;
    double alpha_sum, w_trace; /* with the gradient */
    double mean_diagonal;      /* of K; set even if it does not factor */
} backend_evaluation;

typedef struct backend backend;
typedef struct backend_batch backend_batch;
typedef struct backend_posterior backend_posterior;
typedef struct rank_operations rank_operations;
typedef struct group_operations group_operations;

typedef struct {
    void (*close)(backend *self);

    /* Refuses, with the memory it needs, a dataset whose matrix would not fit. */
    backend_batch *(*batch_create)(backend *self, const program *compiled, const backend_dataset *datasets,
                                   size_t dataset_count, failure *cause);
    /* Any number of evaluations, on any of the datasets. One that does not factor is no failure,
     * and does not disturb the others. `phases` may be NULL; asking for them may slow a GPU down. */
    bool (*batch_evaluate)(backend_batch *batch, backend_evaluation *evaluations, size_t count,
                           phase_times *phases, failure *cause);
    void (*batch_free)(backend_batch *batch);

    backend_posterior *(*posterior_create)(backend *self, const program *compiled,
                                           const backend_dataset *dataset, const backend_model *model,
                                           failure *cause);
    /* To more rows, of which its own are the first, in O(n^2) for each. On failure it is as it was. */
    bool (*posterior_extend)(backend_posterior *posterior, const backend_dataset *dataset,
                             const backend_model *model, failure *cause);
    /* Works through the points in blocks, so memory does not grow with them, except for a covariance. */
    bool (*posterior_predict)(backend_posterior *posterior, const posterior_query *query, failure *cause);
    /* alpha and the diagonal of K^-1, each [rows]; either may be NULL. */
    bool (*posterior_weights)(backend_posterior *posterior, double *alpha, double *inverse_diagonal,
                              failure *cause);
    /* block[count][count] = K^-1 at the given rows and the same columns. */
    bool (*posterior_inverse_block)(backend_posterior *posterior, const size_t *rows, size_t count,
                                    double *block, failure *cause);
    /* vectors[count][rows] become K^-1 times themselves. A solver may leave it NULL. */
    bool (*posterior_solve)(backend_posterior *posterior, double *vectors, size_t count, failure *cause);
    void (*posterior_free)(backend_posterior *posterior);

    /* A solver's own arithmetic, of rank.h and groups.h. The second is a card's alone. */
    const rank_operations *rank;
    const group_operations *groups;
    /* One that stands for several has these instead: see backend_side and backend_forgives. */
    backend *(*side)(backend *self, solver_work work);
    bool (*forgives)(backend *self, const backend *side, const failure *cause);
} backend_operations;

/* Each back end's own struct begins with this one. Its *_free operations accept NULL. */
struct backend {
    const backend_operations *operations;
    backend_traits traits;
};

/* Calls an operation of the back end that its first argument is, or was made by. */
#define backend_call(engine, operation, ...) (engine)->operations->operation(__VA_ARGS__)

/* The CPU or card that should do a solver's work, which is about to be done. */
static inline backend *backend_side(backend *hardware, solver_work work) {
    return hardware->operations->side ? backend_call(hardware, side, hardware, work) : hardware;
}

/* After such work has failed: whether to ask for a side again, and try once more. */
static inline bool backend_forgives(backend *hardware, const backend *side, const failure *cause) {
    return hardware->operations->forgives && backend_call(hardware, forgives, hardware, side, cause);
}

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

/* Whether even the fastest of cards would. If not, none need be looked for. */
bool backend_repays_gpu(job_size workload, int threads);

backend *backend_open(const backend_options *options, job_size workload, failure *cause);

static inline void backend_close(backend *opened) {
    if (opened)
        backend_call(opened, close, opened);
}

#endif
