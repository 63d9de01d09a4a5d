/* A leaf's value as a function of q, its weighted sum of metrics. See metrics.h for the vocabulary.
 *
 * Each profile_NAME returns k, with its derivatives by q and by its shape parameter, if it has one. */

/* exp(-q): rbf, periodic and hamming, and any product of them. */
LEAF real profile_exponential(real q, double shape, real *dk_dq, real *dk_dshape) {
    (void)shape, (void)dk_dshape;
    real k = vexp(-q);
    *dk_dq = -k;
    return k;
}

/* q: linear, and the leaves whose metric is all of their formula. */
LEAF real profile_identity(real q, double shape, real *dk_dq, real *dk_dshape) {
    (void)shape, (void)dk_dshape;
    *dk_dq = 0 * q + 1;
    return q;
}

/* (1 + q / alpha)^-alpha, with q = r^2 / 2. */
LEAF real profile_rational(real q, double shape, real *dk_dq, real *dk_dshape) {
    real u = q * (1 / shape), logarithm = vlog1p(u), k = vexp(-shape * logarithm);
    *dk_dq = -k / (1 + u);
    *dk_dshape = -u * *dk_dq - k * logarithm;
    return k;
}

/* cos(pi q) */
LEAF real profile_cosine(real q, double shape, real *dk_dq, real *dk_dshape) {
    (void)shape, (void)dk_dshape;
    real sine, cosine;
    vsincospi(q, &sine, &cosine);
    *dk_dq = -3.14159265358979323846 * sine;
    return cosine;
}

/* The Matern family, of s = sqrt(q) = sqrt(2 nu) r and decay = exp(-s). They take both, since a
 * leaf with one input gets its decay from per-row tables instead of an exponential for each pair. */

/* exp(-s). At s = 0 the slope is infinite, but it only ever multiplies a distance of 0. */
LEAF real matern12(real s, real decay, real *dk_dq) {
    *dk_dq = vkeep_if_positive(s, -0.5 * decay / s);
    return decay;
}

/* (1 + s) exp(-s) */
LEAF real matern32(real s, real decay, real *dk_dq) {
    *dk_dq = -0.5 * decay;
    return s * decay + decay;
}

/* (1 + s + s^2 / 3) exp(-s) */
LEAF real matern52(real s, real decay, real *dk_dq) {
    *dk_dq = (s * (-1.0 / 6) - 1.0 / 6) * decay;
    return (1 + s * (1 + s * (1.0 / 3))) * decay;
}

#define MATERN_PROFILE(name)                                                                                 \
    LEAF real profile_##name(real q, double shape, real *dk_dq, real *dk_dshape) {                           \
        (void)shape, (void)dk_dshape;                                                                        \
        real s = vsqrt(q);                                                                                   \
        return name(s, vexp(-s), dk_dq);                                                                     \
    }
MATERN_PROFILE(matern12)
MATERN_PROFILE(matern32)
MATERN_PROFILE(matern52)
