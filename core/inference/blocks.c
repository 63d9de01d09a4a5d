/* With b(x) = K^-1 k(rows, x), a mean is k(x, rows) alpha and a covariance k(x, z) - k(x, rows) b(z). Given
 * the gradients m by the means and C by the covariances, and S = C + C', the gradient by point i of a block
 * is that of two weighted sums of the kernel:
 *
 *     over the training rows, with the weights m[i] alpha - sum of S[i][j] b(point j)
 *     over the block's points, with the weights S[i][j]
 *
 * Blocks go to the back end in groups. A group lists the points that all blocks share once, and then the
 * rest.
 */
#include "core/inference/blocks.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/inference/posterior.h"

/* A back end takes every set of weights at every point of a query, and a point needs only its own sets. So
 * points are pulled back a few at a time; fewer if they are shared, and thus have a set for each block. */
enum { STRIP = 8, SHARED_STRIP = 4 };

enum { LEAST_GROUP_POINTS = 48, MOST_GROUP_POINTS = 1024 };

typedef struct {
    gp_posterior *posterior;
    point_blocks blocks;
    size_t width, rows;
    size_t shared, own; /* how many of a block's points are the same in all, and how many are not */
    size_t *places;     /* [size] in a block: of the shared ones, and then of the others */
    size_t most_blocks, most_points;

    size_t first, count; /* the blocks in hand */
    size_t point_count;
    double *points; /* [point_count][width] */
} block_group;

static size_t least(size_t a, size_t b) {
    return a < b ? a : b;
}

static const double *point_at(const block_group *group, size_t block, size_t position) {
    return group->blocks.points + (block * group->blocks.size + position) * group->width;
}

static bool is_shared(const block_group *group, size_t position) {
    for (size_t block = 1; block < group->blocks.count; block++)
        if (memcmp(point_at(group, block, position), point_at(group, 0, position),
                   group->width * sizeof(double)) != 0)
            return false;
    return true;
}

/* A group pays for the pairs between its blocks, and each group pays for the shared points again. */
static bool group_init(block_group *group, gp_posterior *posterior, point_blocks blocks) {
    *group = (block_group){posterior, blocks, posterior->data.input_count, posterior->data.rows,
                           .places = calloc(blocks.size, sizeof(size_t))};
    if (!group->places)
        return false;
    for (size_t position = 0; position < blocks.size; position++)
        group->places[is_shared(group, position) ? group->shared++ : blocks.size - ++group->own] = position;
    if (group->own == 0) {
        group->own = group->shared;
        group->shared = 0;
    }
    double wanted = fmin(fmax(LEAST_GROUP_POINTS, fmax((double)group->rows / 4, 2 * (double)group->shared)),
                         MOST_GROUP_POINTS);
    group->most_blocks = least((size_t)ceil(wanted / (double)group->own), blocks.count);
    group->most_points = group->shared + group->most_blocks * group->own;
    return (group->points = zeros_create(group->most_points, group->width)) != NULL;
}

static void group_release(block_group *group) {
    free(group->places);
    free(group->points);
}

/* Where the group lists the point at places[k] of its `block`, counted from its first. */
static size_t listed_at(const block_group *group, size_t block, size_t k) {
    return k < group->shared ? k : k + block * group->own;
}

static bool group_next(block_group *group) {
    group->first += group->count;
    group->count = least(group->most_blocks, group->blocks.count - group->first);
    group->point_count = group->shared + group->count * group->own;
    for (size_t block = 0; block < group->count; block++)
        for (size_t k = block ? group->shared : 0; k < group->blocks.size; k++)
            memcpy(group->points + listed_at(group, block, k) * group->width,
                   point_at(group, group->first + block, group->places[k]), group->width * sizeof(double));
    return group->count > 0;
}

static gpfit_status check_exact(const gp_posterior *posterior, gpfit_error *error) {
    if (posterior->further)
        return fail_with(error, GPFIT_BAD_INPUT,
                         "blocks of points need one latent function, and several classes have more");
    return solver_of(&posterior->data.inference)->is_local
               ? fail_with(error, GPFIT_BAD_INPUT, "blocks of points need inference: exact")
               : GPFIT_OK;
}

