/* data.log and data.empty_inputs. */
#include "core/config/sections.h"
#include "core/config/values.h"

gpfit_status input_rules_read(data_spec *spec, arena *memory, const doc_node *data, bool has_space,
                              gpfit_error *error) {
    static const char *const rules[] = {"error", "fill", "drop", NULL};
    int rule = EMPTY_INPUTS_ERROR;
    (void)has_space;
    gpfit_status status = doc_choice(&rule, doc_get(data, "empty_inputs"), "data.empty_inputs", rules, error);
    spec->empty_inputs = (empty_inputs_rule)rule;
    return status ? status : read_names(&spec->log, memory, doc_get(data, "log"), "data.log", error);
}
