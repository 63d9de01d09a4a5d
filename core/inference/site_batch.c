/* The terms of all the evaluations are searched in step, a wave at a time, so that a sweep is one call of the
 * back end. Repeating a call allocates nothing. */
#include "core/inference/site_batch.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/inference/information.h"
#include "core/inference/posterior.h"
#include "core/inference/sites.h"
#include "core/solver/row_sets.h"
#include "kernels/threads/pool.h"

enum { WAVE_TERMS = 512, WAVE_DOUBLES = 1 << 21, LEAST_ROWS_SHARED = 200 };

typedef struct {
    const dataset *part;
    const uint32_t *rows; /* of the part */
    size_t first_site;    /* in its dataset's state */
    double weight;
} site_term;

/* One function's rows of one dataset. */
typedef struct {
    dataset data;
    solver_engine solver;
    row_cover cover;
    size_t table;
} site_part;

typedef struct {
    size_t first_term, end_term, sites;
} site_table;

/* One term of one evaluation. */
typedef struct {
    gp_evaluation *asked;
    size_t term;
    double *storage;
    site_search search;
    backend_evaluation regression;
    double *precision, *slopes, *information;
    bool has_ended;
} site_job;

struct site_batch {
    gp_engine *engine; /* the hardware, until the covers name what serves their sets */
    const program *compiled;
    size_t part_count, term_count;
    site_part *parts;
    site_table *tables;
    site_term *terms;
    backend_dataset *inputs; /* [term_count] */
    backend_batch *matrices;
    thread_pool *pool;

    size_t job_count, active_count, used, capacity;
    site_job jobs[WAVE_TERMS], *active[WAVE_TERMS];
    backend_evaluation regressions[WAVE_TERMS];
    double *storage; /* [capacity] */
};

static void list_terms(site_batch *self, site_table *table, const site_part *part, const row_sets *sets) {
    for (size_t set = 0; set < sets->count; set++) {
        for (int is_given = 0; is_given <= (sets->given[set] > 0); is_given++) {
            backend_dataset *inputs = &self->inputs[self->term_count];
            *inputs = sets->datasets[set];
            inputs->rows = is_given ? sets->given[set] : inputs->rows;
            self->terms[self->term_count++] =
                (site_term){&part->data, sets->rows + set * sets->width, table->sites,
                            is_given ? -part->cover.weight : part->cover.weight};
            table->sites += inputs->rows;
        }
    }
}

static bool cover_part(site_part *part, const site_batch *self, const dataset *all, const gp_values *at,
                       size_t function, failure *cause) {
    size_t *rows;
    bool done = function_rows(&part->data, &rows, all, function) || failure_no_memory(cause);
    free(rows);
    solver_open(&part->solver, self->engine, &part->data);
    part->cover.all = (backend_dataset){part->data.rows, part->data.inputs, part->data.units};
    part->cover.target = part->data.target;
    return done &&
           solver_of(&all->inference)
               ->cover(&part->cover, &part->solver, self->compiled, at->values, COVER_LIKELIHOOD, cause);
}

static bool prepare(site_batch *self, const dataset *datasets, size_t count, const gp_values *at,
                    failure *cause) {
    size_t parts = 0, sets = 0;
    for (size_t i = 0; i < count; i++)
        parts += dataset_function_count(&datasets[i]);
    self->parts = calloc(parts + 1, sizeof *self->parts);
    self->tables = calloc(count + 1, sizeof *self->tables);
    self->pool = pool_create(self->engine->traits.threads);
    if (!self->parts || !self->tables || !self->pool)
        return failure_no_memory(cause);
    for (size_t i = 0; i < count; i++)
        for (size_t function = 0; function < dataset_function_count(&datasets[i]); function++) {
            site_part *part = &self->parts[self->part_count++];
            part->table = i;
            if (!cover_part(part, self, &datasets[i], at, function, cause))
                return false;
            sets += part->cover.near.count + part->cover.scattered.count;
        }
    self->terms = calloc(2 * sets + 1, sizeof *self->terms);
    self->inputs = calloc(2 * sets + 1, sizeof *self->inputs);
    if (!self->terms || !self->inputs)
        return failure_no_memory(cause);
    for (size_t i = 0; i < self->part_count; i++) {
        site_table *table = &self->tables[self->parts[i].table];
        table->first_term = self->parts[i].data.function ? table->first_term : self->term_count;
        list_terms(self, table, &self->parts[i], &self->parts[i].cover.near);
        list_terms(self, table, &self->parts[i], &self->parts[i].cover.scattered);
        table->end_term = self->term_count;
    }
    if (self->parts->cover.near.exact)
        self->engine = self->parts->cover.near.exact;
    self->matrices = backend_call(self->engine, batch_create, self->engine, self->compiled, self->inputs,
                                  self->term_count, cause);
    return self->matrices != NULL;
}

