/* Expectation propagation (Minka 2001), for any family with a log-concave density. */
#ifndef GPFIT_CORE_PROPAGATION_H
#define GPFIT_CORE_PROPAGATION_H

#include "core/likelihood/quadrature.h"

extern const site_rules expectation_propagation;

#endif
