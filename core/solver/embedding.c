#include "core/solver/embedding.h"

#include <math.h>
#include <stdlib.h>

#include "core/base/memory.h"
#include "kernels/hash.h"

enum { LABEL_DIMS = 4, FEW_TASKS = 8 };

/* shares[i]: the part of the variance that falls with instruction i, taking each leaf's to be 1. Results are
 * in post-order, so variances pass up in one sweep and shares down in another. */
static void share_variance(double *shares, const program *compiled, const double *constants) {
    double *variances = shares + compiled->instruction_count, total = 0;
    for (size_t i = 0; i < compiled->instruction_count; i++) {
        const program_instruction *step = &compiled->instructions[i];
        variances[i] = step->op != OP_SUM;
        for (int o = 0; step->op != OP_LEAF && o < step->count; o++) {
            const program_operand *operand = &compiled->operands[step->first + o];
            double part = variances[operand->instruction];
            variances[i] = step->op == OP_SUM ? variances[i] + constants[operand->coefficient] * part
                                              : variances[i] * part;
        }
    }
    for (const program_term *term = compiled->terms; term < compiled->terms + compiled->term_count; term++) {
        int last = term->first + term->count - 1;
        total += shares[last] = constants[term->coefficient] * variances[last];
    }
    for (size_t i = compiled->instruction_count; i-- > 0;) {
        const program_instruction *step = &compiled->instructions[i];
        for (int o = 0; step->op != OP_LEAF && o < step->count; o++) {
            const program_operand *operand = &compiled->operands[step->first + o];
            double part = step->op == OP_SUM ? constants[operand->coefficient] *
                                                   variances[operand->instruction] / variances[i]
                                             : 1;
            shares[operand->instruction] = shares[i] * part;
        }
        shares[i] /= total;
    }
}

/* -dk/dq near 0; matern12 has a cusp there, and counts as 1. */
static double initial_slope(profile_kind profile) {
    double slope =
        profile_is_matern(profile) ? matern_coefficient(profile, 1) / 2 - matern_coefficient(profile, 2) : 0;
    return slope > 0 ? slope : 1;
}

/* A distance as a coordinate, whose scale is the weight of its squared difference in q. */
static embedded_input embed_distance(const program_distance *distance, const double *constants) {
    const double *shapes = constants + distance->shapes;
    embedded_input part = {.input = distance->input,
                           .other = distance->other,
                           .is_label = metric_reads_labels(distance->metric),
                           .scale = constants[distance->weight],
                           .period = distance->period == NO_CONSTANT ? 0 : constants[distance->period],
                           .along = 1};
    if (distance->metric == METRIC_DIFFERENCE) { /* 1 - cos(2 t) = 2 sin^2(t) */
        part.period = 2 / part.scale;
        part.scale = 2;
    } else if (distance->metric == METRIC_PROJECTED) {
        part.along = shapes[0];
        part.across = shapes[1];
    } else if (distance->metric == METRIC_OSCILLATOR) {
        part.scale = (pow(M_PI * shapes[0], 2) + shapes[1] * shapes[1]) / 2;
    } else if (metric_is_tabled(distance->metric)) {
        /* The nearest rows hold some of each of a few labels, and other labels' rows tell about this one's.
         */
        int labels = distance->shape_count - 1;
        part.scale = 0;
        for (int label = 0; distance->metric == METRIC_OWN && labels > FEW_TASKS && label < labels; label++)
            part.scale += shapes[label] / (labels * shapes[labels]);
    }
    return part;
}

static void add_part(embedding *map, embedded_input added, double share) {
    embedded_input *part = map->parts;
    while (part < map->parts + map->part_count &&
           (part->input != added.input || part->other != added.other || part->period != added.period ||
            part->across != added.across))
        part++;
    if (part == map->parts + map->part_count) {
        map->parts[map->part_count++] = added;
        part->scale = 0;
        map->dims += added.is_label ? LABEL_DIMS : added.period > 0 ? 2 : 1;
    }
    part->scale += share * added.scale;
    map->is_label[added.input] = added.is_label;
}

