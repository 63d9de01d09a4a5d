#ifndef GPFIT_CORE_STARTS_H
#define GPFIT_CORE_STARTS_H

#include "core/fit/fit.h"

/* values[parameter_count] for one of a task's starts. They depend on nothing but the task and `start`. */
void start_values(double *values, const fit_task *task, size_t start);

#endif
