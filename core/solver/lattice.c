/* In one or two dimensions, nearby points share factors. A fixed lattice is cut into triangles, each node has
 * the exact posterior of its own nearest rows, and a point blends those of its triangle's corners. A corner's
 * weight falls to 0 where the point leaves it, so a map has no steps, and no point depends on another. */
#include <gsl/gsl_sort_double.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/solver/vecchia.h"

enum { MOST_DIMS = 2, SPACING_PROBES = 32 };

/* The spacing over the distance that a node's rows reach: where the rows are fairly dense, and at the most.
 */
static const double USUAL_SPACING = 0.65, WIDEST_SPACING = 0.8;

typedef struct {
    double node[MOST_DIMS];
    size_t slot; /* point * corners + corner */
} visit;

typedef struct {
    const vecchia_posterior *posterior;
    const posterior_query *query;
    size_t inducing, dims, corners, width;
    size_t each;     /* the numbers of a result: a mean, a variance, and the gradient of each */
    visit *visits;   /* by node */
    size_t *firsts;  /* [nodes + 1] in `visits` */
    double *results; /* [slots][each]; the mean is NaN where the rows are too dense for the lattice */
} lattice_job;

static double reach_of(const row_tree *tree, size_t count) {
    return count ? sqrt(tree->found[count - 1].key) : 0;
}

bool lattice_find_spacing(vecchia_posterior *self) {
    row_tree *tree = &self->tree;
    bool suits = tree->map.dims > 0 && tree->map.dims <= MOST_DIMS && tree->map.dims == tree->map.part_count;
    double reaches[SPACING_PROBES] = {0};
    for (size_t p = 0; suits && p < SPACING_PROBES; p++) {
        size_t count = self->sizes.prediction_neighbours, at = (2 * p + 1) * tree->rows / SPACING_PROBES / 2;
        if (!row_tree_near_place(tree, &count, tree->points + at * tree->map.dims))
            return false;
        reaches[p] = reach_of(tree, count);
    }
    gsl_sort(reaches, 1, SPACING_PROBES);
    self->spacing = USUAL_SPACING * reaches[SPACING_PROBES / 4];
    return true;
}

/* A point's triangle goes from the node below it, along the axes in the order of their fractions. */
typedef struct {
    double nodes[MOST_DIMS + 1][MOST_DIMS], fractions[MOST_DIMS];
    size_t axes[MOST_DIMS];
} triangle;

static triangle triangle_of(const lattice_job *job, size_t point) {
    double spot[MOST_DIMS] = {0};
    triangle found = {0};
    embedding_apply(spot, &job->posterior->tree.map, job->query->points + point * job->width);
    for (size_t k = 0; k < MOST_DIMS; k++) {
        spot[k] /= job->posterior->spacing;
        spot[k] -= found.nodes[0][k] = floor(spot[k]);
    }
    for (size_t k = 0; k < MOST_DIMS; k++) {
        size_t axis = found.axes[k] = spot[1] > spot[0] ? 1 - k : k;
        found.fractions[k] = spot[axis];
        memcpy(found.nodes[k + 1], found.nodes[k], sizeof *found.nodes);
        found.nodes[k + 1][axis]++;
    }
    return found;
}

static int compare_nodes(const void *first, const void *second) {
    const double *a = ((const visit *)first)->node, *b = ((const visit *)second)->node;
    size_t k = a[0] == b[0];
    return (a[k] > b[k]) - (a[k] < b[k]);
}

static size_t list_visits(const lattice_job *job) {
    size_t slots = job->query->count * job->corners, nodes = 0;
    for (size_t point = 0; point < job->query->count; point++) {
        triangle around = triangle_of(job, point);
        for (size_t corner = 0, slot = point * job->corners; corner < job->corners; corner++, slot++)
            job->visits[slot] = (visit){{around.nodes[corner][0], around.nodes[corner][1]}, slot};
    }
    qsort(job->visits, slots, sizeof *job->visits, compare_nodes);
    for (size_t i = 0; i < slots; i++)
        if (i == 0 || compare_nodes(&job->visits[i - 1], &job->visits[i]) != 0)
            job->firsts[nodes++] = i;
    job->firsts[nodes] = slots;
    return nodes;
}

