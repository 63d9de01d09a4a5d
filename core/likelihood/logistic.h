/* What the families share whose density is p^events (1 - p)^failures, with logit p = f - origin. */
#ifndef GPFIT_CORE_LOGISTIC_H
#define GPFIT_CORE_LOGISTIC_H

#include "core/likelihood/propagation.h"

/* Without a constant. Its by_own is by the failures. */
row_density logistic_density(double events, double failures, double origin);
density_terms logistic_terms(const row_density *self, double f);

row_density logistic_trial(bool outcome); /* the same for one trial, and faster */

/* The mean of p, or for `outcome` false of 1 - p. */
double logistic_chance(latent_belief latent, bool outcome);

/* P(p < B), where B is beta with these shapes. */
double logistic_below_beta(latent_belief latent, double a, double b);

/* A family's operations, for a row of one trial. */
row_density trial_density(const family_row *row);
own_prediction trial_summary(const family_row *row, latent_belief latent, double z);
double trial_normal_score(const family_row *row, latent_belief latent, double within);

#endif
