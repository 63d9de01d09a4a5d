/* One matrix of all the rows, which the hardware factors itself. */
#include "core/solver/engine.h"
#include "core/solver/row_sets.h"

static solver_plan plan(const inference_settings *wanted, uint64_t seed) {
    (void)wanted;
    return (solver_plan){.seed = seed};
}

static job_size job(const program *compiled, size_t rows, const solver_plan *sizes) {
    return (job_size){compiled, plan_rows(sizes, rows), 1};
}

static double bytes(const dataset *data) {
    double rows = (double)plan_rows(&data->inference, data->rows);
    return rows * rows * sizeof(double);
}

static backend *open_engine(solver_engine *engine) {
    return engine->exact;
}

bool cover_with_all_rows(row_cover *cover, const solver_engine *engine, const program *compiled,
                         const double *values, cover_purpose purpose, failure *cause) {
    (void)values;
    (void)purpose;
    cover->weight = 1;
    if (!row_sets_create(&cover->near, engine->front, compiled, &cover->all, 1, cover->all.rows, cause))
        return false;
    for (size_t row = 0; row < cover->all.rows; row++)
        row_sets_add_row(&cover->near, 0, row);
    return true;
}

const solver dense_solver = {.name = "dense",
                             .method = "exact",
                             .is_exact = true,
                             .power = 3,
                             .plan = plan,
                             .job = job,
                             .bytes = bytes,
                             .open = open_engine,
                             .cover = cover_with_all_rows};
