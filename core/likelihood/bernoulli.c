/* One of two classes. f is the log odds of the second. */
#include "core/likelihood/catalog.h"
#include "core/likelihood/logistic.h"

const family bernoulli_family = {.name = "bernoulli",
                                 .support = SUPPORT_CLASSES,
                                 .link = LINK_LOGIT,
                                 .most_classes = 2,
                                 .sites = &expectation_propagation,
                                 .summary = trial_summary,
                                 .log_predictive = density_log_predictive,
                                 .normal_score = trial_normal_score,
                                 .density = trial_density};
