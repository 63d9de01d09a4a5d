/* A step in the target along one input. With h the indicator of the rows beyond it, adding a step of free
 * height lowers (y - mean)' K^-1 (y - mean) by (h' alpha)^2 / h' K^-1 h, which is chi-squared if there is
 * none. */
#include <gsl/gsl_cdf.h>
#include <math.h>
#include <stdlib.h>

#include "core/diagnostics/diagnostics.h"

enum { LEAST_SIDE = 5, MOST_ROWS = 600 };
static const double TELLING_Z = 3;      /* the rows beside a step are missed by this much */
static const double LEAST_GAIN = 20;    /* chance gives that at fewer than 1 place in 100,000 */
static const double LEAST_HEIGHT = 0.2; /* of the target's deviation */

typedef struct {
    double gain, height, variance;
    size_t input;
    double before, after; /* the encoded input on either side */
} step;

/* block[count][count] is K^-1. */
static void offer_steps(step *best, sort_entry *order, const double *block, const residuals *all,
                        size_t input) {
    size_t n = all->count, side = n / 10 > LEAST_SIDE ? n / 10 : LEAST_SIDE; /* fewer are wild rows */
    double score = 0, information = 0;
    residuals_sort_by_input(order, all, input);
    for (size_t i = n - 1; i >= side; i--) {
        const double *row = block + order[i].index * n;
        score += all->items[order[i].index].alpha;
        information += row[order[i].index];
        for (size_t j = i + 1; j < n; j++)
            information += 2 * row[order[j].index];
        if (n - i >= side && order[i - 1].key < order[i].key && information > 0 &&
            score * score > best->gain * information)
            *best = (step){
                score * score / information, score / information, 1, input, order[i - 1].key, order[i].key};
    }
}

/* The variance of z among the fifth of the rows that are nearest to a step, by their median, which the step
 * itself hardly moves. It is above 1 where the noise is uneven, or fixed too low. */
static double local_variance(sort_entry *order, const residuals *all, step at) {
    size_t near = all->count / 5 + LEAST_SIDE;
    for (size_t i = 0; i < all->count; i++)
        order[i] = (sort_entry){fabs(residuals_input(all, i, at.input) - (at.before + at.after) / 2), i};
    sort_entries(order, all->count);
    for (size_t i = 0; i < near; i++)
        order[i].key = fabs(all->z[order[i].index]);
    sort_entries(order, near);
    return pow(order[near / 2].key / gsl_cdf_ugaussian_Pinv(0.75), 2);
}

static gpfit_status find_step(step *best, const residuals *all) {
    const encoder *coder = all->model->definition->encoder;
    size_t n = all->count, *rows = calloc(n + 1, sizeof *rows);
    double *block = zeros_create(n, n);
    sort_entry *order = calloc(n + 1, sizeof *order);
    gp_posterior *posterior;
    gpfit_status status =
        rows && block && order ? model_posterior(all->model, &posterior, NULL) : GPFIT_NO_MEMORY;
    for (size_t i = 0; !status && i < n; i++)
        rows[i] = all->items[i].row;
    if (!status)
        status = gp_precision_block(posterior, rows, n, block, NULL);
    for (size_t k = 0; !status && k < encoder_input_count(coder); k++)
        if (!encoder_input_at(coder, k)->as_labels && !encoder_input_at(coder, k)->place_axis)
            offer_steps(best, order, block, all, k);
    if (best->gain > 0)
        best->variance = local_variance(order, all, *best);
    free(rows);
    free(block);
    free(order);
    return status;
}

bool warn_about_jump(warning_list *list, const residuals *all) {
    const definition *source = all->model->definition;
    double worst = 0;
    for (size_t i = 0; i < all->count; i++)
        worst = fmax(worst, fabs(all->z[i]));
    if (worst < TELLING_Z || all->count > MOST_ROWS || all->count != source->rows.data.rows)
        return false;
    step best = {0};
    list->failed |= find_step(&best, all) == GPFIT_NO_MEMORY;
    /* One wild row explains the square of its z. */
    if (best.gain < fmax(LEAST_GAIN * fmax(best.variance, 1), worst * worst) ||
        best.height * best.height < LEAST_HEIGHT * LEAST_HEIGHT * all->variance)
        return false;
    const encoder_input *input = encoder_input_at(source->encoder, best.input);
    double at = input->offset + input->span * (best.before + best.after) / 2,
           width = input->span * (best.after - best.before) / 10;
    warning_add(list,
                "%s jumps where %s passes %.6g, which the kernel can only blur: add {after: %s, at: %.8g, "
                "width: %.2g} to a sum in kernel",
                all->target->name, input->name, transform_invert(&input->scale, at), input->name, at, width);
    warning_calls_for(list, (finding){FINDING_JUMP, input->name, .value = at, .width = width});
    return true;
}
