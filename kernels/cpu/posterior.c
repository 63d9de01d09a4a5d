#include "kernels/cpu/posterior.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/cpu/gram.h"

/* What depends on the rows, and so is replaced when more are added. */
typedef struct {
    training_set set;
    linear_system *system;
    predictor *scratch; /* made by the first prediction */
} conditioned_model;

typedef struct {
    cpu_engine engine;
    const program *compiled;
    conditioned_model *model;
} cpu_posterior;

static void conditioned_model_free(conditioned_model *model) {
    if (!model)
        return;
    predictor_free(model->scratch);
    linear_system_free(model->system);
    training_set_release(&model->set);
    free(model);
}

static bool condition(conditioned_model *model, const cpu_posterior *posterior,
                      const backend_dataset *dataset, const backend_model *given, failure *cause) {
    const conditioned_model *earlier = posterior->model;
    if (!training_set_init(&model->set, posterior->compiled->input_count, dataset))
        return failure_no_memory(cause);
    model->system =
        linear_system_create(&posterior->engine, posterior->compiled, model->set.rows.count, cause);
    if (!model->system)
        return false;
    size_t first = earlier ? linear_system_inherit(model->system, earlier->system) : 0;
    phase_times unwanted = {0};
    linear_system_build(model->system, &model->set, given, first, &unwanted);
    if (!linear_system_solve(model->system, first, true, &unwanted) ||
        !isfinite(linear_system_log_likelihood(model->system, 0)))
        return failure_set(cause, FAILURE_NOT_FACTORED, "the covariance matrix is not positive definite");
    return true;
}

bool cpu_posterior_extend(backend_posterior *handle, const backend_dataset *dataset,
                          const backend_model *model, failure *cause) {
    cpu_posterior *posterior = (cpu_posterior *)handle;
    if (dataset->rows == 0)
        return failure_set(cause, FAILURE_REQUEST, "a model needs at least one row");
    if (posterior->model && dataset->rows == posterior->model->set.rows.count)
        return true;
    conditioned_model *grown = calloc(1, sizeof *grown);
    if (!grown)
        return failure_no_memory(cause);
    if (!condition(grown, posterior, dataset, model, cause)) {
        conditioned_model_free(grown);
        return false;
    }
    conditioned_model_free(posterior->model);
    posterior->model = grown;
    return true;
}

backend_posterior *cpu_posterior_create(backend *self, const program *compiled,
                                        const backend_dataset *dataset, const backend_model *model,
                                        failure *cause) {
    cpu_posterior *posterior = calloc(1, sizeof *posterior);
    if (!posterior)
        return failure_null(cause);
    posterior->engine = ((cpu_backend *)self)->engine;
    posterior->compiled = compiled;
    if (cpu_posterior_extend((backend_posterior *)posterior, dataset, model, cause))
        return (backend_posterior *)posterior;
    free(posterior);
    return NULL;
}

void cpu_posterior_free(backend_posterior *handle) {
    cpu_posterior *posterior = (cpu_posterior *)handle;
    if (posterior)
        conditioned_model_free(posterior->model);
    free(posterior);
}

bool cpu_posterior_predict(backend_posterior *handle, const posterior_query *query, failure *cause) {
    const cpu_posterior *posterior = (cpu_posterior *)handle;
    conditioned_model *model = posterior->model;
    if (query->component != ALL_COMPONENTS &&
        (size_t)query->component >= posterior->compiled->component_count)
        return failure_set(cause, FAILURE_REQUEST, "the kernel has no component %d", query->component);
    if (!model->scratch && !(model->scratch = predictor_create(model->system)))
        return failure_no_memory(cause);
    return query->count == 0 || predictor_run(model->scratch, query, cause);
}

bool cpu_posterior_weights(backend_posterior *handle, double *alpha, double *inverse_diagonal,
                           failure *cause) {
    (void)cause;
    linear_system_weights(((cpu_posterior *)handle)->model->system, alpha, inverse_diagonal);
    return true;
}

/* U (U' v), a panel of U's rows at a time. */
bool cpu_posterior_solve(backend_posterior *handle, double *vectors, size_t count, failure *cause) {
    const linear_system *system = ((cpu_posterior *)handle)->model->system;
    size_t rows = system->rows.count, lanes = system->matrix.lanes;
    double *half = calloc(rows, sizeof *half);
    for (double *vector = vectors; half && vector < vectors + count * rows; vector += rows) {
        memset(half, 0, rows * sizeof *half);
        for (size_t row = 0; row < rows; row += lanes) {
            const double *column = panels_at(system->matrix, row, row);
            for (size_t k = row; k < rows; k++, column += lanes)
                for (size_t lane = 0; lane < smaller(lanes, k + 1 - row); lane++)
                    half[k] += column[lane] * vector[row + lane];
        }
        memset(vector, 0, rows * sizeof *vector);
        for (size_t row = 0; row < rows; row += lanes) {
            const double *column = panels_at(system->matrix, row, row);
            for (size_t k = row; k < rows; k++, column += lanes)
                for (size_t lane = 0; lane < smaller(lanes, k + 1 - row); lane++)
                    vector[row + lane] += column[lane] * half[k];
        }
    }
    bool done = half || failure_no_memory(cause);
    free(half);
    return done;
}

/* inverse(K) = U U', so a block of it is the Gram matrix of those rows of U. */
bool cpu_posterior_inverse_block(backend_posterior *handle, const size_t *rows, size_t count, double *block,
                                 failure *cause) {
    const linear_system *system = ((cpu_posterior *)handle)->model->system;
    gram_matrix gram;
    bool made = gram_init(&gram, &system->engine, count, system->order, cause);
    for (size_t i = 0; made && i < count; i++)
        for (size_t k = rows[i]; k < system->order; k++)
            *panels_at(gram.rows, i, k) = *panels_at(system->matrix, rows[i], k);
    if (made)
        gram_finish(block, &gram, -1, NULL, NULL);
    gram_release(&gram);
    return made;
}
