/* How alike the classes are, by where their rows lie. */
#include <math.h>
#include <stdlib.h>

#include "core/base/memory.h"
#include "core/data/graph.h"

enum { MOST_LABELS_COMPARED = 32 };

/* Adds one coordinate's squared distances between the classes' means, in its own deviations. It is an input,
 * or whether that has a given label. */
static void add_distances(double *distances, size_t classes, const dataset *rows, size_t input,
                          double label) {
    double means[MOST_CLASSES] = {0}, counts[MOST_CLASSES] = {0}, mean = 0, squares = 0;
    for (size_t row = 0; row < rows->rows; row++) {
        double x = rows->inputs[row * rows->input_count + input];
        x = isnan(label) ? x : x == label;
        size_t k = (size_t)rows->target[row];
        means[k] += (x - means[k]) / ++counts[k];
        double step = x - mean;
        mean += step / (double)(row + 1);
        squares += step * (x - mean);
    }
    for (size_t k = 0; k < classes; k++)
        means[k] = counts[k] > 0 ? means[k] : mean;
    double variance = isnan(label) ? squares / (double)rows->rows : 0.5;
    for (size_t i = 0; isnormal(variance) && i < classes * classes; i++)
        distances[i] += pow(means[i / classes] - means[i % classes], 2) / variance;
}

bool encoder_learn_splits(encoder *self, const dataset *rows) {
    if (graph_family(self)->most_classes <= 2)
        return true;
    size_t classes = self->classes->count;
    free(self->splits.sides);
    self->splits = (class_splits){classes, calloc(classes, classes)};
    double *distances = zeros_create(classes, classes);
    bool done = distances && self->splits.sides;
    for (size_t input = 0; done && input < rows->input_count; input++) {
        char *const *labels;
        size_t count = 0;
        if (!self->inputs[input].described.as_labels || !encoder_input_labels(self, input, &labels, &count))
            add_distances(distances, classes, rows, input, NAN);
        for (size_t label = 0; count <= MOST_LABELS_COMPARED && label < count; label++)
            add_distances(distances, classes, rows, input, (double)label);
    }
    if (done)
        splits_join_nearest(&self->splits, distances);
    free(distances);
    return done;
}

class_splits encoder_splits(const encoder *self) {
    return self->splits;
}
