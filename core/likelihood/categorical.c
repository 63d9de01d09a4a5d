/* One of several classes, reached by a few choices between two groups of them: see splits.h. Each choice has
 * a function of its own, which is its log odds, and these operations are those of one choice. */
#include "core/likelihood/catalog.h"
#include "core/likelihood/logistic.h"

const family categorical_family = {.name = "categorical",
                                   .support = SUPPORT_CLASSES,
                                   .link = LINK_LOGIT,
                                   .most_classes = MOST_CLASSES,
                                   .sites = &expectation_propagation,
                                   .summary = trial_summary,
                                   .log_predictive = density_log_predictive,
                                   .normal_score = trial_normal_score,
                                   .density = trial_density};