static void deal_out(double *mean, double *covariance, const block_group *group,
                     const posterior_query *joint) {
    size_t size = group->blocks.size;
    for (size_t block = 0; block < group->count; block++)
        for (size_t k = 0; k < size; k++) {
            size_t point = (group->first + block) * size + group->places[k],
                   listed = listed_at(group, block, k);
            mean[point] = joint->mean[listed];
            for (size_t other = 0; other < size; other++)
                covariance[point * size + group->places[other]] =
                    joint->covariance[listed * joint->count + listed_at(group, block, other)];
        }
}

gpfit_status gp_block_posterior(gp_posterior *posterior, point_blocks blocks, double *mean,
                                double *covariance, gpfit_error *error) {
    gpfit_status status = check_exact(posterior, error);
    if (status || blocks.count == 0)
        return status;
    if (blocks.size == 1)
        return gp_predict(
            posterior,
            &(posterior_query){blocks.count, blocks.points, ALL_COMPONENTS, mean, .variance = covariance},
            error);
    block_group group;
    double *results =
        group_init(&group, posterior, blocks) ? zeros_create(group.most_points, group.most_points + 1) : NULL;
    status = results ? GPFIT_OK : fail_no_memory(error);
    while (results && !status && group_next(&group)) {
        posterior_query joint = {group.point_count, group.points, ALL_COMPONENTS, results,
                                 .covariance = results + group.point_count};
        if (!(status = gp_predict(posterior, &joint, error)))
            deal_out(mean, covariance, &group, &joint);
    }
    free(results);
    group_release(&group);
    return status;
}

typedef struct {
    block_group group;
    const double *by_mean, *by_covariance;
    double *gradient;

    backend_posterior *among;           /* its rows are the group's points */
    double *alpha, *mean_slopes;        /* [rows]; [width], of the prior mean */
    double *solved;                     /* [point_count][rows] */
    double *residual, *variance;        /* [point_count], for `among` */
    double *row_weights, *pair_weights; /* [sets][rows], [sets][point_count] */
    double *row_sums, *pair_sums;       /* [sets][points of the strip][width] */
} pull_back;

static bool pull_back_allocate(pull_back *self, arena *memory) {
    const block_group *group = &self->group;
    size_t sets = STRIP + (group->shared ? SHARED_STRIP * group->most_blocks : 0),
           points = group->most_points;
    const struct {
        double **array;
        size_t length;
    } needs[] = {{&self->alpha, group->rows},
                 {&self->mean_slopes, group->width},
                 {&self->solved, points * group->rows},
                 {&self->residual, points},
                 {&self->variance, points},
                 {&self->row_weights, sets * group->rows},
                 {&self->pair_weights, sets * points},
                 {&self->row_sums, sets * STRIP * group->width},
                 {&self->pair_sums, sets * STRIP * group->width}};
    for (size_t i = 0; i < sizeof needs / sizeof *needs; i++)
        if (!(*needs[i].array = arena_allocate(memory, needs[i].length + 1, sizeof(double))))
            return false;
    for (size_t i = 0; i < points; i++)
        self->variance[i] = 1e100; /* its factor is never used, and this lets any points have one */
    return true;
}

/* One block's use of a listed point: the one at places[k]. */
typedef struct {
    size_t block, k;
} point_use;

static point_use use_of(const block_group *group, size_t listed, size_t use) {
    if (listed < group->shared)
        return (point_use){use, listed};
    return (point_use){(listed - group->shared) / group->own,
                       group->shared + (listed - group->shared) % group->own};
}

static void subtract_multiple(double *restrict sums, double factor, const double *restrict terms,
                              size_t count) {
    for (size_t i = 0; i < count; i++)
        sums[i] -= factor * terms[i];
}

static void form_weights(const pull_back *self, size_t set, point_use use) {
    const block_group *group = &self->group;
    size_t size = group->blocks.size, start = (group->first + use.block) * size, i = group->places[use.k];
    const double *by_covariance = self->by_covariance + start * size;
    double *on_rows = memset(self->row_weights + set * group->rows, 0, group->rows * sizeof(double));
    double *on_points =
        memset(self->pair_weights + set * group->point_count, 0, group->point_count * sizeof(double));
    subtract_multiple(on_rows, -self->by_mean[start + i], self->alpha, group->rows);
    for (size_t k = 0; k < size; k++) {
        size_t j = group->places[k], listed = listed_at(group, use.block, k);
        on_points[listed] = by_covariance[i * size + j] + by_covariance[j * size + i];
        if (on_points[listed] != 0)
            subtract_multiple(on_rows, on_points[listed], self->solved + listed * group->rows, group->rows);
    }
}

