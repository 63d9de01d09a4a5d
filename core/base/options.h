/* Reading the caller's structs, whichever release they were compiled against. */
#ifndef GPFIT_CORE_OPTIONS_H
#define GPFIT_CORE_OPTIONS_H

#include "gpfit/base.h"

/* Copies a public struct that leads with its size into one of `size` bytes. Fields that the source
 * lacks become 0, as do all of them if it is NULL. */
void sized_struct_read(void *destination, size_t size, const void *source);

/* Fills the caller's struct from `source`, as far as the size that it leads with allows. */
void sized_struct_write(void *destination, const void *source, size_t size);

gpfit_options options_read(const gpfit_options *given);

void options_note(const gpfit_options *options, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
