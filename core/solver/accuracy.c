/* How much block Vecchia loses, and what its predictions need. Both compare variances, which under the model
 * are the expected errors, and which no noise in the target blurs. */
#include <gsl/gsl_randist.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/random.h"
#include "core/solver/vecchia.h"

enum {
    LOSS_PROBES = 96,
    FURTHER_ROWS = 256,
    INSIDE_PROBES = 24,
    MOST_OUTSIDE_PROBES = 8,
    USUAL_INDUCING = 384
};
static const uint64_t PROBE_STREAM = UINT64_MAX - 4;
static const double WORTH_DOUBLING = 0.9, WORTH_INDUCING = 0.7; /* ratios of the latent variance */

static void add_once(row_sets *sets, size_t set, size_t row) {
    for (size_t i = 0; i < sets->datasets[set].rows; i++)
        if (sets->rows[set * sets->width + i] == row)
            return;
    row_sets_add_row(sets, set, row);
}

/* Sets `set` and the next both end in one row. The first has what the approximation conditions it on, and the
 * second also its own nearest earlier rows, and earlier ones at random. */
static bool add_probe(row_sets *sets, size_t set, row_tree *tree, const solver_plan *sizes,
                      const uint32_t *leaf_of_rank, size_t rank, gsl_rng *random, failure *cause) {
    size_t leaf = leaf_of_rank[rank], member = gsl_rng_uniform_int(random, row_tree_leaf_rows(tree, leaf));
    size_t position = leaf * tree->leaf_size + member, further = sizes->block + sizes->neighbours;
    for (size_t k = set; k < set + 2; k++) {
        if (!row_sets_add_leaf(sets, k, tree, leaf, sizes->neighbours, (uint32_t)rank, cause))
            return false;
        sets->datasets[k].rows = sets->given[k] + member;
    }
    further = further > FURTHER_ROWS ? further : FURTHER_ROWS;
    if (!row_tree_near_point(tree, &further, row_tree_inputs(tree, position), (uint32_t)rank))
        return failure_no_memory(cause);
    for (size_t i = 0; i < further; i++)
        add_once(sets, set + 1, tree->row_at[tree->found[i].index]);
    for (size_t i = 0; rank > 0 && i < FURTHER_ROWS; i++) {
        size_t earlier = leaf_of_rank[gsl_rng_uniform_int(random, rank)];
        add_once(sets, set + 1,
                 tree->row_at[earlier * tree->leaf_size +
                              gsl_rng_uniform_int(random, row_tree_leaf_rows(tree, earlier))]);
    }
    for (size_t k = set; k < set + 2; k++) {
        sets->given[k] = sets->datasets[k].rows;
        row_sets_add_row(sets, k, tree->row_at[position]);
    }
    return true;
}

/* The divergence from the exact model is the sum over the rows of half the log of the ratio of two
 * conditional variances. At a residual of 0, a log likelihood is a constant less half the log of one. */
bool vecchia_estimate_loss(backend_posterior *posterior, double *loss, failure *cause) {
    vecchia_posterior *self = (vecchia_posterior *)posterior;
    size_t own = self->sizes.block + self->sizes.neighbours;
    backend_model model = {self->model.values, NULL, self->model.variance};
    gsl_rng *random = random_stream(self->sizes.seed, PROBE_STREAM);
    row_sets sets = {0};
    bool done = vecchia_posterior_prepare(self, cause);
    size_t leaves = self->tree.leaf_count;
    uint32_t *leaf_of_rank = calloc(leaves + 1, sizeof *leaf_of_rank);
    done = done && (leaf_of_rank || failure_no_memory(cause)) &&
           row_sets_create(&sets, self->owner->exact, self->compiled, &self->data, 2 * LOSS_PROBES,
                           own + (own > FURTHER_ROWS ? own : FURTHER_ROWS) + FURTHER_ROWS, cause);
    for (size_t leaf = 0; done && leaf < leaves; leaf++)
        leaf_of_rank[self->tree.ranks[leaf]] = (uint32_t)leaf;
    for (size_t p = 0; done && p < LOSS_PROBES; p++)
        done = add_probe(&sets, 2 * p, &self->tree, &self->sizes, leaf_of_rank,
                         (2 * p + 1) * leaves / LOSS_PROBES / 2, random, cause);
    done = done && row_sets_evaluate(&sets, 0, &model, SETS_VALUE, NULL, cause);
    double sum = 0, usable = 0;
    for (const backend_evaluation *pair = sets.evaluations; done && pair < sets.evaluations + sets.count;
         pair += 2) {
        bool factored = pair[0].factored && pair[1].factored;
        sum += factored ? pair[1].log_likelihood - pair[0].log_likelihood : 0;
        usable += factored;
    }
    *loss = usable > 0 ? fmax(sum / usable, 0) : NAN;
    row_sets_release(&sets);
    free(leaf_of_rank);
    return done;
}

