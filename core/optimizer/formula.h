/* A feature that is made of settings alone, and so is known before a trial is run.
 *
 * It reads numbers[setting_count], as setting_number gives them. Its value is NaN if it is empty, and
 * infinite if it has none, as with the logarithm of 0. Outside `fill`, a sum passes over its empty terms: an
 * ingredient that is inactive adds nothing to a total. */
#ifndef GPFIT_OPTIMIZER_FORMULA_H
#define GPFIT_OPTIMIZER_FORMULA_H

#include "core/config/data_spec.h"
#include "core/config/space.h"

typedef struct formula formula;

/* *compiled is NULL if `name` is no feature, or if it needs a measurement. */
gpfit_status formula_compile(const formula **compiled, arena *memory, const data_spec *data,
                             const search_space *space, const char *name, gpfit_error *error);

double formula_value(const formula *self, const double *numbers);

/* Adds weight times the derivatives to gradient[setting_count]. */
void formula_add_gradient(const formula *self, const double *numbers, double weight, double *gradient);

/* In the settings that it reads as numbers. */
bool formula_is_linear(const formula *self);

/* Marks the settings that it reads as numbers, and those that it compares with a label. */
void formula_mark_settings(const formula *self, bool *as_number, bool *as_label);

#endif
