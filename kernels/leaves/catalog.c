#include "kernels/leaves/catalog.h"

#include <string.h>

/* clang-format off */
#define LENGTHSCALE(factor, power) {PARAMETER_LENGTHSCALE, factor, power, true}
#define HALF_TURNS {PARAMETER_PERIOD, 2, -1, true}

static const leaf_type leaf_types[] = {
    {"rbf", PROFILE_EXPONENTIAL, METRIC_SQUARED, ROLE_DISTANCE, "smoothly", {LENGTHSCALE(0.5, -2)}},
    {"matern12", PROFILE_MATERN12, METRIC_SQUARED, ROLE_DISTANCE, "roughly", {LENGTHSCALE(1, -2)}},
    {"matern32", PROFILE_MATERN32, METRIC_SQUARED, ROLE_DISTANCE, "smoothly", {LENGTHSCALE(3, -2)}},
    {"matern52", PROFILE_MATERN52, METRIC_SQUARED, ROLE_DISTANCE, "smoothly", {LENGTHSCALE(5, -2)}},
    {"rq", PROFILE_RATIONAL, METRIC_SQUARED, ROLE_DISTANCE, "at several scales",
     {LENGTHSCALE(0.5, -2), {PARAMETER_ALPHA, 1, 1, false}}},
    {"periodic", PROFILE_EXPONENTIAL, METRIC_SINE, ROLE_CYCLE, NULL,
     {LENGTHSCALE(2, -2), {PARAMETER_PERIOD, 1, 1, true}}},
    {"linear", PROFILE_IDENTITY, METRIC_DOT, ROLE_TREND, NULL, {LENGTHSCALE(1, -2)}},
    {"hamming", PROFILE_EXPONENTIAL, METRIC_MISMATCH, ROLE_LABELS, NULL, {LENGTHSCALE(1, -1)}},
    {"cosine", PROFILE_COSINE, METRIC_DIFFERENCE, ROLE_WAVE, NULL, {HALF_TURNS}},
    {"oscillator", PROFILE_IDENTITY, METRIC_OSCILLATOR, ROLE_WAVE, NULL,
     {HALF_TURNS, {PARAMETER_DECAY, 1, -1, false}}},
    {"after", PROFILE_IDENTITY, METRIC_STEP, ROLE_SWITCH, NULL,
     {{PARAMETER_AT, 1, 1, false}, {PARAMETER_WIDTH, 1, -1, false}}},
    {"before", PROFILE_IDENTITY, METRIC_STEP, ROLE_SWITCH, NULL,
     {{PARAMETER_AT, 1, 1, false}, {PARAMETER_WIDTH, -1, -1, false}}},
    {"coregion", PROFILE_IDENTITY, METRIC_LOADING, ROLE_TASKS, NULL,
     {{PARAMETER_LOADING, 1, 1, false}, {PARAMETER_OWN, 1, 1, false}}},
};
/* clang-format on */

#define FORMULA(constant, name, operations) {#name, operations},
const formula_facts profile_formulas[] = {PROFILES(FORMULA)}, metric_formulas[] = {ALL_METRICS(FORMULA)};

const leaf_type *leaf_type_at(size_t index) {
    return index < sizeof leaf_types / sizeof *leaf_types ? &leaf_types[index] : NULL;
}

const leaf_type *leaf_type_named(const char *name) {
    for (size_t i = 0; leaf_type_at(i); i++)
        if (strcmp(leaf_types[i].name, name) == 0)
            return &leaf_types[i];
    return NULL;
}

bool leaf_has_parameter(const leaf_type *leaf, parameter_kind kind) {
    const leaf_parameter *declared = leaf->parameters;
    while (declared->kind != PARAMETER_SCALE && declared->kind != kind)
        declared++;
    return declared->kind != PARAMETER_SCALE;
}
