#include "core/solver/solver.h"

#include <string.h>

#include "core/solver/engine.h"

static const solver *const SOLVERS[] = {&dense_solver, &vecchia_solver, NULL};

const solver *solver_of(const solver_plan *plan) {
    return plan->solver ? plan->solver : &dense_solver;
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
    const char *name = json_string_value(json_object_get(saved, "solver"));
    const solver *self = name ? solver_named(name) : &vecchia_solver;
    *plan = (solver_plan){.solver = saved ? self : NULL, .seed = seed};
    return !saved || (self && self->load && self->load(plan, saved));
}
