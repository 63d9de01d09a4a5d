#include "core/solver/series_form.h"

/* A summand of the kernel, and while it is multiplied out, the instructions that it still lacks. */
typedef struct {
    int factors[SERIES_MOST_FACTORS], pending[SERIES_MOST_FACTORS];
    int count, pending_count, component;
    size_t order, width;
} summand;

typedef struct {
    series_form *form;
    const program *compiled;
    double *constants;
    int *factor_of; /* [distances + constants] one more than its factor's number, or 0 */
    summand *summands;
    size_t summand_count;
    failure *cause;
} builder;

int series_time_input(const program *compiled) {
    int input = compiled->distance_count ? compiled->distances[0].input : 0;
    for (size_t i = 0; i < compiled->instruction_count; i++) {
        const program_instruction *leaf = &compiled->instructions[i];
        for (int k = 0; leaf->op == OP_LEAF && k < leaf->count; k++) {
            const program_distance *distance = &compiled->distances[leaf->first + k];
            if (distance->input != input || series_factor_kind(leaf, distance) == FACTOR_NONE)
                return NO_INPUT;
        }
    }
    return compiled->input_count ? input : NO_INPUT;
}

static bool refuse(const builder *self) {
    return failure_set(self->cause, FAILURE_REQUEST,
                       "inference.solver: state_space would need over %d states for this kernel; use fewer "
                       "factors in a product, or a longer lengthscale for periodic",
                       SERIES_MOST_STATES);
}

static bool multiply(const builder *self, summand *product, int factor) {
    product->order *= self->form->factors[factor].order;
    product->width *= self->form->factors[factor].width;
    if (product->count == SERIES_MOST_FACTORS ||
        self->form->states + product->order * product->width > SERIES_MOST_STATES)
        return refuse(self);
    product->factors[product->count++] = factor;
    return true;
}

static bool multiply_by_constant(const builder *self, summand *product, int constant) {
    series_form *form = self->form;
    if (constant == NO_CONSTANT)
        return true;
    int *known = &self->factor_of[self->compiled->distance_count + (size_t)constant];
    if (!*known) {
        series_factor_of_coefficient(&form->factors[form->factor_count], constant, self->constants,
                                     &form->cell_count);
        *known = (int)++form->factor_count;
    }
    return multiply(self, product, *known - 1);
}

static bool multiply_by_leaf(const builder *self, summand *product, const program_instruction *leaf) {
    series_form *form = self->form;
    for (int k = leaf->first; k < leaf->first + leaf->count; k++) {
        const program_distance *distance = &self->compiled->distances[k];
        if (!self->factor_of[k]) {
            if (!series_factor_of_leaf(&form->factors[form->factor_count], leaf, distance, self->constants,
                                       SERIES_MOST_STATES, &form->cell_count, &form->memory))
                return failure_no_memory(self->cause);
            self->factor_of[k] = (int)++form->factor_count;
        }
        if (!multiply(self, product, self->factor_of[k] - 1))
            return false;
    }
    return true;
}

static bool multiply_out(builder *self, summand product) {
    if (product.pending_count == 0) {
        self->summands = arena_grow(&self->form->memory, self->summands, self->summand_count, sizeof product);
        if (!self->summands)
            return failure_no_memory(self->cause);
        self->summands[self->summand_count++] = product;
        self->form->states += product.order * product.width;
        return true;
    }
    const program_instruction *next = &self->compiled->instructions[product.pending[--product.pending_count]];
    if (next->op == OP_LEAF || next->op == OP_ONE)
        return (next->op == OP_ONE || multiply_by_leaf(self, &product, next)) && multiply_out(self, product);
    const program_operand *operands = self->compiled->operands + next->first;
    for (int k = 0; k < next->count; k++) {
        summand branch = product, *grown = next->op == OP_SUM ? &branch : &product;
        if (grown->pending_count == SERIES_MOST_FACTORS)
            return refuse(self);
        grown->pending[grown->pending_count++] = operands[k].instruction;
        if (next->op == OP_SUM &&
            !(multiply_by_constant(self, &branch, operands[k].coefficient) && multiply_out(self, branch)))
            return false;
    }
    return next->op == OP_SUM || multiply_out(self, product);
}

