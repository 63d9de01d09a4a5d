#include "core/solver/row_tree.h"

#include <gsl/gsl_randist.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/random.h"
#include "core/solver/label_mates.h"
#include "kernels/hash.h"
#include "kernels/threads/pool.h"

/* In many dimensions a tree prunes little, so a search ends after this many rows for each that it wants. */
enum { ROWS_SEEN_FOR_EACH = 24, LEAST_ROWS_SEEN = 4096 };
static const uint64_t ORDER_STREAM = UINT64_MAX - 3;

static bool precedes(const keyed_index *a, const keyed_index *b) {
    return a->key != b->key ? a->key < b->key : a->tie != b->tie ? a->tie < b->tie : a->index < b->index;
}

static int compare_keyed(const void *a, const void *b) {
    return precedes(b, a) - precedes(a, b);
}

static void exchange(keyed_index *a, keyed_index *b) {
    keyed_index kept = *a;
    *a = *b;
    *b = kept;
}

/* Moves the least `wanted` to the front, by Hoare's selection. */
static void select_least(keyed_index *items, size_t count, size_t wanted) {
    for (ptrdiff_t low = 0, high = (ptrdiff_t)count - 1; low < high && wanted < count;) {
        keyed_index pivot =
            items[low + (ptrdiff_t)(hash_scramble((uint64_t)(low + high)) % (uint64_t)(high - low + 1))];
        ptrdiff_t i = low, j = high;
        while (i <= j) {
            while (precedes(&items[i], &pivot))
                i++;
            while (precedes(&pivot, &items[j]))
                j--;
            if (i <= j)
                exchange(&items[i++], &items[j--]);
        }
        low = (ptrdiff_t)wanted > j ? i : low;
        high = (ptrdiff_t)wanted < i ? j : high;
    }
}

static size_t right_child(const row_tree *tree, size_t node) {
    return node + 2 * (size_t)(tree->nodes[node].leaves / 2);
}

/* Splits the widest side at a whole number of leaves, and says which leaves each child has. `points` is by
 * row. */
static void split(row_tree *tree, size_t node, keyed_index *all, const double *points) {
    size_t first_leaf = tree->nodes[node].first_leaf, leaves = tree->nodes[node].leaves;
    size_t dims = tree->map.dims, first = first_leaf * tree->leaf_size, widest = 0;
    size_t count = (leaves - 1) * tree->leaf_size + row_tree_leaf_rows(tree, first_leaf + leaves - 1);
    keyed_index *items = all + first;
    double *low = tree->boxes + 2 * node * dims, *high = low + dims;
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < dims; k++) {
            double x = points[items[i].index * dims + k];
            low[k] = i == 0 || x < low[k] ? x : low[k];
            high[k] = i == 0 || x > high[k] ? x : high[k];
        }
    for (size_t k = 0; k < dims; k++)
        widest = high[k] - low[k] > high[widest] - low[widest] ? k : widest;
    for (size_t i = 0; i < count; i++)
        items[i].key = dims && leaves > 1 ? points[items[i].index * dims + widest] : 0;
    if (leaves == 1) {
        qsort(items, count, sizeof *items, compare_keyed);
        return;
    }
    uint32_t half = (uint32_t)leaves / 2;
    select_least(items, count, half * tree->leaf_size);
    tree->nodes[node + 1] = (tree_node){(uint32_t)first_leaf, .leaves = half};
    tree->nodes[right_child(tree, node)] =
        (tree_node){(uint32_t)first_leaf + half, .leaves = (uint32_t)leaves - half};
}

typedef struct {
    row_tree *tree;
    keyed_index *items;
    const double *points;
    int depth;
    bool goes_on; /* to the leaves */
} growth;

/* The bits of the index are the way from the root to a node of this depth. */
static void grow_branch(void *context, size_t index, int worker) {
    (void)worker;
    const growth *job = context;
    size_t node = 0;
    for (int level = 0; level < job->depth; level++)
        node = index >> level & 1 ? right_child(job->tree, node) : node + 1;
    for (size_t end = node + (job->goes_on ? 2 * job->tree->nodes[node].leaves - 1 : 1); node < end; node++)
        split(job->tree, node, job->items, job->points);
}

