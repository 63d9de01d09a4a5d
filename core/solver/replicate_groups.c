#include "core/solver/replicate_groups.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"

static uint64_t hash_of(const double *row, const bool *is_read, size_t width) {
    uint64_t hash = 0;
    for (size_t k = 0; k < width; k++) {
        uint64_t bits;
        memcpy(&bits, &(double){is_read[k] ? row[k] + 0.0 : 0},
               sizeof bits); /* the sum drops a zero's sign */
        hash = (hash ^ bits ^ bits >> 32) * 0x9E3779B97F4A7C15U;
        hash ^= hash >> 29;
    }
    return hash;
}

static bool are_alike(const double *a, const double *b, const bool *is_read, size_t width) {
    size_t k = 0;
    while (k < width && (!is_read[k] || a[k] == b[k]))
        k++;
    return k == width;
}

bool replicate_groups_find(replicate_groups *groups, const program *compiled, const backend_dataset *data) {
    size_t width = compiled->input_count, count = 0, capacity = 2;
    while (capacity < 2 * data->rows)
        capacity *= 2;
    double *inputs = zeros_create(data->rows, width);
    uint32_t *table = calloc(capacity, sizeof *table); /* one more than a group, or 0 */
    bool *is_read = calloc(width + 1, sizeof *is_read);
    *groups = (replicate_groups){data->rows,
                                 {0, inputs, data->units},
                                 calloc(data->rows + 1, sizeof(uint32_t)),
                                 calloc(data->rows + 1, sizeof(uint32_t))};
    bool done = inputs && table && is_read && groups->group_of && groups->sizes;
    for (size_t i = 0; done && i < compiled->distance_count; i++)
        is_read[compiled->distances[i].input] = is_read[compiled->distances[i].other] = true;
    for (size_t row = 0; done && row < data->rows; row++) {
        const double *own = data->inputs + row * width;
        size_t at = hash_of(own, is_read, width) & (capacity - 1);
        while (table[at] && !are_alike(own, inputs + (table[at] - 1) * width, is_read, width))
            at = (at + 1) & (capacity - 1);
        if (!table[at]) {
            memcpy(inputs + count * width, own, width * sizeof *own);
            table[at] = (uint32_t)++count;
        }
        groups->sizes[groups->group_of[row] = table[at] - 1]++;
    }
    groups->distinct.rows = count;
    free(table);
    free(is_read);
    return done;
}

void replicate_groups_release(replicate_groups *groups) {
    free((double *)groups->distinct.inputs);
    free(groups->group_of);
    free(groups->sizes);
    *groups = (replicate_groups){0};
}

merged_model replicates_merge(const replicate_groups *groups, const backend_model *model, double *storage) {
    size_t count = groups->distinct.rows;
    double *residual = memset(storage, 0, 2 * count * sizeof *storage), *variance = storage + count;
    double sum = (double)(groups->rows - count) * log(2 * M_PI), latest = 1, logarithm = 0;
    for (size_t row = 0; row < groups->rows; row++) {
        size_t group = groups->group_of[row];
        double weight = groups->sizes[group] == 1 ? 1 : 1 / model->variance[row];
        residual[group] += weight * model->residual[row];
        variance[group] += groups->sizes[group] == 1 ? model->variance[row] : weight;
    }
    for (size_t group = 0; group < count; group++) {
        if (groups->sizes[group] == 1)
            continue;
        sum += log(variance[group]);
        variance[group] = 1 / variance[group];
        residual[group] *= variance[group];
    }
    for (size_t row = 0; row < groups->rows; row++) {
        size_t group = groups->group_of[row];
        if (groups->sizes[group] == 1)
            continue;
        if (model->variance[row] != latest)
            logarithm = log(latest = model->variance[row]);
        double left = model->residual[row] - residual[group];
        sum += left * left / latest + logarithm;
    }
    for (size_t group = 0; !isfinite(sum) && group < count; group++)
        residual[group] = 0;
    return (merged_model){
        groups, *model, {model->values, residual, variance}, isfinite(sum) ? -sum / 2 : NAN};
}
