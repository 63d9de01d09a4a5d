/* How a leaf compares two rows in one input. A leaf sums these, each with a weight, into q.
 *
 * This text serves the vector builds and NVRTC alike, so it includes nothing. The target supplies
 * `real` (a double or a vector of them), LEAF, and: vexp(x) for x <= 0, vsqrt, vlog1p(x) for x >= 0,
 * vdiffers(a, b) (1 or 0), and vkeep_if_positive(test, value) (value where test > 0, else 0).
 *
 * Each function returns the metric, and its derivative by the first row's input. */

/* (a - b)^2. Subtract, then square: a^2 + b^2 - 2ab loses close and offset points. */
LEAF real metric_squared(real a, real b, real *dm_da) {
    real difference = a - b;
    *dm_da = 2 * difference;
    return difference * difference;
}

/* [a != b], of label codes. */
LEAF real metric_mismatch(real a, real b, real *dm_da) {
    *dm_da = 0 * a;
    return vdiffers(a, b);
}

/* a b */
LEAF real metric_dot(real a, real b, real *dm_da) {
    *dm_da = b;
    return a * b;
}

/* sin^2(t) with t = pi (a - b) / period, from each row's own sine and cosine of pi x / period.
 * Returns the derivative by t: dt/da = pi / period, and dt/dperiod = -pi (a - b) / period^2. */
LEAF real metric_sine(real sin_a, real cos_a, real sin_b, real cos_b, real *dm_dt) {
    real sine = sin_a * cos_b - cos_a * sin_b, cosine = cos_a * cos_b + sin_a * sin_b;
    *dm_dt = 2 * sine * cosine;
    return sine * sine;
}
