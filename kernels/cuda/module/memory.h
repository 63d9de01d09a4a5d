/* Memory on the card, and copies to and from it. */
#ifndef GPFIT_KERNELS_CUDA_MEMORY_H
#define GPFIT_KERNELS_CUDA_MEMORY_H

#include "kernels/cuda/module/device.h"

/* `data` is a device pointer, which the host only does arithmetic on. */
typedef struct {
    void *data;
    size_t bytes;
} cuda_buffer;

/* Makes a buffer hold at least `bytes`; growing loses its contents. The stream must not be using it. */
bool cuda_reserve(cuda_device *device, cuda_buffer *buffer, size_t bytes);
void cuda_release(cuda_buffer *buffer);

/* The free memory, less a margin for the libraries' own. */
bool cuda_available(cuda_device *device, double *bytes);
/* Refuses, with the memory it needs, a model of `rows` that takes more than is available. */
bool cuda_check_room(cuda_device *device, double bytes, size_t rows);

/* Deals one allocation out in aligned pieces. Without a base it only adds up their sizes. */
typedef struct {
    char *base;
    size_t used;
} cuda_arena;
void *cuda_take(cuda_arena *arena, size_t count, size_t size);

/* Both are queued on the stream: the host's memory must be left alone until the next wait. */
bool cuda_upload(cuda_device *device, void *to, const void *from, size_t bytes);
bool cuda_download(cuda_device *device, void *to, const void *from, size_t bytes);
/* Downloads into ordinary memory. It waits first, since such a copy spins until the stream is idle. */
bool cuda_fetch(cuda_device *device, void *to, const void *from, size_t bytes);

static inline long cuda_divide_up(long count, long unit) {
    return (count + unit - 1) / unit;
}

/* The leading dimension for so many rows: columns start on a cache line. */
static inline long cuda_leading(long rows) {
    return 16 * cuda_divide_up(rows > 0 ? rows : 1, 16);
}

static inline long cuda_least(long a, long b) {
    return a < b ? a : b;
}

/* Rows in the tiled layout of launch.h: the doubles they take, and a writer from row `first` on. */
size_t cuda_tiled_size(size_t rows, size_t input_count);
void cuda_tile_rows(double *tiled, size_t first, const double *inputs, size_t rows, size_t input_count);

#endif
