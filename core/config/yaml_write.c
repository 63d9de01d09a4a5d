/* A document as YAML that a person would write: on one line where that is short, else as a block. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <yaml.h>

#include "core/base/text.h"
#include "core/config/values.h"

enum { PAGE_WIDTH = 100, SHORT_LINE = 80 };

/* Whether a reader of YAML 1.1 or 1.2 might take it, unquoted, for anything but text. */
static bool needs_quotes(const char *text) {
    static const char *const words[] = {"true", "false", "yes", "no", "on", "off", "<<", "="};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        if (strcasecmp(text, words[i]) == 0)
            return true;
    return doc_text_is_null(text) || strchr("0123456789+-.", *text);
}

/* About how long the node is on one line; anything above `most` once that is passed. */
static size_t line_length(const doc_node *node, size_t most) {
    size_t length = strlen(node->text) + 2;
    for (size_t i = 0; i < node->count && length <= most; i++) {
        const doc_item *item = &node->items[i];
        length += (item->key ? strlen(item->key->text) + 2 : 0) + line_length(item->value, most);
    }
    return length;
}

static bool reads_well_inline(const doc_node *node, size_t depth) {
    bool has_collections = false, has_mappings = false;
    for (size_t i = 0; i < node->count; i++) {
        has_collections |= node->items[i].value->count > 0;
        has_mappings |= node->items[i].value->kind == DOC_MAPPING;
    }
    if (node->kind == DOC_LIST && !has_collections)
        return true;
    return depth > (has_mappings ? 2 : 0) && line_length(node, SHORT_LINE) + 2 * depth <= SHORT_LINE;
}

static bool emit_scalar(yaml_emitter_t *emitter, const doc_node *node) {
    const char *text = node->kind == DOC_NULL && !*node->text ? "null" : node->text;
    bool quote = (node->quoted && needs_quotes(text)) || strchr(text, '\n');
    yaml_event_t event;
    return yaml_scalar_event_initialize(&event, NULL, NULL, (const yaml_char_t *)text, -1, 1, 1,
                                        quote ? YAML_DOUBLE_QUOTED_SCALAR_STYLE : YAML_PLAIN_SCALAR_STYLE) &&
           yaml_emitter_emit(emitter, &event);
}

static bool emit_node(yaml_emitter_t *emitter, const doc_node *node, size_t depth, bool flow) {
    if (node->kind == DOC_NULL || node->kind == DOC_SCALAR)
        return emit_scalar(emitter, node);
    flow = flow || reads_well_inline(node, depth);
    bool is_list = node->kind == DOC_LIST;
    yaml_event_t event;
    bool ok = is_list
                  ? yaml_sequence_start_event_initialize(
                        &event, NULL, NULL, 1, flow ? YAML_FLOW_SEQUENCE_STYLE : YAML_BLOCK_SEQUENCE_STYLE)
                  : yaml_mapping_start_event_initialize(
                        &event, NULL, NULL, 1, flow ? YAML_FLOW_MAPPING_STYLE : YAML_BLOCK_MAPPING_STYLE);
    ok = ok && yaml_emitter_emit(emitter, &event);
    for (size_t i = 0; ok && i < node->count; i++)
        ok = (is_list || emit_scalar(emitter, node->items[i].key)) &&
             emit_node(emitter, node->items[i].value, depth + 1, flow);
    ok = ok &&
         (is_list ? yaml_sequence_end_event_initialize(&event) : yaml_mapping_end_event_initialize(&event));
    return ok && yaml_emitter_emit(emitter, &event);
}

static bool emit_document(FILE *stream, const doc_node *root, doc_layout layout) {
    yaml_emitter_t emitter;
    if (!yaml_emitter_initialize(&emitter))
        return false;
    yaml_emitter_set_output_file(&emitter, stream);
    yaml_emitter_set_unicode(&emitter, 1);
    yaml_emitter_set_width(&emitter, layout == DOC_LINE ? -1 : PAGE_WIDTH);
    yaml_event_t event;
    bool ok = yaml_stream_start_event_initialize(&event, YAML_UTF8_ENCODING) &&
              yaml_emitter_emit(&emitter, &event) &&
              yaml_document_start_event_initialize(&event, NULL, NULL, NULL, 1) &&
              yaml_emitter_emit(&emitter, &event) && emit_node(&emitter, root, 0, layout == DOC_LINE) &&
              yaml_document_end_event_initialize(&event, 1) && yaml_emitter_emit(&emitter, &event);
    yaml_emitter_delete(&emitter);
    return ok;
}

static const doc_node *find_bad_text(const doc_node *node) {
    const doc_node *bad = text_is_utf8(node->text, strlen(node->text)) ? NULL : node;
    for (size_t i = 0; !bad && i < node->count; i++) {
        bad = node->items[i].key ? find_bad_text(node->items[i].key) : NULL;
        bad = bad ? bad : find_bad_text(node->items[i].value);
    }
    return bad;
}

gpfit_status doc_write(char **yaml, const doc_node *root, doc_layout layout, gpfit_error *error) {
    *yaml = NULL;
    const doc_node *bad = find_bad_text(root);
    if (bad)
        return fail_at(error, bad->where, "'%s' is not UTF-8, so it cannot be written as YAML", bad->text);
    size_t length = 0;
    FILE *stream = open_memstream(yaml, &length);
    if (!stream)
        return fail_no_memory(error);
    bool ok = emit_document(stream, root, layout);
    if (fclose(stream) != 0 || !ok || !*yaml) {
        free(*yaml);
        *yaml = NULL;
        return fail_no_memory(error);
    }
    if (layout == DOC_LINE)
        (*yaml)[strcspn(*yaml, "\n")] = '\0';
    return GPFIT_OK;
}
