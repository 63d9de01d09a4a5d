/* Factors a linear_system and inverts its factor, a strip of rows at a time.
 *
 * A strip of L solves x L' = K, and a strip of U solves x L' = I, from left to right. Either needs
 * only L's rows down to the column it has reached, so strips run as a pipeline with no barrier, and
 * each number is worked out in the same order on any number of threads. */
#include "kernels/cpu/linear_system.h"

#include "kernels/machine.h"

typedef struct {
    linear_system *system;
    size_t first, strip, factor_strips;
    atomic_size_t factored_rows; /* SIZE_MAX once a strip has failed */
    double factored_at;
} cholesky_job;

/* Waits for L's first `rows` rows. False if they will never come. */
static bool await_rows(const cholesky_job *job, size_t rows) {
    pool_await(&job->factored_rows, rows);
    return atomic_load(&job->factored_rows) != SIZE_MAX;
}

static panel_solve strip_at(const cholesky_job *job, size_t row) {
    const linear_system *system = job->system;
    return (panel_solve){.x = panels_from(system->matrix, row, 0),
                         .rows = smaller(job->strip, system->order - row),
                         .x_diagonal = DENSE,
                         .factor = system->matrix,
                         .pivots = system->pivots};
}

static bool solve_columns(const cholesky_job *job, panel_solve strip, size_t first, size_t last) {
    for (strip.first = first; strip.first < last; strip.first = strip.last) {
        strip.last = smaller(strip.first + job->strip, last);
        if (!await_rows(job, strip.last))
            return false;
        engine_solve(&job->system->engine, strip);
    }
    return true;
}

/* z[i] = (residual[i] - sum over k < i of L[i][k] z[k]) / L[i][i], for one panel. */
static void whiten_panel(const linear_system *system, size_t row) {
    size_t lanes = system->matrix.lanes;
    double *z = system->whitened + row;
    const double *pivot = system->pivots + row * lanes;
    system->engine.routines->dot(z, panels_at(system->matrix, row, 0), system->whitened, 0, row);
    for (size_t i = 0; i < lanes; i++) {
        double rest = (row + i < system->rows.count ? system->residual[row + i] : 0) - z[i];
        for (size_t k = 0; k < i; k++)
            rest -= pivot[k * lanes + i] * z[k];
        z[i] = rest * pivot[i * lanes + i];
    }
}

static void factor_strip(cholesky_job *job, size_t row) {
    const linear_system *system = job->system;
    panel_solve strip = strip_at(job, row);
    if (!solve_columns(job, strip, 0, row))
        return;
    strip.first = row;
    strip.last = row + strip.rows;
    if (!engine_factor(&system->engine, strip)) {
        job->factored_at = machine_seconds();
        atomic_store(&job->factored_rows, SIZE_MAX);
        return;
    }
    for (size_t panel = row; panel < strip.last; panel += system->matrix.lanes)
        whiten_panel(system, panel);
    if (strip.last == system->order)
        job->factored_at = machine_seconds();
    atomic_store(&job->factored_rows, strip.last);
}

static void invert_strip(const cholesky_job *job, size_t row) {
    const linear_system *system = job->system;
    size_t lanes = system->matrix.lanes, order = system->order;
    panel_solve strip = strip_at(job, row);
    size_t end = row + strip.rows;
    if (!await_rows(job, end))
        return;
    for (size_t panel = row; panel < end; panel += lanes) {
        size_t column = larger(panel, job->first);
        panels_clear(panels_from(system->matrix, panel, column), lanes, order - column);
    }
    for (size_t i = larger(row, job->first); i < end; i++)
        *panels_at(system->matrix, i, i) = 1;
    strip.begin = row;
    strip.x_diagonal = (ptrdiff_t)row;
    if (!solve_columns(job, strip, larger(row, job->first), order))
        return;
    for (size_t panel = row; panel < end; panel += lanes)
        system->engine.routines->dot(system->alpha + panel, panels_at(system->matrix, panel, 0),
                                     system->whitened, panel, order);
}

static void strip_task(void *context, size_t index, int worker) {
    (void)worker;
    cholesky_job *job = context;
    if (index < job->factor_strips)
        factor_strip(job, job->first + index * job->strip);
    else
        invert_strip(job, (index - job->factor_strips) * job->strip);
}

/* Each strip waits for the one before it, which lets about 0.44 order / strip threads work at once. Tall
 * strips use the caches better, so they are halved only where threads would stand idle. */
size_t linear_system_strip(size_t order, const cpu_engine *engine) {
    size_t strip = task_grid_of(order, engine->routines->lanes).strip;
    while (strip > 24 && 3 * strip * (size_t)engine->threads > order)
        strip /= 2;
    return strip;
}

bool linear_system_solve(linear_system *system, size_t first, bool inverts, phase_times *phases) {
    double start = machine_seconds(), order = (double)system->order;
    size_t strip = linear_system_strip(system->order, &system->engine);
    cholesky_job job = {.system = system,
                        .first = first,
                        .strip = strip,
                        .factor_strips = (system->order - first + strip - 1) / strip,
                        .factored_rows = first,
                        .factored_at = start};
    engine_run(&system->engine, (order - (double)first) * order * order / 3,
               job.factor_strips + (inverts ? (system->order + strip - 1) / strip : 0), strip_task, &job);
    phases->seconds[PHASE_FACTOR] += job.factored_at - start;
    phases->seconds[PHASE_INVERSE] += machine_seconds() - job.factored_at;
    return atomic_load(&job.factored_rows) != SIZE_MAX;
}

void linear_system_whiten(const linear_system *system, panels x, size_t rows) {
    enum { STRETCH = 96 };
    panel_solve solve = {
        .x = x, .rows = rows, .x_diagonal = DENSE, .factor = system->matrix, .pivots = system->pivots};
    for (; solve.first < system->order; solve.first = solve.last) {
        solve.last = smaller(solve.first + STRETCH, system->order);
        engine_solve(&system->engine, solve);
    }
}
