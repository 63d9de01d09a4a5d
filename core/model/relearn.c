/* Some training rows, predicted after a fit of the mean's coefficients to others, in which the kernel and the
 * noise stay as they are. That takes a few evaluations, under any family and solver. */
#include <stdlib.h>
#include <string.h>

#include "core/model/doubt.h"
#include "core/model/moments.h"

/* Frees the coefficients alone, and of the labels' means those that have rows. They go back to their starts,
 * so that one which these rows leave open has learned nothing. False if none is free. */
static bool free_coefficients(parameter_set *set, double *values, const double *label_counts) {
    parameter_run labels = set->observation.label_means;
    bool is_any_free = false;
    for (size_t i = 0; i < set->count; i++) {
        parameter *item = &set->items[i];
        bool is_label = i >= labels.first && i < labels.first + labels.count;
        item->fixed |=
            !parameter_shifts_mean(item->kind) || (is_label && label_counts && label_counts[i] == 0);
        values[i] = item->start = item->fixed ? values[i] : item->start;
        is_any_free |= !item->fixed;
    }
    return is_any_free;
}

static gpfit_status fit_coefficients(gpfit_model *part, const double *label_counts, bool doubts,
                                     gpfit_error *error) {
    const definition *source = part->definition;
    parameter_set set = source->parameters;
    if (!(set.items = calloc(set.count, sizeof *set.items)))
        return fail_no_memory(error);
    memcpy(set.items, source->parameters.items, set.count * sizeof *set.items);
    fit_task task = model_fit_task(part);
    task.parameters = &set;
    task.starts = 1;
    task.warm = part->fit.values;
    task.counts_copies = true;
    bool is_open = free_coefficients(&set, part->fit.values, label_counts);
    gpfit_status status =
        is_open ? fit_in_step(&task, 1, part->engine, source->program, NULL, error) : GPFIT_OK;
    if (is_open && !status && !fit_has_result(&task.result))
        status = fit_fail(&task.result, error);
    if (is_open && !status) {
        memcpy(part->fit.values, task.result.values, set.count * sizeof(double));
        uncertainty_task errors = {part->engine, source->program, &source->rows.data,
                                   (gp_values){&set, part->fit.values, task.result.jitter},
                                   .extent = FIND_ALL};
        status = doubts ? uncertainty_find(&part->doubt, &errors, error) : GPFIT_OK;
    }
    part->doubt.rows = doubts ? source->rows.data.rows : 0;
    fit_result_free(&task.result);
    free(set.items);
    return status;
}

/* `part` is the member with other rows. It borrows all but its values, its doubt and its posterior. */
static gpfit_status predict_from_part(latent_moments *moments, gpfit_model *part, const gpfit_model *member,
                                      const dataset *tested, double *label_counts, gpfit_error *error) {
    const definition *source = part->definition;
    const dataset *kept = &source->rows.data;
    memcpy(part->fit.values, member->fit.values, source->parameters.count * sizeof(double));
    labels_count(label_counts, member, kept, NULL, kept->rows, 1);
    gpfit_status status = member_is_fitted(member)
                              ? fit_coefficients(part, source->spec.mean_by.text ? label_counts : NULL,
                                                 member_doubts(member), error)
                              : GPFIT_OK;
    if (!status)
        status =
            gp_condition(&part->posterior, part->engine, source->program, kept, model_values(part), error);
    if (!status)
        status = member_moments(moments, part, part->posterior, tested, NULL, false, error);
    if (!status)
        labels_doubt(moments, part, tested, NULL, tested->rows, label_counts);
    return status;
}

gpfit_status member_relearn(latent_moments *moments, gpfit_model *member, const size_t *kept,
                            size_t kept_count, const size_t *rows, size_t count, gpfit_error *error) {
    const dataset *all = &member->definition->rows.data;
    size_t width = member->definition->parameters.count;
    definition source = *member->definition;
    source.rows = (encoded_rows){0};
    dataset tested = {0};
    gpfit_model part = {.definition = &source,
                        .fit = {.values = zeros_create(2, width), .jitter = member->fit.jitter}};
    gpfit_status status = part.fit.values && uncertainty_create(&part.doubt, width) &&
                                  dataset_copy(&source.rows.data, NULL, all, kept, kept_count) &&
                                  dataset_copy(&tested, NULL, all, rows, count)
                              ? model_engine(member, &part.engine, error)
                              : fail_no_memory(error);
    if (!status)
        status = predict_from_part(moments, &part, member, &tested, part.fit.values + width, error);
    model_drop_posterior(&part);
    uncertainty_release(&part.doubt);
    free(part.fit.values);
    free(source.rows.data.storage);
    free(tested.storage);
    return status;
}
