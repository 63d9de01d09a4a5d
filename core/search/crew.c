#include "core/search/crew.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/error.h"
#include "core/base/options.h"
#include "kernels/machine.h"

typedef struct crew_member {
    crew *team;
    backend *engine;
    gpfit_error error;  /* one that ends the search, such as a bad config */
    gpfit_error mishap; /* a fit that failed, which matters only if all of them do */
} crew_member;

typedef struct {
    crew *team;
    candidate *candidates;
    candidate_effort effort;
} crew_job;

gpfit_status crew_open(crew *self, backend_workload workload, gpfit_error *error) {
    backend *chosen;
    gpfit_status status = options_open_backend(&chosen, &self->options, workload, error);
    if (status)
        return status;
    bool is_cpu = strcmp(chosen->name, "cpu") == 0;
    int threads = is_cpu ? chosen->threads : 1;
    self->members = calloc((size_t)threads, sizeof *self->members);
    self->pool = pool_create(threads);
    if (is_cpu || !self->members)
        backend_close(chosen);
    else
        self->members[0].engine = chosen;
    if (!self->members)
        return fail_no_memory(error);
    self->member_count = threads;
    gpfit_options alone = {.size = sizeof alone, .backend = GPFIT_BACKEND_CPU, .threads = 1};
    for (int i = 0; !status && i < threads; i++) {
        self->members[i].team = self;
        if (is_cpu)
            status = options_open_backend(&self->members[i].engine, &alone, workload, error);
    }
    return status || self->pool ? status : fail_no_memory(error);
}

void crew_close(crew *self) {
    pool_free(self->pool);
    for (int i = 0; i < self->member_count; i++)
        backend_close(self->members[i].engine);
    free(self->members);
}

/* Each thread watches the clock. Only the first is the caller's own, and may call back. */
static bool may_proceed(const gpfit_progress *fit, void *context) {
    const crew_member *member = context;
    crew *team = member->team;
    gpfit_progress progress = {.size = sizeof progress,
                               .stage = "find-kernel",
                               .done = team->fits,
                               .total = team->max_fits,
                               .evaluations = team->evaluations + (fit ? fit->evaluations : 0),
                               .best = team->best,
                               .seconds = machine_seconds() - team->started};
    if (progress.seconds >= team->max_seconds)
        team->halt = HALT_TIME;
    else if (member == team->members && team->options.progress && !team->halt &&
             !team->options.progress(&progress, team->options.context))
        team->halt = HALT_CALLER;
    return !team->halt;
}

static void fit_one(void *context, size_t index, int worker) {
    const crew_job *job = context;
    crew *team = job->team;
    crew_member *member = &team->members[worker];
    bool is_very_first = index == 0 && isnan(team->best) && job->effort == FIT_ROUGHLY;
    if (member->error.status || (!may_proceed(NULL, member) && !is_very_first))
        return;
    gpfit_options watch = {.size = sizeof watch, .progress = may_proceed, .context = member};
    gpfit_error error = GPFIT_INIT(gpfit_error);
    candidate *next = &job->candidates[index];
    gpfit_status status = candidate_fit(next, team->ground, job->effort, member->engine, &watch, &error);
    team->fits++;
    team->evaluations += next->evaluations;
    if (status && status != GPFIT_INTERRUPTED)
        *(status == GPFIT_FAILED ? &member->mishap : &member->error) = error;
}

gpfit_status crew_fit(crew *self, candidate *candidates, size_t count, candidate_effort effort,
                      gpfit_error *error) {
    size_t allowed =
        self->max_fits && self->max_fits - self->fits < count ? self->max_fits - self->fits : count;
    pool_run(self->pool, allowed, fit_one, &(crew_job){self, candidates, effort});
    if (allowed < count && !self->halt)
        self->halt = HALT_FITS;
    bool any_fitted = false;
    for (size_t i = 0; i < count; i++)
        any_fitted |= isfinite(candidates[i].cost);
    for (int i = 0; i < self->member_count; i++) {
        crew_member *member = &self->members[i];
        const gpfit_error *cause = member->error.status || any_fitted ? &member->error : &member->mishap;
        if (cause->status)
            return fail_with(error, cause->status, "%s", cause->message);
        member->mishap.status = GPFIT_OK;
    }
    return GPFIT_OK;
}
