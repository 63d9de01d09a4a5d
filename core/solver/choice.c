/* Which solver a table gets. It goes by counts of operations, so that the threads do not change the answer.
 */
#include "core/solver/engine.h"
#include "core/solver/replicate_groups.h"
#include "kernels/machine.h"

static const double SLOW_EVALUATION = 2e12 / 12; /* operations, at which a fit takes a core about a minute */

/* The most that another solver may cost, as a share of the plainer one that it replaces. */
static const double WORTH_A_CHANGE = 0.7, WORTH_APPROXIMATING = 0.1;

enum { LEAST_ROWS_WITH_STRUCTURE = 64 }; /* fewer take microseconds with any solver */

static size_t count_sites(const solver_task *task) {
    replicate_groups groups;
    const dataset *data = task->data;
    size_t sites = replicate_groups_find(&groups, task->compiled,
                                         &(backend_dataset){data->rows, data->inputs, data->units})
                       ? groups.distinct.rows
                       : data->rows;
    replicate_groups_release(&groups);
    return sites;
}

static double cost_of(const solver_task *task, const solver_plan *plan) {
    return solver_operations(task->compiled, task->data->rows, plan);
}

static solver_plan faster_of(const solver_task *task, solver_plan plain, solver_plan other) {
    return cost_of(task, &other) < WORTH_A_CHANGE * cost_of(task, &plain) ? other : plain;
}

/* With `sites` as in a plan. */
static solver_plan fastest_exact(const solver_task *task, size_t sites) {
    solver_plan plain = {.seed = task->seed, .sites = sites},
                series = state_space_solver.plan(&(inference_settings){0}, task->seed);
    series.sites = sites;
    return state_space_solver.suits(&series, task->compiled, task->data, task->values)
               ? faster_of(task, plain, series)
               : plain;
}

/* A family with sites needs a regression for each block of the very rows, so it gets no merged ones. */
static solver_plan approximate(const solver_task *task, const solver *chosen, size_t sites) {
    solver_plan plan = chosen->plan(task->wanted, task->seed);
    plan.sites = !task->has_sites && (double)sites < WORTH_A_CHANGE * (double)task->data->rows ? sites : 0;
    return plan;
}

static solver_plan insisted_on(const solver_task *task, const solver *named) {
    if (named == &replicates_solver)
        return fastest_exact(task, count_sites(task));
    solver_plan plan =
        named->is_exact ? named->plan(task->wanted, task->seed) : approximate(task, named, count_sites(task));
    if (named->suits)
        named->suits(&plan, task->compiled, task->data, task->values);
    return plan;
}

solver_plan solver_choose(const solver_task *task) {
    if (task->wanted->solver)
        return insisted_on(task, solver_named(task->wanted->solver));
    if (task->data->rows < LEAST_ROWS_WITH_STRUCTURE)
        return (solver_plan){.seed = task->seed};
    size_t sites = count_sites(task);
    dataset exact = *task->data;
    exact.inference = faster_of(task, fastest_exact(task, 0), fastest_exact(task, sites));
    solver_plan other = approximate(task, solver_for_large_tables(), sites);
    double cost = cost_of(task, &exact.inference);
    bool is_slow = task->regressions * cost > task->speed * SLOW_EVALUATION &&
                   cost_of(task, &other) < WORTH_APPROXIMATING * cost;
    failure cause;
    return task->wanted->is_exact ||
                   (!is_slow &&
                    machine_check_memory(task->factors * solver_of(&exact.inference)->bytes(&exact),
                                         "an exact fit", &cause))
               ? exact.inference
               : other;
}