static bool grow(row_tree *tree, keyed_index *items, const double *points, int threads) {
    enum { LEAVES_OF_A_BRANCH = 256 };
    thread_pool *pool = pool_create(threads);
    if (!pool)
        return false;
    tree->nodes[0].leaves = (uint32_t)tree->leaf_count;
    for (growth job = {tree, items, .points = points}; !job.goes_on; job.depth++) {
        job.goes_on = tree->leaf_count >> job.depth <= LEAVES_OF_A_BRANCH;
        pool_run(pool, (size_t)1 << job.depth, grow_branch, &job);
    }
    pool_free(pool);
    for (size_t node = 2 * tree->leaf_count - 1; node-- > 0;) {
        tree_node *own = &tree->nodes[node];
        uint32_t other =
            own->leaves > 1 ? tree->nodes[right_child(tree, node)].rank : tree->ranks[own->first_leaf];
        own->rank = own->leaves > 1 && own[1].rank < other ? own[1].rank : other;
    }
    return true;
}

bool row_tree_build(row_tree *tree, const program *compiled, const double *values,
                    const backend_dataset *data, const double *target, size_t leaf_size, uint64_t seed,
                    int threads) {
    size_t rows = data->rows, leaves = (rows + leaf_size - 1) / leaf_size;
    *tree = (row_tree){.rows = rows, .leaf_size = leaf_size, .leaf_count = leaves, .inputs = data->inputs};
    if (!embedding_create(&tree->map, compiled, values, data, target))
        return false;
    size_t dims = tree->map.dims;
    keyed_index *items = calloc(rows, sizeof *items);
    double *points = zeros_create(rows, dims);
    tree->row_at = calloc(rows, sizeof *tree->row_at);
    tree->ranks = calloc(leaves, sizeof *tree->ranks);
    tree->points = zeros_create(rows, dims);
    tree->nodes = calloc(2 * leaves, sizeof *tree->nodes);
    tree->boxes = zeros_create(4 * leaves, dims);
    bool done = items && points && tree->row_at && tree->ranks && tree->points && tree->nodes && tree->boxes;
    for (size_t row = 0; done && row < rows; row++) {
        uint64_t hash =
            embedding_apply(points + row * dims, &tree->map, data->inputs + row * compiled->input_count);
        items[row] = (keyed_index){0, hash_with_target(hash + seed, target[row]), (uint32_t)row};
    }
    for (size_t leaf = 0; done && leaf < leaves; leaf++)
        tree->ranks[leaf] = (uint32_t)leaf;
    if (done) {
        gsl_ran_shuffle(random_stream(seed, ORDER_STREAM), tree->ranks, leaves, sizeof *tree->ranks);
        done = grow(tree, items, points, threads);
    }
    for (size_t at = 0; done && at < rows; at++) {
        tree->row_at[at] = items[at].index;
        memcpy(tree->points + at * dims, points + items[at].index * dims, dims * sizeof *points);
    }
    free(items);
    free(points);
    return done && label_mates_link(tree, compiled);
}

void row_tree_lend(row_tree *copy) {
    copy->found = copy->frontier = NULL;
    copy->found_capacity = copy->frontier_capacity = 0;
}

void row_tree_release_scratch(row_tree *tree) {
    free(tree->found);
    free(tree->frontier);
}

void row_tree_release(row_tree *tree) {
    embedding_release(&tree->map);
    free(tree->row_at);
    free(tree->ranks);
    free(tree->points);
    free(tree->nodes);
    free(tree->boxes);
    free(tree->mates);
    row_tree_release_scratch(tree);
    *tree = (row_tree){0};
}

static bool reserve(keyed_index **items, size_t *capacity, size_t count) {
    keyed_index *grown = count > *capacity ? reallocarray(*items, 2 * count, sizeof *grown) : *items;
    if (grown && count > *capacity) {
        *items = grown;
        *capacity = 2 * count;
    }
    return grown != NULL;
}

static double squared_distance(const double *a, const double *b, size_t dims) {
    double squares = 0;
    for (size_t k = 0; k < dims; k++)
        squares += (a[k] - b[k]) * (a[k] - b[k]);
    return squares;
}

/* The frontier is a heap of nodes, by the distance to their boxes. */
static void push_node(row_tree *tree, size_t *size, size_t node, const double *point) {
    size_t dims = tree->map.dims, at = (*size)++;
    const double *low = tree->boxes + 2 * node * dims, *high = low + dims;
    keyed_index *heap = tree->frontier;
    double squares = 0;
    for (size_t k = 0; k < dims; k++) {
        double outside = point[k] < low[k] ? low[k] - point[k] : point[k] > high[k] ? point[k] - high[k] : 0;
        squares += outside * outside;
    }
    heap[at] = (keyed_index){squares, tree->nodes[node].leaves, (uint32_t)node};
    for (; at > 0 && precedes(&heap[at], &heap[(at - 1) / 2]); at = (at - 1) / 2)
        exchange(&heap[at], &heap[(at - 1) / 2]);
}

