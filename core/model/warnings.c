#include "core/model/warnings.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/text.h"

void warning_add(warning_list *list, const char *format, ...) {
    char **items = realloc(list->items, (list->count + 1) * sizeof *items);
    list->items = items ? items : list->items;
    finding *findings = items ? realloc(list->findings, (list->count + 1) * sizeof *findings) : NULL;
    if (!findings) {
        list->failed = true;
        return;
    }
    list->findings = findings;
    findings[list->count] = (finding){0};
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&items[list->count], format, arguments) < 0)
        list->failed = true;
    else
        list->count++;
    va_end(arguments);
}

void warning_calls_for(warning_list *list, finding found) {
    if (list->count == 0 || list->failed)
        return;
    found.evidence_length = (int)strlen(list->items[list->count - 1]);
    list->findings[list->count - 1] = found;
}

void warning_append(warning_list *list, const char *advice) {
    char *longer;
    if (list->count == 0 || list->failed ||
        (list->failed = asprintf(&longer, "%s%s", list->items[list->count - 1], advice) < 0))
        return;
    free(list->items[list->count - 1]);
    list->items[list->count - 1] = longer;
}

void warning_list_clear(warning_list *list) {
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    free(list->findings);
    *list = (warning_list){0};
}

void name_list_add(name_list *list, const char *name) {
    if (list->count < list->most_shown)
        list->names[list->count] = name;
    list->count++;
}

void warning_add_names(warning_list *list, const name_list *names, const char *one, const char *several) {
    if (names->count == 0)
        return;
    char *text = NULL;
    size_t length;
    FILE *stream = open_memstream(&text, &length);
    if (!stream) {
        list->failed = true;
        return;
    }
    for (size_t i = 0; i < names->count && i < names->most_shown; i++)
        fprintf(stream, "%s%s", i == 0 ? "" : i + 1 == names->count ? " and " : ", ", names->names[i]);
    if (names->count > names->most_shown)
        fprintf(stream, " and %zu more", names->count - names->most_shown);
    if (fclose(stream) == 0 && text)
        warning_add(list, "%s %s", text, names->count == 1 ? one : several);
    else
        list->failed = true;
    free(text);
}

void row_list_add(row_list *list, size_t row) {
    size_t at = list->count++;
    if (at >= ROWS_SHOWN)
        return;
    for (; at > 0 && list->rows[at - 1] > row; at--)
        list->rows[at] = list->rows[at - 1];
    list->rows[at] = row;
}

phrase describe_rows(const gpfit_model *model, const row_list *list) {
    const gpfit_table *table = gpfit_model_table(model);
    bool has_lines = table_has_lines(table);
    phrase listed = {""};
    int length = 0;
    for (size_t i = 0; i < list->count && i < ROWS_SHOWN; i++) {
        size_t row = model->definition->table_rows[list->rows[i]];
        length += snprintf(listed.text + length, sizeof listed.text - length, "%s%s %zu",
                           i == 0                 ? ""
                           : i + 1 == list->count ? " and "
                                                  : ", ",
                           has_lines ? "line" : "row", has_lines ? gpfit_table_line(table, row) : row + 1);
    }
    if (list->count > ROWS_SHOWN)
        snprintf(listed.text + length, sizeof listed.text - length, " and %zu more",
                 list->count - ROWS_SHOWN);
    return listed;
}

static phrase describe_cell(const gpfit_table *table, size_t row, size_t column) {
    phrase cell;
    char scratch[GPFIT_NUMBER_SIZE];
    const char *text = gpfit_table_text(table, row, column, scratch);
    snprintf(cell.text, sizeof cell.text, "%.*s", text_cut(*text ? text : "empty", 60),
             *text ? text : "empty");
    return cell;
}

phrase describe_value(const gpfit_model *model, const char *column, double value) {
    const gpfit_table *table = gpfit_model_table(model);
    size_t index;
    if (!gpfit_table_find(table, column, &index, NULL) &&
        gpfit_table_column_kind(table, index) == GPFIT_COLUMN_DATE)
        for (size_t row = 0; row < gpfit_table_rows(table); row++)
            if (fabs(gpfit_table_number(table, row, index) - value) < 1e-9)
                return describe_cell(table, row, index);
    phrase number;
    snprintf(number.text, sizeof number.text, "%.*g", fabs(value) < 1e3 ? 5 : 8, value);
    return number;
}

phrase describe_input(const gpfit_model *model, size_t input, size_t row) {
    const definition *source = model->definition;
    const encoder_input *read = encoder_input_at(source->encoder, input);
    size_t column;
    if (read->as_labels && !gpfit_table_find(source->table, read->name, &column, NULL))
        return describe_cell(source->table, source->table_rows[row], column);
    double value =
        read->offset + read->span * source->rows.inputs[row * source->program->input_count + input];
    return describe_value(model, read->name, transform_invert(&read->scale, value));
}

size_t gpfit_model_warning_count(const gpfit_model *model) {
    return model->warnings.count;
}

const char *gpfit_model_warning(const gpfit_model *model, size_t index) {
    return index < model->warnings.count ? model->warnings.items[index] : NULL;
}
