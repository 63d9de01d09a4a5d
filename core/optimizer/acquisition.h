/* Acquisition functions of a normal predicted_cost about a value to be minimized. All are logarithms, so that
 * they add up with the log probabilities of constraints, and keep a gradient where they vanish. */
#ifndef GPFIT_OPTIMIZER_ACQUISITION_H
#define GPFIT_OPTIMIZER_ACQUISITION_H

typedef struct {
    double value, by_mean, by_variance;
} acquisition_term;

/* log E[max(best - f, 0)] */
acquisition_term acquisition_log_improvement(double mean, double variance, double best);

/* log E[max(reach - |f|, 0)] */
acquisition_term acquisition_log_closeness(double mean, double variance, double reach);

/* log(1 - sqrt(noise / (variance + noise))): the share of the deviation that one noisy result removes. */
acquisition_term acquisition_log_learning(double variance, double noise);

/* A rising function of best - (mean - width * sd), which tends to its logarithm where that is positive. */
acquisition_term acquisition_log_bound(double mean, double variance, double best, double width);

/* log P(low <= f <= high); one limit may be infinite. */
acquisition_term acquisition_log_probability(double mean, double variance, double low, double high);

#endif
