/* Writing JSON. */
#ifndef GPFIT_CORE_FILES_JSON_TEXT_H
#define GPFIT_CORE_FILES_JSON_TEXT_H

#include <jansson.h>
#include <stdbool.h>

/* As json_dumpf with those flags, but with 1.9948 for 1.9947999999999999. */
bool json_write(FILE *stream, const json_t *value, size_t flags);

#endif
