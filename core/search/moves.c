#include "core/search/moves.h"

#include <math.h>

/* A lengthscale this many times its input's range changes the leaf by about 1% at most. */
static const double IDLE_RANGES = 7;
/* How far apart a second smooth term on an input starts from the first. */
static const double LENGTHSCALE_STEP = 10;

typedef struct {
    expression_list *found;
    arena *memory;
    const expression *current;
    const grammar *rules;
    expression draft; /* a copy of `current` to edit, with room for an atom on each input */
    bool failed;
} mover;

static void reset_draft(mover *self) {
    self->draft.count = self->current->count;
    for (size_t i = 0; i < self->current->count; i++)
        self->draft.atoms[i] = self->current->atoms[i];
}

static void offer_draft(mover *self) {
    expression_tidy(&self->draft);
    if (self->draft.count > 0 && self->draft.term_count <= self->rules->max_terms &&
        expression_hash(&self->draft) != expression_hash(self->current)) {
        expression_list *found = self->found;
        expression *items = arena_grow(self->memory, found->items, found->count, sizeof *items);
        expression copy = expression_copy(self->memory, &self->draft, 0);
        self->failed |= !items || !copy.atoms;
        if (!self->failed) {
            found->items = items;
            items[found->count++] = copy;
        }
    }
    reset_draft(self);
}

static atom *add_atom(mover *self, size_t term, const leaf_type *leaf, size_t input) {
    self->draft.atoms[self->draft.count] = atom_make(term, leaf, input);
    return &self->draft.atoms[self->draft.count++];
}

/* The term's own smooth type, or else the first that is allowed; NULL if none is. */
static const leaf_type *smooth_leaf(const mover *self, size_t term) {
    for (size_t i = 0; i < self->current->count; i++)
        if (self->current->atoms[i].term == term && leaf_is_smooth(self->current->atoms[i].leaf))
            return self->current->atoms[i].leaf;
    for (size_t k = 0; k < self->rules->leaf_count; k++)
        if (leaf_is_smooth(self->rules->leaves[k]))
            return self->rules->leaves[k];
    return NULL;
}

/* The types that an input may have in a term, in turn from 0, then NULL. A term has one smooth type. */
static const leaf_type *leaf_choice(const mover *self, size_t term, size_t input, size_t choice) {
    if (self->rules->inputs[input].is_label)
        return choice == 0 ? leaf_type_named("hamming") : NULL;
    const leaf_type *smooth = smooth_leaf(self, term);
    if (smooth && choice-- == 0)
        return smooth;
    size_t atoms = 0;
    for (size_t i = 0; i < self->current->count; i++)
        atoms += self->current->atoms[i].term == term;
    for (size_t k = 0; !self->rules->inputs[input].longitude && k < self->rules->leaf_count; k++) {
        const leaf_type *leaf = self->rules->leaves[k];
        /* Alone, a level before a change says no more than a level after it does. */
        bool is_redundant = atoms == 0 && k > 0 && leaf->role == ROLE_SWITCH &&
                            self->rules->leaves[k - 1]->role == ROLE_SWITCH;
        if (!leaf_is_smooth(leaf) && !is_redundant && choice-- == 0)
            return leaf;
    }
    return NULL;
}

/* Inputs that act only together show nothing one at a time, so all the unused ones get a term. */
static void add_unused_inputs(mover *self) {
    size_t term = self->current->term_count;
    for (size_t input = 0; input < self->rules->input_count; input++) {
        bool used = false;
        for (size_t i = 0; i < self->current->count; i++)
            used |= self->current->atoms[i].input == input;
        if (!used)
            add_atom(self, term, leaf_choice(self, term, input, 0), input);
    }
    if (self->draft.count > self->current->count + 1)
        offer_draft(self);
    reset_draft(self);
}

static void drop_idle_inputs(mover *self) {
    for (size_t i = 0; i < self->draft.count; i++) {
        atom *item = &self->draft.atoms[i];
        const search_input *input = &self->rules->inputs[item->input];
        double idle = input->is_label ? 2 * IDLE_RANGES * IDLE_RANGES : IDLE_RANGES * input->range;
        if ((input->is_label || leaf_is_smooth(item->leaf)) && item->values[PARAMETER_LENGTHSCALE] > idle)
            item->leaf = NULL;
    }
    offer_draft(self);
}

