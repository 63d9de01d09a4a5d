#include "core/validation/folds.h"

#include <gsl/gsl_randist.h>
#include <math.h>
#include <stdlib.h>

#include "core/base/random.h"
#include "core/data/encoder.h"
#include "core/data/labels.h"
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
static void arrange(fold_set *set, keyed_row *folds) {
    qsort(folds, set->rows, sizeof *folds, compare_keyed);
    set->first[set->count] = set->rows;
    for (size_t i = set->rows; i-- > 0;) {
        set->order[i] = folds[i].row;
        if (folds[i].key >= 0)
            set->first[(size_t)folds[i].key] = i;
    }
}

static gpfit_status read_groups(fold_set *set, const char *name, const gpfit_table *table,
                                const size_t *table_rows, gpfit_error *error) {
    size_t column;
    gpfit_status status = gpfit_table_find(table, name, &column, error);
    label_set groups = {0};
    for (size_t i = 0; !status && i < set->rows; i++) {
        char scratch[GPFIT_NUMBER_SIZE];
        const char *label = table_cell_label(table, table_rows[i], column, scratch);
        set->unit[i] = (size_t)fmin(labels_code(&groups, label), (double)groups.count);
        if (set->unit[i] == groups.count && !labels_add(&groups, label))
            status = fail_no_memory(error);
    }
    set->unit_count = groups.count;
    labels_clear(&groups);
    return status;
}

/* Takes the units in a random order, and gives each to the fold that has the fewest rows so far. */
static bool deal_units(const fold_set *set, keyed_row *folds, uint64_t seed) {
    size_t units = set->unit_count, *memory = calloc(4 * units, sizeof *memory);
    if (!memory)
        return false;
    size_t *turn = memory, *size = turn + units, *fold_of = size + units, *load = fold_of + units;
    for (size_t i = 0; i < set->rows; i++)
        size[set->unit[i]]++;
    for (size_t u = 0; u < units; u++)
        turn[u] = fold_of[u] = u;
    if (set->count < units) {
        gsl_ran_shuffle(random_stream(seed, SHUFFLE_STREAM), turn, units, sizeof *turn);
        for (size_t u = 0; u < units; u++) {
            size_t lightest = 0;
            for (size_t k = 1; k < set->count; k++)
                lightest = load[k] < load[lightest] ? k : lightest;
            fold_of[turn[u]] = lightest;
            load[lightest] += size[turn[u]];
        }
    }
    for (size_t i = 0; i < set->rows; i++)
        folds[i] = (keyed_row){(double)fold_of[set->unit[i]], i};
    free(memory);
    return true;
}

static gpfit_status shuffled_folds(fold_set *set, keyed_row *folds, const gpfit_cv_settings *settings,
                                   const gpfit_table *table, const size_t *table_rows, gpfit_error *error) {
    for (size_t i = 0; i < set->rows; i++) {
        set->unit_count += i == 0 || !table_rows_are_twins(table, table_rows[i - 1], table_rows[i]);
        set->unit[i] = set->unit_count - 1;
    }
    gpfit_status status = settings->group ? read_groups(set, settings->group, table, table_rows, error) : 0;
    if (status)
        return status;
    const char *units = settings->group ? "groups" : "rows";
    if (set->unit_count < 2)
        return fail_with(error, GPFIT_BAD_INPUT, "cross-validation needs at least 2 %s, but %s has %zu",
                         units, gpfit_table_name(table), set->unit_count);
    set->count = settings->folds ? settings->folds : set->unit_count;
    if (set->count < 2 || set->count > set->unit_count)
        return fail_with(error, GPFIT_BAD_INPUT, "folds must be from 2 to %zu, the number of %s, got %zu",
                         set->unit_count, units, set->count);
    return deal_units(set, folds, settings->seed) ? GPFIT_OK : fail_no_memory(error);
}

/* Sorts the rows by time, and makes each one's unit the rank of its time among the distinct ones. */
static gpfit_status rank_times(fold_set *set, keyed_row *times, const char *name, const gpfit_table *table,
                               const size_t *table_rows, gpfit_error *error) {
    size_t column;
    gpfit_status status = gpfit_table_find(table, name, &column, error);
    for (size_t i = 0; !status && i < set->rows; i++) {
        times[i].row = i;
        status = table_cell_number(table, table_rows[i], column, &times[i].key, error);
        if (!status && isnan(times[i].key))
            status = fail_at(error, table_place(table, table_rows[i], column),
                             "'%s' is empty, so this row has no place in the order of forecasts", name);
    }
    if (status)
        return status;
    qsort(times, set->rows, sizeof *times, compare_keyed);
    for (size_t i = 0; i < set->rows; i++) {
        set->unit_count += i == 0 || times[i].key != times[i - 1].key;
        set->unit[times[i].row] = set->unit_count - 1;
    }
    return GPFIT_OK;
}

/* Cuts the distinct times into count + 1 periods. The first is only ever trained on. */
static gpfit_status forward_folds(fold_set *set, keyed_row *folds, const gpfit_cv_settings *settings,
                                  const gpfit_table *table, const size_t *table_rows, gpfit_error *error) {
    if (settings->group)
        return fail_with(error, GPFIT_BAD_INPUT,
                         "group and forward cannot be combined; forward keeps rows of one time together");
    gpfit_status status = rank_times(set, folds, settings->forward, table, table_rows, error);
    if (status)
        return status;
    size_t times = set->unit_count, usual = times > DEFAULT_FORWARD_FOLDS ? DEFAULT_FORWARD_FOLDS : times - 1;
    if (times < 2)
        return fail_with(error, GPFIT_BAD_INPUT, "forecasts need at least 2 different values of '%s'",
                         settings->forward);
    set->count = settings->folds ? settings->folds : usual;
    if (set->count >= times)
        return fail_with(error, GPFIT_BAD_INPUT,
                         "folds must be from 1 to %zu, since '%s' has %zu different values, got %zu",
                         times - 1, settings->forward, times, set->count);
    set->unit_count = set->count + 1;
    for (size_t i = 0; i < set->rows; i++) {
        set->unit[i] = set->unit[i] * set->unit_count / times;
        folds[i] = (keyed_row){(double)set->unit[i] - 1, i};
    }
    return GPFIT_OK;
}

gpfit_status folds_make(fold_set *set, const gpfit_cv_settings *settings, const gpfit_table *table,
                        const size_t *table_rows, size_t rows, gpfit_error *error) {
    *set = (fold_set){.rows = rows,
                      .order = calloc(rows + 1, sizeof(size_t)),
                      .first = calloc(rows + 1, sizeof(size_t)),
                      .unit = calloc(rows + 1, sizeof(size_t)),
                      .forward = settings->forward != NULL};
    keyed_row *folds = calloc(rows + 1, sizeof *folds);
    gpfit_status status = set->order && set->first && set->unit && folds ? GPFIT_OK : fail_no_memory(error);
    if (!status)
        status =
            (set->forward ? forward_folds : shuffled_folds)(set, folds, settings, table, table_rows, error);
    if (!status)
        arrange(set, folds);
    free(folds);
    return status;
}

void folds_release(fold_set *set) {
    free(set->order);
    free(set->first);
    free(set->unit);
}

size_t fold_training_rows(const fold_set *set, size_t fold, size_t *training) {
    for (size_t i = 0; i < set->rows;
         i++) /* first a mark for each row, which is then read before it is lost */
        training[set->order[i]] = i < set->first[fold] || (!set->forward && i >= set->first[fold + 1]);
    size_t count = 0;
    for (size_t row = 0; row < set->rows; row++)
        if (training[row])
            training[count++] = row;
    return count;
}
