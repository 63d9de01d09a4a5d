#include "core/model/warnings.h"

#include <stdarg.h>
#include <stdlib.h>

void warning_add(warning_list *list, const char *format, ...) {
    char **items = realloc(list->items, (list->count + 1) * sizeof *items);
    if (!items) {
        list->failed = true;
        return;
    }
    list->items = items;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&items[list->count], format, arguments) < 0)
        list->failed = true;
    else
        list->count++;
    va_end(arguments);
}

void warning_list_clear(warning_list *list) {
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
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

size_t gpfit_model_warning_count(const gpfit_model *model) {
    return model->warnings.count;
}

const char *gpfit_model_warning(const gpfit_model *model, size_t index) {
    return index < model->warnings.count ? model->warnings.items[index] : NULL;
}
