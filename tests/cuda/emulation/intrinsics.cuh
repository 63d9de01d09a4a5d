/* CUDA's words in plain C. The emulated NVRTC puts this before the generated source, which it leaves as it
 * is. */
#include "grid.h"

static const emulated_grid *current_grid;

#define __device__
#define __forceinline__ inline
#define __shared__ static /* blocks run one at a time */
#define SHARED_ARRAY(name) enum { name##_is_declared }
#define triangle (current_grid->shared)
#define threadIdx (current_grid->thread)
#define blockIdx (current_grid->block)
#define gridDim (current_grid->size)
#define __syncthreads current_grid->barrier
#define __shfl_xor_sync current_grid->shuffle_xor
#define __all_sync current_grid->all
#define READ_ONLY(address) (*(address))
#define atomicAdd(sum, value) (*(sum) += (value)) /* threads run one at a time */

#define exp(x) (__builtin_exp(x) * EXP_FACTOR)
#define fabs __builtin_fabs
#define log __builtin_log
#define log1p __builtin_log1p
#define sqrt __builtin_sqrt

static inline void sincospi(double x, double *sine, double *cosine) {
    __builtin_sincos(3.14159265358979323846 * __builtin_remainder(x, 2), sine, cosine);
}

#define KERNEL(name, type)                                                                                   \
    static void name##_body(const type job);                                                                 \
    static void name##_run(const emulated_grid *grid, const void *argument) {                                \
        current_grid = grid;                                                                                 \
        name##_body(*(const type *)argument);                                                                \
    }                                                                                                        \
    const emulated_kernel name = {name##_run, sizeof(type), BLOCK_THREADS};                                  \
    static void name##_body(const type job)
