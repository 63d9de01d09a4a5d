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

/* Upper bounds. */
typedef struct {
    size_t nodes, distances, table_entries;
} tree_size;

static void count_tree(tree_size *size, const kernel_node *node) {
    size->nodes++;
    if (node->kind == NODE_LEAF) {
        bool is_tabled = metric_is_tabled(node->leaf->metric);
        size->distances += is_tabled ? node->rank + 1 : node->input_count;
        size->table_entries += is_tabled ? (node->rank + 1) * (node->label_count + 1) : 0;
    } else if (node->kind != NODE_CONSTANT) {
        for (size_t i = 0; i < node->child_count; i++)
            count_tree(size, &node->children[i]);
    }
}

/* Gives the newest constant one more parameter. */
static void add_factor(compiler *state, int parameter) {
    program *out = state->out;
    if (out->factor_count == state->factor_capacity) {
        int *grown = realloc(out->factors, 2 * state->factor_capacity * sizeof *grown);
        state->out_of_memory |= !grown;
        if (!grown)
            return;
        out->factors = grown;
        state->factor_capacity *= 2;
    }
    program_constant *constant = &out->constants[out->constant_count - 1];
    out->factors[out->factor_count++] = parameter;
    constant->count++;
    constant->is_free |= !state->is_fixed || !state->is_fixed[parameter];
}

static int emit_constant(compiler *state, constant_form form, double factor, int power, const int *parameters,
                         int count) {
    program *out = state->out;
    out->constants[out->constant_count++] =
        (program_constant){form, factor, power, (int)out->factor_count, 0, NO_INPUT, false};
    for (int i = 0; i < count; i++)
        add_factor(state, parameters[i]);
    return (int)out->constant_count - 1;
}

static int emit_instruction(compiler *state, program_instruction instruction) {
    state->out->instructions[state->out->instruction_count] = instruction;
    return (int)state->out->instruction_count++;
}

static bool constant_is_free(const compiler *state, int constant) {
    return constant != NO_CONSTANT && state->out->constants[constant].is_free;
}

/* The constant that the leaf's declaration makes of its parameter `which`, for inputs[position]. */
static int emit_declared(compiler *state, const kernel_node *node, size_t which, size_t position) {
    const leaf_parameter *declared = &node->leaf->parameters[which];
    int parameter = node->first[declared->kind] + (declared->per_input ? (int)node_entry(node, position) : 0);
    int constant = emit_constant(state, declared->kind == PARAMETER_AT ? FORM_POSITION : FORM_POWER,
                                 declared->factor, declared->power, &parameter, 1);
    if (parameter_is_in_column_units(declared->kind))
        state->out->constants[constant].unit_input = node->inputs[position];
    return constant;
}

static int emit_number(compiler *state, double value) {
    return emit_constant(state, FORM_POWER, value, 1, NULL, 0);
}

/* The constants that are emitted between these two calls are the distance's shapes or its period. */
static program_distance begin_distance(const compiler *state, metric_kind metric, int input, int weight) {
    return (program_distance){metric, input, weight, NO_CONSTANT, input, (int)state->out->constant_count, 0};
}

static void end_distance(compiler *state, program_instruction *leaf, program_distance distance) {
    program *out = state->out;
    distance.shape_count =
        metric_has_shapes(distance.metric) ? (int)out->constant_count - distance.shapes : 0;
    for (int constant = distance.weight; constant < (int)out->constant_count; constant++)
        leaf->is_free |= constant_is_free(state, constant);
    out->distances[out->distance_count++] = distance;
    leaf->count++;
}

/* W W' + diag(own), a column at a time. A label beyond the tables is unrelated to the rest, and has their
 * mean variance. */
static void emit_tables(compiler *state, program_instruction *leaf, const kernel_node *node) {
    int labels = (int)node->label_count, rank = (int)node->rank;
    for (int column = 0; column <= rank; column++) {
        bool is_own = column == rank;
        program_distance distance = begin_distance(state, is_own ? METRIC_OWN : METRIC_LOADING,
                                                   node->inputs[0], emit_number(state, 1));
        for (int label = 0; label < labels; label++)
            emit_constant(state, FORM_POWER, 1, 1,
                          &(int){is_own ? node->own + label : node->loadings + label * rank + column}, 1);
        if (is_own)
            emit_constant(state, FORM_DIAGONAL, 1.0 / labels, labels, NULL, 0);
        else
            emit_number(state, 0);
        for (int i = 0; is_own && i < labels * (rank + 1); i++)
            add_factor(state, i < labels ? node->own + i : node->loadings + i - labels);
        end_distance(state, leaf, distance);
    }
}

static void emit_distances(compiler *state, program_instruction *leaf, const kernel_node *node) {
    metric_kind metric = node->leaf->metric;
    if (metric_is_tabled(metric)) {
        emit_tables(state, leaf, node);
        return;
    }
    for (size_t i = 0; i < node->input_count; i++) {
        int weight = metric_has_shapes(metric) ? emit_number(state, 1) : emit_declared(state, node, 0, i);
        program_distance distance = begin_distance(state, metric, node->inputs[i], weight);
        if (metric_has_period(metric))
            distance.period = emit_declared(state, node, 1, i);
        for (size_t which = 0; metric_has_shapes(metric) && which < 2; which++)
            emit_declared(state, node, which, i);
        if (node->rotates) { /* the axes are (cos, sin) and (-sin, cos) */
            distance.metric = METRIC_PROJECTED;
            distance.other = node->inputs[1 - i];
            emit_constant(state, FORM_COSINE, 1, 1, &node->angle, 1);
            emit_constant(state, FORM_SINE, i ? -1 : 1, 1, &node->angle, 1);
        }
        end_distance(state, leaf, distance);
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
        leaf.shape = emit_declared(state, node, 1, 0);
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
        int coefficient = emit_constant(state, FORM_POWER, 1, 1, state->multipliers + sum.first_multiplier,
                                        state->multiplier_count - sum.first_multiplier);
        if (sum.is_root)
            out->terms[out->term_count++] =
                (program_term){first, result + 1 - first, coefficient, state->component};
        else
            state->operands[state->operand_count++] = (program_operand){result, coefficient};
    }
    state->factor_count = base;
}

static program *program_allocate(tree_size size) {
    size_t nodes = size.nodes, distances = size.distances;
    program *out = calloc(1, sizeof *out);
    if (!out)
        return NULL;
    out->terms = calloc(nodes, sizeof *out->terms);
    out->instructions = calloc(nodes, sizeof *out->instructions);
    out->operands = calloc(nodes, sizeof *out->operands);
    out->distances = calloc(distances + 1, sizeof *out->distances);
    out->constants = calloc(2 * nodes + 3 * distances + size.table_entries, sizeof *out->constants);
    out->factors = calloc(nodes, sizeof *out->factors);
    if (out->terms && out->instructions && out->operands && out->distances && out->constants && out->factors)
        return out;
    program_free(out);
    return NULL;
}

program *program_compile(const kernel_node *root, size_t input_count, size_t parameter_count,
                         const bool *is_fixed, failure *cause) {
    tree_size size = {0};
    count_tree(&size, root);
    size_t nodes = size.nodes;
    compiler state = {.out = program_allocate(size),
                      .factor_capacity = nodes,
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
