/* In one or two dimensions, nearby points share factors. A fixed lattice is cut into triangles, each node has
 * the exact posterior of its own nearest rows, and a point blends those of its triangle's corners. A corner's
 * weight falls to 0 where the point leaves it, so a map has no steps, and no point depends on another. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/sort.h"
#include "core/solver/vecchia.h"

enum { MOST_DIMS = 2, SPACING_PROBES = 32 };

/* The spacing over the distance that a node's rows reach: where the rows are fairly dense, and at the most.
 */
static const double USUAL_SPACING = 0.65, WIDEST_SPACING = 0.8;

typedef struct {
    const vecchia_posterior *posterior;
    const posterior_query *query;
    size_t dims, corners, width;
    double (*nodes)[MOST_DIMS]; /* [slots]; a slot is point * corners + corner */
    sort_entry *visits;         /* the slots, by node */
    point_run *runs;            /* [nodes] of `visits` */
    size_t *places;             /* [slots] in `visits` */
    posterior_query
        results; /* for the visits; the mean is NaN where the rows are too dense for the lattice */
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
    sort_numbers(reaches, SPACING_PROBES);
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

/* Nodes so far out that their keys agree may lie mixed, and then only make more runs. */
static size_t list_visits(const lattice_job *job) {
    size_t slots = job->query->count * job->corners, nodes = 0;
    for (size_t point = 0; point < job->query->count; point++) {
        triangle around = triangle_of(job, point);
        for (size_t corner = 0, slot = point * job->corners; corner < job->corners; corner++, slot++) {
            const double *node = memcpy(job->nodes[slot], around.nodes[corner], sizeof *job->nodes);
            job->visits[slot] = (sort_entry){0x1p26 * node[0] + node[1], slot};
        }
    }
    sort_entries(job->visits, slots);
    for (size_t i = 0; i < slots; i++) {
        const double *node = job->nodes[job->visits[i].index],
                     *last = job->nodes[job->visits[i ? i - 1 : 0].index];
        if (i == 0 || node[0] != last[0] || node[1] != last[1])
            job->runs[nodes++].first = i;
        job->runs[nodes - 1].count++;
        job->places[job->visits[i].index] = i;
    }
    return nodes;
}

/* The visits' points and the outputs that the query needs of them, in one array that begins with the means.
 */
static bool list_results(lattice_job *job) {
    const posterior_query *whole = job->query;
    size_t count = whole->count * job->corners, width = job->width;
    size_t gradients = whole->mean_gradient || whole->variance_gradient ? 2 : 0;
    double *storage = zeros_create(count, 2 + (1 + gradients) * width);
    if (!storage)
        return false;
    double *points = storage + 2 * count;
    for (size_t i = 0; i < count; i++) {
        storage[i] = NAN;
        memcpy(points + i * width, whole->points + job->visits[i].index / job->corners * width,
               width * sizeof *points);
    }
    job->results =
        (posterior_query){count,
                          points,
                          whole->component,
                          storage,
                          whole->variance || whole->variance_gradient ? storage + count : NULL,
                          whole->mean_gradient ? points + count * width : NULL,
                          .variance_gradient = whole->variance_gradient ? points + 2 * count * width : NULL};
    return true;
}

static bool find_at_node(const void *context, size_t node, vecchia_posterior *view, const keyed_index **found,
                         size_t *rows) {
    const lattice_job *job = context;
    const double *at = job->nodes[job->visits[job->runs[node].first].index];
    double spacing = job->posterior->spacing;
    *rows = view->sizes.prediction_neighbours;
    if (!row_tree_near_place(&view->tree, rows, (double[]){at[0] * spacing, at[1] * spacing}))
        return false;
    *found = view->tree.found;
    *rows = spacing <= WIDEST_SPACING * reach_of(&view->tree, *rows) ? *rows : 0;
    return true;
}

/* From the corners' values and slopes to the point's value, which it returns, and its gradient. */
static double blend(double *gradients, const lattice_job *job, size_t point, const triangle *around,
                    const double *values, const double *slopes) {
    const size_t *corner = job->places + point * job->corners;
    size_t width = job->width;
    double value = values[*corner],
           *gradient =
               gradients ? memcpy(gradients + point * width, slopes + *corner * width, width * sizeof(double))
                         : NULL;
    for (size_t k = 0; k < job->dims; k++, corner++) {
        double rise = values[corner[1]] - values[corner[0]];
        value += around->fractions[k] * rise;
        if (!gradient)
            continue;
        for (size_t i = 0; i < width; i++)
            gradient[i] +=
                around->fractions[k] * (slopes[corner[1] * width + i] - slopes[corner[0] * width + i]);
        const embedded_input *part = &job->posterior->tree.map.parts[around->axes[k]];
        gradient[part->input] += rise * part->scale * part->along / job->posterior->spacing;
        gradient[part->other] += rise * part->scale * part->across / job->posterior->spacing;
    }
    return value;
}

/* Lists in `runs` the points that lack a corner, and returns their number. */
static size_t blend_points(const lattice_job *job) {
    const posterior_query *query = job->query, *results = &job->results;
    size_t lacking = 0;
    for (size_t point = 0; point < query->count; point++) {
        triangle around = triangle_of(job, point);
        double mean = blend(query->mean_gradient, job, point, &around, results->mean, results->mean_gradient);
        double variance = results->variance ? blend(query->variance_gradient, job, point, &around,
                                                    results->variance, results->variance_gradient)
                                            : 0;
        if (query->mean)
            query->mean[point] = mean;
        if (query->variance)
            query->variance[point] = fmax(variance, 0);
        if (isnan(mean))
            job->runs[lacking++] = (point_run){point, 1};
    }
    return lacking;
}

bool lattice_predict(vecchia_posterior *self, const posterior_query *query, size_t inducing, failure *cause) {
    size_t dims = self->tree.map.dims, slots = query->count * (dims + 1);
    lattice_job job = {self,
                       query,
                       dims,
                       dims + 1,
                       self->compiled->input_count,
                       calloc(slots + 1, sizeof *job.nodes),
                       calloc(slots + 1, sizeof(sort_entry)),
                       calloc(slots + 1, sizeof(point_run)),
                       .places = calloc(slots + 1, sizeof(size_t))};
    bool done = job.nodes && job.visits && job.runs && job.places;
    point_errands nodes = {&job.results, inducing,     done ? list_visits(&job) : 0,
                           job.runs,     find_at_node, &job};
    done = ((done && list_results(&job)) || failure_no_memory(cause)) &&
           vecchia_run_errands(self, &nodes, cause) &&
           vecchia_predict_alone(self, query, job.runs, blend_points(&job), inducing, cause);
    free(job.nodes);
    free(job.visits);
    free(job.runs);
    free(job.places);
    free(job.results.mean);
    return done;
}
