#include "kernels/cpu/swap_steps.h"

#include <stdlib.h>

enum { NONE = -1 };

/* The first steps are the tree's nodes, operands first, and each has the register of its own number. */
typedef struct {
    int parent, left, right;
    int changed; /* the register that holds it after the swap in hand, or NONE */
} tree_node;

typedef struct {
    int node, next;
} input_reader;

typedef struct {
    swap_steps *built;
    const program *compiled;
    tree_node *nodes;
    int *pending; /* a stack of nodes */
    input_reader *readers;
    int *first_readers; /* [input_count] */
    int pending_count, reader_count, node_count;
} builder;

static int register_of(const builder *self, int node) {
    return node == NONE ? 0 : self->nodes[node].changed == NONE ? node : self->nodes[node].changed;
}

static void push_node(builder *self, swap_operation operation, int index, int operand_count) {
    int node = self->node_count++;
    int right = operand_count == 2 ? self->pending[--self->pending_count] : NONE;
    int left = operand_count ? self->pending[--self->pending_count] : NONE;
    self->built->steps[self->built->count++] =
        (swap_step){operation, index, 0, node, register_of(self, left), register_of(self, right)};
    self->nodes[node] = (tree_node){NONE, left, right, NONE};
    if (left != NONE)
        self->nodes[left].parent = node;
    if (right != NONE)
        self->nodes[right].parent = node;
    self->pending[self->pending_count++] = node;
}

/* After operand `done` (from 1) of `count`, pairs up the subtrees of equal size, and at the end all the rest.
 */
static void join(builder *self, swap_operation operation, unsigned done, unsigned count) {
    int joins = __builtin_ctz(done) + (done == count ? __builtin_popcount(done) - 1 : 0);
    for (; joins > 0; joins--)
        push_node(self, operation, NONE, 2);
}

static void add_reader(builder *self, int input) {
    self->readers[self->reader_count] = (input_reader){self->node_count - 1, self->first_readers[input]};
    self->first_readers[input] = self->reader_count++;
}

static void push_instruction(builder *self, int index) {
    const program_instruction *instruction = &self->compiled->instructions[index];
    if (instruction->op == OP_ONE) {
        push_node(self, SWAP_ONE, NONE, 0);
        return;
    }
    for (int i = instruction->first; i < instruction->first + instruction->count; i++) {
        if (instruction->op == OP_LEAF) {
            const program_distance *distance = &self->compiled->distances[i];
            push_node(self, SWAP_DISTANCE, i, 0);
            add_reader(self, distance->input);
            if (distance_reads_two_inputs(distance))
                add_reader(self, distance->other);
        } else {
            push_instruction(self, self->compiled->operands[i].instruction);
        }
        if (instruction->op == OP_SUM)
            push_node(self, SWAP_SCALE, self->compiled->operands[i].coefficient, 1);
        join(self, instruction->op == OP_PRODUCT ? SWAP_MULTIPLY : SWAP_ADD, i + 1 - instruction->first,
             instruction->count);
    }
    if (instruction->op == OP_LEAF)
        push_node(self, SWAP_PROFILE, index, 1);
}

static void push_terms(builder *self) {
    for (size_t t = 0; t < self->compiled->term_count; t++) {
        const program_term *term = &self->compiled->terms[t];
        push_instruction(self, term->first + term->count - 1);
        push_node(self, SWAP_SCALE, term->coefficient, 1);
        join(self, SWAP_ADD, t + 1, self->compiled->term_count);
    }
}

static int compare_nodes(const void *a, const void *b) {
    return *(const int *)a - *(const int *)b;
}

/* Lists the nodes above some inputs in `pending`, operands first. */
static void find_changes(builder *self, const int *inputs, size_t count) {
    self->pending_count = 0;
    for (size_t i = 0; i < count; i++)
        for (int reader = self->first_readers[inputs[i]]; reader != NONE; reader = self->readers[reader].next)
            for (int node = self->readers[reader].node; node != NONE && self->nodes[node].changed == NONE;
                 node = self->nodes[node].parent)
                self->pending[self->pending_count++] = self->nodes[node].changed = node;
    qsort(self->pending, self->pending_count, sizeof *self->pending, compare_nodes);
}

static bool add_swap(builder *self, const input_swap *swap, int index) {
    swap_steps *built = self->built;
    find_changes(self, swap->inputs, swap->input_count);
    if (built->count + self->pending_count + 1 > built->capacity) {
        built->capacity = 2 * built->capacity + 1; /* the tree alone filled no more than the first */
        swap_step *steps = reallocarray(built->steps, built->capacity, sizeof *steps);
        if (!steps)
            return false;
        built->steps = steps;
    }
    int spare = self->node_count; /* a stack of registers, after the tree's own */
    for (int i = 0; i < self->pending_count; i++) {
        swap_step step = built->steps[self->pending[i]];
        step.left = register_of(self, self->nodes[self->pending[i]].left);
        step.right = register_of(self, self->nodes[self->pending[i]].right);
        spare -= (step.left >= self->node_count) + (step.right >= self->node_count);
        self->nodes[self->pending[i]].changed = step.out = spare++;
        step.point = (int)swap->point;
        built->steps[built->count++] = step;
        if ((size_t)spare > built->register_count)
            built->register_count = spare;
    }
    built->steps[built->count++] =
        (swap_step){SWAP_RESULT, index, .left = register_of(self, self->node_count - 1)};
    for (int i = 0; i < self->pending_count; i++)
        self->nodes[self->pending[i]].changed = NONE;
    return true;
}

bool swap_steps_build(swap_steps *built, const program *compiled, const input_swaps *swaps) {
    size_t most_nodes = 2 * (compiled->distance_count + compiled->operand_count + compiled->term_count) +
                        compiled->instruction_count;
    *built = (swap_steps){.steps = calloc(most_nodes, sizeof(swap_step)), .capacity = most_nodes};
    builder self = {.built = built,
                    .compiled = compiled,
                    .nodes = calloc(most_nodes, sizeof(tree_node)),
                    .pending = calloc(most_nodes, sizeof(int)),
                    .readers = calloc(2 * compiled->distance_count + 1, sizeof(input_reader)),
                    .first_readers = calloc(compiled->input_count + 1, sizeof(int))};
    bool is_built = built->steps && self.nodes && self.pending && self.readers && self.first_readers;
    if (is_built) {
        for (size_t input = 0; input < compiled->input_count; input++)
            self.first_readers[input] = NONE;
        push_terms(&self);
        built->register_count = self.node_count;
    }
    for (size_t s = 0; is_built && s < swaps->count; s++)
        is_built = add_swap(&self, &swaps->items[s], (int)s);
    free(self.nodes);
    free(self.pending);
    free(self.readers);
    free(self.first_readers);
    return is_built;
}
