#include "kernels/cpu/predict.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/cpu/gram.h"

/* What one pass over the kernel pulls back: the variance and one mean. */
enum { VARIANCE, MEAN, OUTPUTS };

/* Columns are solved, and gradients pulled back, this many at a time. */
enum { STRETCH = 96 };

/* One thread's scratch, for `height` points. */
typedef struct {
    row_set points;
    panels cross;              /* k, and then v: [height][order] */
    panels weights[OUTPUTS];   /* -beta, and alpha: [height][STRETCH] */
    panels gradients[OUTPUTS]; /* [height][input_count] */
} point_block;

struct predictor {
    const linear_system *system;
    size_t height;
    _Alignas(64) double ones[LARGEST_BLOCK];

    /* Of the query in hand. */
    const posterior_query *query;
    const double *alphas;  /* [means][order] */
    panels negated_alphas; /* the same, for the gradients of several means */
    panels slopes, sums;   /* for those too: [threads * input_count * lanes][STRETCH, and means] */
    size_t task_points;
    const gram_matrix *covariance;
    row_set all_points;

    point_block blocks[];
};

static bool row_set_init(row_set *rows, const bound_kernel *kernel, size_t capacity) {
    rows->stride = row_set_stride(capacity);
    rows->inputs = doubles_create(kernel->compiled->input_count * rows->stride);
    rows->tables = doubles_create(2 * kernel->table_count * rows->stride);
    return rows->inputs && rows->tables;
}

static void row_set_release(row_set *rows) {
    free(rows->inputs);
    free(rows->tables);
}

static void row_set_prepare(row_set *rows, const linear_system *system, const double *points, size_t count) {
    row_set_load(rows, points, count, system->kernel->compiled->input_count);
    for (size_t table = 0; table < system->kernel->table_count; table++)
        row_set_tabulate(rows, table, system->kernel, system->set->ranges, system->engine.routines);
}

predictor *predictor_create(const linear_system *system) {
    size_t threads = (size_t)system->engine.threads, lanes = system->matrix.lanes;
    predictor *scratch =
        (predictor *)doubles_create((sizeof *scratch + threads * sizeof(point_block)) / sizeof(double));
    if (!scratch)
        return NULL;
    scratch->system = system;
    scratch->height = system->order < 600 ? 24 : 48;
    for (size_t i = 0; i < LARGEST_BLOCK; i++)
        scratch->ones[i] = 1;
    bool made = true;
    for (point_block *own = scratch->blocks; own < scratch->blocks + threads; own++) {
        made &= row_set_init(&own->points, system->kernel, scratch->height);
        own->cross = panels_create(scratch->height, system->order, lanes);
        for (int output = 0; output < OUTPUTS; output++) {
            own->weights[output] = panels_create(scratch->height, STRETCH, lanes);
            own->gradients[output] =
                panels_create(scratch->height, system->kernel->compiled->input_count, lanes);
            made &= own->cross.data && own->weights[output].data && own->gradients[output].data;
        }
    }
    if (made)
        return scratch;
    predictor_free(scratch);
    return NULL;
}

void predictor_free(predictor *scratch) {
    for (int i = 0; scratch && i < scratch->system->engine.threads; i++) {
        point_block *own = &scratch->blocks[i];
        row_set_release(&own->points);
        free(own->cross.data);
        for (int output = 0; output < OUTPUTS; output++) {
            free(own->weights[output].data);
            free(own->gradients[output].data);
        }
    }
    free(scratch);
}

/* Completes a block whose rows and columns are set, for pairs of `points` with themselves. */
static pair_block among_points(pair_block block, const predictor *scratch, const row_set *points,
                               int worker) {
    block.kernel = scratch->system->kernel;
    block.a = block.b = points;
    block.plain = true;
    block.component = scratch->query->component;
    block.registers = scratch->system->registers + (size_t)worker * scratch->system->register_count;
    return block;
}

/* The points of one task, and their pairs with the training rows. */
typedef struct {
    const predictor *scratch;
    point_block *own;
    size_t first, count;
    int worker;
    pair_block pairs;
    panels cross;
} point_task;

static size_t mean_count(const posterior_query *query) {
    return query->weights ? query->weight_count : 1;
}

