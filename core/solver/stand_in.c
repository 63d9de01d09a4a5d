#include "core/solver/stand_in.h"

#include <stdlib.h>

enum { MOST_ROWS = 12000 };

bool stand_in_is_allowed(const solver_engine *owner, size_t rows) {
    return !owner->sizes.is_forced && !owner->sizes.is_tentative && rows <= MOST_ROWS;
}

static bool open_matrices(stand_in *self, failure *cause) {
    backend *exact = self->owner->exact;
    if (!self->allowed && !(self->allowed = calloc(self->count, sizeof *self->allowed)))
        return failure_no_memory(cause);
    for (size_t i = 0; i < self->count; i++) {
        self->allowed[i] = self->datasets[i];
        if (!stand_in_is_allowed(self->owner, self->datasets[i].rows))
            self->allowed[i].rows = 1;
    }
    self->matrices =
        backend_call(exact, batch_create, exact, self->compiled, self->allowed, self->count, cause);
    return self->matrices != NULL;
}

bool stand_in_evaluate(stand_in *self, backend_evaluation *evaluations, const bool *is_yielded, size_t count,
                       phase_times *phases, failure *cause) {
    size_t yielded = 0;
    for (size_t i = 0; i < count; i++)
        yielded += is_yielded[i];
    if (yielded == 0)
        return true;
    if (!self->matrices && !open_matrices(self, cause))
        return false;
    backend_evaluation *gathered = calloc(yielded, sizeof *gathered);
    if (!gathered)
        return failure_no_memory(cause);
    for (size_t i = 0, k = 0; i < count; i++)
        if (is_yielded[i])
            gathered[k++] = evaluations[i];
    bool done =
        backend_call(self->owner->exact, batch_evaluate, self->matrices, gathered, yielded, phases, cause);
    for (size_t i = 0, k = 0; i < count; i++)
        if (is_yielded[i])
            evaluations[i] = gathered[k++];
    free(gathered);
    return done;
}

void stand_in_release(stand_in *self) {
    backend_call(self->owner->exact, batch_free, self->matrices);
    free(self->allowed);
}
