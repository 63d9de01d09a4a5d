/* Generated source to a cubin, through NVRTC. Nothing here needs a driver or a card. */
#ifndef GPFIT_KERNELS_CUDA_COMPILER_H
#define GPFIT_KERNELS_CUDA_COMPILER_H

#include <stddef.h>

#include "kernels/choice/cost.h"

typedef struct {
    const char *source;
    cuda_part part;
    int architecture;
} cuda_recipe;

typedef struct {
    char *bytes;
    size_t size;
} cuda_cubin;

bool cuda_compiler_supports(int architecture);

/* Everything that the cubin depends on, as text to be freed by the caller; NULL without memory. */
char *cuda_recipe_key(const cuda_recipe *recipe);

/* With `report`, also gives the assembler's account of registers and spills. The caller frees both. */
bool cuda_compile(cuda_cubin *cubin, char **report, const cuda_recipe *recipe, failure *cause);

#endif
