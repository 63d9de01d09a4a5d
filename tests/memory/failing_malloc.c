#include "tests/memory/failing_malloc.h"

#include <errno.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stdlib.h>

#ifdef __SANITIZE_ADDRESS__
#define REAL(name) __interceptor_##name
enum { COUNTED = 0 }; /* the sanitizer's strdup and the like allocate behind this file's back */
#else
#define REAL(name) __libc_##name
enum { COUNTED = 1 };
#endif

/* The loader allocates before a sanitizer is ready, and other libraries must see these names. */
#define EARLY __attribute__((no_sanitize("address", "undefined")))
#define STAND_IN EARLY __attribute__((visibility("default")))

void *REAL(malloc)(size_t size);
void *REAL(calloc)(size_t count, size_t size);
void *REAL(realloc)(void *memory, size_t size);
void *REAL(memalign)(size_t alignment, size_t size);
void REAL(free)(void *memory);

static atomic_long live;
static _Thread_local long countdown = -1;

void fail_allocation_after(long successes) {
    countdown = successes;
}

bool allocation_has_failed(void) {
    bool has_failed = countdown < 0;
    countdown = -1;
    return has_failed;
}

long live_allocations(void) {
    return live;
}

EARLY static bool is_refused(void) {
    if (countdown < 0 || countdown-- > 0)
        return false;
    errno = ENOMEM;
    return true;
}

EARLY static void *counted(void *memory) {
    live += memory ? COUNTED : 0;
    return memory;
}

STAND_IN void *malloc(size_t size) {
    return is_refused() ? NULL : counted(REAL(malloc)(size));
}

STAND_IN void *calloc(size_t nmemb, size_t size) {
    return is_refused() ? NULL : counted(REAL(calloc)(nmemb, size));
}

STAND_IN void *aligned_alloc(size_t alignment, size_t size) {
    return is_refused() ? NULL : counted(REAL(memalign)(alignment, size));
}

STAND_IN void *memalign(size_t alignment, size_t size) {
    return aligned_alloc(alignment, size);
}

STAND_IN int posix_memalign(void **memptr, size_t alignment, size_t size) {
    *memptr = aligned_alloc(alignment, size);
    return *memptr ? 0 : ENOMEM;
}

STAND_IN void *realloc(void *ptr, size_t size) {
    if (!ptr)
        return malloc(size);
    return is_refused() ? NULL : REAL(realloc)(ptr, size ? size : 1);
}

STAND_IN void *reallocarray(void *ptr, size_t nmemb, size_t size) {
    size_t bytes;
    return __builtin_mul_overflow(nmemb, size, &bytes) ? NULL : realloc(ptr, bytes);
}

STAND_IN void free(void *ptr) {
    live -= ptr ? COUNTED : 0;
    REAL(free)(ptr);
}
