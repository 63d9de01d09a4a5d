/* It is worked out for the program's constants, and pulled back to the parameters from both sides. */
#include "kernels/cpu/information.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/cpu/gram.h"

enum { PANELS_OF_A_TASK = 2, SOLVED_PANELS = 3 };

struct information_workspace {
    size_t constants, row_parameters, sum_count;
    gram_matrix directions; /* V', and then V' L'^-1: a row for each constant and row parameter */
    panels alpha;           /* one panel, every row of which is alpha */
    double *sums;           /* [threads][sum_count] */
    double *products;       /* [count][count], of the directions */
    double *half;           /* [parameter_count][count]: pulled back from one side */

    const linear_system *system;
    const double *row_slopes;
};

information_workspace *information_workspace_create(const linear_system *system, size_t capacity,
                                                    size_t row_parameters) {
    information_workspace *self = calloc(1, sizeof *self);
    if (!self)
        return NULL;
    const program *compiled = system->kernel->compiled;
    size_t lanes = system->matrix.lanes, order = round_up(capacity, lanes),
           count = compiled->constant_count + row_parameters;
    self->constants = compiled->constant_count;
    self->row_parameters = row_parameters;
    self->sum_count = round_up(self->constants * lanes, 2 * MOST_LANES);
    self->alpha = panels_create(lanes, order, lanes);
    self->sums = doubles_create((size_t)system->engine.threads * self->sum_count);
    self->products = doubles_create(count * count);
    self->half = doubles_create(count * compiled->parameter_count);
    failure ignored;
    if (gram_init(&self->directions, &system->engine, count, order, &ignored) && self->alpha.data &&
        self->sums && self->products && self->half)
        return self;
    information_workspace_free(self);
    return NULL;
}

void information_workspace_free(information_workspace *workspace) {
    if (!workspace)
        return;
    gram_release(&workspace->directions);
    free(workspace->alpha.data);
    free(workspace->sums);
    free(workspace->products);
    free(workspace->half);
    free(workspace);
}

/* One row of V, from its lane of the sums. */
static void store_direction(const information_workspace *self, const double *sums, size_t row) {
    const linear_system *system = self->system;
    const bound_kernel *kernel = system->kernel;
    size_t lanes = system->matrix.lanes, extra = self->row_parameters;
    for (size_t c = 0; c < self->constants; c++)
        *panels_at(self->directions.rows, c, row) =
            kernel->compiled->constants[c].is_free ? kernel->path_factors[c] * sums[c * lanes + row % lanes]
                                                   : 0;
    const double *by_mean = self->row_slopes + 2 * row * extra, *by_variance = by_mean + extra;
    for (size_t k = 0; k < extra; k++)
        *panels_at(self->directions.rows, self->constants + k, row) =
            by_mean[k] + by_variance[k] * system->alpha[row];
}

static void differentiate_task(void *context, size_t index, int worker) {
    const information_workspace *self = context;
    const linear_system *system = self->system;
    size_t lanes = system->matrix.lanes, first = index * PANELS_OF_A_TASK * lanes;
    double *sums = self->sums + (size_t)worker * self->sum_count;
    pair_block block = linear_system_pairs(system, worker);
    block.rows = lanes;
    block.columns = system->order;
    for (block.row = first; block.row < smaller(first + PANELS_OF_A_TASK * lanes, system->order);
         block.row += lanes) {
        memset(sums, 0, self->sum_count * sizeof *sums);
        system->engine.routines->backward(sums, self->alpha, &block);
        for (size_t row = block.row; row < smaller(block.row + lanes, system->rows.count); row++)
            store_direction(self, sums, row);
    }
}

static void whiten_task(void *context, size_t index, int worker) {
    (void)worker;
    const information_workspace *self = context;
    const linear_system *system = self->system;
    size_t lanes = system->matrix.lanes, row = index * SOLVED_PANELS * lanes;
    linear_system_whiten(system, panels_from(self->directions.rows, row, 0),
                         smaller(SOLVED_PANELS * lanes, round_up(self->directions.count, lanes) - row));
}

bool information_compute(const backend_evaluation *evaluation, information_workspace *workspace,
                         const linear_system *system) {
    static const double ones[MOST_LANES] __attribute__((aligned(64))) = {1, 1, 1, 1, 1, 1, 1, 1};
    gram_matrix *directions = &workspace->directions;
    size_t lanes = system->matrix.lanes, count = directions->count, order = system->order;
    double pairs = (double)order * (double)order;
    workspace->system = system;
    workspace->row_slopes = evaluation->row_slopes;
    directions->depth = order;
    panels_clear(directions->rows, round_up(count, lanes), order);
    system->engine.routines->outer(workspace->alpha, ones, system->alpha, lanes, order);
    engine_run(&system->engine, pairs * system->kernel->operations / 2,
               (order / lanes + PANELS_OF_A_TASK - 1) / PANELS_OF_A_TASK, differentiate_task, workspace);
    engine_run(&system->engine, pairs * (double)count / 2,
               ((count - 1) / lanes + SOLVED_PANELS) / SOLVED_PANELS, whiten_task, workspace);
    gram_finish(workspace->products, directions, -1, NULL, NULL);
    return program_pull_back_matrix(evaluation->information, system->kernel->compiled,
                                    evaluation->model.values, system->set->units, workspace->products,
                                    workspace->row_parameters, workspace->half);
}
