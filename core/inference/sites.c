#include "core/inference/sites.h"

#include <math.h>
#include <stdlib.h>

/* For each gp_accuracy, in nats: the value errs by about the tolerance, and the gradient by its root. A bound
 * holds wherever it stops, and needs many sweeps only far from any good optimum, where a search need not wait
 * for them. */
static const struct {
    double tolerance, for_each_row;
    int sweeps_of_a_bound, sweeps;
} LIMITS[] = {{1e-11, 1e-13, 1000, 300}, {1e-5, 1e-7, 100, 60}, {0.01, 1e-5, 4, 30}, {1, 1e-3, 2, 15}};

static const double LEAST_STEP = 0.05, USUAL_SHRINKING = 0.02; /* of the gap, by a sweep */
static const double ROUNDING_GAP = 1e-6, SETTLED_GAP = 0.1;

/* A Gaussian row is its own site. */
static site first_exact_site(const family *self, const family_row *row, double prior_mean) {
    (void)self;
    (void)prior_mean;
    return (site){row->y, 1};
}

static site_update keep_exact_site(const family *self, const family_row *row, site current,
                                   latent_belief cavity) {
    (void)self;
    (void)row;
    (void)cavity;
    return (site_update){current, .safe = current};
}

static const site_rules *rules_of(const family *likelihood) {
    static const site_rules exact = {false, first_exact_site, keep_exact_site};
    return likelihood->sites ? likelihood->sites : &exact;
}

/* What the noise adds to a site's variance lies on the function's side, unless the family has a noise. */
static double own_variance(const site_search *self, size_t i) {
    return (family_is_discrete(self->likelihood) ? 1 : self->slots[i].row.noise) / self->sites[i].weight;
}

static void place_sites(site_search *self) {
    for (size_t i = 0; i < self->count; i++) {
        const site_slot *slot = &self->slots[i];
        self->residual[i] = self->sites[i].mean - slot->mean;
        self->variance[i] =
            own_variance(self, i) + (family_is_discrete(self->likelihood) ? slot->row.noise : 0);
    }
}

void site_search_begin(site_search *self, double *storage, site *sites, bool is_warm, const gp_values *at,
                       const dataset *data, const uint32_t *rows, size_t count, gp_accuracy accuracy,
                       double share) {
    const family *likelihood = observation_family(at);
    bool is_bound = rules_of(likelihood)->is_bound;
    *self =
        (site_search){likelihood,
                      count,
                      sites,
                      (site_slot *)(storage + 2 * count),
                      storage,
                      storage + count,
                      fmax(share * LIMITS[accuracy].tolerance, (double)count * LIMITS[accuracy].for_each_row),
                      .most_sweeps = is_bound ? LIMITS[accuracy].sweeps_of_a_bound : LIMITS[accuracy].sweeps,
                      .step = 1,
                      .gap = INFINITY,
                      .last_value = -INFINITY};
    for (size_t i = 0; i < count; i++) {
        size_t row = rows ? rows[i] : i;
        site_slot *slot = &self->slots[i];
        *slot = (site_slot){observation_outcome(&at->parameters->observation, data, row),
                            .mean = observation_mean(at, data, row)};
        slot->row.noise = observation_variance(at, data, row);
        slot->row.own = observation_own(at);
        if (!is_warm)
            sites[i] = rules_of(likelihood)->first(likelihood, &slot->row, slot->mean);
    }
    place_sites(self);
}

/* Sites that move together overshoot. Along the last drift d, a step s changed the drift by c, so the step
 * that would have ended it is -s d'c / c'c. */
static void adapt_step(site_search *self, double along, double change) {
    if (self->sweeps > 1 && change > 0)
        self->step =
            along < 0 ? fmin(fmax(-self->step * along / change, LEAST_STEP), 1) : fmin(2 * self->step, 1);
}

bool site_search_assess(site_search *self, const double *alpha, const double *precision,
                        double log_likelihood) {
    const family *likelihood = self->likelihood;
    double along = 0, change = 0;
    self->last_gap = self->gap;
    self->gap = self->log_terms = self->by_own = self->own_information = 0;
    self->sweeps++;
    for (size_t i = 0; i < self->count; i++) {
        site_slot *slot = &self->slots[i];
        double total = 1 / fmax(precision[i], 1e-300);
        latent_belief cavity = {self->sites[i].mean - alpha[i] * total,
                                fmax(total - own_variance(self, i), 0)};
        site_update update = rules_of(likelihood)->update(likelihood, &slot->row, self->sites[i], cavity);
        slot->next = update.next;
        slot->fallback = slot->safe;
        slot->safe = update.safe;
        for (int k = 0; k < 2; k++) {
            along += slot->drift[k] * (update.drift[k] - slot->drift[k]);
            change += (update.drift[k] - slot->drift[k]) * (update.drift[k] - slot->drift[k]);
            self->gap += update.drift[k] * update.drift[k];
            slot->drift[k] = update.drift[k];
        }
        self->log_terms += update.log_term;
        self->by_own += update.by_own;
        self->own_information += update.own_information;
    }
    bool is_stuck = !isfinite(self->gap + self->log_terms);
    if (rules_of(likelihood)->is_bound && !isnan(log_likelihood)) {
        bool has_risen = log_likelihood + self->log_terms > self->last_value;
        self->was_cautious = !has_risen && !self->was_cautious && !is_stuck && self->gap > self->tolerance;
        if (self->was_cautious)
            return false;
        is_stuck |= !has_risen; /* what is left is lost in rounding */
        self->last_value = fmax(self->last_value, log_likelihood + self->log_terms);
    } else {
        adapt_step(self, along, change);
        is_stuck |= self->gap < ROUNDING_GAP && self->gap > self->last_gap && self->step <= LEAST_STEP;
    }
    if (is_stuck)
        self->most_sweeps = 0;
    return self->gap <= self->tolerance || self->sweeps > self->most_sweeps;
}

/* A share of the way, in the natural parameters. */
void site_search_step(site_search *self) {
    for (size_t i = 0; i < self->count; i++) {
        site *now = &self->sites[i],
             next = self->was_cautious ? self->slots[i].fallback : self->slots[i].next;
        double weight = (1 - self->step) * now->weight + self->step * next.weight;
        *now = (site){now->mean + self->step * next.weight / weight * (next.mean - now->mean), weight};
    }
    place_sites(self);
}

bool site_search_is_near(const site_search *self) {
    double shrinking = isfinite(self->last_gap) ? fmin(self->gap / self->last_gap, 1) : USUAL_SHRINKING;
    return self->gap * shrinking <= self->tolerance || self->sweeps >= self->most_sweeps;
}

bool site_search_has_settled(const site_search *self) {
    return isfinite(self->gap + self->log_terms) &&
           (rules_of(self->likelihood)->is_bound || self->gap <= fmax(10 * self->tolerance, SETTLED_GAP));
}

bool function_rows(dataset *part, size_t **rows, const dataset *all, size_t function) {
    *part = *all;
    part->storage = NULL;
    *rows = NULL;
    if (function == 0)
        return true;
    size_t count = 0;
    if (!(*rows = calloc(all->rows, sizeof **rows)))
        return false;
    for (size_t row = 0; row < all->rows; row++)
        if (dataset_row_reaches(all, row, function))
            (*rows)[count++] = row;
    bool done = dataset_copy(part, NULL, all, *rows, count ? count : 1);
    part->function = function;
    return done;
}
