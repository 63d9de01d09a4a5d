/* How held-out rows are kept from setting the mean's coefficients: in closed form, or by fitting those again.
 */
#include <stdlib.h>
#include <string.h>

#include "core/model/doubt.h"
#include "core/model/moments.h"
#include "kernels/hash.h"

/* Sites have seen the row that is left out. With fewer rows for each coefficient, the closed form then scores
 * pure noise better than chance. */
enum { LEAST_ROWS_WITH_SITES = 10 };

static size_t count_coefficients(const gpfit_model *member) {
    if (member_doubts(member))
        return member->doubt.directions.count;
    const parameter_set *set = &member->definition->parameters;
    size_t count = 0;
    for (size_t i = 0; i < set->count; i++)
        count += !set->items[i].fixed && parameter_shifts_mean(set->items[i].kind);
    return count;
}

/* p coefficients that have seen a row lower its error by about p / n of itself. This says whether that is
 * over a quarter of a score's own standard error, which is 1 / sqrt(2 n) of it. */
static bool would_show(const gpfit_model *member, size_t coefficients) {
    return !member->definition->fit.takes_as_known && model_has_coefficients(member) &&
           32 * coefficients * coefficients > member->definition->rows.data.rows;
}

/* A row takes an approximate closed form too, unless it would mislead. A fold takes only an exact one. */
static bool has_closed_form(const gpfit_model *member, size_t count) {
    const dataset *data = &member->definition->rows.data;
    size_t coefficients = member->doubt.directions.count;
    bool has_sites = member->definition->spec.likelihood->sites;
    if (member->doubt.rows != data->rows)
        return false;
    if (count == 1)
        return model_has_coefficients(member) &&
               !(has_sites && data->rows < LEAST_ROWS_WITH_SITES * coefficients) &&
               (solver_is_exact(&data->inference) || would_show(member, coefficients));
    return solver_is_exact(&data->inference) && model_function_count(member) == 1 &&
           !(has_sites && model_has_coefficients(member)) &&
           gp_holds_out_in_closed_form(member->posterior, count);
}

/* A fit is for few folds or few rows, or where the scores would show its lack. Under an approximate solver
 * there are rows enough to settle a constant. `lost` of the rows take their label with them. Rows that were
 * added without a fit leave no closed form, and are not worth a fit for each. */
static bool is_worth_a_fit(const gpfit_model *member, size_t count, size_t lost) {
    const definition *source = member->definition;
    const dataset *data = &source->rows.data;
    if (!member_is_fitted(member) || count >= data->rows)
        return false;
    if (count == 1)
        return (!member_doubts(member) || member->doubt.rows == data->rows) && !has_closed_form(member, 1) &&
               would_show(member, count_coefficients(member));
    return (model_has_coefficients(member) || solver_is_exact(&data->inference)) &&
           (data->rows <= MOST_ROWS_OF_KEPT_SHADOWS || count * MOST_RELEARNED_FOLDS >= data->rows ||
            would_show(member, lost == count ? source->spec.mean_linear.count : count_coefficients(member)));
}

typedef struct {
    gp_coefficients *refitted[MOST_CLASSES]; /* of each function, or NULL */
    bool relearns;
} way_out;

/* If it succeeds, the rows are missing from the labels' counts, for the caller to put back. A label that is
 * lost takes its mean with it, and leaves no closed form. */
static gpfit_status take_out(way_out *way, gpfit_model *member, const size_t *rows, size_t count,
                             gpfit_error *error) {
    const dataset *data = &member->definition->rows.data;
    *way = (way_out){0};
    gpfit_status status = model_posterior(member, &(gp_posterior *){NULL}, error);
    if (status)
        return status;
    double **counts = &member->shadows.label_counts;
    if (member->definition->spec.mean_by.text && !*counts) {
        if (!(*counts = zeros_create(member->definition->parameters.count, 1)))
            return fail_no_memory(error);
        labels_count(*counts, member, data, NULL, data->rows, 1);
    }
    labels_count(*counts, member, data, rows, count, -1);
    size_t functions = has_closed_form(member, count) ? model_function_count(member) : 0;
    for (size_t f = 0; f < functions; f++)
        if (!labels_lost(*counts, member, data, rows, count, f) &&
            (status = member_coefficients(&way->refitted[f], member, f, error)))
            return status; /* the counts went with the shadows */
    if (count > 1 && *way->refitted && gp_coefficients_count(*way->refitted) < member->doubt.directions.count)
        *way->refitted = NULL;
    way->relearns =
        !*way->refitted && is_worth_a_fit(member, count, labels_lost(*counts, member, data, rows, count, 0));
    return GPFIT_OK;
}

