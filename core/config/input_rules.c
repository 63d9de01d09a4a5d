/* data.log and data.empty_inputs. */
#include "core/config/sections.h"
#include "core/config/values.h"

/* Columns, or a mapping from each to its knee. */
static gpfit_status read_logs(data_spec *spec, arena *memory, const doc_node *node, gpfit_error *error) {
    if (!node || node->kind != DOC_MAPPING)
        return read_names(&spec->log, memory, node, "data.log", error);
    spec->log = (data_names){arena_allocate(memory, node->count, sizeof(data_name)), node->count};
    spec->log_knees = arena_allocate(memory, node->count, sizeof *spec->log_knees);
    gpfit_status status = spec->log.items && spec->log_knees ? GPFIT_OK : fail_no_memory(error);
    for (size_t i = 0; !status && i < node->count; i++) {
        spec->log.items[i] = (data_name){node->items[i].key->text, node->items[i].key->where};
        status = doc_positive(&spec->log_knees[i], node->items[i].value, "a knee of data.log", error);
    }
    return status;
}

gpfit_status input_rules_read(data_spec *spec, arena *memory, const doc_node *data, bool has_space,
                              gpfit_error *error) {
    static const char *const rules[] = {"error", "fill", "drop", "auto", NULL};
    int rule = EMPTY_INPUTS_AUTO;
    gpfit_status status = doc_choice(&rule, doc_get(data, "empty_inputs"), "data.empty_inputs", rules, error);
    /* A trial ran at some value of each setting. */
    spec->empty_inputs =
        has_space && rule == EMPTY_INPUTS_AUTO ? EMPTY_INPUTS_ERROR : (empty_inputs_rule)rule;
    return status ? status : read_logs(spec, memory, doc_get(data, "log"), error);
}
