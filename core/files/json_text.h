/* Writing JSON. */
#ifndef GPFIT_CORE_FILES_JSON_TEXT_H
#define GPFIT_CORE_FILES_JSON_TEXT_H

#include <jansson.h>
#include <stdbool.h>

/* As json_dumps and json_dumpf with those flags, but with 1.9948 for 1.9947999999999999. Without memory they
 * fail, where json_dumps may leave out a key. */
char *json_text(const json_t *value, size_t flags);
bool json_write(FILE *stream, const json_t *value, size_t flags);

#endif
