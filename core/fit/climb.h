/* One start of one task, climbing from its first values to an optimum. */
#ifndef GPFIT_CORE_CLIMB_H
#define GPFIT_CORE_CLIMB_H

#include "core/fit/coordinates.h"
#include "core/fit/fit.h"
#include "core/fit/minimizer.h"

enum {
    CLIMB_CORRECTIONS = 30,                    /* pairs of vectors that its optimizer keeps */
    CLIMB_VECTORS = 2 * CLIMB_CORRECTIONS + 24 /* about all that it holds, each [parameter_count] */
};

typedef struct {
    fit_task *task;
    size_t dataset, start;
    coordinate_map map;
    minimizer *search;
    double jitter, mean_diagonal;
    size_t trace_capacity;
    double *values, *gradient, *posterior_gradient, *point; /* each [parameter_count] */
} climb;

/* False without memory. Free it either way. */
bool climb_begin(climb *self, fit_task *task, size_t dataset, size_t start, size_t input_count);
void climb_free(climb *self);

/* What to evaluate next. */
backend_evaluation climb_request(const climb *self);

/* Takes the answer, and keeps it in the task's result if it is the best yet. False without memory. */
bool climb_advance(climb *self, const backend_evaluation *evaluation);

static inline bool climb_finished(const climb *self) {
    return self->task->result.starts[self->start].stop != FIT_NOT_RUN;
}

#endif
