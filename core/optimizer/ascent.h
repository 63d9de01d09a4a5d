/* Spectral projected gradient ascent, for climbing within known constraints, which L-BFGS cannot do. The
 * caller projects and scores each trial position, so many ascents can advance in step. */
#ifndef GPFIT_OPTIMIZER_ASCENT_H
#define GPFIT_OPTIMIZER_ASCENT_H

#include <stdbool.h>

#include "core/base/memory.h"

enum { ASCENT_MEMORY = 5 };

typedef struct {
    size_t width, trials;
    double *trial;               /* [width]: to be projected in place, and scored */
    double *position, *gradient; /* where it stands */
    double *best, best_score;
    double length, recent[ASCENT_MEMORY];
    bool is_running;
} ascent;

bool ascent_allocate(ascent *self, arena *memory, size_t width);
void ascent_start(ascent *self, const double *position);

/* A score that is not finite shortens the step. The gradient is 0 for settings that are held. */
void ascent_tell(ascent *self, double score, const double *gradient);

#endif
