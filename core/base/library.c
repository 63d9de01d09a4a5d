#include <stdlib.h>

#include "gpfit/base.h"

const char *gpfit_version(void) {
    return GPFIT_VERSION_TEXT;
}

void gpfit_free(void *memory) {
    free(memory);
}
