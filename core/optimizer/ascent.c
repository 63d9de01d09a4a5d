#include "core/optimizer/ascent.h"

#include <math.h>
#include <string.h>

enum { MOST_TRIALS = 50 };
static const double FIRST_STEP = 0.03, LONGEST_STEP = 2, SHORTEST_STEP = 2e-5; /* in positions */

bool ascent_allocate(ascent *self, arena *memory, size_t width) {
    double *block = arena_allocate(memory, 4 * width, sizeof *block);
    if (block)
        *self = (ascent){width, 0, block, block + width, block + 2 * width, .best = block + 3 * width};
    return block;
}

void ascent_start(ascent *self, const double *position) {
    memcpy(self->trial, position, self->width * sizeof *position);
    memcpy(self->position, position, self->width * sizeof *position);
    memcpy(self->best, position, self->width * sizeof *position);
    self->trials = 0;
    self->best_score = -INFINITY;
    self->is_running = true;
}

/* A trial need only beat the worst of the last few, as the lengths of Barzilai and Borwein require. */
static bool is_accepted(const ascent *self, double score) {
    double worst = self->trials ? INFINITY : -INFINITY;
    for (size_t k = 0; self->trials && k < ASCENT_MEMORY; k++)
        worst = fmin(worst, self->recent[k]);
    return isfinite(score) && score > worst;
}

void ascent_tell(ascent *self, double score, const double *gradient) {
    size_t width = self->width, row = width * sizeof(double);
    bool is_first = self->trials == 0, accepted = is_accepted(self, score);
    double moved = 0, bend = 0, steepness = 0;
    for (size_t i = 0; i < width; i++) {
        double step = self->trial[i] - self->position[i];
        moved += step * step;
        bend += accepted ? step * (self->gradient[i] - gradient[i]) : 0;
        steepness += accepted ? gradient[i] * gradient[i] : 0;
    }
    steepness = sqrt(steepness);
    if (accepted) {
        double length = is_first ? FIRST_STEP / steepness : bend > 0 ? moved / bend : 4 * self->length;
        self->length = fmin(length, LONGEST_STEP / steepness);
        memcpy(self->position, self->trial, row);
        memcpy(self->gradient, gradient, row);
        for (size_t k = ASCENT_MEMORY; k-- > 0;)
            self->recent[k] = is_first || k == 0 ? score : self->recent[k - 1];
    } else {
        self->length /= 4;
    }
    if (accepted && score > self->best_score) {
        self->best_score = score;
        memcpy(self->best, self->trial, row);
    }
    self->is_running = ++self->trials < MOST_TRIALS && isfinite(self->length) &&
                       (is_first ? accepted : moved > SHORTEST_STEP * SHORTEST_STEP);
    for (size_t i = 0; self->is_running && i < width; i++)
        self->trial[i] = self->position[i] + self->length * self->gradient[i];
}