static uint64_t hash_numbers(const embedding *map, const double *row) {
    uint64_t hash = 0;
    for (size_t k = 0; k < map->input_count; k++)
        hash = map->is_label[k] ? hash : hash_bytes(hash, &row[k], sizeof *row);
    return hash_scramble(hash + 1);
}

uint64_t hash_with_target(uint64_t hash, double target) {
    float rounded = (float)target;
    return hash_scramble(hash_bytes(hash, &rounded, sizeof rounded));
}

/* Codes follow the order in which labels first appear, so they cannot place them. In a balanced panel, only
 * the target tells one label's rows from another's. */
static bool name_labels(embedded_input *part, const embedding *map, const backend_dataset *data,
                        const double *target) {
    part->names = calloc(data->rows + 1, sizeof *part->names);
    for (size_t i = 0; part->names && i < data->rows; i++) {
        const double *row = data->inputs + i * map->input_count;
        if (row[part->input] >= 0 && row[part->input] < (double)data->rows)
            part->names[(size_t)row[part->input]] += hash_with_target(hash_numbers(map, row), target[i]);
    }
    part->name_count = data->rows;
    return part->names != NULL;
}

bool embedding_create(embedding *map, const program *compiled, const double *values,
                      const backend_dataset *data, const double *target) {
    *map = (embedding){.parts = calloc(compiled->distance_count + 1, sizeof *map->parts),
                       .input_count = compiled->input_count,
                       .is_label = calloc(compiled->input_count + 1, sizeof(bool))};
    double *constants = zeros_create(compiled->constant_count + 2 * compiled->instruction_count, 1);
    bool done = map->parts && map->is_label && constants;
    double *shares = done ? constants + compiled->constant_count : NULL;
    if (done) {
        program_bind(constants, compiled, values, data->units);
        share_variance(shares, compiled, constants);
    }
    for (size_t i = 0; done && i < compiled->instruction_count; i++) {
        const program_instruction *leaf = &compiled->instructions[i];
        for (int d = leaf->first; leaf->op == OP_LEAF && d < leaf->first + leaf->count; d++)
            add_part(map, embed_distance(&compiled->distances[d], constants),
                     shares[i] * initial_slope(leaf->profile));
    }
    free(constants);
    for (embedded_input *part = map->parts; done && part < map->parts + map->part_count; part++) {
        /* In steps of a fifth, so that a small change of the values leaves the neighbours as they are. */
        part->scale = isnormal(part->scale) ? exp2(floor(2 * log2(part->scale) + 0.37) / 4) : 0;
        done = !part->is_label || name_labels(part, map, data, target);
    }
    return done;
}

void embedding_release(embedding *map) {
    for (size_t i = 0; i < map->part_count; i++)
        free(map->parts[i].names);
    free(map->parts);
    free(map->is_label);
}

uint64_t embedding_apply(double *point, const embedding *map, const double *row) {
    uint64_t hash = hash_numbers(map, row);
    for (const embedded_input *part = map->parts; part < map->parts + map->part_count; part++) {
        double x = row[part->input];
        if (part->is_label) {
            bool is_known = x >= 0 && x < (double)part->name_count && part->names[(size_t)x];
            uint64_t name = hash_scramble(is_known ? part->names[(size_t)x] : hash_bytes(0, &x, sizeof x));
            hash = hash_scramble(hash ^ name);
            for (int k = 0; k < LABEL_DIMS; k++, name >>= 16) /* two uniform draws differ by 1/6, squared */
                *point++ = part->scale * sqrt(6.0 / LABEL_DIMS) * (double)(name & 0xffff) / 0x10000;
        } else if (part->period > 0) { /* a chord of this circle is sin(pi d / period) */
            double angle = 2 * M_PI * remainder(x, part->period) / part->period;
            *point++ = part->scale / 2 * cos(angle);
            *point++ = part->scale / 2 * sin(angle);
        } else {
            *point++ =
                part->scale * fmax(fmin(part->along * x + part->across * row[part->other], 1e100), -1e100);
        }
    }
    return hash;
}
