/* What a config says of one parameter, before the data are known. */
#ifndef GPFIT_CORE_PARAMETER_SPEC_H
#define GPFIT_CORE_PARAMETER_SPEC_H

#include "core/config/document.h"
#include "core/parameters/parameters.h"

/* A number is in own units if its layer, or one before it, said so. Each node is NULL if not given. */
typedef struct {
    const doc_node *value_node, *bounds_node, *prior_node;
    double value;
    double low, high; /* NaN for the default */
    prior belief;
    bool value_is_own, bounds_are_own, prior_is_own;
    bool own_units; /* what the last layer that spoke of units said */
    bool fixed;
} parameter_spec;

/* Which parameter a layer is read for: item `index`, where a list must have `count` of them. */
typedef struct {
    parameter_kind kind;
    size_t index, count;
} parameter_slot;

/* Lays a number, list, `auto` or mapping, which may be NULL, over a spec that starts as all zeros. */
gpfit_status parameter_spec_apply(parameter_spec *spec, const doc_node *layer, parameter_slot slot,
                                  gpfit_error *error);

/* Checks every entry of `defaults`, whether or not a parameter will use it. */
gpfit_status parameter_defaults_check(const doc_node *defaults, gpfit_error *error);

#endif
