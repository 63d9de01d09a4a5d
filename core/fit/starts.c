#include "core/fit/starts.h"

#include <gsl/gsl_randist.h>
#include <math.h>

#include "core/fit/random.h"

/* The value a share of the way through the plausible range. */
static double plausible_value(const parameter *item, double share) {
    double low = item->plausible_low, high = item->plausible_high;
    if (item->kind == PARAMETER_MEAN)
        return low + share * (high - low);
    return low > 0 ? low * pow(high / low, share) : item->start;
}

static void draw_weights(double *weights, size_t count, gsl_rng *random) {
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += weights[i] = gsl_ran_gamma(random, 2, 1);
    for (size_t i = 0; i < count; i++)
        weights[i] /= sum;
}

static void draw_values(double *values, const parameter_set *set, uint64_t seed, size_t start) {
    random_storage storage;
    gsl_rng *random = random_stream(&storage, seed, start);
    /* With many inputs, independent lengthscales always include short ones, which alone decide the
     * distances, so that every start would be alike. Those of one leaf share half of their draw. */
    double shared = 0;
    int node = -1;
    for (size_t i = 0; i < set->count; i++) {
        const parameter *item = &set->items[i];
        if (item->node != node)
            shared = gsl_rng_uniform(random);
        node = item->node;
        double share = gsl_rng_uniform(random);
        size_t alternative = start % (item->alternative_count + 1);
        if (item->fixed)
            continue;
        if (item->kind == PARAMETER_WEIGHT && i == item->group)
            draw_weights(values + i, item->group_size, random);
        else if (item->kind == PARAMETER_LENGTHSCALE)
            values[i] = plausible_value(item, (share + shared) / 2);
        else if (alternative > 0)
            values[i] = item->alternatives[alternative - 1];
        else if (item->kind != PARAMETER_WEIGHT)
            values[i] = plausible_value(item, share);
    }
}

void start_values(double *values, const fit_task *task, size_t start) {
    const parameter_set *set = task->parameters;
    for (size_t i = 0; i < set->count; i++)
        values[i] = set->items[i].start;
    if (start > 0)
        draw_values(values, set, task->seed, start);
    for (size_t i = 0; i < set->count; i++) {
        const parameter *item = &set->items[i];
        if (start == 0 && task->warm && (!item->fixed || task->max_iterations == 0))
            values[i] = task->warm[i];
        if (!item->fixed)
            values[i] = fmin(fmax(values[i], item->low), item->high);
    }
}