/* A second smooth term on an input is of use only at another lengthscale: try finer, and coarser. */
static void add_smooth_term(mover *self, const leaf_type *leaf, size_t input) {
    double shortest = INFINITY, longest = 0, range = self->rules->inputs[input].range;
    for (size_t i = 0; i < self->current->count; i++) {
        const atom *item = &self->current->atoms[i];
        if (item->input == input && leaf_is_smooth(item->leaf)) {
            shortest = fmin(shortest, item->values[PARAMETER_LENGTHSCALE]);
            longest = fmax(longest, item->values[PARAMETER_LENGTHSCALE]);
        }
    }
    size_t term = self->current->term_count;
    add_atom(self, term, leaf, input)->values[PARAMETER_LENGTHSCALE] =
        longest > 0 ? fmin(shortest, range) / LENGTHSCALE_STEP : NAN;
    offer_draft(self);
    if (longest > 0 && longest < range / 2) {
        add_atom(self, term, leaf, input)->values[PARAMETER_LENGTHSCALE] = range;
        offer_draft(self);
    }
}

/* Multiplies a term by one more leaf; `term_count` stands for a new term. */
static void grow_term(mover *self, size_t term) {
    const leaf_type *leaf;
    for (size_t input = 0; input < self->rules->input_count; input++)
        for (size_t choice = 0; (leaf = leaf_choice(self, term, input, choice)); choice++) {
            if (term == self->current->term_count && leaf_is_smooth(leaf)) {
                add_smooth_term(self, leaf, input);
                continue;
            }
            add_atom(self, term, leaf, input);
            offer_draft(self);
        }
}

/* A smooth factor with a long lengthscale often stands in for a straight line that is added. */
static void split_atom(mover *self, size_t index) {
    const atom *item = &self->current->atoms[index];
    size_t term = self->current->term_count;
    self->draft.atoms[index].term = term;
    offer_draft(self);
    for (size_t k = 0; leaf_is_smooth(item->leaf) && !self->rules->inputs[item->input].longitude &&
                       k < self->rules->leaf_count;
         k++)
        if (self->rules->leaves[k]->role == ROLE_TREND) {
            self->draft.atoms[index] = atom_make(term, self->rules->leaves[k], item->input);
            offer_draft(self);
        }
}

/* Drops an atom, gives it a term of its own, or gives it another type. */
static void edit_atom(mover *self, size_t index, bool is_alone) {
    const atom *item = &self->current->atoms[index];
    self->draft.atoms[index].leaf = NULL;
    offer_draft(self);
    if (!is_alone)
        split_atom(self, index);
    const leaf_type *leaf;
    for (size_t choice = 0; (leaf = leaf_choice(self, item->term, item->input, choice)); choice++) {
        self->draft.atoms[index] = atom_make(item->term, leaf, item->input);
        offer_draft(self);
    }
}

/* Gives the smooth atoms of the draft's term the type `leaf`. */
static void retype(mover *self, size_t term, const leaf_type *leaf) {
    for (size_t i = 0; i < self->draft.count; i++) {
        atom *item = &self->draft.atoms[i];
        if (item->term == term && leaf_is_smooth(item->leaf) && item->leaf != leaf) {
            item->leaf = leaf;
            item->values[PARAMETER_ALPHA] = NAN;
        }
    }
}

static void edit_term(mover *self, size_t first, size_t end) {
    size_t term = self->current->atoms[first].term;
    for (size_t i = first; i < end; i++)
        edit_atom(self, i, end - first == 1);
    if (end - first > 1) {
        for (size_t i = first; i < end; i++)
            self->draft.atoms[i].leaf = NULL;
        offer_draft(self);
    }
    for (size_t k = 0; k < self->rules->leaf_count; k++)
        if (leaf_is_smooth(self->rules->leaves[k])) {
            retype(self, term, self->rules->leaves[k]);
            offer_draft(self);
        }
    for (size_t earlier = 0; earlier < term; earlier++) { /* a product of two terms, in place of their sum */
        for (size_t i = first; i < end; i++)
            self->draft.atoms[i].term = earlier;
        retype(self, earlier, smooth_leaf(self, earlier));
        offer_draft(self);
    }
}

bool moves_from(expression_list *found, arena *memory, const expression *current, const grammar *rules) {
    *found = (expression_list){0};
    mover self = {found, memory, current, rules, expression_copy(memory, current, rules->input_count), false};
    if (!self.draft.atoms)
        return false;
    drop_idle_inputs(&self);
    add_unused_inputs(&self);
    grow_term(&self, current->term_count);
    for (size_t first = 0, end; first < current->count; first = end) {
        end = expression_term_end(current, first);
        edit_term(&self, first, end);
    }
    for (size_t term = 0; term < current->term_count; term++)
        grow_term(&self, term);
    return !self.failed;
}
