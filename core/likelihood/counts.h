/* What the families of counts share, given their distribution function. f is the log of the expected count.
 */
#ifndef GPFIT_CORE_COUNTS_H
#define GPFIT_CORE_COUNTS_H

#include "core/likelihood/propagation.h"

/* P(count <= k), for k from 0 on. */
typedef double (*count_distribution)(const family_row *row, latent_belief latent, double k);

/* For a count whose variance, given its mean m, is m + excess m^2. */
own_prediction count_summary(count_distribution at_most, const family_row *row, latent_belief latent,
                             double excess, double z);
double count_normal_score(count_distribution at_most, const family_row *row, latent_belief latent,
                          double within);

#endif