/* For `count` listed points from `first` on, each of which has so many `uses`. */
static gpfit_status pull_strip(const pull_back *self, size_t first, size_t count, size_t uses,
                               gpfit_error *error) {
    const block_group *group = &self->group;
    size_t sets = count * uses, width = group->width;
    for (size_t set = 0; set < sets; set++)
        form_weights(self, set, use_of(group, first + set / uses, set % uses));
    posterior_query query = {count,
                             group->points + first * width,
                             ALL_COMPONENTS,
                             .mean_gradient = self->row_sums,
                             .weights = self->row_weights,
                             .weight_count = sets};
    gpfit_status status = gp_predict(group->posterior, &query, error);
    query.mean_gradient = self->pair_sums;
    query.weights = self->pair_weights;
    failure cause;
    if (!status && !backend_call(group->posterior->hardware, posterior_predict, self->among, &query, &cause))
        status = fail_from_kernels(error, &cause);
    for (size_t set = 0; !status && set < sets; set++) {
        point_use use = use_of(group, first + set / uses, set % uses);
        size_t point = (group->first + use.block) * group->blocks.size + group->places[use.k];
        memset(self->mean_slopes, 0, width * sizeof(double));
        observation_mean_gradient(self->mean_slopes, &group->posterior->at,
                                  &(dataset){1, width, .inputs = group->blocks.points + point * width}, 0);
        for (size_t input = 0, sum = (set * count + set / uses) * width; input < width; input++, sum++)
            self->gradient[point * width + input] =
                self->row_sums[sum] + self->pair_sums[sum] + self->by_mean[point] * self->mean_slopes[input];
    }
    return status;
}

static gpfit_status pull_group(pull_back *self, gpfit_error *error) {
    const block_group *group = &self->group;
    gp_posterior *posterior = group->posterior;
    backend_dataset points = {group->point_count, group->points, posterior->data.units};
    backend_model model = {posterior->at.values, self->residual, self->variance};
    failure cause;
    if (!(self->among = backend_call(posterior->hardware, posterior_create, posterior->hardware,
                                     posterior->compiled, &points, &model, &cause)))
        return fail_from_kernels(error, &cause);
    gpfit_status status = gp_predict(
        posterior,
        &(posterior_query){group->point_count, group->points, ALL_COMPONENTS, .solved = self->solved}, error);
    for (size_t first = 0; !status && first < group->shared; first += SHARED_STRIP)
        status = pull_strip(self, first, least(SHARED_STRIP, group->shared - first), group->count, error);
    for (size_t first = group->shared; !status && first < group->point_count; first += STRIP)
        status = pull_strip(self, first, least(STRIP, group->point_count - first), 1, error);
    backend_call(posterior->hardware, posterior_free, self->among);
    return status;
}

/* Blocks of one point need only the gradients of its mean and variance. */
static gpfit_status pull_single_points(const pull_back *self, gp_posterior *posterior, point_blocks blocks,
                                       gpfit_error *error) {
    size_t width = posterior->data.input_count;
    double *of_variance = zeros_create(blocks.count, width);
    if (!of_variance)
        return fail_no_memory(error);
    gpfit_status status =
        gp_predict(posterior,
                   &(posterior_query){blocks.count, blocks.points, ALL_COMPONENTS,
                                      .mean_gradient = self->gradient, .variance_gradient = of_variance},
                   error);
    for (size_t i = 0; !status && i < blocks.count * width; i++)
        self->gradient[i] =
            self->by_mean[i / width] * self->gradient[i] + self->by_covariance[i / width] * of_variance[i];
    free(of_variance);
    return status;
}

gpfit_status gp_block_pull_back(gp_posterior *posterior, point_blocks blocks, const double *by_mean,
                                const double *by_covariance, double *gradient, gpfit_error *error) {
    gpfit_status status = check_exact(posterior, error);
    if (status || blocks.count == 0)
        return status;
    pull_back self = {.by_mean = by_mean, .by_covariance = by_covariance, .gradient = gradient};
    if (blocks.size == 1)
        return pull_single_points(&self, posterior, blocks, error);
    arena memory = {0};
    bool is_ready = group_init(&self.group, posterior, blocks) && pull_back_allocate(&self, &memory);
    status = is_ready ? gp_weights(posterior, self.alpha, NULL, error) : fail_no_memory(error);

    while (is_ready && !status && group_next(&self.group))
        status = pull_group(&self, error);
    arena_free(&memory);
    group_release(&self.group);
    return status;
}
