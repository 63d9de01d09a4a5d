#include "core/base/memory.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_BLOCK_BYTES = 4096, LARGEST_BLOCK_BYTES = 1 << 20 };

struct arena_block {
    struct arena_block *previous;
    size_t used, capacity;
    alignas(max_align_t) char bytes[];
};

static struct arena_block *add_block(arena *memory, size_t needed) {
    size_t capacity = memory->newest ? 2 * memory->newest->capacity : FIRST_BLOCK_BYTES;
    if (capacity > LARGEST_BLOCK_BYTES)
        capacity = LARGEST_BLOCK_BYTES;
    if (capacity < needed)
        capacity = needed;
    struct arena_block *block = calloc(1, sizeof *block + capacity);
    if (!block)
        return NULL;
    block->previous = memory->newest;
    block->capacity = capacity;
    return memory->newest = block;
}

void *arena_allocate(arena *memory, size_t count, size_t size) {
    if (size > 0 && count > SIZE_MAX / 4 / size)
        return NULL;
    size_t unit = alignof(max_align_t), needed = (count * size + unit - 1) / unit * unit;
    struct arena_block *block = memory->newest;
    if (!block || block->capacity - block->used < needed)
        block = add_block(memory, needed);
    if (!block)
        return NULL;
    block->used += needed;
    return block->bytes + block->used - needed;
}

char *arena_text(arena *memory, const char *text) {
    size_t size = strlen(text) + 1;
    char *copy = arena_allocate(memory, size, 1);
    return copy ? memcpy(copy, text, size) : NULL;
}

char *arena_print(arena *memory, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *printed;
    int length = vasprintf(&printed, format, arguments);
    va_end(arguments);
    if (length < 0)
        return NULL;
    char *text = arena_text(memory, printed);
    free(printed);
    return text;
}

/* The capacity is the least power of two that holds the count, so it need not be stored. */
void *arena_grow(arena *memory, void *items, size_t count, size_t size) {
    if (count & (count - 1))
        return items;
    void *grown = arena_allocate(memory, count ? 2 * count : 1, size);
    return grown && count ? memcpy(grown, items, count * size) : grown;
}

void arena_free(arena *memory) {
    while (memory->newest) {
        struct arena_block *block = memory->newest;
        memory->newest = block->previous;
        free(block);
    }
}

double *zeros_create(size_t a, size_t b) {
    return b > SIZE_MAX / sizeof(double) ? NULL : calloc(a ? a : 1, (b ? b : 1) * sizeof(double));
}
