/* The emulated driver's memory. Each allocation is mapped on its own before a guard page, starts out
 * as NaN, and is protected whenever no emulated work is running. */
#include <cuda.h>
#include <sanitizer/asan_interface.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/cuda/emulation/emulator.h"

enum { ALIGNMENT = 256 };

typedef struct allocation {
    char *mapping, *start;
    size_t mapped, size; /* the guard page is not counted */
    struct allocation *next;
} allocation;

static allocation *allocations;

static size_t round_up(size_t size, size_t unit) {
    return (size + unit - 1) / unit * unit;
}

void emulator_expose_memory(bool exposed) {
    for (const allocation *block = allocations; block; block = block->next)
        RULE(mprotect(block->mapping, block->mapped, exposed ? PROT_READ | PROT_WRITE : PROT_NONE) == 0);
}

bool emulator_is_device_memory(const void *start, size_t bytes) {
    for (const allocation *block = allocations; block; block = block->next) {
        uintptr_t offset = (uintptr_t)start - (uintptr_t)block->start;
        if (offset <= block->size && bytes <= block->size - offset) {
            emulator_note_use(start, bytes);
            return emulator_owns(block);
        }
    }
    return false;
}

bool emulator_is_matrix(const double *start, long rows, long columns, long leading) {
    if (rows < 0 || columns < 0 || leading < 1 || leading < rows || (uintptr_t)start % sizeof(double) != 0)
        return false;
    return rows == 0 || columns == 0 ||
           emulator_is_device_memory(start, ((columns - 1) * leading + rows) * sizeof(double));
}

/* A word in this range is too large for a count and too small for a normal double. */
void emulator_check_addresses(const void *bytes, size_t size) {
    for (size_t offset = 0; offset + sizeof(void *) <= size; offset += sizeof(void *)) {
        const void *word;
        memcpy(&word, (const char *)bytes + offset, sizeof word);
        bool is_address = (uintptr_t)word >> 36 != 0 && (uintptr_t)word >> 48 == 0;
        RULE(!is_address || emulator_is_device_memory(word, 0));
    }
}

CUresult cuMemGetInfo(size_t *free, size_t *total) {
    RULE(emulator_has_context());
    *total = emulator.memory;
    *free = emulator.memory - emulator.used_memory[emulator_card()];
    return emulator_fails() ? CUDA_ERROR_UNKNOWN : CUDA_SUCCESS;
}

static void map(allocation *block, size_t size) {
    size_t page = (size_t)getpagesize();
    block->size = size;
    block->mapped = round_up(size, page);
    block->mapping =
        mmap(NULL, block->mapped + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    RULE(block->mapping != MAP_FAILED);
    block->start = block->mapping + block->mapped - round_up(size, ALIGNMENT);
    if (!emulator.skip_work) {
        RULE(mprotect(block->mapping, block->mapped, PROT_READ | PROT_WRITE) == 0);
        memset(block->mapping, 0xff, block->mapped);
        RULE(mprotect(block->mapping, block->mapped, PROT_NONE) == 0);
    }
    ASAN_POISON_MEMORY_REGION(block->mapping, block->start - block->mapping);
    ASAN_POISON_MEMORY_REGION(block->start + size, round_up(size, ALIGNMENT) - size);
}

static void unmap(const allocation *block) {
    ASAN_UNPOISON_MEMORY_REGION(block->mapping, block->start - block->mapping);
    ASAN_UNPOISON_MEMORY_REGION(block->mapping + block->mapped - ALIGNMENT, ALIGNMENT);
    munmap(block->mapping, block->mapped + (size_t)getpagesize());
}

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize) {
    RULE(bytesize > 0);
    emulator_lock();
    bool fits = !emulator_fails() &&
                emulator.used_memory[emulator_card()] + emulator.hidden_memory + bytesize <= emulator.memory;
    if (fits) {
        allocation *block = emulator_create(sizeof *block);
        map(block, bytesize);
        block->next = allocations;
        allocations = block;
        emulator.counts.allocations++;
        emulator.used_memory[emulator_card()] += bytesize;
        *dptr = (CUdeviceptr)block->start;
    }
    emulator_unlock();
    return fits ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemFree(CUdeviceptr dptr) {
    emulator_lock();
    allocation **link = &allocations;
    while (*link && (CUdeviceptr)(*link)->start != dptr)
        link = &(*link)->next;
    allocation *block = *link;
    RULE(block != NULL);
    *link = block->next;
    emulator.used_memory[emulator_card()] -= block->size;
    unmap(block);
    emulator_destroy(block);
    emulator_unlock();
    return CUDA_SUCCESS;
}

CUresult cuMemAllocHost(void **pp, size_t bytesize) {
    RULE(bytesize > 0);
    if (emulator_fails())
        return CUDA_ERROR_OUT_OF_MEMORY;
    COUNT(allocations);
    *pp = memset(emulator_create(bytesize), 0xff, bytesize);
    return CUDA_SUCCESS;
}

CUresult cuMemFreeHost(void *p) {
    emulator_destroy(p);
    return CUDA_SUCCESS;
}
