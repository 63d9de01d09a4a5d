/* Many neighbourhoods at once: a thread for each, or else only their searches, and a card for the rest. */
#include <stdlib.h>
#include <string.h>

#include "core/solver/vecchia.h"
#include "kernels/threads/pool.h"

enum { LEAST_POINTS_SHARED = 8 };

/* A card is given so many groups at a time, and pads each to the most points, so a long run makes several. */
enum { GROUPS_AT_ONCE = 8192, MOST_GROUP_POINTS = 128 };

/* ---- Threads ---- */

typedef bool (*vecchia_task)(void *context, size_t index, vecchia_posterior *view, failure *cause);

/* A thread's view of the posterior, with its own neighbourhood, search and back end. That is the CPU's
 * even beside a GPU. */
typedef struct {
    solver_engine owner;
    vecchia_posterior view;
    bool done;
    failure cause;
} point_worker;

typedef struct {
    point_worker *workers;
    vecchia_task task;
    void *context;
} point_job;

static void run_task(void *context, size_t index, int worker) {
    const point_job *job = context;
    point_worker *own = &job->workers[worker];
    own->done = own->done && job->task(job->context, index, &own->view, &own->cause);
}

static bool run_on_threads(const vecchia_posterior *self, size_t count, vecchia_task task, void *context,
                           failure *cause) {
    int threads = host_threads(self->owner->exact), opened = 0;
    point_job job = {calloc((size_t)threads, sizeof *job.workers), task, context};
    thread_pool *pool = pool_create(threads);
    bool done = (job.workers && pool) || failure_no_memory(cause);
    for (; done && opened < threads; opened += done) {
        point_worker *own = &job.workers[opened];
        own->owner.exact = backend_open(&(backend_options){BACKEND_CPU, .threads = 1}, (job_size){0}, cause);
        own->view =
            (vecchia_posterior){&own->owner, self->sizes, self->compiled, self->data,
                                self->model, self->tree,  self->inducing, .is_judged = self->is_judged};
        row_tree_lend(&own->view.tree);
        done = own->done = own->owner.exact != NULL;
    }
    if (done)
        pool_run(pool, count, run_task, &job);
    for (int i = 0; i < opened; i++) {
        point_worker *own = &job.workers[i];
        if (!own->done)
            *cause = own->cause;
        done &= own->done;
        vecchia_forget_neighbourhood(&own->view);
        row_tree_release_scratch(&own->view.tree);
        backend_close(own->owner.exact);
    }
    pool_free(pool);
    free(job.workers);
    return done;
}

static bool side_by_side(vecchia_posterior *self, size_t count, vecchia_task task, void *context,
                         failure *cause) {
    if (count >= LEAST_POINTS_SHARED)
        return run_on_threads(self, count, task, context, cause);
    bool done = true;
    for (size_t i = 0; done && i < count; i++)
        done = task(context, i, self, cause);
    return done;
}

/* ---- On the host ---- */

static point_run run_of(const point_errands *errands, size_t index) {
    return errands->runs ? errands->runs[index] : (point_run){index, 1};
}

static double *offset(double *values, size_t by) {
    return values ? values + by : NULL;
}

static bool run_on_host(void *context, size_t index, vecchia_posterior *view, failure *cause) {
    const point_errands *errands = context;
    const posterior_query *query = errands->query;
    const keyed_index *found;
    size_t rows, width = view->compiled->input_count;
    if (!errands->find(errands->context, index, view, &found, &rows))
        return failure_no_memory(cause);
    point_run run = run_of(errands, index);
    posterior_query part = {run.count,
                            query->points + run.first * width,
                            query->component,
                            offset(query->mean, run.first),
                            offset(query->variance, run.first),
                            offset(query->mean_gradient, run.first * width),
                            .variance_gradient = offset(query->variance_gradient, run.first * width)};
    return rows == 0 || vecchia_predict_from(view, found, rows, errands->inducing, part, cause);
}

/* ---- On a card ---- */

void vecchia_leave_card(vecchia_posterior *self) {
    if (self->table)
        self->card->operations->groups->free(self->table);
    self->table = NULL;
}

bool vecchia_find_card(vecchia_posterior *self, const group_operations **card, size_t groups, size_t rows,
                       size_t points, failure *cause) {
    double order = (double)rows, factors = (double)groups * order * order,
           table = self->table ? 0 : (double)self->data.rows * (double)(self->compiled->input_count + 2);
    solver_work work = {self->compiled, .pairs = factors / 2 + (double)points * order,
                        .flops = factors * order / 3 + (double)points * order * order,
                        .waits = 4 + (double)groups / 256,
                        .copied = table + (double)groups * order + 8 * (double)points};
    backend *side = backend_side(self->owner->exact, work);
    if (!(*card = side->operations->groups) || self->table)
        return true;
    self->card = side;
    self->table = (*card)->create(side, self->compiled, &self->data, &self->model, cause);
    *card = self->table ? *card : NULL;
    return self->table || backend_forgives(self->owner->exact, side, cause);
}

typedef struct {
    const point_errands *errands;
    size_t count, width;
    size_t errand_of[GROUPS_AT_ONCE];
    point_run runs[GROUPS_AT_ONCE];
    bool factored[GROUPS_AT_ONCE];
    long members[]; /* [groups][width] */
} card_round;

