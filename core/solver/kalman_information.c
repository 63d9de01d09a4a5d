/* V' K^-1 V for a series. k(X, X) alpha is u'f + v'b, where f sums A v alpha over a row and the earlier ones,
 * and b sums A'u alpha over the later ones. Those two recursions carry their derivatives along, which gives
 * V, and the filter's gains then whiten it. */
#include <stdlib.h>
#include <string.h>

#include "core/solver/kalman.h"

typedef struct {
    kalman *filter;
    const backend_evaluation *asked;
    size_t constants, count;    /* the columns of V: the constants', and then the rows' parameters' too */
    double *sums, *moved;       /* [states][constants + 1]: the derivatives, and last f or b itself */
    double *means, *carried;    /* [states][count]: the filter's, for each column */
    double *directions;         /* [rows][constants] by position */
    double *miss, *products;    /* [count]; [count][count] */
    const double *step, *terms; /* the row's */
} information_pass;

static void take_row(information_pass *self, size_t i) {
    const kalman *filter = self->filter;
    self->step = filter->steps + i * filter->form.step_size;
    self->terms = filter->terms + i * filter->form.slopes.count;
}

static void move_sums(information_pass *self, bool is_backward) {
    const series_form *form = &self->filter->form;
    size_t width = self->constants + 1;
    double *from = self->sums, *to = self->moved;
    series_form_carry(to, form, self->step, from, width, is_backward);
    for (size_t k = 0; k < form->slopes.count; k++) {
        const series_entry *slope = &form->slopes.items[k];
        if (slope->part == PART_A)
            to[(size_t)(is_backward ? slope->column : slope->row) * width + (size_t)slope->constant] +=
                self->terms[k] * from[(size_t)(is_backward ? slope->row : slope->column) * width + width - 1];
    }
    self->sums = to;
    self->moved = from;
}

static void add_row(const information_pass *self, step_part part, double alpha) {
    const series_form *form = &self->filter->form;
    size_t width = self->constants + 1;
    for (size_t state = 0; state < form->states; state++)
        self->sums[state * width + width - 1] += alpha * self->step[part * form->states + state];
    for (size_t k = 0; k < form->slopes.count; k++) {
        const series_entry *slope = &form->slopes.items[k];
        if (slope->part == part)
            self->sums[(size_t)slope->row * width + (size_t)slope->constant] += alpha * self->terms[k];
    }
}

static void read_sums(double *direction, const information_pass *self, step_part part) {
    const series_form *form = &self->filter->form;
    size_t width = self->constants + 1;
    for (size_t state = 0; state < form->states; state++) {
        double weight = self->step[part * form->states + state];
        for (size_t c = 0; weight != 0 && c < self->constants; c++)
            direction[c] += weight * self->sums[state * width + c];
    }
    for (size_t k = 0; k < form->slopes.count; k++) {
        const series_entry *slope = &form->slopes.items[k];
        if (slope->part == part)
            direction[slope->constant] += self->terms[k] * self->sums[(size_t)slope->row * width + width - 1];
    }
}

static void whiten_row(information_pass *self, size_t position) {
    const kalman *filter = self->filter;
    size_t states = filter->form.states, count = self->count, extra = count - self->constants;
    const double *gain = filter->gains + position * (states + 2),
                 *slopes = self->asked->row_slopes + 2 * extra * filter->order->row_at[position];
    double *means = self->carried, *miss = self->miss;
    series_form_carry(means, &filter->form, self->step, self->means, count, false);
    self->carried = self->means;
    self->means = means;
    for (size_t c = 0; c < self->constants; c++)
        miss[c] = self->directions[position * self->constants + c];
    for (size_t k = 0; k < extra; k++)
        miss[self->constants + k] = slopes[k] + slopes[extra + k] * filter->alpha[position];
    for (size_t state = 0; state < states; state++)
        for (size_t c = 0; self->step[state] != 0 && c < count; c++)
            miss[c] -= self->step[state] * means[state * count + c];
    for (size_t state = 0; state < states; state++)
        for (size_t c = 0; c < count; c++)
            means[state * count + c] += gain[state] * miss[c];
    for (size_t c = 0; c < count; c++) {
        double scaled = gain[states] * miss[c];
        for (size_t k = 0; k <= c; k++)
            self->products[c * count + k] += scaled * miss[k];
    }
}

static void run_passes(information_pass *self) {
    kalman *filter = self->filter;
    for (size_t segment = filter->segments; segment-- > 0;)
        for (size_t i = kalman_load(filter, segment, true); i-- > 0;) {
            size_t position = segment * filter->span + i;
            take_row(self, i);
            read_sums(self->directions + position * self->constants, self, PART_V);
            add_row(self, PART_U, filter->alpha[position]);
            move_sums(self, true);
        }
    memset(self->sums, 0, filter->form.states * (self->constants + 1) * sizeof(double));
    for (size_t segment = 0, position = 0; segment < filter->segments; segment++)
        for (size_t i = 0, rows = kalman_load(filter, segment, true); i < rows; i++, position++) {
            take_row(self, i);
            move_sums(self, false);
            add_row(self, PART_V, filter->alpha[position]);
            read_sums(self->directions + position * self->constants, self, PART_U);
            whiten_row(self, position);
        }
}

bool kalman_inform(kalman *self, const program *compiled, const input_unit *units,
                   backend_evaluation *evaluation) {
    size_t constants = compiled->constant_count, count = constants + evaluation->row_parameters,
           each = self->form.states * (count + 1), rows = self->order->rows;
    double *storage =
        zeros_create(4 * each + rows * constants + count * (1 + count + compiled->parameter_count), 1);
    if (!storage)
        return false;
    information_pass pass = {self,
                             evaluation,
                             constants,
                             count,
                             storage,
                             storage + each,
                             storage + 2 * each,
                             storage + 3 * each,
                             .directions = storage + 4 * each};
    pass.miss = pass.directions + rows * constants;
    pass.products = pass.miss + count;
    run_passes(&pass);
    for (size_t c = 0; c < count; c++)
        for (size_t k = 0; k < c; k++)
            pass.products[k * count + c] = pass.products[c * count + k];
    evaluation->has_information =
        program_pull_back_matrix(evaluation->information, compiled, evaluation->model.values, units,
                                 pass.products, evaluation->row_parameters, pass.products + count * count);
    free(storage);
    return true;
}