static void write_means(const point_task *task, size_t mean) {
    const linear_system *system = task->scratch->system;
    const posterior_query *query = task->scratch->query;
    for (size_t row = 0, lanes = task->cross.lanes; row < task->count; row += lanes) {
        _Alignas(64) double sums[MOST_LANES];
        system->engine.routines->dot(sums, panels_at(task->cross, row, 0),
                                     task->scratch->alphas + mean * system->order, 0, system->order);
        memcpy(query->mean + mean * query->count + task->first + row, sums,
               smaller(lanes, task->count - row) * sizeof *sums);
    }
}

/* One panel of points against itself: k(x, x) lies on the diagonal. */
static pair_block own_pairs(const point_task *task, size_t row) {
    size_t lanes = task->cross.lanes;
    return among_points((pair_block){.row = row, .rows = lanes, .column = row, .columns = lanes},
                        task->scratch, &task->own->points, task->worker);
}

/* For the panel of points at `row`: the squares of v, or else the products of the two halves of the means. */
static void sum_explained(double *explained, const point_task *task, size_t row) {
    const linear_system *system = task->scratch->system;
    const posterior_query *query = task->scratch->query;
    const double *cross = panels_at(task->cross, row, 0), *alphas = task->scratch->alphas;
    if (!query->weights) {
        system->engine.routines->dot(explained, cross, NULL, 0, system->order);
        return;
    }
    memset(explained, 0, MOST_LANES * sizeof *explained);
    for (size_t mean = 0, half = query->weight_count / 2; mean < half; mean++) {
        _Alignas(64) double first[MOST_LANES], second[MOST_LANES];
        system->engine.routines->dot(first, cross, alphas + mean * system->order, 0, system->order);
        system->engine.routines->dot(second, cross, alphas + (half + mean) * system->order, 0, system->order);
        for (size_t lane = 0; lane < task->cross.lanes; lane++)
            explained[lane] += first[lane] * second[lane];
    }
}

static void write_variances(const point_task *task) {
    const linear_system *system = task->scratch->system;
    panels prior = task->own->weights[VARIANCE];
    for (size_t row = 0, lanes = prior.lanes; row < task->count; row += lanes) {
        _Alignas(64) double explained[MOST_LANES];
        pair_block pairs = own_pairs(task, row);
        system->engine.routines->forward(prior, &pairs);
        sum_explained(explained, task, row);
        for (size_t lane = 0; lane < smaller(lanes, task->count - row); lane++) {
            double variance = *panels_at(prior, lane, lane) - explained[lane];
            task->scratch->query->variance[task->first + row + lane] = variance < 0 ? 0 : variance;
        }
    }
}

/* By symmetry, half of d k(x, x) is the derivative by the first argument alone. */
static void pull_prior_variances(const point_task *task) {
    panels identity = task->own->weights[VARIANCE];
    panels_clear(identity, identity.lanes, identity.lanes);
    for (size_t lane = 0; lane < identity.lanes; lane++)
        *panels_at(identity, lane, lane) = 1;
    for (size_t row = 0; row < task->count; row += identity.lanes) {
        pair_block pairs = own_pairs(task, row);
        panels gradients = panels_from(task->own->gradients[VARIANCE], row, 0);
        task->scratch->system->engine.routines->backward_to_inputs(&gradients, &identity, 1, &pairs);
    }
}

static void form_negative_beta(panels weights, const point_task *task, const pair_block *pairs) {
    const linear_system *system = task->scratch->system;
    panels_clear(weights, pairs->rows, pairs->columns);
    engine_subtract_product(&system->engine,
                            (panel_product){.c = weights,
                                            .a = task->cross,
                                            .b = panels_from(system->matrix, pairs->column, 0),
                                            .rows = pairs->rows,
                                            .columns = pairs->columns,
                                            .begin = pairs->column,
                                            .end = system->order,
                                            .a_diagonal = DENSE,
                                            .b_diagonal = (ptrdiff_t)pairs->column,
                                            .c_diagonal = DENSE});
}

static void write_solved(const point_task *task, const pair_block *pairs) {
    size_t rows = task->scratch->system->rows.count;
    for (size_t i = 0; i < task->count; i++)
        for (size_t j = pairs->column; j < smaller(pairs->column + pairs->columns, rows); j++)
            task->scratch->query->solved[(task->first + i) * rows + j] =
                -*panels_at(task->own->weights[VARIANCE], i, j - pairs->column);
}

