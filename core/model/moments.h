/* One member's belief about new rows, on its modelled scale. */
#ifndef GPFIT_CORE_MOMENTS_H
#define GPFIT_CORE_MOMENTS_H

#include "core/model/model.h"

/* moments[data->rows][functions], from a posterior with the member's parameters. `data` is all of `rows`, or
 * with a NULL `rows` any that have no gaps. The noise includes data->known_noise. With `means_alone` the
 * variances may be left at 0. If the posterior is the member's own, they allow for the uncertainty of its
 * parameters. */
gpfit_status member_moments(latent_moments *moments, gpfit_model *member, gp_posterior *posterior,
                            const dataset *data, const encoded_rows *rows, bool means_alone,
                            gpfit_error *error);

/* Sets the mean and variance in moments[functions] to those over the values that a row's gaps may have. */
gpfit_status member_average_over_gaps(latent_moments *moments, const gpfit_model *member,
                                      gp_posterior *posterior, const encoded_rows *rows, size_t row,
                                      gpfit_error *error);

#endif
