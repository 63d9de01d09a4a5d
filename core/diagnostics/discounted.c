/* Rows that heavy tails discount. Wild ones fall anywhere; those of a narrow feature lie side by side. */
#include <gsl/gsl_cdf.h>
#include <math.h>

#include "core/diagnostics/diagnostics.h"

enum { MOST_TESTED = 200 };
static const double DISCOUNTED = 0.2, LEVEL = 0.02;

static size_t nearest_row(const residuals *all, size_t i) {
    size_t width = all->model->definition->program->input_count, nearest = i;
    double least = INFINITY;
    for (size_t j = 0; j < all->count; j++) {
        double squares = 0;
        for (size_t k = 0; k < width; k++) {
            const encoder_input *input = encoder_input_at(all->model->definition->encoder, k);
            double step = residuals_input(all, i, k) - residuals_input(all, j, k);
            squares += input->as_labels   ? step != 0
                       : input->range > 0 ? pow(step * input->span / input->range, 2)
                                          : 0;
        }
        if (j != i && squares < least) {
            least = squares;
            nearest = j;
        }
    }
    return nearest;
}

static int side_of(const residuals *all, size_t i) {
    return gp_row_weight(all->model->posterior, all->items[i].row) < DISCOUNTED ? (all->z[i] > 0 ? 1 : -1)
                                                                                : 0;
}

bool warn_about_discounted_feature(warning_list *list, const residuals *all) {
    size_t sides[2] = {0}, first = 0;
    for (size_t i = 0; i < all->count; i++)
        sides[all->z[i] > 0] += side_of(all, i) != 0;
    unsigned pairs = 0;
    for (size_t i = 0; sides[0] + sides[1] <= MOST_TESTED && i < all->count; i++) {
        size_t j = side_of(all, i) ? nearest_row(all, i) : i;
        if (j == i || side_of(all, j) != side_of(all, i) || (j < i && nearest_row(all, j) == i))
            continue;
        first = pairs++ ? first : i;
    }
    double low = (double)sides[0], high = (double)sides[1],
           expected = (low * (low - 1) + high * (high - 1)) / (double)all->count;
    if (pairs == 0 || gsl_cdf_gamma_P(expected, pairs, 1) > LEVEL)
        return false;
    warning_add(
        list,
        "rows of %s that likelihood: %s discounts lie side by side, as at row %zu, so they may be a real "
        "narrow feature that the fit leaves out: compare likelihood: %s, or add a term with a short "
        "lengthscale",
        all->target->name, all->model->definition->spec.likelihood->name,
        all->model->definition->table_rows[all->items[first].row] + 1, family_at(0)->name);
    return true;
}