gpfit_status site_batch_create(site_batch **batch, gp_engine *engine, const program *compiled,
                               const dataset *datasets, size_t count, const gp_values *first,
                               gpfit_error *error) {
    site_batch *self = *batch = calloc(1, sizeof *self);
    if (!self)
        return fail_no_memory(error);
    self->engine = engine;
    self->compiled = compiled;
    failure cause;
    if (prepare(self, datasets, count, first, &cause))
        return GPFIT_OK;
    site_batch_free(self);
    *batch = NULL;
    return gp_fail_on_rows(&cause, datasets, error);
}

void site_batch_free(site_batch *self) {
    if (!self)
        return;
    backend_call(self->engine, batch_free, self->matrices);
    for (site_part *part = self->parts; part < self->parts + self->part_count; part++) {
        row_cover_release(&part->cover);
        free(part->data.storage);
    }
    pool_free(self->pool);
    free(self->parts);
    free(self->tables);
    free(self->terms);
    free(self->inputs);
    free(self->storage);
    free(self);
}

static dataset rows_of(const site_batch *self, size_t term) {
    const dataset *part = self->terms[term].part;
    return (dataset){self->inputs[term].rows, part->input_count, self->inputs[term].inputs,
                     .function = part->function};
}

/* A search, the sites unless the evaluation keeps them, three vectors, a gradient, and any information. */
static size_t job_size_of(const gp_evaluation *asked, size_t rows) {
    const parameter_set *set = asked->at.parameters;
    return site_search_size(rows) + 5 * rows + set->count +
           (asked->information ? set->count * set->count + information_slope_count(set, rows) : 0);
}

/* That of a regression on the sites, as if they did not move. A noise is over its row's weight. */
static void ask_for_information(const site_batch *self, site_job *job) {
    dataset rows = rows_of(self, job->term);
    information_ask(&job->regression, job->slopes, job->information, &job->asked->at, &rows);
    for (size_t row = 0, count = job->regression.row_parameters; row < rows.rows; row++)
        for (size_t k = 0; k < count; k++)
            job->slopes[(2 * row + 1) * count + k] /= job->search.sites[row].weight;
}

static void begin_job(void *context, size_t index, int worker) {
    (void)worker;
    const site_batch *self = context;
    site_job *job = self->active[index];
    const gp_evaluation *asked = job->asked;
    const site_term *term = &self->terms[job->term];
    size_t rows = self->inputs[job->term].rows, width = asked->at.parameters->count,
           all = self->tables[asked->dataset].sites;
    double *alpha = job->storage + site_search_size(rows), *gradient = alpha + 5 * rows;
    site *sites = asked->state ? asked->state->sites + term->first_site : (site *)(alpha + 3 * rows);
    bool is_warm = asked->warm && asked->warm->count == all;
    if (is_warm)
        memmove(sites, asked->warm->sites + term->first_site, rows * sizeof *sites);
    site_search_begin(&job->search, job->storage, sites, is_warm, &asked->at, term->part, term->rows, rows,
                      asked->accuracy, (double)rows / (double)all);
    job->regression = (backend_evaluation){job->term,
                                           {asked->at.values, job->search.residual, job->search.variance},
                                           .gradient = gradient,
                                           .alpha = alpha,
                                           .w_diagonal = alpha + rows,
                                           .only_weights = true};
    job->precision = alpha + 2 * rows;
    job->information = gradient + width;
    job->slopes = asked->information ? job->information + width * width : NULL;
    if (!observation_family(&asked->at)->sites && job->slopes) { /* its first sweep is its last */
        job->regression.only_weights = false;
        ask_for_information(self, job);
    }
}

static void pull_back(const site_batch *self, site_job *job) {
    const gp_values *at = &job->asked->at;
    const family *likelihood = observation_family(at);
    backend_evaluation *answer = &job->regression;
    dataset rows = rows_of(self, job->term);
    for (size_t i = 0; i < rows.rows; i++)
        answer->w_diagonal[i] /= job->search.sites[i].weight;
    observation_pull_back(answer->gradient, at, &rows, answer->alpha,
                          family_is_discrete(likelihood) ? NULL : answer->w_diagonal);
    size_t own = at->parameters->observation.own;
    if (answer->has_information)
        information_finish(job->information, at->parameters);
    if (likelihood->own)
        answer->gradient[own] = job->search.by_own;
    if (likelihood->own && answer->has_information)
        job->information[own * at->parameters->count + own] += job->search.own_information;
}