static bool append(series_form *form, series_entries *list, series_entry entry) {
    if (!(list->items = arena_grow(&form->memory, list->items, list->count, sizeof entry)))
        return false;
    list->items[list->count++] = entry;
    return true;
}

/* Whether the factor's constant is one that it has for v alone. */
static bool only_weighs(const series_factor *factor, int which) {
    return which == 0 && factor->v_cell != factor->cell;
}

/* With the terms of its derivatives. `owners` has the factor of each cell. */
static bool add_entry(const builder *self, series_entry entry, const series_factor *const *owners) {
    series_form *form = self->form;
    bool done = append(form, &form->values, entry);
    for (int k = 0; k < entry.count; k++)
        for (int layer = LAYER_BY_FIRST; done && layer < LAYERS; layer++) {
            series_entry slope = entry;
            slope.cells[k] += layer * (int)form->cell_count;
            if (layer == LAYER_BY_TIME) {
                done = owners[k]->kind == FACTOR_COEFFICIENT || append(form, &form->time_slopes, slope);
                continue;
            }
            slope.constant = owners[k]->constants[layer - LAYER_BY_FIRST];
            if (slope.constant == NO_CONSTANT || !self->compiled->constants[slope.constant].is_free ||
                (entry.part == PART_U && only_weighs(owners[k], layer - LAYER_BY_FIRST)))
                continue;
            form->has_free_feature |= entry.part == PART_U;
            done = append(form, &form->slopes, slope);
        }
    return done;
}

static int slot_of_link(const series_form *form, size_t link, size_t row, size_t column) {
    return (int)(2 * form->states + (form->states <= SERIES_FEW_STATES ? row * form->states + column : link));
}

/* Of the block that begins at the state `first`. Its index in each factor is a digit of `row` and `column`.
 */
static bool add_link(const builder *self, const summand *product, size_t first, size_t row, size_t column) {
    series_form *form = self->form;
    size_t link = row == column ? first + row : form->link_count++;
    series_entry entry = {PART_A, (int)(first + row), (int)(first + column),
                          .slot = slot_of_link(form, link, first + row, first + column)};
    form->links[link] = (series_link){entry.row, entry.column, entry.slot};
    const series_factor *owners[SERIES_MOST_FACTORS];
    for (int k = 0; k < product->count; k++) {
        const series_factor *factor = owners[entry.count] = &form->factors[product->factors[k]];
        size_t order = factor->order;
        if (factor->kind < FACTOR_COEFFICIENT)
            entry.cells[entry.count++] = (int)(factor->cell + row % order * order + column % order);
        row /= order;
        column /= order;
    }
    return add_entry(self, entry, owners);
}

/* Only a block's first state is observed. */
static bool add_feature(const builder *self, const summand *product, size_t state, size_t feature,
                        step_part part) {
    series_form *form = self->form;
    series_entry entry = {part, (int)state, (int)state, .slot = (int)(part * form->states + state)};
    const series_factor *owners[SERIES_MOST_FACTORS];
    for (int k = 0; k < product->count; k++) {
        const series_factor *factor = owners[entry.count] = &form->factors[product->factors[k]];
        if (factor->kind > FACTOR_COEFFICIENT || (factor->kind == FACTOR_COEFFICIENT && part == PART_V))
            entry.cells[entry.count++] =
                (int)((part == PART_U ? factor->cell : factor->v_cell) + feature % factor->width);
        feature /= factor->width;
    }
    return add_entry(self, entry, owners);
}

static bool list_entries(const builder *self) {
    series_form *form = self->form;
    const summand *end = self->summands + self->summand_count;
    size_t links = form->link_count = form->states += form->states % 2, first = 0;
    for (const summand *product = self->summands; product < end; product++)
        links += product->width * product->order * (product->order - 1);
    form->step_size =
        2 * form->states + (form->states <= SERIES_FEW_STATES ? form->states * form->states : links);
    form->links = arena_allocate(&form->memory, links, sizeof *form->links);
    form->components = arena_allocate(&form->memory, form->states, sizeof *form->components);
    bool done = form->links && form->components;
    size_t last = form->states - 1; /* which may only be there to make them even */
    if (done)
        form->links[last] = (series_link){(int)last, (int)last, slot_of_link(form, last, last, last)};
    for (const summand *product = self->summands; done && product < end; product++)
        for (size_t feature = 0; done && feature < product->width; feature++, first += product->order) {
            form->components[first] = product->component;
            done = add_feature(self, product, first, feature, PART_U) &&
                   add_feature(self, product, first, feature, PART_V);
            for (size_t i = 0; done && i < product->order * product->order; i++)
                done = add_link(self, product, first, i / product->order, i % product->order);
        }
    return done || failure_no_memory(self->cause);
}

