/* The vocabulary that the vector routines are written in. The build defines ISA, a name, and LANES.
 * Apart from the functions that test for a processor, it is the compiler's portable vector arithmetic. */
#ifndef GPFIT_KERNELS_CPU_VECTOR_H
#define GPFIT_KERNELS_CPU_VECTOR_H

#include <stdint.h>

#if defined(__AVX512F__) && LANES == 8
#define INTRINSIC(name) _mm512_##name##_pd
#elif defined(__AVX2__) && LANES == 4
#define INTRINSIC(name) _mm256_##name##_pd
#elif defined(__SSE2__) && LANES == 2
#define INTRINSIC(name) _mm_##name##_pd
#endif
#ifdef INTRINSIC
#include <immintrin.h>
#endif

typedef double real __attribute__((vector_size(LANES * sizeof(double))));
typedef uint64_t real_bits __attribute__((vector_size(LANES * sizeof(double))));

#define LEAF static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 8")

/* A name with external linkage, of which each instruction set has its own. */
#define PER_ISA(name) JOIN_EXPANDED(name, ISA)
#define JOIN_EXPANDED(name, isa) JOIN(name, isa)
#define JOIN(name, isa) name##_##isa

LEAF real splat(double x) {
    return x - (real){0};
}

/* Keeps a loaded vector in a register. Short of registers, GCC would load it again for each use. */
LEAF real vhold(real x) {
#ifdef INTRINSIC
    __asm__("" : "+v"(x));
#endif
    return x;
}

/* sum - a b[lane]. For Arm, GCC would spread the lane over a vector first, in the units that multiply. */
LEAF real vsubtract_by_lane(real sum, real a, const real *b, int lane) {
#if defined(__aarch64__) && LANES == 2
    if (lane)
        __asm__("fmls %0.2d, %1.2d, %2.d[1]" : "+w"(sum) : "w"(a), "w"(*b));
    else
        __asm__("fmls %0.2d, %1.2d, %2.d[0]" : "+w"(sum) : "w"(a), "w"(*b));
    return sum;
#else
    return sum - a * ((const double *)b)[lane];
#endif
}

LEAF real vselect(real_bits mask, real chosen, real otherwise) {
    return (real)(((real_bits)chosen & mask) | ((real_bits)otherwise & ~mask));
}

LEAF real vabs(real x) {
    return (real)((real_bits)x & INT64_MAX);
}

LEAF real vtimes_sign(real x, real signed_like) {
    return (real)((real_bits)x ^ ((real_bits)signed_like & (1ULL << 63)));
}

LEAF real vdiffers(real a, real b) {
    return (real)((real_bits)(a != b) & (real_bits)splat(1));
}

LEAF real vkeep_if_positive(real test, real value) {
    return (real)((real_bits)(test > 0) & (real_bits)value);
}

LEAF real vmin(real a, real b) {
#ifdef INTRINSIC
    return INTRINSIC(min)(a, b);
#else
    return vselect((real_bits)(a < b), a, b);
#endif
}

LEAF real vsqrt(real x) {
#ifdef INTRINSIC
    return INTRINSIC(sqrt)(x);
#else
    for (int lane = 0; lane < LANES; lane++)
        x[lane] = __builtin_sqrt(x[lane]);
    return x;
#endif
}

/* ln 2, in two parts; the first times any exponent is exact. */
#define LN2_HIGH 0x1.62e42feep-1
#define LN2_LOW 0x1.a39ef35793c76p-33

/* exp(x) for x <= 0, to 1 ulp; 0 where it would be subnormal.
 * x = n ln 2 + r with |r| <= ln 2 / 2, and exp(r) = 1 + r + r^2 p(r), with p a Chebyshev fit. */
LEAF real vexp(real x) {
    const double rounder = 0x1.8p52 + 1023; /* leaves n, biased, in the lowest bits */
    real rounded = x * 1.4426950408889634 + rounder, n = rounded - rounder;
    real r = x - n * LN2_HIGH - n * LN2_LOW, r2 = r * r;
    real even =
        0.5000000000000001 +
        r2 * (0.04166666666662413 +
              r2 * (0.0013888888917213717 + r2 * (2.4801521295954376e-05 + r2 * 2.7620088445409746e-07)));
    real odd =
        0.16666666666666669 +
        r2 * (0.008333333333330062 +
              r2 * (0.00019841269863053618 + r2 * (2.7557268459997064e-06 + r2 * 2.510038549551032e-08)));
    real power = (real)((real_bits)rounded << 52), result = power + power * (r + r2 * (even + r * odd));
    return (real)((real_bits)result & ~(real_bits)(x < -708));
}

/* log(1 + u) for u >= 0, to 3 ulp. 1 + u = 2^e (1 + f) with 1 + f in [1 / sqrt 2, sqrt 2), and
 * log(1 + f) = 2 atanh(s) = 2 s + s^3 p(s^2), with s = f / (2 + f) and p a Chebyshev fit. */
LEAF real vlog1p(real u) {
    const real_bits one = (real_bits)splat(1), root_half = (real_bits)splat(0.7071067811865476);
    real w = 1 + u;
    real_bits exponent = ((real_bits)w - root_half) >> 52;
    real e = (real)(exponent | (real_bits)splat(0x1p52)) - 0x1p52, shrink = (real)(one - (exponent << 52));
    real f = (w * shrink - 1) + (u - (w - 1)) * shrink; /* the second part is what 1 + u rounded away */
    real s = f / (2 + f), z = s * s, z2 = z * z;
    real even =
        0.666666666666667 + z2 * (0.28571428626253836 + z2 * (0.1818289243253687 + z2 * 0.14617807153417325));
    real odd = 0.3999999999989889 + z2 * (0.22222211089379496 + z2 * 0.15331611722055008);
    return e * LN2_HIGH + (s * (2 + z * (even + z * odd)) + e * LN2_LOW);
}

/* sin(pi x) and cos(pi x), to 3e-16; those of 0 beyond 2^50, where rounding has left no phase.
 * x = n / 2 + r with |r| <= 1 / 4 exactly, and n's last two bits turn the Taylor series of pi r. */
LEAF void vsincospi(real x, real *sine, real *cosine) {
    const double rounder = 0x1.8p52;
    x = (real)((real_bits)x & ~(real_bits)(vabs(x) > 0x1p50));
    real rounded = 2 * x + rounder, t = (x - 0.5 * (rounded - rounder)) * 3.14159265358979323846, z = t * t;
    real odd = -1.0 / 6 +
               z * (1.0 / 120 +
                    z * (-1.0 / 5040 +
                         z * (1.0 / 362880 +
                              z * (-1.0 / 39916800 + z * (1.0 / 6227020800 + z * (-1.0 / 1307674368000))))));
    real even =
        1.0 / 24 +
        z * (-1.0 / 720 + z * (1.0 / 40320 + z * (-1.0 / 3628800 +
                                                  z * (1.0 / 479001600 + z * (-1.0 / 87178291200 +
                                                                              z * (1.0 / 20922789888000))))));
    real s = t + t * z * odd, c = 1 + z * (z * even - 0.5);
    real_bits n = (real_bits)rounded, swaps = -(n & 1);
    *sine = vtimes_sign(vselect(swaps, c, s), (real)(n << 62));
    *cosine = vtimes_sign(vselect(swaps, s, c), (real)((n + 1) << 62));
}

#endif
