/* Filling in a gpfit_error. Each function returns the status it sets, and accepts a NULL error. */
#ifndef GPFIT_CORE_ERROR_H
#define GPFIT_CORE_ERROR_H

#include "gpfit/base.h"
#include "kernels/failure.h"

/* A place in a user's file. Line and column count from 1; 0 leaves them out. */
typedef struct {
    const char *file;
    size_t line, column;
} place;

void error_set(gpfit_error *error, gpfit_status status, place where, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

/* These are macros so that the static analyzer sees which status comes back. */
#define fail_with(error, status, ...) (error_set(error, status, (place){0}, __VA_ARGS__), status)
#define fail_at(error, where, ...) (error_set(error, GPFIT_BAD_INPUT, where, __VA_ARGS__), GPFIT_BAD_INPUT)
#define fail_no_memory(error) fail_with(error, GPFIT_NO_MEMORY, "out of memory")

/* Passes on a failure of the compiler or a back end. */
static inline gpfit_status fail_from_kernels(gpfit_error *error, const failure *cause) {
    gpfit_status status = cause->kind == FAILURE_MEMORY    ? GPFIT_NO_MEMORY
                          : cause->kind == FAILURE_REQUEST ? GPFIT_BAD_INPUT
                                                           : GPFIT_FAILED;
    return fail_with(error, status, "%s", cause->message);
}

/* Messages are UTF-8, though one may be cut inside a character or quote a path in another encoding. */
void message_make_valid(char *text);

#endif
