#include "core/search/workers.h"

#include <math.h>
#include <stdlib.h>

#include "core/base/error.h"
#include "kernels/machine.h"

typedef struct search_worker {
    search_workers *workers;
    gp_engine *engine;
    gpfit_error error;      /* one that ends the search, such as a bad config */
    gpfit_error failed_fit; /* a fit that failed, which matters only if all of them do */
} search_worker;

typedef struct {
    search_workers *workers;
    candidate *candidates;
    candidate_effort effort;
} worker_job;

/* No candidate's fit to a sample repays compiling its kernel, so `auto` takes the CPU. */
gpfit_status workers_open(search_workers *self, gpfit_error *error) {
    gp_engine *chosen;
    gpfit_status status = gp_engine_open(&chosen, &self->options, (job_size){0}, error);
    if (status)
        return status;
    bool is_cpu = !gp_engine_traits(chosen)->gpus;
    int threads = is_cpu ? gp_engine_traits(chosen)->threads : 1;
    self->members = calloc((size_t)threads, sizeof *self->members);
    self->member_count = self->members ? threads : 0;
    gpfit_options alone = {.size = sizeof alone, .backend = GPFIT_BACKEND_CPU, .threads = 1};
    for (int i = 0; !status && i < self->member_count; i++) {
        self->members[i] = (search_worker){.workers = self, .engine = is_cpu ? NULL : chosen};
        status = is_cpu ? gp_engine_open(&self->members[i].engine, &alone, (job_size){0}, error) : GPFIT_OK;
    }
    if (is_cpu || !self->members)
        gp_engine_close(chosen);
    return status || (self->members && (self->pool = pool_create(threads))) ? status : fail_no_memory(error);
}

void workers_close(search_workers *self) {
    pool_free(self->pool);
    for (int i = 0; i < self->member_count; i++)
        gp_engine_close(self->members[i].engine);
    free(self->members);
}

/* Each thread watches the clock. Only the first is the caller's own, and may call back. */
static bool may_proceed(const gpfit_progress *fit, void *context) {
    const search_worker *member = context;
    search_workers *workers = member->workers;
    gpfit_progress progress = {.size = sizeof progress,
                               .stage = "find-kernel",
                               .done = workers->fits,
                               .total = workers->max_fits,
                               .evaluations = workers->evaluations + (fit ? fit->evaluations : 0),
                               .best = workers->best,
                               .seconds = machine_seconds() - workers->started};
    if (progress.seconds >= workers->max_seconds)
        workers->halt = HALT_TIME;
    else if (member == workers->members && workers->options.progress && !workers->halt &&
             !workers->options.progress(&progress, workers->options.context))
        workers->halt = HALT_CALLER;
    return !workers->halt;
}

static void fit_one(void *context, size_t index, int worker) {
    const worker_job *job = context;
    search_workers *workers = job->workers;
    search_worker *member = &workers->members[worker];
    bool is_very_first = index == 0 && isnan(workers->best) && job->effort == FIT_ROUGHLY;
    if (member->error.status || (!may_proceed(NULL, member) && !is_very_first))
        return;
    gpfit_options watch = {.size = sizeof watch, .progress = may_proceed, .context = member};
    gpfit_error error = GPFIT_INIT(gpfit_error);
    candidate *next = &job->candidates[index];
    gpfit_status status = candidate_fit(next, workers->ground, job->effort, member->engine, &watch, &error);
    workers->fits++;
    workers->evaluations += next->evaluations;
    if (status && status != GPFIT_INTERRUPTED)
        *(status == GPFIT_FAILED ? &member->failed_fit : &member->error) = error;
}

gpfit_status workers_fit(search_workers *self, candidate *candidates, size_t count, candidate_effort effort,
                         gpfit_error *error) {
    size_t allowed =
        self->max_fits && self->max_fits - self->fits < count ? self->max_fits - self->fits : count;
    pool_run(self->pool, allowed, fit_one, &(worker_job){self, candidates, effort});
    if (allowed < count && !self->halt)
        self->halt = HALT_FITS;
    bool any_fitted = false;
    for (size_t i = 0; i < count; i++)
        any_fitted |= isfinite(candidates[i].cost);
    for (int i = 0; i < self->member_count; i++) {
        search_worker *member = &self->members[i];
        const gpfit_error *cause = member->error.status || any_fitted ? &member->error : &member->failed_fit;
        if (cause->status)
            return fail_with(error, cause->status, "%s", cause->message);
        member->failed_fit.status = GPFIT_OK;
    }
    return GPFIT_OK;
}
