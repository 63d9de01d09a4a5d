/* Names of columns, with their places. */
#include "core/config/sections.h"
#include "core/config/values.h"

gpfit_status read_name(data_name *name, const doc_node *node, const char *what, gpfit_error *error) {
    if (node)
        name->where = node->where;
    return doc_text(&name->text, node, what, error);
}

gpfit_status read_names(data_names *names, arena *memory, const doc_node *node, const char *what,
                        gpfit_error *error) {
    names->count = doc_length(node);
    names->items = arena_allocate(memory, names->count, sizeof *names->items);
    if (!names->items)
        return fail_no_memory(error);
    for (size_t i = 0; i < names->count; i++) {
        const doc_node *item = doc_at(node, i);
        if (item->kind != DOC_SCALAR)
            return doc_fail_type(item, what, "a list of columns", error);
        names->items[i] = (data_name){item->text, item->where};
    }
    return GPFIT_OK;
}
