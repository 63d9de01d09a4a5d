#ifndef GPFIT_CORE_MEMORY_H
#define GPFIT_CORE_MEMORY_H

#include <stddef.h>

/* An array of a * b doubles, all 0, and never of none. NULL without memory. */
double *zeros_create(size_t a, size_t b);

/* Many small allocations that are freed together. A zeroed arena is an empty one. */
typedef struct {
    struct arena_block *newest;
} arena;

/* Each of these returns NULL without memory, and only then. */
void *arena_allocate(arena *memory, size_t count, size_t size); /* zeroed */
char *arena_text(arena *memory, const char *text);
char *arena_print(arena *memory, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* An array of `count` items with room for one more: `items` itself or a copy. The array must start
 * as NULL and grow only through this function. */
void *arena_grow(arena *memory, void *items, size_t count, size_t size);

void arena_free(arena *memory);

#endif
