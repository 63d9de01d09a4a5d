/* A solver at work on one table. For this folder and core/inference alone. */
#ifndef GPFIT_CORE_SOLVER_ENGINE_H
#define GPFIT_CORE_SOLVER_ENGINE_H

#include "core/solver/solver.h"
#include "kernels/backend.h"

struct solver_engine {
    backend base; /* filled in by a solver that stands between its users and the hardware */
    backend *exact;
    solver_plan sizes;
    const double *target; /* breaks ties among rows with the same inputs; if NULL, the residuals do */
};

/* What serves `data`. `engine` must stay where it is for as long as that is used. */
static inline backend *solver_open(solver_engine *engine, backend *hardware, const dataset *data) {
    *engine = (solver_engine){.exact = hardware, .sizes = data->inference, .target = data->target};
    return solver_of(&data->inference)->open(engine);
}

static inline double job_operations(job_size job) {
    double order = (double)job.rows;
    return job.evaluations * order * order * (order + program_operations(job.compiled) / 2);
}

extern const solver dense_solver, vecchia_solver;

#endif
