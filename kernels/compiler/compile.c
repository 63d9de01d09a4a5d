/* Lowers a kernel tree to a flat program. */
#include "kernels/compiler/program.h"

#include <stdlib.h>

/* Three stacks hold what enclosing nodes have gathered and not yet emitted. */
typedef struct {
    program *out;
    const kernel_node *root;
    const bool *is_fixed;
    int *multipliers; /* scales and weights on the way to the next coefficient */
    const kernel_node **factors;
    program_operand *operands;
    int multiplier_count, factor_count, operand_count;
    int component;
    size_t factor_capacity;
    bool out_of_memory;
} compiler;

static void count_tree(size_t *nodes, size_t *distances, const kernel_node *node) {
    ++*nodes;
    if (node->kind == NODE_LEAF)
        *distances += node->input_count;
    else if (node->kind != NODE_CONSTANT)
        for (size_t i = 0; i < node->child_count; i++)
            count_tree(nodes, distances, &node->children[i]);
}

static int emit_constant(compiler *state, double factor, int power, const int *parameters, int count) {
    program *out = state->out;
    if (out->factor_count + count >= state->factor_capacity) {
        size_t capacity = 2 * (out->factor_count + count) + 1;
        int *grown = realloc(out->factors, capacity * sizeof *grown);
        if (grown) {
            out->factors = grown;
            state->factor_capacity = capacity;
        } else {
            state->out_of_memory = true;
            count = 0;
        }
    }
    program_constant constant = {factor, power, (int)out->factor_count, count, NO_INPUT, false};
    for (int i = 0; i < count; i++) {
        out->factors[out->factor_count++] = parameters[i];
        constant.is_free |= !state->is_fixed || !state->is_fixed[parameters[i]];
    }
    out->constants[out->constant_count] = constant;
    return (int)out->constant_count++;
}

static int emit_instruction(compiler *state, program_instruction instruction) {
    state->out->instructions[state->out->instruction_count] = instruction;
    return (int)state->out->instruction_count++;
}

static bool constant_is_free(const compiler *state, int constant) {
    return constant != NO_CONSTANT && state->out->constants[constant].is_free;
}

static void emit_distances(compiler *state, program_instruction *leaf, const kernel_node *node) {
    program *out = state->out;
    for (size_t i = 0; i < node->input_count; i++) {
        int own = node->ard ? (int)i : 0, lengthscale = node->lengthscale + own;
        program_distance distance = {node->leaf->metric, node->inputs[i], NO_CONSTANT, NO_CONSTANT};
        distance.weight = emit_constant(state, node->leaf->factor, node->leaf->power, &lengthscale, 1);
        if (metric_has_period(distance.metric)) {
            int period = node->period + own;
            distance.period = emit_constant(state, 1, 1, &period, 1);
            out->constants[distance.period].span_input = distance.input;
        }
        out->distances[out->distance_count++] = distance;
        leaf->count++;
        leaf->is_free |= constant_is_free(state, distance.weight) || constant_is_free(state, distance.period);
    }
}

static bool is_exponential(const kernel_node *node) {
    return node->kind == NODE_LEAF && profile_multiplies(node->leaf->profile);
}

/* Emits factors[index]. exp(-p) exp(-q) = exp(-(p + q)), so an exponential takes all later ones with it. */
static int emit_leaf(compiler *state, int index) {
    const kernel_node *node = state->factors[index];
    program_instruction leaf = {OP_LEAF, (int)state->out->distance_count, 0, node->leaf->profile, NO_CONSTANT,
                                false};
    emit_distances(state, &leaf, node);
    if (profile_has_shape(leaf.profile)) {
        leaf.shape = emit_constant(state, 1, 1, &node->alpha, 1);
        leaf.is_free |= constant_is_free(state, leaf.shape);
    }
    for (int later = index + 1; is_exponential(node) && later < state->factor_count; later++)
        if (state->factors[later] && is_exponential(state->factors[later])) {
            emit_distances(state, &leaf, state->factors[later]);
            state->factors[later] = NULL;
        }
    return emit_instruction(state, leaf);
}

/* Pops the operands from `base` up into a sum or product. */
static int emit_combination(compiler *state, opcode op, int base) {
    program *out = state->out;
    program_instruction combination = {.op = op,
                                       .first = (int)out->operand_count,
                                       .count = state->operand_count - base,
                                       .shape = NO_CONSTANT};
    for (int i = base; i < state->operand_count; i++) {
        program_operand operand = state->operands[i];
        out->operands[out->operand_count++] = operand;
        combination.is_free |=
            out->instructions[operand.instruction].is_free || constant_is_free(state, operand.coefficient);
    }
    state->operand_count = base;
    return emit_instruction(state, combination);
}

