#include "core/config/yaml_error.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    const char *text;
    size_t length;
} line_text;

/* Lines count from 0, as in libyaml's marks. */
static line_text line_at(const char *text, size_t length, size_t number) {
    const char *end = text + length, *next = memchr(text, '\n', length);
    for (; number > 0 && next; number--) {
        text = next + 1;
        next = memchr(text, '\n', (size_t)(end - text));
    }
    return (line_text){text, number ? 0 : (size_t)((next ? next : end) - text)};
}

static bool holds(line_text line, const char *part) {
    return memmem(line.text, line.length, part, strlen(part)) != NULL;
}

/* What copying from a page, or an editor's habits, leave in a line. */
static const char *hidden_cause(line_text line) {
    size_t indent = 0;
    while (indent < line.length && line.text[indent] == ' ')
        indent++;
    if (indent < line.length && line.text[indent] == '\t')
        return "is indented with a tab, and YAML needs spaces";
    if (holds(line, "```"))
        return "has Markdown's ``` fence, which must go";
    if (holds(line, "\xc2\xa0"))
        return "has a no-break space (U+00A0), and YAML needs a plain one";
    return NULL;
}

/* key:value with no space reads as one word, which only the next line shows to be wrong. */
static const char *missing_space(line_text line) {
    const char *colon = memchr(line.text, ':', line.length);
    bool joined = colon && colon + 1 < line.text + line.length && !strchr(" \t\r", colon[1]);
    return joined && !memchr(line.text, '#', (size_t)(colon - line.text)) ? "needs a space after its colon"
                                                                          : NULL;
}

static gpfit_status fail_encoding(const yaml_parser_t *parser, const char *text, size_t length,
                                  const char *name, gpfit_error *error) {
    place where = {name, 1, 1};
    for (size_t i = 0; i < parser->problem_offset && i < length; i++) {
        where.line += text[i] == '\n';
        where.column = text[i] == '\n' ? 1 : where.column + 1;
    }
    return fail_at(error, where, "not YAML text in UTF-8: %s; save the file as UTF-8", parser->problem);
}

gpfit_status yaml_fail(const yaml_parser_t *parser, const char *text, size_t length, const char *name,
                       gpfit_error *error) {
    if (!parser->problem)
        return fail_no_memory(error);
    if (parser->error == YAML_READER_ERROR)
        return fail_encoding(parser, text, length, name, error);
    size_t last = parser->problem_mark.line;
    place where = {name, last + 1, parser->problem_mark.column + 1};
    char context[160] = "";
    if (parser->context)
        snprintf(context, sizeof context, ", %s from line %zu", parser->context,
                 parser->context_mark.line + 1);

    /* The parser notices on the line of the cause, or on the next. */
    const size_t suspects[] = {last, parser->context ? parser->context_mark.line : last, last - (last > 0)};
    for (size_t i = 0; i < sizeof suspects / sizeof *suspects; i++) {
        line_text line = line_at(text, length, suspects[i]);
        const char *cause = hidden_cause(line) ? hidden_cause(line) : missing_space(line);
        if (cause)
            return fail_at(error, where, "not valid YAML: line %zu %s (%s%s)", suspects[i] + 1, cause,
                           parser->problem, context);
    }
    return fail_at(error, where, "not valid YAML: %s%s", parser->problem, context);
}
