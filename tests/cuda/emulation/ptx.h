/* What the C from ptx_to_c.py is written in. The emulated NVRTC puts this before it. */
#include "grid.h"

typedef unsigned short u16, b16;
typedef unsigned u32, b32;
typedef unsigned long u64, b64;
typedef short s16;
typedef int s32;
typedef long s64;
typedef float f32;
typedef double f64;
typedef _Bool pred;

/* A register holds bits, and each instruction says how to read them. */
typedef union {
    u16 u16, b16;
    s16 s16;
    u32 u32, b32;
    u64 u64, b64;
    s32 s32;
    s64 s64;
    f32 f32;
    f64 f64;
    pred pred;
} reg;

#define ENTRY(name, parameter, bytes, threads)                                                               \
    static void name##_run(const emulated_grid *grid, const void *parameter);                                \
    const emulated_kernel name = {name##_run, bytes, threads};                                               \
    static void name##_run(const emulated_grid *grid, const void *parameter)

/* Only the upper half of the operand counts, and only that of the result is set. */
static inline f64 rough_reciprocal(f64 value) {
    reg x = {.f64 = value};
    x.u32 = 0;
    x.f64 = 1 / x.f64;
    x.u32 = 0;
    return x.f64;
}

static inline u64 insert_bits(u64 field, u64 into, u32 position, u32 length) {
    u64 mask = (length < 64 ? (1UL << length) - 1 : ~0UL) << position;
    return (into & ~mask) | (field << position & mask);
}

/* It saturates, where C's cast is undefined. */
static inline s64 truncate_to_s64(f64 value) {
    return value >= 0x1p63 ? __LONG_MAX__ : value > -0x1p63 ? (s64)value : -__LONG_MAX__ - 1;
}

/* A clamp of 31 is the whole warp as one segment. */
static inline u32 shuffle(const emulated_grid *grid, u32 value, u32 lanes, u32 clamp, u32 mask) {
    if (clamp != 31)
        __builtin_trap();
    return (u32)grid->shuffle_xor(mask, value, lanes);
}

static inline char *shared_at(const emulated_grid *grid, char *own, u32 address, u32 launch_shared) {
    return address < launch_shared ? own + address : (char *)grid->shared + (address - launch_shared);
}