/* For a single mean, and for all that needs beta. */
static void write_gradients(const point_task *task) {
    const linear_system *system = task->scratch->system;
    const posterior_query *query = task->scratch->query;
    const point_block *own = task->own;
    size_t inputs = system->kernel->compiled->input_count, first = query->variance_gradient ? VARIANCE : MEAN;
    size_t end = query->mean_gradient && mean_count(query) == 1 ? OUTPUTS : MEAN;
    for (size_t output = first; output < end; output++)
        panels_clear(own->gradients[output], task->pairs.rows, inputs);
    if (query->variance_gradient)
        pull_prior_variances(task);
    for (pair_block pairs = task->pairs; pairs.column < system->order; pairs.column += STRETCH) {
        pairs.columns = smaller(STRETCH, system->order - pairs.column);
        if (end > MEAN)
            system->engine.routines->outer(own->weights[MEAN], task->scratch->ones,
                                           task->scratch->alphas + pairs.column, pairs.rows, pairs.columns);
        if (query->variance_gradient || query->solved)
            form_negative_beta(own->weights[VARIANCE], task, &pairs);
        if (query->solved)
            write_solved(task, &pairs);
        if (first < end)
            system->engine.routines->backward_to_inputs(own->gradients + first, own->weights + first,
                                                        end - first, &pairs);
    }
    for (size_t output = first; output < end; output++) {
        double *out = output == VARIANCE ? query->variance_gradient : query->mean_gradient;
        for (size_t i = 0; i < task->count; i++)
            for (size_t input = 0; input < inputs; input++)
                out[(task->first + i) * inputs + input] =
                    (output == VARIANCE ? 2 : 1) * *panels_at(own->gradients[output], i, input);
    }
}

static bool pulls_several_means(const posterior_query *query) {
    return query->mean_gradient && mean_count(query) > 1;
}

/* For the panel of points at `row`. One pass over the kernel gives every pair's slopes, and their product
 * with the alphas gives all the means' gradients. Both have a panel for each input, with the points in its
 * lanes. */
static void write_several_mean_gradients(const point_task *task, size_t row) {
    const predictor *scratch = task->scratch;
    const posterior_query *query = scratch->query;
    const cpu_routines *routines = scratch->system->engine.routines;
    size_t inputs = scratch->system->kernel->compiled->input_count, order = scratch->system->order;
    size_t lanes = routines->lanes, rows = inputs * lanes, means = round_up(query->weight_count, lanes);
    panels slopes = panels_from(scratch->slopes, (size_t)task->worker * rows, 0);
    panels sums = panels_from(scratch->sums, (size_t)task->worker * rows, 0), ones = task->own->weights[MEAN];
    routines->outer(ones, scratch->ones, scratch->ones, lanes, STRETCH);
    panels_clear(sums, rows, means);
    pair_block pairs = task->pairs;
    pairs.row = row;
    pairs.rows = lanes;
    for (; pairs.column < order; pairs.column += STRETCH) {
        pairs.columns = smaller(STRETCH, order - pairs.column);
        slopes.stride = pairs.columns * lanes;
        panels_clear(slopes, rows, pairs.columns);
        routines->backward_to_slopes(slopes.data, ones, &pairs);
        routines->subtract_product(
            &(panel_product){.c = sums,
                             .a = slopes,
                             .b = panels_from(scratch->negated_alphas, 0, pairs.column),
                             .rows = rows,
                             .columns = means,
                             .end = pairs.columns,
                             .a_diagonal = DENSE,
                             .b_diagonal = DENSE,
                             .c_diagonal = DENSE});
    }
    for (size_t mean = 0; mean < query->weight_count; mean++)
        for (size_t lane = 0; lane < smaller(lanes, task->count - row); lane++) {
            double *out = query->mean_gradient + (mean * query->count + task->first + row + lane) * inputs;
            for (size_t input = 0; input < inputs; input++)
                out[input] = panels_at(sums, input * lanes, mean)[lane];
        }
}

static void predict_task(void *context, size_t index, int worker) {
    predictor *scratch = context;
    const linear_system *system = scratch->system;
    const posterior_query *query = scratch->query;
    point_task task = {.scratch = scratch,
                       .own = &scratch->blocks[worker],
                       .first = index * scratch->task_points,
                       .worker = worker};
    task.count = smaller(scratch->task_points, query->count - task.first);
    task.cross =
        scratch->covariance ? panels_from(scratch->covariance->rows, task.first, 0) : task.own->cross;
    size_t rows = round_up(task.count, task.cross.lanes);
    task.pairs = among_points((pair_block){.rows = rows, .columns = system->order}, scratch,
                              &task.own->points, worker);
    task.pairs.b = &system->rows;
    task.pairs.plain = false;

    row_set_prepare(&task.own->points, system,
                    query->points + task.first * system->kernel->compiled->input_count, task.count);
    bool solves = query->variance || query->variance_gradient || query->covariance || query->solved;
    if (query->mean || solves)
        system->engine.routines->forward(task.cross, &task.pairs);
    panels_clear(panels_from(task.cross, 0, system->rows.count), rows, system->order - system->rows.count);
    for (size_t mean = 0; query->mean && mean < mean_count(query); mean++)
        write_means(&task, mean);
    if (solves && !query->weights)
        linear_system_whiten(task.scratch->system, task.cross, task.pairs.rows);
    if (query->variance)
        write_variances(&task);
    if (query->mean_gradient || query->variance_gradient || query->solved)
        write_gradients(&task);
    for (size_t row = 0; pulls_several_means(query) && row < task.count; row += task.cross.lanes)
        write_several_mean_gradients(&task, row);
}

