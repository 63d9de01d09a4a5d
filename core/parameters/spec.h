/* What a config says of one parameter, before the data are known. */
#ifndef GPFIT_CORE_PARAMETER_SPEC_H
#define GPFIT_CORE_PARAMETER_SPEC_H

#include "core/config/document.h"
#include "core/parameters/parameters.h"

/* Each node is NULL if not given. */
typedef struct {
    const doc_node *value_node, *bounds_node, *prior_node, *fixed_node;
    double value;
    double low, high; /* NaN for the default */
    prior belief;
    bool value_is_own, bounds_are_own, prior_is_own;
    bool value_is_deviation;   /* it was written as noise.sd, and has been squared */
    const doc_node *time_node; /* a value or bound that is written as a date or a duration */
    bool fixed;
} parameter_spec;

/* Which parameter a layer is read for: item `index`, where a list must have `count` of them. */
typedef struct {
    parameter_kind kind;
    size_t index, count;
    const char *key; /* if that is not the name of its kind */
} parameter_slot;

static inline const char *parameter_slot_key(parameter_slot slot) {
    return slot.key ? slot.key : parameter_kind_name(slot.kind);
}

/* Reads what the parameter itself says, and takes the rest from its kind's entry in `defaults`. Each is a
 * number, list, `auto`, mapping or NULL. Bounds and priors from `defaults` keep the units they have there. */
gpfit_status parameter_spec_read(parameter_spec *spec, const doc_node *own, const doc_node *defaults,
                                 parameter_slot slot, gpfit_error *error);

/* Checks every entry of `defaults`, whether or not a parameter will use it. */
gpfit_status parameter_defaults_check(const doc_node *defaults, gpfit_error *error);

#endif
