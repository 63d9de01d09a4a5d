/* The best-scoring row of a list. The first suggestion of a call scores them all. The rest of its batch
 * scores a shortlist: the best rows, and a random few for when those have been used up. */
#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/optimizer/surrogate_set.h"

/* A score costs the square of the trials, so a longer log keeps fewer rows of each kind. */
enum { CHUNK = 2048, MOST_KEPT = 8192, LEAST_KEPT = 512, TRIALS_FOR_MOST = 250 };

static gpfit_status score_rows(double *scores, const surrogate_set *set, gpfit_error *error) {
    const optimizer_spec *spec = &set->owner->spec;
    size_t width = spec->space.setting_count;
    double *points = zeros_create(CHUNK, width);
    gpfit_status status = points ? GPFIT_OK : fail_no_memory(error);
    for (size_t first = 0; status == GPFIT_OK && first < set->shortlist_count; first += CHUNK) {
        size_t count = set->shortlist_count - first < CHUNK ? set->shortlist_count - first : CHUNK;
        for (size_t k = 0; k < count; k++)
            memcpy(points + k * width, spec->candidates.points + set->shortlist[first + k] * width,
                   width * sizeof *points);
        status = surrogates_score(set, points, count, scores + first, NULL, error);
        if (status == GPFIT_OK && first > 0)
            status = optimizer_report_progress(set->owner, first, set->shortlist_count, error);
    }
    free(points);
    return status;
}

static bool list_rows(surrogate_set *set) {
    const optimizer_spec *spec = &set->owner->spec;
    set->shortlist = arena_allocate(&set->memory, spec->candidates.count, sizeof *set->shortlist);
    for (size_t row = 0; set->shortlist && row < spec->candidates.count; row++)
        if (region_keeps_fixed(&spec->allowed, spec->candidates.points + row * spec->space.setting_count,
                               false))
            set->shortlist[set->shortlist_count++] = row;
    return set->shortlist;
}

static void shorten(surrogate_set *set, const double *scores, gsl_rng *random) {
    size_t count = set->shortlist_count, kept = 0;
    double share = pow(TRIALS_FOR_MOST / fmax((double)set->owner->trial_count, TRIALS_FOR_MOST), 2);
    size_t each = (size_t)fmax(share * MOST_KEPT, LEAST_KEPT);
    double *sorted = count > 2 * each ? malloc(count * sizeof *sorted) : NULL;
    if (!sorted)
        return;
    double least = gsl_stats_select(memcpy(sorted, scores, count * sizeof *sorted), 1, count, count - each);
    for (size_t k = 0; k < count; k++)
        if (scores[k] > least || gsl_rng_uniform_int(random, count) < each)
            set->shortlist[kept++] = set->shortlist[k];
    set->shortlist_count = kept;
    free(sorted);
}

gpfit_status surrogates_pick_candidate(double *point, bool *found, surrogate_set *set, gsl_rng *random,
                                       gpfit_error *error) {
    const optimizer_spec *spec = &set->owner->spec;
    bool is_first = !set->shortlist;
    double *scores = !is_first || list_rows(set) ? zeros_create(1, set->shortlist_count) : NULL;
    if (!scores)
        return fail_no_memory(error);
    gpfit_status status = score_rows(scores, set, error);
    double best = -INFINITY;
    for (size_t k = 0; status == GPFIT_OK && k < set->shortlist_count; k++) {
        const double *row = spec->candidates.points + set->shortlist[k] * spec->space.setting_count;
        scores[k] = fmax(scores[k], -INFINITY); /* never NaN */
        if (scores[k] > best && !trials_exclude(set->owner, row, 0)) {
            best = scores[k];
            memcpy(point, row, spec->space.setting_count * sizeof *point);
        }
    }
    *found = best > -INFINITY;
    if (status == GPFIT_OK && is_first)
        shorten(set, scores, random);
    free(scores);
    return status;
}