static void predict_points(predictor *scratch) {
    const linear_system *system = scratch->system;
    size_t count = scratch->query->count, threads = (size_t)system->engine.threads;
    /* Fewer points to a task, down to one patch, where that gives every thread some. */
    scratch->task_points =
        count >= 2 * threads * scratch->height ? scratch->height : 3 * system->matrix.lanes;
    double order = (double)system->order,
           operations = (double)count * order * (order + system->kernel->operations);
    engine_run(&system->engine, 4 * operations, (count + scratch->task_points - 1) / scratch->task_points,
               predict_task, scratch);
}

static void prior_covariance(panels out, pair_block block, int worker, void *context) {
    const predictor *scratch = context;
    block = among_points(block, scratch, &scratch->all_points, worker);
    scratch->system->engine.routines->forward(out, &block);
}

static bool predict_jointly(predictor *scratch, failure *cause) {
    const linear_system *system = scratch->system;
    const posterior_query *query = scratch->query;
    gram_matrix covariance;
    scratch->all_points = (row_set){0};
    bool made =
        gram_init(&covariance, &system->engine, query->count, system->order, cause) &&
        (row_set_init(&scratch->all_points, system->kernel, query->count) || failure_no_memory(cause));
    if (made) {
        scratch->covariance = &covariance;
        predict_points(scratch);
        scratch->covariance = NULL;
        row_set_prepare(&scratch->all_points, system, query->points, query->count);
        gram_finish(query->covariance, &covariance, 1, prior_covariance, scratch);
        for (size_t i = 0; i < query->count; i++)
            if (query->covariance[i * query->count + i] < 0)
                query->covariance[i * query->count + i] = 0;
    }
    gram_release(&covariance);
    row_set_release(&scratch->all_points);
    return made;
}

static bool prepare_several_means(predictor *scratch, const posterior_query *query) {
    const linear_system *system = scratch->system;
    size_t lanes = system->matrix.lanes, means = round_up(query->weight_count, lanes),
           rows = system->rows.count;
    size_t height = (size_t)system->engine.threads * system->kernel->compiled->input_count * lanes;
    scratch->negated_alphas = panels_create(means, system->order, lanes);
    scratch->slopes = panels_create(height, STRETCH, lanes);
    scratch->sums = panels_create(height, means, lanes);
    if (!scratch->negated_alphas.data || !scratch->slopes.data || !scratch->sums.data)
        return false;
    for (size_t mean = 0; mean < query->weight_count; mean++)
        for (size_t j = 0; j < rows; j++)
            *panels_at(scratch->negated_alphas, mean, j) = -query->weights[mean * rows + j];
    return true;
}

bool predictor_run(predictor *scratch, const posterior_query *query, failure *cause) {
    size_t rows = scratch->system->rows.count, order = scratch->system->order;
    double *padded = query->weights ? doubles_create(query->weight_count * order) : NULL;
    if (query->weights && !padded)
        return failure_no_memory(cause);
    for (size_t mean = 0; padded && mean < query->weight_count; mean++)
        memcpy(padded + mean * order, query->weights + mean * rows, rows * sizeof *padded);
    scratch->alphas = padded ? padded : scratch->system->alpha;
    scratch->query = query;
    bool done =
        !pulls_several_means(query) || prepare_several_means(scratch, query) || failure_no_memory(cause);
    if (done && query->covariance)
        done = predict_jointly(scratch, cause);
    else if (done)
        predict_points(scratch);
    free(padded);
    free(scratch->negated_alphas.data);
    free(scratch->slopes.data);
    free(scratch->sums.data);
    scratch->negated_alphas = scratch->slopes = scratch->sums = (panels){0};
    return done;
}
