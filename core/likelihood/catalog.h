/* The families, for the files of this folder alone. */
#ifndef GPFIT_CORE_LIKELIHOOD_CATALOG_H
#define GPFIT_CORE_LIKELIHOOD_CATALOG_H

#include "core/likelihood/family.h"

extern const family gaussian_family, student_t_family, bernoulli_family, poisson_family, binomial_family,
    negative_binomial_family, categorical_family;

#endif
