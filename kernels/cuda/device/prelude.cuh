/* The vocabulary that the leaves and the generated passes are written in. */

/* For sm_100 the assembler spills wide kernels to fit one more block, unless told that one will do. */
#if __CUDA_ARCH__ >= 1000
#define BOUNDS __launch_bounds__(BLOCK_THREADS, 1)
#else
#define BOUNDS __launch_bounds__(BLOCK_THREADS)
#endif
#ifndef KERNEL
#define KERNEL(name, type) extern "C" __global__ void BOUNDS name(const type job)
#endif
#ifndef SHARED_ARRAY
#define SHARED_ARRAY(name) extern __shared__ double name[] /* as long as the launch says */
#endif
#define LEAF static __device__ __forceinline__
#define PI 3.14159265358979323846
#define WHOLE_WARP 0xffffffffu

/* No kernel writes to inputs or constants. Read-only loads tell the assembler so, which can then load each
 * where it is used, and once across the stores to the sums. This is __ldg, spelt out because NVRTC 13.5
 * makes the intrinsic cost twice the registers. `c` is a pass's argument. */
#ifndef READ_ONLY
#define READ_ONLY read_only
LEAF double read_only(const double *address) {
    double value;
    asm volatile("ld.global.nc.f64 %0, [%1];" : "=d"(value) : "l"(address));
    return value;
}
#endif
#define AT(row, input) READ_ONLY((row) + WARP * (input))
#define C(constant) READ_ONLY(c + (constant))

/* A condition that a warp's lanes share. Unless the assembler can see that they do, it gives every
 * shuffle behind the branch a second, divergent form. */
#define UNIFORM(condition) __all_sync(WHOLE_WARP, condition)

typedef double real;

LEAF real vexp(real x) {
    return exp(x);
}

LEAF real vsqrt(real x) {
    return sqrt(x);
}

LEAF real vlog1p(real x) {
    return log1p(x);
}

LEAF void vsincospi(real x, real *sine, real *cosine) {
    sincospi(x, sine, cosine);
}

LEAF real vabs(real x) {
    return fabs(x);
}

LEAF real vtimes_sign(real x, real signed_like) {
    return signed_like < 0 ? -x : x;
}

/* A label's place in a table of `count`, which ends with one more for any other label. */
LEAF int label_entry(real code, int count) {
    return code >= 0 && code < count ? (int)code : count;
}

LEAF real vdiffers(real a, real b) {
    return a != b ? 1.0 : 0.0;
}

LEAF real vkeep_if_positive(real test, real value) {
    return test > 0 ? value : 0.0;
}

/* An angle's metric, at a difference in half turns. */
LEAF real of_turns(real (*metric)(real, real, real, real, real *), real half_turns, real *dm_dt) {
    real sine, cosine;
    sincospi(half_turns, &sine, &cosine);
    return metric(sine, cosine, 0, 1, dm_dt);
}

LEAF const double *row_of(const double *inputs, long row) {
    return inputs + (row - row % WARP) * INPUTS + row % WARP;
}

/* Lanes whose `bit` is clear get their own and their partner's `low` added up; the others, `high`. */
LEAF real fold(real low, real high, unsigned bit) {
    const int upper = (threadIdx.x & bit) != 0;
    return (upper ? high : low) + __shfl_xor_sync(WHOLE_WARP, upper ? low : high, bit);
}

/* sums[i] += the warp's total of its i-th value. Folding the values into one another takes 9
 * shuffles where eight separate reductions take 40, and no register is held for any sum. The
 * sums belong to this warp and each has one writer, so the order of addition is fixed. The addition is
 * atomic only because the warp then need not wait to read the old sum. */
LEAF void accumulate(double *sums, real v0, real v1, real v2, real v3, real v4, real v5, real v6, real v7) {
    v0 = fold(v0, v1, 1);
    v2 = fold(v2, v3, 1);
    v4 = fold(v4, v5, 1);
    v6 = fold(v6, v7, 1);
    v0 = fold(v0, v2, 2);
    v4 = fold(v4, v6, 2);
    v0 = fold(v0, v4, 4);
    v0 += __shfl_xor_sync(WHOLE_WARP, v0, 8);
    v0 += __shfl_xor_sync(WHOLE_WARP, v0, 16);
    if (threadIdx.x % WARP < SLOT_GROUP)
        atomicAdd(sums + threadIdx.x % WARP, v0);
}

/* This warp's sums, set to zero by the lanes that will add to them. */
LEAF double *claim_sums(double *all, long block, int slots) {
    double *sums = all + (block * BLOCK_WARPS + threadIdx.x / WARP) * slots;
    if (threadIdx.x % WARP < SLOT_GROUP)
        for (int slot = threadIdx.x % WARP; slot < slots; slot += SLOT_GROUP)
            sums[slot] = 0;
    return sums;
}

/* The total over the threads whose numbers agree modulo `width`, in threads 0 to width - 1. */
LEAF real block_total(real value, unsigned width) {
    __shared__ real partial[BLOCK_THREADS];
    for (unsigned bit = width; bit < WARP; bit *= 2)
        value += __shfl_xor_sync(WHOLE_WARP, value, bit);
    partial[threadIdx.x] = value;
    __syncthreads();
    real total = 0;
    for (int warp = 0; warp < BLOCK_WARPS; warp++)
        total += partial[warp * WARP + threadIdx.x % WARP];
    __syncthreads();
    return total;
}

/* From each thread's part of the logarithms of L's diagonal, the squares of L^-1 r, and the diagonal of K. */
LEAF void write_summary(cuda_summary *out, real logarithms, real squares, real diagonal, long info) {
    cuda_summary summary;
    summary.log_determinant = 2 * block_total(logarithms, 1);
    summary.quadratic_form = block_total(squares, 1);
    summary.diagonal_sum = block_total(diagonal, 1);
    summary.info = info;
    if (threadIdx.x == 0)
        *out = summary;
}
