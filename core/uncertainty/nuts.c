#include "core/uncertainty/nuts.h"

#include <gsl/gsl_randist.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/random.h"

static const double DIVERGENT = 1000; /* an error of the energy */
enum { TREE_VECTORS = 5 };

bool nuts_create(nuts_chain *self, size_t dimension, const double *root, uint64_t seed, uint64_t stream) {
    size_t doubles = (TREE_VECTORS * (NUTS_MOST_DEPTH + 2) + 5) * dimension;
    double *next = calloc(1, doubles * sizeof *next + gsl_rng_taus2->size);
    *self = (nuts_chain){dimension, root, .storage = next};
    if (!next)
        return false;
    self->random = (gsl_rng){gsl_rng_taus2, next + doubles};
    random_reseed(&self->random, seed, stream);
    for (size_t k = 0; k < NUTS_MOST_DEPTH + 2; k++, next += TREE_VECTORS * dimension)
        self->trees[k] = (nuts_tree){next, next + dimension, next + 2 * dimension, next + 3 * dimension,
                                     .gradient = next + 4 * dimension};
    self->growing = (nuts_end){next, next + dimension};
    self->other = (nuts_end){next + 2 * dimension, next + 3 * dimension};
    self->momentum = next + 4 * dimension;
    return true;
}

void nuts_release(nuts_chain *self) {
    free(self->storage);
}

static void copy(const nuts_chain *self, double *to, const double *from) {
    memcpy(to, from, self->dimension * sizeof *to);
}

static void kick(nuts_chain *self) {
    for (size_t i = 0; i < self->dimension; i++)
        for (size_t k = 0; k < self->dimension; k++)
            self->momentum[k] +=
                self->step / 2 * self->root[i * self->dimension + k] * self->growing.gradient[i];
}

/* The part of a leapfrog step that comes before its gradient. */
static void leap(nuts_chain *self) {
    kick(self);
    for (size_t i = 0; i < self->dimension; i++)
        for (size_t k = 0; k < self->dimension; k++)
            self->growing.point[i] += self->step * self->root[i * self->dimension + k] * self->momentum[k];
}

static double energy(const nuts_chain *self, double log_density) {
    double squares = 0;
    for (size_t k = 0; k < self->dimension; k++)
        squares += self->momentum[k] * self->momentum[k];
    return squares / 2 - log_density;
}

/* Of the growing end alone. */
static void plant(nuts_tree *tree, const nuts_chain *self, double log_density, double log_weight) {
    copy(self, tree->first, self->momentum);
    copy(self, tree->last, self->momentum);
    copy(self, tree->sum, self->momentum);
    copy(self, tree->draw, self->growing.point);
    copy(self, tree->gradient, self->growing.gradient);
    tree->log_density = log_density;
    tree->log_weight = log_weight;
    tree->depth = 0;
}

void nuts_place(nuts_chain *self, double log_density, const double *gradient) {
    copy(self, self->growing.gradient, gradient);
    plant(self->trees, self, log_density, 0);
}

/* Back in time is forward with every momentum reversed. */
static void begin_doubling(nuts_chain *self) {
    nuts_tree *path = self->trees;
    if (gsl_rng_uniform(&self->random) < 0.5) {
        nuts_end end = self->growing;
        self->growing = self->other;
        self->other = end;
        for (size_t k = 0; k < self->dimension; k++) {
            double first = path->first[k];
            path->first[k] = -path->last[k];
            path->last[k] = -first;
            path->sum[k] = -path->sum[k];
        }
    }
    copy(self, self->momentum, path->last);
    leap(self);
}

void nuts_begin_transition(nuts_chain *self) {
    nuts_tree *path = self->trees;
    for (size_t k = 0; k < self->dimension; k++) {
        self->momentum[k] = gsl_ran_gaussian_ziggurat(&self->random, 1);
        self->growing.point[k] = self->other.point[k] = path->draw[k];
        self->growing.gradient[k] = self->other.gradient[k] = path->gradient[k];
    }
    plant(path, self, path->log_density, 0);
    self->first_energy = energy(self, path->log_density);
    self->tree_count = 1;
    self->steps = 0;
    self->acceptance = 0;
    begin_doubling(self);
}

/* Whether either end moves against the sum of two sums of momenta. */
static bool turns(const nuts_chain *self, const double *first, const double *last, const double *some,
                  const double *more) {
    double at_first = 0, at_last = 0;
    for (size_t k = 0; k < self->dimension; k++) {
        at_first += first[k] * (some[k] + more[k]);
        at_last += last[k] * (some[k] + more[k]);
    }
    return !(at_first > 0 && at_last > 0);
}

/* Joins the last two trees, and is false at a U-turn. That is also sought across their seam, where a target
 * that is nearly normal can hide one. The whole path prefers its new half, which moves the chain further. */
static bool join(nuts_chain *self) {
    nuts_tree *late = &self->trees[--self->tree_count], *early = late - 1;
    double both =
        fmax(early->log_weight, late->log_weight) + log1p(exp(-fabs(early->log_weight - late->log_weight)));
    if (gsl_rng_uniform(&self->random) <
        exp(late->log_weight - (early == self->trees ? early->log_weight : both))) {
        copy(self, early->draw, late->draw);
        copy(self, early->gradient, late->gradient);
        early->log_density = late->log_density;
    }
    bool has_turned = turns(self, early->first, late->last, early->sum, late->sum) ||
                      turns(self, early->first, late->first, early->sum, late->first) ||
                      turns(self, early->last, late->last, late->sum, early->last);
    for (size_t k = 0; k < self->dimension; k++)
        early->sum[k] += late->sum[k];
    copy(self, early->last, late->last);
    early->log_weight = both;
    early->depth++;
    return !has_turned;
}

bool nuts_tell(nuts_chain *self, double log_density, const double *gradient) {
    copy(self, self->growing.gradient, gradient);
    kick(self);
    double log_weight = self->first_energy - energy(self, log_density);
    self->has_diverged = !(fabs(log_weight) < INFINITY && log_weight > -DIVERGENT);
    self->acceptance +=
        ((self->has_diverged ? 0 : fmin(exp(log_weight), 1)) - self->acceptance) / (double)++self->steps;
    if (self->has_diverged)
        return true;
    plant(&self->trees[self->tree_count++], self, log_density, log_weight);
    while (self->tree_count > 1 &&
           self->trees[self->tree_count - 1].depth == self->trees[self->tree_count - 2].depth)
        if (!join(self))
            return true;
    if (self->trees->depth == NUTS_MOST_DEPTH)
        return true;
    (self->tree_count == 1 ? begin_doubling : leap)(self);
    return false;
}
