#include "core/validation/folds.h"

#include <gsl/gsl_randist.h>
#include <math.h>
#include <stdlib.h>

#include "core/data/labels.h"
#include "core/fit/random.h"
#include "core/table/table.h"

enum { DEFAULT_FORWARD_FOLDS = 5 };
static const uint64_t SHUFFLE_STREAM = UINT64_MAX; /* low streams belong to a fit's starts */

typedef struct {
    double key;
    size_t row;
} keyed_row;

static int compare_keyed(const void *first, const void *second) {
    const keyed_row *a = first, *b = second;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key) : (a->row > b->row) - (a->row < b->row);
}

/* Fills in `order` and `first` from each row's fold, which is -1 for a row that is never tested. */
static void arrange(fold_plan *plan, keyed_row *folds) {
    qsort(folds, plan->rows, sizeof *folds, compare_keyed);
    plan->first[plan->count] = plan->rows;
    for (size_t i = plan->rows; i-- > 0;) {
        plan->order[i] = folds[i].row;
        if (folds[i].key >= 0)
            plan->first[(size_t)folds[i].key] = i;
    }
}

static gpfit_status read_groups(fold_plan *plan, const char *name, const gpfit_table *table,
                                const size_t *table_rows, gpfit_error *error) {
    size_t column;
    gpfit_status status = gpfit_table_find(table, name, &column, error);
    label_set groups = {0};
    for (size_t i = 0; !status && i < plan->rows; i++) {
        char scratch[GPFIT_NUMBER_SIZE];
        const char *label = table_cell_label(table, table_rows[i], column, scratch);
        plan->unit[i] = (size_t)fmin(labels_code(&groups, label), (double)groups.count);
        if (plan->unit[i] == groups.count && !labels_add(&groups, label))
            status = fail_no_memory(error);
    }
    plan->unit_count = groups.count;
    labels_clear(&groups);
    return status;
}

/* Takes the units in a random order, and gives each to the fold that has the fewest rows so far. */
static bool deal_units(const fold_plan *plan, keyed_row *folds, uint64_t seed) {
    size_t units = plan->unit_count, *memory = calloc(4 * units, sizeof *memory);
    if (!memory)
        return false;
    size_t *turn = memory, *size = turn + units, *fold_of = size + units, *load = fold_of + units;
    for (size_t i = 0; i < plan->rows; i++)
        size[plan->unit[i]]++;
    for (size_t u = 0; u < units; u++)
        turn[u] = fold_of[u] = u;
    if (plan->count < units) {
        random_storage storage;
        gsl_ran_shuffle(random_stream(&storage, seed, SHUFFLE_STREAM), turn, units, sizeof *turn);
        for (size_t u = 0; u < units; u++) {
            size_t lightest = 0;
            for (size_t k = 1; k < plan->count; k++)
                lightest = load[k] < load[lightest] ? k : lightest;
            fold_of[turn[u]] = lightest;
            load[lightest] += size[turn[u]];
        }
    }
    for (size_t i = 0; i < plan->rows; i++)
        folds[i] = (keyed_row){(double)fold_of[plan->unit[i]], i};
    free(memory);
    return true;
}

static gpfit_status shuffled_folds(fold_plan *plan, keyed_row *folds, const gpfit_cv_settings *settings,
                                   const gpfit_table *table, const size_t *table_rows, gpfit_error *error) {
    plan->unit_count = plan->rows;
    for (size_t i = 0; i < plan->rows; i++)
        plan->unit[i] = i;
    gpfit_status status = settings->group ? read_groups(plan, settings->group, table, table_rows, error) : 0;
    if (status)
        return status;
    const char *units = settings->group ? "groups" : "rows";
    if (plan->unit_count < 2)
        return fail_with(error, GPFIT_BAD_INPUT, "cross-validation needs at least 2 %s, but %s has %zu",
                         units, gpfit_table_name(table), plan->unit_count);
    plan->count = settings->folds ? settings->folds : plan->unit_count;
    if (plan->count < 2 || plan->count > plan->unit_count)
        return fail_with(error, GPFIT_BAD_INPUT, "folds must be from 2 to %zu, the number of %s, got %zu",
                         plan->unit_count, units, plan->count);
    return deal_units(plan, folds, settings->seed) ? GPFIT_OK : fail_no_memory(error);
}

