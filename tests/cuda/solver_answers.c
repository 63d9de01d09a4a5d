#include "tests/cuda/solver_answers.h"

#include "tests/support/check.h"

static void evaluate(solver_answers *out, backend *engine, bool informs, const random_kernel *kernel,
                     const random_rows *rows) {
    program widened = *kernel->compiled;
    size_t own = widened.parameter_count, width = ++widened.parameter_count,
           chosen[SOLVER_PARAMETERS] = {own}, count = 1;
    for (size_t p = 0; p < own && count < SOLVER_PARAMETERS; p++)
        if (!kernel->is_fixed[p])
            chosen[count++] = p;
    double slopes[SOLVER_MOST_ROWS][2], *gradient = calloc(width * (1 + width), sizeof *gradient);
    require(gradient);
    for (size_t row = 0; row < SOLVER_MOST_ROWS; row++) {
        slopes[row][0] = sin((double)row);
        slopes[row][1] = 2 + cos((double)row);
    }
    backend_evaluation asked = {.model = random_model(kernel, rows),
                                .gradient = gradient,
                                .alpha = out->alpha,
                                .w_diagonal = out->w_diagonal,
                                .information = informs ? gradient + width : NULL,
                                .row_slopes = slopes[0],
                                .row_parameters = 1};
    failure cause;
    backend_batch *batch = backend_call(engine, batch_create, engine, &widened, &rows->dataset, 1, &cause);
    require(batch && backend_call(engine, batch_evaluate, batch, &asked, 1, NULL, &cause));
    require(asked.factored && asked.has_information == informs);
    out->likelihood = asked.log_likelihood;
    for (size_t i = 0; i < count; i++) {
        double value = i ? kernel->values[chosen[i]] : 1;
        out->gradient[i] = i ? value * gradient[chosen[i]] : asked.w_trace;
        for (size_t j = 0; j < count; j++)
            out->information[i][j] =
                value * (j ? kernel->values[chosen[j]] : 1) * gradient[width + chosen[i] * width + chosen[j]];
    }
    backend_call(engine, batch_free, batch);
    free(gradient);
}

static void predict(solver_answers *out, backend *engine, const solver *own, const random_kernel *kernel,
                    const random_rows *rows) {
    failure cause;
    backend_model model = random_model(kernel, rows);
    random_rows *points = random_rows_create(7, SOLVER_POINTS);
    backend_posterior *posterior =
        backend_call(engine, posterior_create, engine, kernel->compiled, &rows->dataset, &model, &cause);
    require(posterior);
    for (int k = 0; k < 2; k++) {
        posterior_query query = {SOLVER_POINTS, points->storage,
                                 k ? (int)kernel->compiled->component_count - 1 : ALL_COMPONENTS,
                                 out->mean[k], .variance = out->variance[k]};
        require(backend_call(engine, posterior_predict, posterior, &query, &cause));
    }
    require(backend_call(engine, posterior_weights, posterior, NULL, out->precision, &cause));
    if (!own->is_local) /* where these two are no more than a batch and a posterior */
        require(backend_call(engine, posterior_inverse_block, posterior, (size_t[]){7, 0}, 2, out->block,
                             &cause) &&
                own->estimate_loss(posterior, &out->loss, &cause));
    backend_call(engine, posterior_free, posterior);
    free(points);
}

solver_answers solver_answers_of(backend *hardware, solver_plan plan, const random_kernel *kernel,
                                 const random_rows *rows) {
    solver_answers out = {0};
    solver_engine storage;
    backend *engine = solver_open(&storage, hardware, &(dataset){.inference = plan});
    evaluate(&out, engine, !plan.solver->is_local, kernel, rows);
    predict(&out, engine, plan.solver, kernel, rows);
    return out;
}

void assert_solver_answers(const solver_answers *actual, const solver_answers *expected) {
#define COMPARE(part) check_all_close(#part, &actual->part, &expected->part, sizeof actual->part, 1e-7)
    COMPARE(likelihood), COMPARE(loss), COMPARE(gradient), COMPARE(information), COMPARE(alpha),
        COMPARE(w_diagonal);
    COMPARE(precision), COMPARE(block), COMPARE(mean), COMPARE(variance);
}
