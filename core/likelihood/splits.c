#include "core/likelihood/splits.h"

#include "core/likelihood/logistic.h"

/* Ward's linkage, with each class as one point. It favours even groups, and so short paths. A group goes by
 * its first class. */
void splits_join_nearest(class_splits *self, double *distances) {
    size_t count = self->classes, group[MOST_CLASSES];
    double size[MOST_CLASSES] = {0};
    for (size_t k = 0; k < count; k++)
        size[group[k] = k] = 1;
    for (size_t split = count - 1; split-- > 0;) {
        size_t a = 0, b = 0;
        for (size_t i = 0; i < count; i++)
            for (size_t j = i + 1; group[i] == i && j < count; j++)
                if (group[j] == j && (a == b || distances[i * count + j] < distances[a * count + b])) {
                    a = i;
                    b = j;
                }
        double between = distances[a * count + b];
        for (size_t k = 0; k < count; k++) {
            self->sides[split * count + k] = (signed char)((group[k] == b) - (group[k] == a));
            group[k] = group[k] == b ? a : group[k];
            distances[a * count + k] = distances[k * count + a] =
                ((size[a] + size[k]) * distances[a * count + k] +
                 (size[b] + size[k]) * distances[b * count + k] - size[k] * between) /
                (size[a] + size[b] + size[k]);
        }
        size[a] += size[b];
    }
}

/* Each split must divide exactly one of the groups that the earlier ones leave. */
bool splits_form_tree(const class_splits *self) {
    size_t group[MOST_CLASSES] = {0};
    for (size_t split = 0; split + 1 < self->classes; split++) {
        size_t divided = MOST_CLASSES, sizes[3] = {0};
        for (size_t k = 0; k < self->classes; k++)
            divided = splits_side(self, split, k) ? group[k] : divided;
        for (size_t k = 0; k < self->classes; k++) {
            int side = splits_side(self, split, k);
            if (side < -1 || side > 1 || (side != 0) != (group[k] == divided))
                return false;
            sizes[side + 1]++;
            group[k] = side > 0 ? split + 1 : group[k];
        }
        if (!sizes[0] || !sizes[2])
            return false;
    }
    return true;
}

double splits_log_probability(const class_splits *self, size_t class_index, const latent_belief *latent) {
    double sum = 0;
    for (size_t split = 0; split + 1 < self->classes; split++) {
        int side = splits_side(self, split, class_index);
        row_density density = logistic_trial(side > 0);
        sum += side ? density_tilt(&density, latent[split]).log_mass : 0;
    }
    return sum;
}

void splits_probabilities(double *probabilities, const class_splits *self, const latent_belief *latent) {
    for (size_t k = 0; k < self->classes; k++)
        probabilities[k] = 1;
    for (size_t split = 0; split + 1 < self->classes; split++) {
        int rarer = latent[split].mean < 0 ? 1 : -1;
        double rare = logistic_chance(latent[split], rarer > 0);
        for (size_t k = 0; k < self->classes; k++) {
            int side = splits_side(self, split, k);
            probabilities[k] *= side == rarer ? rare : side ? 1 - rare : 1;
        }
    }
}
