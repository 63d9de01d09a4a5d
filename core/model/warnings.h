/* What a fit has to say about itself and its data. Each warning names its subject, and what to try. */
#ifndef GPFIT_CORE_WARNINGS_H
#define GPFIT_CORE_WARNINGS_H

#include "core/model/model.h"

void warning_add(warning_list *list, const char *format, ...) __attribute__((format(printf, 2, 3)));
void warning_calls_for(warning_list *list, finding found); /* the one that was added last */
void warning_append(warning_list *list, const char *advice);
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

/* Training rows, likewise. The first that are added are shown, in the table's order. */
enum { ROWS_SHOWN = 10 };

typedef struct {
    size_t rows[ROWS_SHOWN], count;
} row_list;

void row_list_add(row_list *list, size_t row);

typedef struct {
    char text[400];
} phrase;

phrase describe_rows(const gpfit_model *model,
                     const row_list *list); /* "line 5 and line 9"; "row 4" for arrays */
phrase describe_value(const gpfit_model *model, const char *column, double value); /* as its cells have it */
phrase describe_input(const gpfit_model *model, size_t input, size_t row);

#endif