static size_t pop_node(keyed_index *heap, size_t *size) {
    size_t node = heap[0].index;
    heap[0] = heap[--*size];
    for (size_t at = 0, child = 1; child < *size; at = child, child = 2 * at + 1) {
        child += child + 1 < *size && precedes(&heap[child + 1], &heap[child]);
        if (!precedes(&heap[child], &heap[at]))
            break;
        exchange(&heap[at], &heap[child]);
    }
    return node;
}

/* The nearest, in no order. */
static bool search(row_tree *tree, size_t *count, const double *point, uint32_t before, size_t skipped_leaf) {
    size_t wanted = *count < tree->rows ? *count : tree->rows, dims = tree->map.dims, found = 0, waiting = 0,
           seen = 0;
    if (!reserve(&tree->found, &tree->found_capacity, 2 * wanted + tree->leaf_size + 1) ||
        !reserve(&tree->frontier, &tree->frontier_capacity, 2))
        return false;
    double bound = INFINITY;
    push_node(tree, &waiting, 0, point);
    while (wanted && waiting > 0 && tree->frontier->key < bound &&
           seen < ROWS_SEEN_FOR_EACH * wanted + LEAST_ROWS_SEEN) {
        size_t node = pop_node(tree->frontier, &waiting), leaf = tree->nodes[node].first_leaf;
        if (tree->nodes[node].rank >= before)
            continue;
        if (tree->nodes[node].leaves > 1) {
            if (!reserve(&tree->frontier, &tree->frontier_capacity, waiting + 2))
                return false;
            push_node(tree, &waiting, node + 1, point);
            push_node(tree, &waiting, right_child(tree, node), point);
            continue;
        }
        size_t rows = leaf == skipped_leaf ? 0 : row_tree_leaf_rows(tree, leaf);
        for (size_t at = leaf * tree->leaf_size; at < leaf * tree->leaf_size + rows; at++) {
            if (row_tree_is_left_out(tree, at))
                continue;
            seen++;
            tree->found[found] =
                (keyed_index){squared_distance(point, tree->points + at * dims, dims), 0, (uint32_t)at};
            found += tree->found[found].key < bound;
        }
        if (found > wanted && (found >= 2 * wanted || isinf(bound))) {
            select_least(tree->found, found, wanted);
            bound = tree->found[found = wanted].key;
        }
    }
    select_least(tree->found, found, wanted);
    *count = found < wanted ? found : wanted;
    return true;
}

bool row_tree_near_place(row_tree *tree, size_t *count, const double *spot) {
    if (!search(tree, count, spot, ANY_RANK, SIZE_MAX))
        return false;
    qsort(tree->found, *count, sizeof *tree->found, compare_keyed);
    return true;
}

bool row_tree_near_point(row_tree *tree, size_t *count, const double *row, uint32_t before) {
    double *point = zeros_create(tree->map.dims + 1, 1);
    if (point)
        embedding_apply(point, &tree->map, row);
    bool done = point && search(tree, count, point, before, SIZE_MAX);
    free(point);
    if (!done)
        return false;
    qsort(tree->found, *count, sizeof *tree->found, compare_keyed);
    size_t kept = *count;
    label_mates_mix_in(tree, *count, &kept, row, *count / 4, before, SIZE_MAX);
    return true;
}

/* Of twice as many near its centre, those that are nearest to any of its rows. */
bool row_tree_near_leaf(row_tree *tree, size_t *count, size_t leaf, uint32_t before) {
    size_t dims = tree->map.dims, rows = row_tree_leaf_rows(tree, leaf), candidates = 2 * *count;
    const double *members = tree->points + leaf * tree->leaf_size * dims;
    double *centre = zeros_create(dims, 1);
    for (size_t i = 0; centre && i < rows; i++)
        for (size_t k = 0; k < dims; k++)
            centre[k] += members[i * dims + k] / (double)rows;
    bool done = centre && search(tree, &candidates, centre, before, leaf);
    free(centre);
    if (!done)
        return false;
    for (keyed_index *item = tree->found; item < tree->found + candidates; item++) {
        item->key = INFINITY;
        for (size_t i = 0; i < rows; i++) {
            double squares = squared_distance(tree->points + item->index * dims, members + i * dims, dims);
            item->key = squares < item->key ? squares : item->key;
        }
    }
    select_least(tree->found, candidates, *count);
    *count = candidates < *count ? candidates : *count;
    qsort(tree->found, *count, sizeof *tree->found, compare_keyed);
    for (size_t kept = *count, earlier = SIZE_MAX; tree->mates && kept < earlier;) {
        earlier = kept;
        for (size_t i = 0; i < rows; i++)
            label_mates_mix_in(tree, *count, &kept, row_tree_inputs(tree, leaf * tree->leaf_size + i), 1,
                               before, leaf);
    }
    return true;
}
