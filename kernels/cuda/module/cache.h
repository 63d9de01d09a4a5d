/* Cubins on disk, in $GPFIT_CACHE_DIR, $XDG_CACHE_HOME/gpfit or ~/.cache/gpfit.
 *
 * A file holds its whole key and a checksum, and appears by rename, so processes can share the
 * folder without locks. The cache only saves time: whatever goes wrong with it counts as a miss. */
#ifndef GPFIT_KERNELS_CUDA_CACHE_H
#define GPFIT_KERNELS_CUDA_CACHE_H

#include "kernels/cuda/module/compiler.h"

/* On a hit, the caller frees the cubin's bytes. */
bool cuda_cache_read(cuda_cubin *cubin, const char *key);
void cuda_cache_write(const cuda_cubin *cubin, const char *key);

#endif
