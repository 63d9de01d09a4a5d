/* A first guess at a coregion's matrix. Labels need not share their inputs, so each label's nearest row
 * stands in for it at some anchor rows, and the leading components of those values give the loadings.
 * Negating a label's targets negates its loadings. */
#include <math.h>
#include <stdlib.h>

#include "core/definition/guess.h"
#include "core/signal/rows.h"

enum { ANCHORS = 256, MOST_SCANNED = 20000, POWER_STEPS = 40 };
static const double SHARED = 0.7; /* of a component's variance: the rest is left to `own`, to start inside */
static const double LEAST_VARIANCE = 0.02;

static double squared_distance(const data_survey *survey, size_t a, size_t b) {
    size_t width = survey->data->input_count;
    double sum = 0;
    for (size_t k = 0; k < width; k++) {
        double step = survey->data->inputs[a * width + k] - survey->data->inputs[b * width + k];
        sum += survey->inputs[k].deviation > 0 ? pow(step / survey->inputs[k].deviation, 2)
                                               : 0; /* labels have none */
    }
    return sum;
}

static double deviation_of(const data_survey *survey, const kernel_node *leaf, size_t label) {
    const encoder *coder = survey->owner->encoder;
    if (leaf->inputs[0] != encoder_output_input(coder))
        return survey->target_deviation;
    return encoder_target_at(coder, label)->deviation / encoder_target_at(coder, label)->spread;
}

/* values[anchors][labels], about each label's mean and in its target's deviations. nearest[labels] is
 * scratch. */
static bool tabulate(double *values, double *nearest, const data_survey *survey, const kernel_node *leaf,
                     size_t anchors) {
    const dataset *data = survey->data;
    size_t labels = leaf->label_count, scanned = data->rows < MOST_SCANNED ? data->rows : MOST_SCANNED;
    size_t *order = rows_shuffle(data, survey->owner->fit.seed);
    if (!order)
        return false;
    for (size_t a = 0; a < anchors; a++) {
        for (size_t label = 0; label < labels; label++)
            nearest[label] = INFINITY;
        for (size_t i = 0; i < scanned; i++) {
            size_t row = order[i];
            double code = data->inputs[row * data->input_count + (size_t)leaf->inputs[0]];
            double distance = squared_distance(survey, order[a], row);
            if (code >= 0 && code < (double)labels && distance < nearest[(size_t)code]) {
                nearest[(size_t)code] = distance;
                values[a * labels + (size_t)code] =
                    family_rough_link(survey->owner->spec.likelihood, data->target[row]) /
                    deviation_of(survey, leaf, (size_t)code);
            }
        }
    }
    for (size_t label = 0; label < labels; label++) {
        double mean = 0;
        for (size_t a = 0; a < anchors; a++)
            mean += values[a * labels + label] / (double)anchors;
        for (size_t a = 0; a < anchors; a++)
            values[a * labels + label] -= mean;
    }
    free(order);
    return true;
}

/* Takes the leading component out of values[anchors][labels], by power iteration. Gives its variance. */
static double remove_component(double *direction, double *scores, double *values, size_t anchors,
                               size_t labels, size_t start) {
    double variance = 0;
    for (size_t label = 0; label < labels; label++)
        direction[label] = label == start;
    for (int step = 0; step < POWER_STEPS; step++) {
        double squares = variance = 0;
        for (size_t a = 0; a < anchors; a++) {
            scores[a] = 0;
            for (size_t label = 0; label < labels; label++)
                scores[a] += values[a * labels + label] * direction[label];
            variance += scores[a] * scores[a] / (double)anchors;
        }
        if (variance < 1e-16)
            return 0;
        for (size_t label = 0; label < labels; label++) {
            direction[label] = 0;
            for (size_t a = 0; a < anchors; a++)
                direction[label] += values[a * labels + label] * scores[a];
            squares += direction[label] * direction[label];
        }
        for (size_t label = 0; label < labels; label++)
            direction[label] /= sqrt(squares);
    }
    for (size_t i = 0; i < anchors * labels; i++)
        values[i] -= scores[i / labels] * direction[i % labels];
    return variance;
}

bool survey_tasks(data_survey *survey, const kernel_node *leaf) {
    size_t labels = leaf->label_count, rank = leaf->rank,
           anchors = survey->data->rows < ANCHORS ? survey->data->rows : ANCHORS;
    if (survey->task_leaf == leaf)
        return true;
    free(survey->task_starts);
    survey->task_leaf = leaf;
    double *loadings = survey->task_starts = calloc(labels * (rank + 2 + anchors) + anchors, sizeof(double));
    if (!loadings)
        return false;
    double *own = loadings + labels * rank, *direction = own + labels, *scores = direction + labels,
           *values = scores + anchors;
    if (!tabulate(values, direction, survey, leaf, anchors))
        return false;
    for (size_t i = 0; i < anchors * labels; i++)
        own[i % labels] += values[i] * values[i] / (double)anchors;
    for (size_t j = 0; j < rank; j++) {
        double variance = remove_component(direction, scores, values, anchors, labels, j);
        for (size_t label = 0; label < labels; label++) { /* a column of zeros would have no gradient */
            double loading = sqrt(fmax(SHARED * variance, LEAST_VARIANCE)) * direction[label];
            loadings[label * rank + j] = loading;
            own[label] = fmax(own[label] - loading * loading, LEAST_VARIANCE);
        }
    }
    return true;
}
