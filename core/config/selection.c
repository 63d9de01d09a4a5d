/* The keys that pick rows: data.where, data.rows and data.sample. */
#include <math.h>

#include "core/config/sections.h"
#include "core/config/values.h"

static gpfit_status read_end(double *end, const doc_node *node, gpfit_error *error) {
    return !node || doc_is_number(node, end) || doc_is_date(node, end)
               ? GPFIT_OK
               : doc_fail_type(node, "a min or max in data.where", "a number, or a date such as 2024-03-01",
                               error);
}

static gpfit_status read_filter(data_filter *filter, arena *memory, const doc_item *item,
                                gpfit_error *error) {
    static const char *const keys[] = {"min", "max", NULL};
    const doc_node *node = item->value;
    *filter = (data_filter){{item->key->text, item->key->where}, .least = -INFINITY, .greatest = INFINITY};
    if (node->kind == DOC_MAPPING ? node->count == 0 : doc_length(node) == 0)
        return fail_at(
            error, item->key->where,
            "data.where needs a value for '%s', a list of them, or {min: A, max: B}; \"\" is an empty cell",
            item->key->text);
    if (node->kind != DOC_MAPPING)
        return read_names(&filter->values, memory, node, "a value of data.where", error);
    gpfit_status status;
    if ((status = doc_check_keys(node, "a range in data.where", keys, error)) ||
        (status = read_end(&filter->least, doc_get(node, "min"), error)) ||
        (status = read_end(&filter->greatest, doc_get(node, "max"), error)))
        return status;
    return filter->least <= filter->greatest
               ? GPFIT_OK
               : fail_at(error, node->where, "in data.where, the min of '%s' is above its max",
                         item->key->text);
}

gpfit_status selection_read(data_spec *spec, arena *memory, const doc_node *data, gpfit_error *error) {
    const doc_node *where = doc_get(data, "where"), *sample = doc_get(data, "sample");
    gpfit_status status;
    if ((status = doc_count(&spec->max_rows, doc_get(data, "rows"), "data.rows", 1, SIZE_MAX, error)) ||
        (status = doc_count(&spec->sample, sample, "data.sample", 1, SIZE_MAX, error)) ||
        (status = doc_expect(where, "data.where", DOC_MAPPING, error)))
        return status;
    if (spec->max_rows && spec->sample)
        return fail_at(error, sample->where,
                       "give data.rows, for the first rows, or data.sample, for random ones, not both");
    spec->filter_count = where ? where->count : 0;
    spec->filters = arena_allocate(memory, spec->filter_count, sizeof *spec->filters);
    if (!spec->filters)
        return fail_no_memory(error);
    for (size_t i = 0; !status && i < spec->filter_count; i++)
        status = read_filter(&spec->filters[i], memory, &where->items[i], error);
    return status;
}

gpfit_status selection_complete(data_spec *spec, const doc_node *root, uint64_t seed, gpfit_error *error) {
    spec->sample_seed = seed;
    if (spec->setting_count == 0 || (!spec->sample && !spec->filter_count))
        return GPFIT_OK;
    const char *key = spec->sample ? "data.sample" : "data.where";
    return fail_at(error, doc_get_path(root, key)->where,
                   "%s cannot be used with space, since a search counts every trial in its log", key);
}