/* Sorts the rows by time, and makes each one's unit the rank of its time among the distinct ones. */
static gpfit_status rank_times(fold_plan *plan, keyed_row *times, const char *name, const gpfit_table *table,
                               const size_t *table_rows, gpfit_error *error) {
    size_t column;
    gpfit_status status = gpfit_table_find(table, name, &column, error);
    for (size_t i = 0; !status && i < plan->rows; i++) {
        times[i].row = i;
        status = table_cell_number(table, table_rows[i], column, &times[i].key, error);
        if (!status && isnan(times[i].key))
            status = fail_at(error, table_place(table, table_rows[i], column),
                             "'%s' is empty, so this row has no place in the order of forecasts", name);
    }
    if (status)
        return status;
    qsort(times, plan->rows, sizeof *times, compare_keyed);
    for (size_t i = 0; i < plan->rows; i++) {
        plan->unit_count += i == 0 || times[i].key != times[i - 1].key;
        plan->unit[times[i].row] = plan->unit_count - 1;
    }
    return GPFIT_OK;
}

/* Cuts the distinct times into count + 1 periods. The first is only ever trained on. */
static gpfit_status forward_folds(fold_plan *plan, keyed_row *folds, const gpfit_cv_settings *settings,
                                  const gpfit_table *table, const size_t *table_rows, gpfit_error *error) {
    if (settings->group)
        return fail_with(error, GPFIT_BAD_INPUT,
                         "group and forward cannot be combined; forward keeps rows of one time together");
    gpfit_status status = rank_times(plan, folds, settings->forward, table, table_rows, error);
    if (status)
        return status;
    size_t times = plan->unit_count,
           usual = times > DEFAULT_FORWARD_FOLDS ? DEFAULT_FORWARD_FOLDS : times - 1;
    if (times < 2)
        return fail_with(error, GPFIT_BAD_INPUT, "forecasts need at least 2 different values of '%s'",
                         settings->forward);
    plan->count = settings->folds ? settings->folds : usual;
    if (plan->count >= times)
        return fail_with(error, GPFIT_BAD_INPUT,
                         "folds must be from 1 to %zu, since '%s' has %zu different values, got %zu",
                         times - 1, settings->forward, times, plan->count);
    plan->unit_count = plan->count + 1;
    for (size_t i = 0; i < plan->rows; i++) {
        plan->unit[i] = plan->unit[i] * plan->unit_count / times;
        folds[i] = (keyed_row){(double)plan->unit[i] - 1, i};
    }
    return GPFIT_OK;
}

gpfit_status folds_make(fold_plan *plan, const gpfit_cv_settings *settings, const gpfit_table *table,
                        const size_t *table_rows, size_t rows, gpfit_error *error) {
    *plan = (fold_plan){.rows = rows,
                        .order = calloc(rows + 1, sizeof(size_t)),
                        .first = calloc(rows + 1, sizeof(size_t)),
                        .unit = calloc(rows + 1, sizeof(size_t)),
                        .forward = settings->forward != NULL};
    keyed_row *folds = calloc(rows + 1, sizeof *folds);
    gpfit_status status =
        plan->order && plan->first && plan->unit && folds ? GPFIT_OK : fail_no_memory(error);
    if (!status)
        status =
            (plan->forward ? forward_folds : shuffled_folds)(plan, folds, settings, table, table_rows, error);
    if (!status)
        arrange(plan, folds);
    free(folds);
    return status;
}

void folds_release(fold_plan *plan) {
    free(plan->order);
    free(plan->first);
    free(plan->unit);
}

size_t fold_training_rows(const fold_plan *plan, size_t fold, size_t *training) {
    for (size_t i = 0; i < plan->rows;
         i++) /* first a mark for each row, which is then read before it is lost */
        training[plan->order[i]] = i < plan->first[fold] || (!plan->forward && i >= plan->first[fold + 1]);
    size_t count = 0;
    for (size_t row = 0; row < plan->rows; row++)
        if (training[row])
            training[count++] = row;
    return count;
}