/* Outputs that the query wants, in storage[each][count]. */
static posterior_query query_into(double *storage, const lattice_job *job, const double *points,
                                  size_t count) {
    const posterior_query *whole = job->query;
    double *gradients = storage + 2 * count;
    return (posterior_query){count,
                             points,
                             whole->component,
                             storage,
                             whole->variance || whole->variance_gradient ? storage + count : NULL,
                             whole->mean_gradient ? gradients : NULL,
                             .variance_gradient =
                                 whole->variance_gradient ? gradients + count * job->width : NULL};
}

static bool predict_at_node(void *context, size_t node, vecchia_posterior *view, failure *cause) {
    const lattice_job *job = context;
    const visit *visits = job->visits + job->firsts[node];
    size_t count = job->firsts[node + 1] - job->firsts[node], width = job->width,
           rows = view->sizes.prediction_neighbours;
    double spacing = job->posterior->spacing;
    if (!row_tree_near_place(&view->tree, &rows,
                             (double[]){visits->node[0] * spacing, visits->node[1] * spacing}))
        return failure_no_memory(cause);
    if (!(spacing <= WIDEST_SPACING * reach_of(&view->tree, rows))) {
        for (size_t i = 0; i < count; i++)
            job->results[visits[i].slot * job->each] = NAN;
        return true;
    }
    double *storage = zeros_create(count, job->each + width), *points = storage + count * job->each;
    if (!storage)
        return failure_no_memory(cause);
    for (size_t i = 0; i < count; i++)
        memcpy(points + i * width, job->query->points + visits[i].slot / job->corners * width,
               width * sizeof *points);
    bool done =
        vecchia_predict_from_found(view, rows, job->inducing, query_into(storage, job, points, count), cause);
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < 2; k++) {
            double *result = job->results + visits[i].slot * job->each;
            result[k] = storage[k * count + i];
            memcpy(result + 2 + k * width, storage + 2 * count + (k * count + i) * width,
                   width * sizeof *result);
        }
    free(storage);
    return done;
}

/* `which` is 0 for the mean, and 1 for the variance. */
static void blend(double *values, double *gradients, const lattice_job *job, size_t point, size_t which) {
    triangle around = triangle_of(job, point);
    const double *corner = job->results + point * job->corners * job->each;
    size_t slopes = 2 + which * job->width;
    double value = corner[which], *gradient = gradients ? memcpy(gradients + point * job->width,
                                                                 corner + slopes, job->width * sizeof(double))
                                                        : NULL;
    for (size_t k = 0; k < job->dims; k++, corner += job->each) {
        double rise = corner[job->each + which] - corner[which];
        value += around.fractions[k] * rise;
        if (!gradient)
            continue;
        for (size_t i = slopes; i < slopes + job->width; i++)
            gradient[i - slopes] += around.fractions[k] * (corner[job->each + i] - corner[i]);
        const embedded_input *part = &job->posterior->tree.map.parts[around.axes[k]];
        gradient[part->input] += rise * part->scale * part->along / job->posterior->spacing;
        gradient[part->other] += rise * part->scale * part->across / job->posterior->spacing;
    }
    if (values)
        values[point] = which ? fmax(value, 0) : value;
}

static bool finish_point(void *context, size_t point, vecchia_posterior *view, failure *cause) {
    const lattice_job *job = context;
    for (size_t slot = point * job->corners; slot < (point + 1) * job->corners; slot++)
        if (isnan(job->results[slot * job->each]))
            return vecchia_predict_part(view, job->query, point, 1, job->inducing, cause);
    blend(job->query->mean, job->query->mean_gradient, job, point, 0);
    blend(job->query->variance, job->query->variance_gradient, job, point, 1);
    return true;
}

bool lattice_predict(vecchia_posterior *self, const posterior_query *query, size_t inducing, failure *cause) {
    size_t dims = self->tree.map.dims, width = self->compiled->input_count, slots = query->count * (dims + 1);
    lattice_job job = {self,
                       query,
                       inducing,
                       dims,
                       dims + 1,
                       width,
                       2 + 2 * width,
                       calloc(slots + 1, sizeof(visit)),
                       calloc(slots + 1, sizeof(size_t)),
                       zeros_create(slots, 2 + 2 * width)};
    bool done = ((job.visits && job.firsts && job.results) || failure_no_memory(cause)) &&
                vecchia_side_by_side(self, list_visits(&job), predict_at_node, &job, cause) &&
                vecchia_side_by_side(self, query->count, finish_point, &job, cause);
    free(job.visits);
    free(job.firsts);
    free(job.results);
    return done;
}
