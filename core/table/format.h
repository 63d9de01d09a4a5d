/* A table's format, as the reader and writers take it. */
#ifndef GPFIT_CORE_FORMAT_H
#define GPFIT_CORE_FORMAT_H

#include <iconv.h>

#include "core/base/error.h"
#include "gpfit/table.h"

/* In the order that wins a tie: a comma in a file of semicolons is usual, and the reverse is not. */
#define FORMAT_SEPARATORS "\t;,|"

/* Copies and checks the caller's format, which may be NULL. */
gpfit_status format_read(gpfit_table_format *format, const gpfit_table_format *given, gpfit_error *error);

/* Between UTF-8 and the named encoding. `converter` is NULL after a failure. */
gpfit_status format_open_converter(iconv_t *converter, const char *encoding, bool to_utf8,
                                   gpfit_error *error);

#endif
