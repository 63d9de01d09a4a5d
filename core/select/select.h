/* Choosing the model of a config that has no kernel. docs/default-model.md describes what is tried. */
#ifndef GPFIT_CORE_SELECT_H
#define GPFIT_CORE_SELECT_H

#include "core/model/model.h"

/* Whether a fit of it chooses. */
bool model_is_open(const gpfit_model *model);

/* Replaces such a model by the fitted members that it chooses, with their warnings. After a failure it is as
 * it was. */
gpfit_status model_choose(gpfit_model *model, const gpfit_options *options, gpfit_error *error);

/* model_fit_many, but those that are open are chosen for, in turn. All must have been lent the engine. */
gpfit_status model_choose_many(gpfit_model *const *models, gpfit_error *errors, size_t count,
                               gp_engine *engine, const gpfit_options *options, gpfit_error *error);

#endif