bool series_form_create(series_form *form, const program *compiled, const double *values,
                        const input_unit *units, failure *cause) {
    *form = (series_form){0};
    if (series_time_input(compiled) == NO_INPUT)
        return failure_set(cause, FAILURE_REQUEST,
                           "inference.solver: state_space needs a kernel of one input, made of matern12, "
                           "matern32, matern52, oscillator, cosine, periodic, linear, after, before and "
                           "constant; remove it, and gpfit chooses the solver");
    size_t most = compiled->distance_count + compiled->constant_count + 1;
    builder self = {form, compiled, arena_allocate(&form->memory, most, sizeof(double)),
                    arena_allocate(&form->memory, most, sizeof(int)), .cause = cause};
    form->factors = arena_allocate(&form->memory, most, sizeof *form->factors);
    if (!self.constants || !self.factor_of || !form->factors)
        return failure_no_memory(cause);
    program_bind(self.constants, compiled, values, units);
    for (const program_term *term = compiled->terms; term < compiled->terms + compiled->term_count; term++) {
        summand product = {.pending = {term->first + term->count - 1},
                           .pending_count = 1,
                           .component = term->component,
                           .order = 1,
                           .width = 1};
        if (!multiply_by_constant(&self, &product, term->coefficient) || !multiply_out(&self, product))
            return false;
    }
    return list_entries(&self);
}

void series_form_release(series_form *form) {
    arena_free(&form->memory);
    *form = (series_form){0};
}

double series_form_operations(const series_form *form) {
    double states = (double)form->states, links = (double)form->link_count;
    return states * (50 * states + 50 * links) + 60 * (double)(form->values.count + form->slopes.count) +
           500 * (double)form->factor_count + 1000;
}

/* out[row * stride] = the entry's product, for each row. */
static void multiply_cells(double *out, size_t stride, const series_entry *entry, const factor_rows *rows) {
    size_t count = rows->count, record = LAYERS * rows->cell_count;
    for (size_t row = 0; entry->count == 0 && row < count; row++)
        out[row * stride] = 1;
    for (int k = 0; k < entry->count; k++) {
        const double *cells = rows->cells + entry->cells[k];
        for (size_t row = 0; k == 0 && row < count; row++)
            out[row * stride] = cells[row * record];
        for (size_t row = 0; k > 0 && row < count; row++)
            out[row * stride] *= cells[row * record];
    }
}

void series_form_steps(double *steps, const series_form *form, const factor_rows *rows) {
    for (size_t i = 0; i < form->factor_count; i++)
        series_factor_fill(&form->factors[i], rows);
    for (size_t i = 0; i < form->values.count; i++)
        multiply_cells(steps + form->values.items[i].slot, form->step_size, &form->values.items[i], rows);
}

void series_form_terms(double *terms, series_entries entries, const factor_rows *rows) {
    for (size_t i = 0; i < entries.count; i++)
        multiply_cells(terms + i, entries.count, &entries.items[i], rows);
}

void series_form_carry(double *restrict to, const series_form *form, const double *step,
                       const double *restrict from, size_t width, bool is_transposed) {
    const series_link *link = form->links;
    for (size_t state = 0; state < form->states; state++, link++)
        for (size_t k = state * width; k < (state + 1) * width; k++)
            to[k] = step[link->slot] * from[k];
    for (; link < form->links + form->link_count; link++) {
        double *row = to + (size_t)(is_transposed ? link->column : link->row) * width;
        const double *source = from + (size_t)(is_transposed ? link->row : link->column) * width;
        for (size_t k = 0; k < width; k++)
            row[k] += step[link->slot] * source[k];
    }
}