/* Training rows; and then, for forecasts, the last row in an input, moved on by a twentieth of its range. */
static size_t list_probes(double *points, const vecchia_posterior *self) {
    size_t width = self->compiled->input_count, rows = self->data.rows, count = INSIDE_PROBES;
    const double *inputs = self->data.inputs;
    const uint32_t *row_at = self->tree.row_at;
    for (size_t p = 0; p < INSIDE_PROBES; p++)
        memcpy(points + p * width, inputs + row_at[(2 * p + 1) * rows / INSIDE_PROBES / 2] * width,
               width * sizeof *points);
    for (size_t k = 0; k < width && count < INSIDE_PROBES + MOST_OUTSIDE_PROBES; k++) {
        const double *first = inputs + row_at[0] * width, *last = first;
        for (size_t at = 0; at < rows; at++) {
            const double *row = inputs + row_at[at] * width;
            first = row[k] < first[k] ? row : first;
            last = row[k] > last[k] ? row : last;
        }
        memcpy(points + count * width, last, width * sizeof *points);
        points[count * width + k] += (last[k] - first[k]) / 20;
        count += !self->tree.map.is_label[k];
    }
    return count;
}

/* variances[2]: the sums over the probes inside the rows, each without its own row, and outside them. */
static bool judge_sizes(double *variances, vecchia_posterior *self, const double *points, size_t count,
                        size_t neighbours, size_t inducing, failure *cause) {
    double each[INSIDE_PROBES + MOST_OUTSIDE_PROBES];
    self->sizes.prediction_neighbours = neighbours;
    self->sizes.inducing = inducing;
    self->is_judged = true;
    bool done = vecchia_predict((backend_posterior *)self,
                                &(posterior_query){count, points, ALL_COMPONENTS, .variance = each}, cause);
    self->is_judged = false;
    variances[0] = variances[1] = 0;
    for (size_t p = 0; done && p < count; p++)
        variances[p >= INSIDE_PROBES] += each[p];
    return done;
}

bool vecchia_size_predictions(backend_posterior *posterior, solver_plan *sizes,
                              const inference_settings *wanted, failure *cause) {
    bool chooses_neighbours = !wanted->prediction_neighbours, chooses_inducing = !wanted->has_inducing;
    vecchia_posterior *self = (vecchia_posterior *)posterior;
    size_t usual = sizes->prediction_neighbours;
    if (usual >= self->data.rows || (!chooses_neighbours && !chooses_inducing))
        return true;
    double *points = zeros_create(INSIDE_PROBES + MOST_OUTSIDE_PROBES, self->compiled->input_count), plain[2],
           other[2];
    bool done = (points || failure_no_memory(cause)) && vecchia_posterior_prepare(self, cause);
    size_t count = done ? list_probes(points, self) : 0;
    done = done && judge_sizes(plain, self, points, count, usual, 0, cause);
    if (done && chooses_neighbours && (done = judge_sizes(other, self, points, count, 2 * usual, 0, cause)) &&
        other[0] < WORTH_DOUBLING * plain[0]) {
        sizes->prediction_neighbours = 2 * usual;
        memcpy(plain, other, sizeof plain);
    }
    if (done && chooses_inducing) {
        bool helps = true;
        for (int is_hopeful = 1; helps && is_hopeful >= 0;
             is_hopeful--) { /* first without a pass over the rows */
            self->is_hopeful = is_hopeful;
            bool judged = judge_sizes(other, self, points, count, usual, USUAL_INDUCING, cause);
            done = judged || cause->kind == FAILURE_NOT_FACTORED;
            double worth =
                self->inducing.count < usual ? WORTH_DOUBLING : WORTH_INDUCING; /* a few cost no more */
            helps = judged && (other[0] < worth * plain[0] || other[1] < worth * plain[1]);
        }
        self->is_hopeful = false;
        sizes->inducing = helps ? self->inducing.count : 0;
        sizes->prediction_neighbours = helps && other[0] < plain[0] ? usual : sizes->prediction_neighbours;
    }
    self->sizes = *sizes;
    free(points);
    return done;
}
