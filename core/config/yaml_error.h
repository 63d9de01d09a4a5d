/* Why libyaml refused a text, in words that say what to change. */
#ifndef GPFIT_CORE_YAML_ERROR_H
#define GPFIT_CORE_YAML_ERROR_H

#include <yaml.h>

#include "core/base/error.h"

/* `text` is what the parser was given, and `name` its file. */
gpfit_status yaml_fail(const yaml_parser_t *parser, const char *text, size_t length, const char *name,
                       gpfit_error *error);

#endif
