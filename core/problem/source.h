/* The steps of building a problem, and what passes between them. */
#ifndef GPFIT_CORE_PROBLEM_SOURCE_H
#define GPFIT_CORE_PROBLEM_SOURCE_H

#include "core/parameters/spec.h"
#include "core/problem/problem.h"

typedef struct parameter_source {
    parameter_spec spec;
    /* A scale: whether it is the one in its term that carries the target's variance, and the share of
     * that variance (or of 1) that falls to it among the children of the sums above. */
    bool carries_variance;
    double share;
} parameter_source;

/* Builds the tree, the nodes and the parameters, as far as the config alone decides them, and adds
 * the leaves' inputs to the encoder. problem_restart then completes the parameters. */
gpfit_status problem_build_kernel(problem *self, gpfit_error *error);

/* Adds a parameter, from `defaults` and then `layer`. `name` is NULL if there was no memory for it. */
gpfit_status problem_add_parameter(problem *self, const char *name, const doc_node *layer,
                                   parameter_slot slot, gpfit_error *error);

#endif