static gpfit_status relearn_without(latent_moments *moments, gpfit_model *member, const size_t *rows,
                                    size_t count, gpfit_error *error) {
    size_t all = member->definition->rows.data.rows, *others = calloc(all, sizeof *others), kept = 0;
    if (!others)
        return fail_no_memory(error);
    for (size_t i = 0; i < count; i++)
        others[rows[i]] = 1;
    for (size_t row = 0; row < all; row++)
        if (!others[row])
            others[kept++] = row;
    gpfit_status status = member_relearn(moments, member, others, kept, rows, count, error);
    free(others);
    return status;
}

gpfit_status member_held_out(latent_moments *moments, gpfit_model *member, const size_t *rows, size_t count,
                             gpfit_error *error) {
    const dataset *data = &member->definition->rows.data;
    way_out way;
    gpfit_status status = take_out(&way, member, rows, count, error);
    if (status)
        return status;
    status = way.relearns ? relearn_without(moments, member, rows, count, error)
                          : gp_held_out(member->posterior, way.refitted, rows, count, moments, error);
    if (!status && member->doubt.rows == data->rows)
        status = member_unlearn_rows(moments, member, rows, count, error);
    if (!status && !way.relearns)
        labels_doubt(moments, member, data, rows, count, member->shadows.label_counts);
    labels_count(member->shadows.label_counts, member, data, rows, count, 1);
    return status;
}

/* ---- Too many folds for a fit each ---- */

static size_t fold_start(held_out_folds folds, size_t fold) {
    return folds.first ? folds.first[fold] : fold;
}

gpfit_status member_joins_folds(bool *joins, gpfit_model *member, held_out_folds folds, gpfit_error *error) {
    const dataset *data = &member->definition->rows.data;
    if (folds.count == data->rows) { /* what holds for one row holds for all */
        *joins = folds.count > MOST_RELEARNED_FOLDS && is_worth_a_fit(member, 1, 0);
        return GPFIT_OK;
    }
    size_t fits = 0;
    bool may_join = folds.count > MOST_RELEARNED_FOLDS && model_has_coefficients(member) &&
                    data->rows > MOST_ROWS_OF_KEPT_SHADOWS;
    for (size_t fold = 0; may_join && fold < folds.count && fits <= MOST_RELEARNED_FOLDS; fold++) {
        const size_t *rows = folds.order + folds.first[fold],
                     count = folds.first[fold + 1] - folds.first[fold];
        way_out way;
        gpfit_status status = take_out(&way, member, rows, count, error);
        if (status)
            return status;
        labels_count(member->shadows.label_counts, member, data, rows, count, 1);
        fits += way.relearns;
    }
    *joins = fits > MOST_RELEARNED_FOLDS;
    return GPFIT_OK;
}

/* Neighbours go to different parts, and the turn of each round keeps a cycle of labels from matching them. */
static size_t part_of(size_t fold) {
    size_t round = fold / MOST_RELEARNED_FOLDS;
    return (fold + (round ? hash_scramble(round) : 0)) % MOST_RELEARNED_FOLDS;
}

gpfit_status member_held_out_joined(latent_moments *moments, gpfit_model *member, held_out_folds folds,
                                    size_t part, gpfit_error *error) {
    size_t all = member->definition->rows.data.rows, functions = model_function_count(member), count = 0;
    size_t *rows = calloc(2 * all, sizeof *rows), *places = rows + all;
    for (size_t fold = 0; rows && fold < folds.count; fold++)
        for (size_t at = fold_start(folds, fold); part_of(fold) == part && at < fold_start(folds, fold + 1);
             at++) {
            places[count] = at;
            rows[count++] = folds.order ? folds.order[at] : at;
        }
    latent_moments *found = calloc(count * functions + 1, sizeof *found);
    gpfit_status status =
        rows && found ? member_held_out(found, member, rows, count, error) : fail_no_memory(error);
    for (size_t i = 0; !status && i < count; i++)
        memcpy(moments + places[i] * functions, found + i * functions, functions * sizeof *found);
    free(found);
    free(rows);
    return status;
}
