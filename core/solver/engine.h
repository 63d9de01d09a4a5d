/* A solver at work on one table. For this folder and core/inference alone. */
#ifndef GPFIT_CORE_SOLVER_ENGINE_H
#define GPFIT_CORE_SOLVER_ENGINE_H

#include "core/solver/solver.h"
#include "kernels/backend.h"

extern const solver dense_solver, low_rank_solver, replicates_solver, state_space_solver, vecchia_solver;

typedef struct {
    backend base, *inner;
} merging_engine;

struct solver_engine {
    backend base; /* filled in by a solver that stands between its users and the hardware */
    backend *exact;
    solver_plan sizes;
    const double *target;   /* breaks ties among rows with the same inputs; if NULL, the residuals do */
    backend *front;         /* what its users call */
    merging_engine merging; /* stands before the solver, if the plan has sites */
};

/* What serves `data`. `engine` must stay where it is for as long as that is used. */
backend *solver_open(solver_engine *engine, backend *hardware, const dataset *data);

/* What the plan's own operations take, of a posterior that was made on such an engine. */
backend_posterior *solver_own_posterior(const solver_plan *plan, backend_posterior *posterior);

/* The table's predict_without, for a posterior that was made on such an engine. */
bool solver_predict_without(const solver_plan *plan, backend_posterior *posterior, const size_t *rows,
                            size_t count, const posterior_query *query, failure *cause);

/* The one that gets the rows once any replicates are merged. */
static inline const solver *inner_solver(const solver_plan *plan) {
    return plan->solver ? plan->solver : &dense_solver;
}

/* How many of so many rows reach the solver. */
static inline size_t plan_rows(const solver_plan *plan, size_t rows) {
    return plan->sites && plan->sites < rows ? plan->sites : rows;
}

/* The cover of an exact solver: one set, on the engine itself. */
bool cover_with_all_rows(row_cover *cover, const solver_engine *engine, const program *compiled,
                         const double *values, cover_purpose purpose, failure *cause);

static inline double job_operations(job_size job) {
    double order = (double)job.rows;
    return job.evaluations * order * order * (order + program_operations(job.compiled) / 2);
}

/* Work that stays on the CPU, as so many small matrices, which no GPU would repay. */
static inline job_size job_of_operations(const program *compiled, double operations) {
    job_size small = {compiled, 16, 1};
    small.evaluations = operations / job_operations(small);
    return small;
}

#endif
