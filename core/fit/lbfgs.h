/* The limited-memory BFGS model of a function, and a step that lowers it within bounds. Use minimizer.h. */
#ifndef GPFIT_CORE_LBFGS_H
#define GPFIT_CORE_LBFGS_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    size_t dimension, memory, pairs;
    double diagonal;          /* the curvature in directions that no step has explored */
    double *changes, *steps;  /* [dimension][memory]: of the gradient and of the point, oldest first */
    double *bends;            /* [memory] each step times its change */
    double *system, *weights; /* [2 memory]^2 and [2 memory] */
    double *trial;            /* [dimension] */
    bool *is_held;            /* [dimension] */
} lbfgs_model;

/* False without memory. Free it either way. */
bool lbfgs_create(lbfgs_model *self, size_t dimension, size_t memory);
void lbfgs_free(lbfgs_model *self);

/* Back to the same curvature in every direction. */
void lbfgs_forget(lbfgs_model *self, double diagonal);

/* Learns from a step and the gradient's change over it, unless the function bent downwards. */
void lbfgs_learn(lbfgs_model *self, const double *step, const double *change);

/* A step between `least` <= 0 and `most` >= 0 that lowers the model. False if it finds none. */
bool lbfgs_step(double *step, lbfgs_model *self, const double *gradient, const double *least,
                const double *most);

#endif
