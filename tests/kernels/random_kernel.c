#include "tests/kernels/random_kernel.h"

#include "tests/support/check.h"

double random_uniform(uint64_t *state, double low, double high) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    uint64_t mixed = (*state ^ *state >> 31) * 0x9E3779B97F4A7C15U;
    return low + (high - low) * (double)(mixed >> 11) * 0x1p-53;
}

static int random_below(uint64_t *state, int count) {
    return (int)random_uniform(state, 0, count);
}

static int add_parameters(random_kernel *kernel, uint64_t *state, size_t count, double low, double high) {
    size_t first = kernel->parameter_count;
    require(first + count <= RANDOM_MOST_PARAMETERS);
    bool is_fixed = random_below(state, 6) == 0;
    for (size_t i = first; i < first + count; i++) {
        kernel->values[i] = exp(random_uniform(state, log(low), log(high)));
        kernel->is_fixed[i] = is_fixed;
    }
    kernel->parameter_count += count;
    return (int)first;
}

static void grow_leaf(random_kernel *kernel, kernel_node *node, uint64_t *state) {
    int types = 0;
    while (leaf_type_at((size_t)types))
        types++;
    node->leaf = leaf_type_at((size_t)random_below(state, types));
    bool labels = leaf_reads_labels(node->leaf);
    int offset = labels ? RANDOM_NUMERIC_INPUTS : 0, choices = labels ? 2 : RANDOM_NUMERIC_INPUTS;
    node->input_count = random_below(state, 2) || leaf_has_one_input(node->leaf)
                            ? 1
                            : 1 + (size_t)random_below(state, choices);
    node->inputs = kernel->node_inputs[node - kernel->nodes];
    for (int i = 0, start = random_below(state, choices); i < (int)node->input_count; i++)
        node->inputs[i] = offset + (start + i) % choices;
    node->ard = random_below(state, 4) != 0;
    node->rotates =
        node->leaf->role == ROLE_DISTANCE && node->ard && node->input_count == 2 && random_below(state, 3);
    node->label_count =
        2 + (size_t)random_below(state, 2); /* the rows have three labels, so one may be new */
    node->rank = 1 + (size_t)random_below(state, 2);
    /* Some lengthscales are so short that leaves reach 0, and that per-row exponentials would overflow. */
    bool is_short = node->leaf->metric == METRIC_SQUARED && random_below(state, 8) == 0;
    const double ranges[][2] = {[PARAMETER_LENGTHSCALE] = {is_short ? 3e-4 : 0.5, is_short ? 1e-2 : 3},
                                [PARAMETER_PERIOD] = {0.5, 4},
                                [PARAMETER_ALPHA] = {0.2, 20},
                                [PARAMETER_DECAY] = {0.1, 5},
                                [PARAMETER_AT] = {0.05, 0.8},
                                [PARAMETER_WIDTH] = {0.002, 1},
                                [PARAMETER_ANGLE] = {5, 300},
                                [PARAMETER_LOADING] = {0.2, 1},
                                [PARAMETER_OWN] = {0.1, 0.6}};
    for (parameter_kind kind = PARAMETER_LENGTHSCALE; kind < PARAMETER_WEIGHT; kind++) {
        size_t count = kind == PARAMETER_LOADING  ? node->label_count * node->rank
                       : kind == PARAMETER_OWN    ? node->label_count
                       : kind <= PARAMETER_PERIOD ? node_entry_count(node)
                                                  : 1;
        bool has = kind == PARAMETER_ANGLE ? node->rotates : leaf_has_parameter(node->leaf, kind);
        node->first[kind] =
            has ? add_parameters(kernel, state, count, ranges[kind][0], ranges[kind][1]) : NO_PARAMETER;
        for (size_t i = 0; has && parameter_is_signed(kind) && i < count; i++)
            kernel->values[(size_t)node->first[kind] + i] *= random_below(state, 4) ? 1 : -1;
    }
}

static void grow(random_kernel *kernel, kernel_node *node, uint64_t *state, int depth) {
    node->scale = random_below(state, 2) ? add_parameters(kernel, state, 1, 0.3, 1.5) : NO_PARAMETER;
    if (node->scale != NO_PARAMETER && kernel->nodes->scale != NO_PARAMETER && random_below(state, 8) == 0)
        node->scale = kernel->nodes->scale; /* as by same_as */
    size_t children = 1 + (size_t)random_below(state, 4);
    if (depth == 0 || (node != kernel->nodes && random_below(state, 4) == 0) ||
        kernel->node_count + children > RANDOM_MOST_NODES) {
        node->kind = random_below(state, 10) == 0 ? NODE_CONSTANT : NODE_LEAF;
        if (node->kind == NODE_LEAF)
            grow_leaf(kernel, node, state);
        return;
    }
    node->kind = (node_kind[]){NODE_SUM, NODE_PRODUCT, NODE_MIX}[random_below(state, 3)];
    node->weights = node->kind == NODE_MIX ? add_parameters(kernel, state, children, 0.1, 0.9) : NO_PARAMETER;
    node->children = kernel->nodes + kernel->node_count;
    node->child_count = children;
    kernel->node_count += children;
    for (size_t i = 0; i < children; i++)
        grow(kernel, &node->children[i], state, depth - 1);
}

random_kernel *random_kernel_create(uint64_t seed, int depth) {
    random_kernel *kernel = calloc(1, sizeof *kernel);
    require(kernel);
    kernel->node_count = 1;
    grow(kernel, kernel->nodes, &seed, depth);
    failure cause;
    kernel->compiled =
        program_compile(kernel->nodes, RANDOM_INPUTS, kernel->parameter_count, kernel->is_fixed, &cause);
    require(kernel->compiled);
    return kernel;
}

void random_kernel_free(random_kernel *kernel) {
    program_free(kernel->compiled);
    free(kernel);
}

random_rows *random_rows_create(uint64_t seed, size_t rows) {
    random_rows *made = calloc(1, sizeof *made + rows * (RANDOM_INPUTS + 2) * sizeof(double));
    require(made);
    double *inputs = made->storage, unevenness = seed % 2;
    made->residual = inputs + rows * RANDOM_INPUTS;
    made->variance = made->residual + rows;
    made->dataset = (backend_dataset){rows, inputs, made->units};
    for (int input = 0; input < RANDOM_INPUTS; input++)
        made->units[input] = (input_unit){0.1 * input - 0.3, random_uniform(&seed, 0.5, 3)};
    for (size_t i = 0; i < rows; i++) {
        double *x = inputs + i * RANDOM_INPUTS;
        for (int input = 0; input < RANDOM_INPUTS; input++)
            x[input] =
                input < RANDOM_NUMERIC_INPUTS - 1 ? random_uniform(&seed, -0.2, 1) : random_below(&seed, 3);
        x[RANDOM_NUMERIC_INPUTS - 1] /= 2;
        made->residual[i] = sin(5 * x[0]) - 0.3 + x[1] * x[5] + random_uniform(&seed, -0.5, 0.5);
        made->variance[i] = 0.2 + unevenness * random_uniform(&seed, 0, 0.1);
    }
    return made;
}
