/* What the fuzz targets share. Any input may be refused; none may crash, leak or break a property. */
#ifndef GPFIT_TESTS_FUZZ_H
#define GPFIT_TESTS_FUZZ_H

#include <stdio.h>
#include <stdlib.h>

#include "gpfit.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define HOLDS(condition)                                                                                     \
    do {                                                                                                     \
        if (!(condition)) {                                                                                  \
            fprintf(stderr, "%s:%d: %s does not hold\n", __FILE__, __LINE__, #condition);                    \
            abort();                                                                                         \
        }                                                                                                    \
    } while (0)

/* Whether a call succeeded. If not, its error must say so, and why. */
static inline bool succeeded(gpfit_status status, const gpfit_error *error) {
    HOLDS(status == GPFIT_OK || (error->status == status && error->message[0]));
    return status == GPFIT_OK;
}

static inline gpfit_status read_table(gpfit_table **table, const void *bytes, size_t size,
                                      const gpfit_table_format *format, gpfit_error *error) {
    FILE *stream = fmemopen((void *)bytes, size, "r");
    HOLDS(stream);
    gpfit_status status = gpfit_table_read_stream(table, stream, "input", format, error);
    fclose(stream);
    return status;
}

#endif
