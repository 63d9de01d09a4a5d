/* Several classes as a tree of choices between two groups: nested dichotomies (Frank and Kramer 2004).
 *
 * A class's probability is the product of its choices'. So the likelihood is a product over the splits, each
 * of the rows that reach it, and their functions stay independent given the rows. A softmax would couple
 * them, in a matrix of rows times classes. */
#ifndef GPFIT_CORE_SPLITS_H
#define GPFIT_CORE_SPLITS_H

#include "core/likelihood/family.h"

/* All zeros is no tree. Otherwise there is one split fewer than classes, each before those within it. */
typedef struct {
    size_t classes;
    signed char *sides; /* [splits][classes]: 1 where a function's odds are for it, -1 against, or else 0 */
} class_splits;

static inline int splits_side(const class_splits *self, size_t split, size_t class_index) {
    return self->sides[split * self->classes + class_index];
}

/* Fills in the sides by joining the nearest groups, so that each choice is a simple function of the inputs.
 * distances[classes][classes] are squared, and are overwritten. */
void splits_join_nearest(class_splits *self, double *distances);

bool splits_form_tree(const class_splits *self);

/* From the log odds of each split. Only the splits that the class reaches are read. */
double splits_log_probability(const class_splits *self, size_t class_index, const latent_belief *latent);
void splits_probabilities(double *probabilities, const class_splits *self, const latent_belief *latent);

#endif