/* Only a sweep that may be the last pays for the gradient. */
static void advance_job(void *context, size_t index, int worker) {
    (void)worker;
    const site_batch *self = context;
    site_job *job = self->active[index];
    backend_evaluation *answer = &job->regression;
    *answer = self->regressions[index];
    if ((job->has_ended = !answer->factored))
        return;
    for (size_t i = 0; i < job->search.count; i++)
        job->precision[i] = answer->alpha[i] * answer->alpha[i] - 2 * answer->w_diagonal[i];
    bool is_found = site_search_assess(&job->search, answer->alpha, job->precision, answer->log_likelihood);
    answer->factored = !is_found || site_search_has_settled(&job->search);
    job->has_ended = !answer->factored || (is_found && (!job->asked->gradient || !answer->only_weights));
    if (job->has_ended && answer->factored && job->asked->gradient)
        pull_back(self, job);
    if (answer->factored)
        site_search_step(&job->search);
    answer->only_weights = !job->asked->gradient || !site_search_is_near(&job->search);
    answer->information = NULL;
    if (!job->has_ended && !answer->only_weights && job->slopes)
        ask_for_information(self, job);
}

static void add_job(const site_batch *self, const site_job *job) {
    gp_evaluation *total = job->asked;
    const backend_evaluation *answer = &job->regression;
    double weight = self->terms[job->term].weight;
    size_t width = total->at.parameters->count;
    total->mean_diagonal = fmax(total->mean_diagonal, answer->mean_diagonal);
    total->has_information &= answer->factored && answer->has_information;
    if (!(total->factored &= answer->factored))
        return;
    total->log_likelihood += weight * (answer->log_likelihood + job->search.log_terms);
    for (size_t p = 0; total->gradient && p < width; p++)
        total->gradient[p] += weight * answer->gradient[p];
    for (size_t p = 0; total->has_information && p < width * width; p++)
        total->information[p] += weight * job->information[p];
}

static bool run_wave(site_batch *self, phase_times *phases, failure *cause) {
    if (self->used > self->capacity) {
        free(self->storage);
        if (!(self->capacity = (self->storage = zeros_create(self->used, 1)) ? self->used : 0))
            return failure_no_memory(cause);
    }
    size_t rows = 0, offset = 0;
    for (self->active_count = 0; self->active_count < self->job_count; self->active_count++) {
        site_job *job = self->active[self->active_count] = &self->jobs[self->active_count];
        job->storage = self->storage + offset;
        offset += job_size_of(job->asked, self->inputs[job->term].rows);
        rows += self->inputs[job->term].rows;
    }
    thread_pool *pool = rows >= LEAST_ROWS_SHARED ? self->pool : NULL;
    pool_run(pool, self->active_count, begin_job, self);
    while (self->active_count > 0) {
        for (size_t i = 0; i < self->active_count; i++)
            self->regressions[i] = self->active[i]->regression;
        if (!backend_call(self->engine, batch_evaluate, self->matrices, self->regressions, self->active_count,
                          phases, cause))
            return false;
        pool_run(pool, self->active_count, advance_job, self);
        size_t kept = 0;
        for (size_t i = 0; i < self->active_count; i++)
            if (!self->active[i]->has_ended)
                self->active[kept++] = self->active[i];
        self->active_count = kept;
    }
    for (size_t i = 0; i < self->job_count; i++)
        add_job(self, &self->jobs[i]);
    self->job_count = self->used = 0;
    return true;
}

static bool begin_evaluation(gp_evaluation *asked, size_t sites) {
    size_t width = asked->at.parameters->count;
    asked->factored = true;
    asked->has_information = asked->information;
    asked->log_likelihood = asked->mean_diagonal = 0;
    if (asked->gradient)
        memset(asked->gradient, 0, width * sizeof(double));
    if (asked->information)
        memset(asked->information, 0, width * width * sizeof(double));
    if (!asked->state || asked->state->count == sites)
        return true;
    free(asked->state->sites);
    asked->state->sites = calloc(sites, sizeof(site));
    return (asked->state->count = asked->state->sites ? sites : 0) > 0;
}

gpfit_status site_batch_evaluate(site_batch *self, gp_evaluation *evaluations, size_t count,
                                 phase_times *phases, gpfit_error *error) {
    failure cause;
    bool done = true;
    self->job_count = self->used = 0;
    for (gp_evaluation *asked = evaluations; done && asked < evaluations + count; asked++) {
        const site_table *table = &self->tables[asked->dataset];
        done = begin_evaluation(asked, table->sites) || failure_no_memory(&cause);
        for (size_t term = table->first_term; done && asked->factored && term < table->end_term; term++) {
            self->jobs[self->job_count++] = (site_job){asked, .term = term};
            self->used += job_size_of(asked, self->inputs[term].rows);
            if (self->job_count == WAVE_TERMS || self->used >= WAVE_DOUBLES)
                done = run_wave(self, phases, &cause);
        }
    }
    return done && run_wave(self, phases, &cause) ? GPFIT_OK : fail_from_kernels(error, &cause);
}