static bool list_members(void *context, size_t group, vecchia_posterior *view, failure *cause) {
    card_round *round = context;
    const keyed_index *found;
    size_t rows;
    if (!round->errands->find(round->errands->context, round->errand_of[group], view, &found, &rows))
        return failure_no_memory(cause);
    for (size_t i = 0; i < round->width; i++)
        round->members[group * round->width + i] =
            i < rows ? (long)view->tree.row_at[found[i].index] : NO_MEMBER;
    return true;
}

static void drop_empty_groups(card_round *round) {
    size_t kept = 0, width = round->width;
    for (size_t group = 0; group < round->count; group++) {
        if (round->members[group * width] == NO_MEMBER)
            continue;
        if (kept < group)
            memcpy(round->members + kept * width, round->members + group * width, width * sizeof(long));
        round->errand_of[kept] = round->errand_of[group];
        round->factored[kept] = false;
        round->runs[kept++] = round->runs[group];
    }
    round->count = kept;
}

/* The host adds jitter where a matrix needs it. */
static bool finish_on_host(void *context, size_t group, vecchia_posterior *view, failure *cause) {
    const card_round *round = context;
    return run_on_host((void *)round->errands, round->errand_of[group], view, cause);
}

/* The groups of one errand lie together, and it is kept once. */
static void keep_unfinished(card_round *round) {
    size_t kept = 0;
    for (size_t group = 0; group < round->count; group++)
        if (!round->factored[group] && (kept == 0 || round->errand_of[kept - 1] != round->errand_of[group]))
            round->errand_of[kept++] = round->errand_of[group];
    round->count = kept;
}

static bool run_round(vecchia_posterior *self, const group_operations **card, card_round *round,
                      failure *cause) {
    if (!side_by_side(self, round->count, list_members, round, cause))
        return false;
    drop_empty_groups(round);
    row_groups groups = {self->inducing, round->count, round->width, round->members};
    groups.shared.count = round->errands->inducing;
    if (*card &&
        !(*card)->predict(self->table, &groups, round->runs, round->errands->query, round->factored, cause)) {
        if (!backend_forgives(self->owner->exact, self->card, cause))
            return false;
        *card = NULL;
    }
    keep_unfinished(round);
    bool done = side_by_side(self, round->count, finish_on_host, round, cause);
    round->count = 0;
    return done;
}

static bool run_on_card(vecchia_posterior *self, const group_operations *card, const point_errands *errands,
                        size_t width, failure *cause) {
    size_t most = errands->query->count < GROUPS_AT_ONCE ? errands->query->count : GROUPS_AT_ONCE;
    card_round *round = calloc(1, sizeof *round + most * width * sizeof(long));
    if (!round)
        return failure_no_memory(cause);
    round->errands = errands;
    round->width = width;
    bool done = true;
    for (size_t index = 0; done && index < errands->count; index++)
        for (point_run left = run_of(errands, index); done && left.count > 0;) {
            size_t taken = left.count < MOST_GROUP_POINTS ? left.count : MOST_GROUP_POINTS;
            round->errand_of[round->count] = index;
            round->runs[round->count++] = (point_run){left.first, taken};
            left = (point_run){left.first + taken, left.count - taken};
            done = round->count < most || run_round(self, &card, round, cause);
        }
    done = done && run_round(self, &card, round, cause);
    free(round);
    return done;
}

static size_t count_points(const point_errands *errands) {
    size_t count = 0;
    for (size_t index = 0; index < errands->count; index++)
        count += run_of(errands, index).count;
    return count;
}

/* Gradients come a few points at a time, which a card would only delay. */
bool vecchia_run_errands(vecchia_posterior *self, const point_errands *errands, failure *cause) {
    const posterior_query *query = errands->query;
    size_t width = self->sizes.prediction_neighbours < self->data.rows ? self->sizes.prediction_neighbours
                                                                       : self->data.rows;
    const group_operations *card = NULL;
    size_t points = count_points(errands);
    if (points > 0 && !query->mean_gradient && !query->variance_gradient &&
        !vecchia_find_card(self, &card, errands->count, errands->inducing + width, points, cause))
        return false;
    return card ? run_on_card(self, card, errands, width, cause)
                : side_by_side(self, errands->count, run_on_host, (void *)errands, cause);
}

/* ---- Points alone ---- */

static bool find_nearest(const void *context, size_t point, vecchia_posterior *view,
                         const keyed_index **found, size_t *rows) {
    const point_errands *errands = context;
    size_t skipped = view->is_judged, wanted = view->sizes.prediction_neighbours + skipped;
    *rows = wanted < view->tree.rows ? wanted : view->tree.rows;
    const double *row = errands->query->points + run_of(errands, point).first * view->compiled->input_count;
    if (!row_tree_near_point(&view->tree, rows, row, ANY_RANK))
        return false;
    *found = view->tree.found + skipped;
    *rows -= skipped;
    return true;
}

bool vecchia_predict_alone(vecchia_posterior *self, const posterior_query *query, const point_run *points,
                           size_t count, size_t inducing, failure *cause) {
    point_errands errands = {query, inducing, count, points, find_nearest, &errands};
    return vecchia_run_errands(self, &errands, cause);
}
