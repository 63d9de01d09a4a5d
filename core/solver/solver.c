#include "core/solver/solver.h"

#include <math.h>
#include <string.h>

#include "core/solver/replicates.h"

static const solver *const SOLVERS[] = {&dense_solver,    &replicates_solver, &state_space_solver,
                                        &low_rank_solver, &vecchia_solver,    NULL};

const solver *solver_of(const solver_plan *plan) {
    return plan->sites && inner_solver(plan)->is_exact ? &replicates_solver : inner_solver(plan);
}

backend *solver_open(solver_engine *engine, backend *hardware, const dataset *data) {
    const solver_plan *plan = &data->inference;
    *engine = (solver_engine){.exact = hardware, .sizes = *plan, .target = plan->sites ? NULL : data->target};
    backend *inner = inner_solver(plan)->open(engine);
    return engine->front = plan->sites ? replicates_open(&engine->merging, inner) : inner;
}

backend_posterior *solver_own_posterior(const solver_plan *plan, backend_posterior *posterior) {
    return plan->sites ? merged_posterior_inner(posterior) : posterior;
}

bool solver_predict_without(const solver_plan *plan, backend_posterior *posterior, const size_t *rows,
                            size_t count, const posterior_query *query, failure *cause) {
    const solver *self = solver_of(plan);
    if (!self->predict_without)
        return failure_set(cause, FAILURE_REQUEST, "rows cannot be left out");
    return plan->sites ? merged_posterior_predict_without(self, posterior, rows, count, query, cause)
                       : self->predict_without(posterior, rows, count, query, cause);
}

double solver_share(const solver_plan *plan, size_t sample, size_t rows) {
    return pow((double)plan_rows(plan, sample) / (double)plan_rows(plan, rows), inner_solver(plan)->power);
}

job_size solver_job_of_fit(const program *compiled, size_t rows, const solver_plan *plan) {
    enum { SEARCHED_ROWS = 400, SEARCH_EVALUATIONS = 80, LAST_EVALUATIONS = 8 };
    job_size job = solver_of(plan)->job(compiled, rows, plan);
    job.evaluations *=
        LAST_EVALUATIONS + SEARCH_EVALUATIONS * fmin(solver_share(plan, SEARCHED_ROWS, rows), 1);
    return job;
}

const solver *solver_named(const char *name) {
    const solver *const *found = SOLVERS;
    while (*found && strcmp((*found)->name, name) != 0)
        found++;
    return *found;
}

const solver *solver_for_large_tables(void) {
    return &vecchia_solver;
}

double solver_operations(const program *compiled, size_t rows, const solver_plan *plan) {
    return job_operations(solver_of(plan)->job(compiled, rows, plan));
}

json_t *solver_save(const solver_plan *plan) {
    const solver *self = solver_of(plan);
    if (!self->save)
        return json_null();
    json_t *saved = self->save(plan);
    if (!json_object_set_new(saved, "solver", json_string(self->name)))
        return saved;
    json_decref(saved);
    return NULL;
}

/* Before version 3, only one solver saved anything, and it gave no name. */
bool solver_load(solver_plan *plan, const json_t *saved, uint64_t seed) {
    if (!saved && solver_is_exact(plan))
        return true;
    size_t sites = saved ? 0 : plan->sites;
    const char *name = json_string_value(json_object_get(saved, "solver"));
    const solver *self = name ? solver_named(name) : &vecchia_solver;
    *plan = (solver_plan){.solver = saved ? self : NULL, .seed = seed, .sites = sites};
    return !saved || (self && self->load && self->load(plan, saved));
}
