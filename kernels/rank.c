#include "kernels/rank.h"

#include <stdlib.h>

#include "kernels/cpu/panels.h"

bool rank_factor_init(rank_factor *self, size_t rows, size_t most) {
    size_t order = round_up(rows, RANK_STRIP);
    *self = (rank_factor){rows, order, most, .pivots = calloc(most + RANK_CANDIDATES, sizeof *self->pivots),
                          .weights = doubles_create(4 * order + most)};
    if (!self->pivots || !self->weights)
        return false;
    self->left = self->weights + order;
    self->alpha = self->left + order;
    self->precision = self->alpha + order;
    self->beta = self->precision + order;
    return true;
}

void rank_factor_release(rank_factor *self) {
    free(self->pivots);
    free(self->weights);
}
