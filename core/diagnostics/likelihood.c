/* Whether the likelihood suits the target, by the leave-one-out predictions. */
#include <gsl/gsl_statistics_double.h>
#include <math.h>

#include "core/diagnostics/diagnostics.h"

enum { LEAST_ROWS = 20 };

static const double NEGATIVE_SHARE = 0.25; /* of the rows, with an interval that reaches below -1/2 */
static const double BEYOND_CHANCE = 4;     /* standard errors */
static const double LEAST_DISPERSION = 1.5;
static const double LITTLE_SKILL = 0.5; /* of the deviation of the counts */

static void check_gaussian_counts(warning_list *list, const char *target, const gpfit_leave_one_out *scores) {
    size_t negative = 0;
    for (size_t i = 0; i < scores->rows; i++)
        negative += scores->lower[i] < -0.5;
    if ((double)negative <= NEGATIVE_SHARE * (double)scores->rows)
        return;
    const family *counts = family_for(SUPPORT_COUNTS, 0);
    if (scores->rmse * scores->rmse > LEAST_DISPERSION * gsl_stats_mean(scores->actual, 1, scores->rows))
        counts = family_wider(counts);
    warning_add(list,
                "target %s holds counts, but the intervals of %zu rows reach below 0: try likelihood: %s",
                target, negative, counts->name);
    warning_calls_for(list, (finding){.kind = FINDING_SCALE});
}

/* Normal scores have a mean square of 1, or less where counts are small. A short lengthscale can stand in for
 * the scatter, and then they do; but the fit then predicts the rows little better than their mean. */
static void check_dispersion(warning_list *list, const char *target, const gpfit_leave_one_out *scores) {
    const family *narrow = family_for(SUPPORT_COUNTS, 0);
    double rows = (double)scores->rows, squares = 0, misses = 0, expected = 0;
    for (size_t i = 0; i < scores->rows; i++) {
        squares += scores->z[i] * scores->z[i] / rows;
        misses += pow(scores->actual[i] - scores->mean[i], 2);
        expected += scores->mean[i];
    }
    double variance = gsl_stats_variance(scores->actual, 1, scores->rows),
           chance = 1 + BEYOND_CHANCE * sqrt(2 / rows);
    if (squares > fmax(LEAST_DISPERSION, chance))
        warning_add(list,
                    "the counts of %s scatter %.1f times as widely as likelihood: %s allows, so its "
                    "intervals are too "
                    "narrow: check data.exposure, or try likelihood: %s",
                    target, sqrt(squares), narrow->name, family_wider(narrow)->name);
    else if (misses > fmax(2, chance) * expected && scores->rmse > LITTLE_SKILL * sqrt(variance))
        warning_add(
            list,
            "the counts of %s scatter more widely than likelihood: %s allows, and a short lengthscale may "
            "stand in for that noise: try likelihood: %s",
            target, narrow->name, family_wider(narrow)->name);
}

static void check_classifier(warning_list *list, const char *target, const gpfit_leave_one_out *scores) {
    double share = 0;
    for (size_t i = 0; i < scores->rows; i++)
        share += scores->actual[i];
    share /= (double)scores->rows;
    if (share > 0 && share < 1 && scores->nlpd >= -share * log(share) - (1 - share) * log1p(-share))
        warning_add(list,
                    "the fit predicts %s no better than the classes' overall shares do: check data.inputs, "
                    "or try data.log",
                    target);
}

void warn_about_likelihood(warning_list *list, gpfit_model *model) {
    const definition *source = model->definition;
    const family *likelihood = source->spec.likelihood;
    bool has_counts =
        !likelihood->sites && !source->rows.outputs && target_kind_of(source, 0) == TARGET_COUNTS;

    if (source->rows.data.rows < LEAST_ROWS ||
        !(has_counts || likelihood == family_for(SUPPORT_COUNTS, 0) || likelihood->most_classes == 2))
        return;
    gpfit_leave_one_out scores = GPFIT_INIT(gpfit_leave_one_out);
    gpfit_status status = gpfit_model_leave_one_out(model, &scores, NULL);
    list->failed |= status == GPFIT_NO_MEMORY;
    if (!status)
        (has_counts ? check_gaussian_counts
         : likelihood->support == SUPPORT_COUNTS
             ? check_dispersion
             : check_classifier)(list, encoder_target_at(source->encoder, 0)->name, &scores);
}