/* Takes a node apart into multipliers, and factors that are each a leaf or a sum of several children. */
static void gather_factors(compiler *state, const kernel_node *node) {
    if (node->scale != NO_PARAMETER)
        state->multipliers[state->multiplier_count++] = node->scale;
    if (node->kind == NODE_CONSTANT)
        return;
    if (node->kind == NODE_LEAF || (node->kind != NODE_PRODUCT && node->child_count > 1)) {
        state->factors[state->factor_count++] = node;
        return;
    }
    if (node->kind == NODE_MIX)
        state->multipliers[state->multiplier_count++] = node->weights;
    for (size_t i = 0; i < node->child_count; i++)
        gather_factors(state, &node->children[i]);
}

/* Where summands go, and which multipliers belong to them. */
typedef struct {
    bool is_root;
    int first_multiplier;
} open_sum;

static void add_summands(compiler *state, open_sum sum, const kernel_node *node);

static void add_children(compiler *state, open_sum sum, const kernel_node *node) {
    int multipliers = state->multiplier_count;
    for (size_t i = 0; i < node->child_count; i++) {
        if (node == state->root)
            state->component = (int)i;
        if (node->kind == NODE_MIX)
            state->multipliers[state->multiplier_count++] = node->weights + (int)i;
        add_summands(state, sum, &node->children[i]);
        state->multiplier_count = multipliers;
    }
}

/* Emits the product of the factors from `base` up. */
static int emit_product(compiler *state, int base) {
    int first_operand = state->operand_count;
    for (int i = base; i < state->factor_count; i++) {
        const kernel_node *factor = state->factors[i];
        if (!factor)
            continue;
        int own_operands = state->operand_count, result;
        if (factor->kind == NODE_LEAF) {
            result = emit_leaf(state, i);
        } else {
            add_children(state, (open_sum){false, state->multiplier_count}, factor);
            result = emit_combination(state, OP_SUM, own_operands);
        }
        state->operands[state->operand_count++] = (program_operand){result, NO_CONSTANT};
    }
    if (state->operand_count == first_operand)
        return emit_instruction(state, (program_instruction){.op = OP_ONE, .shape = NO_CONSTANT});
    if (state->operand_count == first_operand + 1)
        return state->operands[--state->operand_count].instruction;
    return emit_combination(state, OP_PRODUCT, first_operand);
}

static void add_summands(compiler *state, open_sum sum, const kernel_node *node) {
    program *out = state->out;
    int base = state->factor_count, first = (int)out->instruction_count;
    gather_factors(state, node);
    if (state->factor_count == base + 1 && state->factors[base]->kind != NODE_LEAF) {
        add_children(state, sum, state->factors[base]);
    } else {
        int result = emit_product(state, base);
        int coefficient = emit_constant(state, 1, 1, state->multipliers + sum.first_multiplier,
                                        state->multiplier_count - sum.first_multiplier);
        if (sum.is_root)
            out->terms[out->term_count++] =
                (program_term){first, result + 1 - first, coefficient, state->component};
        else
            state->operands[state->operand_count++] = (program_operand){result, coefficient};
    }
    state->factor_count = base;
}

static program *program_allocate(size_t nodes, size_t distances) {
    program *out = calloc(1, sizeof *out);
    if (!out)
        return NULL;
    out->terms = calloc(nodes, sizeof *out->terms);
    out->instructions = calloc(nodes, sizeof *out->instructions);
    out->operands = calloc(nodes, sizeof *out->operands);
    out->distances = calloc(distances + 1, sizeof *out->distances);
    out->constants = calloc(2 * (nodes + distances), sizeof *out->constants);
    if (out->terms && out->instructions && out->operands && out->distances && out->constants)
        return out;
    program_free(out);
    return NULL;
}

program *program_compile(const kernel_node *root, size_t input_count, size_t parameter_count,
                         const bool *is_fixed, failure *cause) {
    size_t nodes = 0, distances = 0;
    count_tree(&nodes, &distances, root);
    compiler state = {.out = program_allocate(nodes, distances),
                      .root = root,
                      .is_fixed = is_fixed,
                      .multipliers = calloc(2 * nodes, sizeof(int)),
                      .factors = calloc(nodes, sizeof(const kernel_node *)),
                      .operands = calloc(nodes, sizeof(program_operand))};
    state.out_of_memory = !state.out || !state.multipliers || !state.factors || !state.operands;
    if (!state.out_of_memory) {
        state.out->input_count = input_count;
        state.out->parameter_count = parameter_count;
        state.out->component_count = root->kind == NODE_SUM || root->kind == NODE_MIX ? root->child_count : 1;
        add_summands(&state, (open_sum){true, 0}, root);
    }
    free(state.multipliers);
    free(state.factors);
    free(state.operands);
    if (!state.out_of_memory)
        return state.out;
    program_free(state.out);
    return failure_null(cause);
}
