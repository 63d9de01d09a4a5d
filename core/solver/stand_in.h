/* The hardware, for those of a batch's evaluations that a solver's own method does not suit. */
#ifndef GPFIT_CORE_STAND_IN_H
#define GPFIT_CORE_STAND_IN_H

#include "core/solver/engine.h"

typedef struct {
    const solver_engine *owner;
    const program *compiled;
    const backend_dataset *datasets;
    size_t count;
    backend_dataset *allowed; /* these two are made when it is first needed */
    backend_batch *matrices;
} stand_in;

bool stand_in_is_allowed(const solver_engine *owner, size_t rows);
bool stand_in_evaluate(stand_in *self, backend_evaluation *evaluations, const bool *is_yielded, size_t count,
                       phase_times *phases, failure *cause);
void stand_in_release(stand_in *self);

#endif
