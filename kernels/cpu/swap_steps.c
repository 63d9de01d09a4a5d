#include "kernels/cpu/swap_steps.h"

#include <stdlib.h>

/* A register for every node would outgrow the processor's cache. So the nodes inside a twig, a subtree that
 * is as large as it can be up to TWIG_NODES, take turns in a few slots, and are computed again when they are
 * needed. */
enum { NONE = -1, TWIG_NODES = 32, SLOTS = 8 };

/* In post-order, so that a subtree is the `size` nodes that end at its root. */
typedef struct {
    swap_operation operation;
    int index, left, right, parent, size;
    int twig;    /* the root of the one that it lies inside, or NONE */
    int kept;    /* its own register, unless it lies inside a twig */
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
    int slot_twigs[SLOTS], next_slot;
    int first_spare; /* of the registers, which a swap uses as a stack from there on */
    bool is_out_of_memory;
} builder;

static void push_node(builder *self, swap_operation operation, int index, int operand_count) {
    tree_node *node = &self->nodes[self->node_count];
    *node = (tree_node){operation, index, NONE, NONE, NONE, 1, NONE, NONE, NONE};
    for (; operand_count > 0; operand_count--) {
        int operand = self->pending[--self->pending_count];
        *(operand_count == 2 ? &node->right : &node->left) = operand;
        self->nodes[operand].parent = self->node_count;
        node->size += self->nodes[operand].size;
    }
    self->pending[self->pending_count++] = self->node_count++;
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

static void add_step(builder *self, swap_step step) {
    swap_steps *built = self->built;
    if (built->count == built->capacity) {
        swap_step *steps = reallocarray(built->steps, 2 * built->count + 1, sizeof *steps);
        self->is_out_of_memory |= !steps;
        if (!steps)
            return;
        built->steps = steps;
        built->capacity = 2 * built->count + 1;
    }
    built->steps[built->count++] = step;
    if ((size_t)step.out >= built->register_count)
        built->register_count = step.out + 1;
}

static int register_of(builder *self, int index);

static void add_unchanged(builder *self, int index, int out) {
    const tree_node *node = &self->nodes[index];
    int left = register_of(self, node->left), right = register_of(self, node->right);
    add_step(self, (swap_step){node->operation, node->index, 0, out, left, right});
}

static int slot_of(builder *self, int twig) {
    for (int slot = 0; slot < SLOTS; slot++)
        if (self->slot_twigs[slot] == twig)
            return slot;
    int slot = self->next_slot++ % SLOTS;
    self->slot_twigs[slot] = twig;
    for (int node = twig - self->nodes[twig].size + 1; node < twig; node++)
        add_unchanged(self, node, register_of(self, node));
    return slot;
}

/* Of its value before any swap. */
static int register_of(builder *self, int index) {
    if (index == NONE)
        return 0;
    const tree_node *node = &self->nodes[index];
    return node->twig == NONE ? node->kept : slot_of(self, node->twig) * TWIG_NODES + node->twig - index;
}

static void add_tree(builder *self) {
    for (int i = self->node_count - 2; i >= 0; i--) {
        const tree_node *parent = &self->nodes[self->nodes[i].parent];
        if (parent->size <= TWIG_NODES)
            self->nodes[i].twig = parent->twig == NONE ? self->nodes[i].parent : parent->twig;
    }
    for (int slot = 0; slot < SLOTS; slot++)
        self->slot_twigs[slot] = NONE;
    self->first_spare = SLOTS * TWIG_NODES;
    for (int i = 0; i < self->node_count; i++)
        if (self->nodes[i].twig == NONE)
            add_unchanged(self, i, self->nodes[i].kept = self->first_spare++);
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

static int swapped_register(builder *self, int node) {
    return node != NONE && self->nodes[node].changed != NONE ? self->nodes[node].changed
                                                             : register_of(self, node);
}

static void add_swap(builder *self, const input_swap *swap, int index) {
    find_changes(self, swap->inputs, swap->input_count);
    for (int i = 0, spare = self->first_spare; i < self->pending_count; i++) {
        tree_node *node = &self->nodes[self->pending[i]];
        int left = swapped_register(self, node->left), right = swapped_register(self, node->right);
        spare -= (left >= self->first_spare) + (right >= self->first_spare);
        node->changed = spare++;
        add_step(self,
                 (swap_step){node->operation, node->index, (int)swap->point, node->changed, left, right});
    }
    add_step(self, (swap_step){SWAP_RESULT, index, .left = swapped_register(self, self->node_count - 1)});
    for (int i = 0; i < self->pending_count; i++)
        self->nodes[self->pending[i]].changed = NONE;
}

bool swap_steps_build(swap_steps *built, const program *compiled, const input_swaps *swaps) {
    size_t most_nodes = 2 * (compiled->distance_count + compiled->operand_count + compiled->term_count) +
                        compiled->instruction_count;
    *built = (swap_steps){0};
    builder self = {.built = built,
                    .compiled = compiled,
                    .nodes = calloc(most_nodes, sizeof(tree_node)),
                    .pending = calloc(most_nodes, sizeof(int)),
                    .readers = calloc(2 * compiled->distance_count + 1, sizeof(input_reader)),
                    .first_readers = calloc(compiled->input_count + 1, sizeof(int))};
    bool is_built = self.nodes && self.pending && self.readers && self.first_readers;
    if (is_built) {
        for (size_t input = 0; input < compiled->input_count; input++)
            self.first_readers[input] = NONE;
        push_terms(&self);
        add_tree(&self);
    }
    for (size_t s = 0; is_built && s < swaps->count; s++)
        add_swap(&self, &swaps->items[s], (int)s);
    free(self.nodes);
    free(self.pending);
    free(self.readers);
    free(self.first_readers);
    return is_built && !self.is_out_of_memory;
}
