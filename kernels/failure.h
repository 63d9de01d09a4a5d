/* Why the compiler or a back end could not do what was asked. */
#ifndef GPFIT_KERNELS_FAILURE_H
#define GPFIT_KERNELS_FAILURE_H

#include <stdbool.h>

typedef enum {
    FAILURE_MEMORY,      /* an allocation failed, or the problem is too large */
    FAILURE_REQUEST,     /* the request itself is wrong, such as an unknown GPFIT_ISA */
    FAILURE_DEVICE,      /* no usable GPU, or a call to it failed */
    FAILURE_NOT_FACTORED /* a posterior's matrix is not positive definite */
} failure_kind;

typedef struct {
    failure_kind kind;
    char message[768];
} failure;

void failure_describe(failure *cause, failure_kind kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* These are false or NULL, so that a function can return them. */
#define failure_set(cause, ...) (failure_describe(cause, __VA_ARGS__), false)
#define failure_no_memory(cause) failure_set(cause, FAILURE_MEMORY, "out of memory")
#define failure_null(cause) (failure_describe(cause, FAILURE_MEMORY, "out of memory"), NULL)

#endif
