/* What a fit has to say about itself and its data. Each warning names its subject, and what to try. */
#ifndef GPFIT_CORE_WARNINGS_H
#define GPFIT_CORE_WARNINGS_H

#include "core/model/model.h"

/* Both add to the list, and set its `failed` without memory. */
void warn_about_fit(warning_list *list, const gpfit_model *model);
void warn_about_data(warning_list *list, const gpfit_model *model);

void warning_add(warning_list *list, const char *format, ...) __attribute__((format(printf, 2, 3)));
void warning_list_clear(warning_list *list);

/* Gathers the subjects of one warning, so that a wide model does not repeat it: "a, b, c and 9 more". */
enum { PARAMETERS_SHOWN = 8, COLUMNS_SHOWN = 40 };

typedef struct {
    const char *names[COLUMNS_SHOWN];
    size_t count;
    size_t most_shown; /* up to COLUMNS_SHOWN */
} name_list;

void name_list_add(name_list *list, const char *name);

/* Adds the names and then `one` or `several`, whichever fits; nothing if there are no names. */
void warning_add_names(warning_list *list, const name_list *names, const char *one, const char *several);

#endif
