/* How a leaf compares two rows in one input. A leaf sums these, each with a weight, into q.
 *
 * This text serves the vector builds and NVRTC alike, so it includes nothing. The target supplies
 * `real` (a double or a vector of them), LEAF, and: vexp(x) for x <= 0, vsqrt, vlog1p(x) for x >= 0,
 * vsincospi, vabs, vtimes_sign, vdiffers(a, b) (1 or 0), and vkeep_if_positive(test, value) (value where test
 * > 0, else 0).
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

/* a - b */
LEAF real metric_difference(real a, real b, real *dm_da) {
    *dm_da = 0 * a + 1;
    return a - b;
}

/* sin^2(t) with t = pi (a - b) / period, from each row's own sine and cosine of pi x / period.
 * Returns the derivative by t: dt/da = pi / period, and dt/dperiod = -pi (a - b) / period^2. */
LEAF real metric_sine(real sin_a, real cos_a, real sin_b, real cos_b, real *dm_dt) {
    real sine = sin_a * cos_b - cos_a * sin_b, cosine = cos_a * cos_b + sin_a * sin_b;
    *dm_dt = 2 * sine * cosine;
    return sine * sine;
}

/* Shaped and tabled metrics. `other` is a second input, and a table gives p0 for a's label and p1 for b's. */
typedef struct {
    real a, b, other_a, other_b, p0, p1;
} metric_arguments;

typedef struct {
    real value, by_a, by_other_a, by_p0, by_p1;
} metric_result;

LEAF metric_arguments arguments_of(real a, real b, real other_a, real other_b, real p0, real p1) {
    metric_arguments at = {a, b, other_a, other_b, p0, p1};
    return at;
}

/* The squared difference along the unit vector (p0, p1). */
LEAF metric_result metric_projected(metric_arguments at) {
    real first = at.a - at.b, second = at.other_a - at.other_b, along = at.p0 * first + at.p1 * second;
    metric_result m = {along * along, 2 * along * at.p0, 2 * along * at.p1, 2 * along * first,
                       2 * along * second};
    return m;
}

/* exp(-p1 d) (cos(w d) + sin(w d) p1 / w), with d = |a - b| and w = pi p0. */
LEAF metric_result metric_oscillator(metric_arguments at) {
    const double pi = 3.14159265358979323846;
    real d = vabs(at.a - at.b), w = pi * at.p0, per_w = 1 / w, damping = at.p1 * per_w, sine, cosine;
    vsincospi(at.p0 * d, &sine, &cosine);
    real envelope = vexp(-at.p1 * d), k = envelope * (cosine + damping * sine);
    metric_result m = {k, vtimes_sign(-envelope * sine * (at.p1 * damping + w), at.a - at.b), 0 * d,
                       pi * envelope * (damping * (d * cosine - sine * per_w) - d * sine),
                       envelope * sine * per_w - d * k};
    return m;
}

/* s = 1 / (1 + exp(-u)), and 1 - s without cancellation. */
LEAF real logistic(real u, real *complement) {
    real tail = vexp(-vabs(u)), share = 1 / (1 + tail);
    *complement = (tail + vkeep_if_positive(-u, 1 - tail)) * share;
    return (tail + vkeep_if_positive(u, 1 - tail)) * share;
}

/* s(a) s(b), with s(x) = logistic((x - p0) p1). */
LEAF metric_result metric_step(metric_arguments at) {
    real rest_a, rest_b, past_a = at.a - at.p0, past_b = at.b - at.p0;
    real k = logistic(past_a * at.p1, &rest_a) * logistic(past_b * at.p1, &rest_b);
    metric_result m = {k, k * rest_a * at.p1, 0 * k, -k * (rest_a + rest_b) * at.p1,
                       k * (rest_a * past_a + rest_b * past_b)};
    return m;
}

/* p0 p1: one column of W W'. */
LEAF metric_result metric_loading(metric_arguments at) {
    metric_result m = {at.p0 * at.p1, 0 * at.p0, 0 * at.p0, at.p1, at.p0};
    return m;
}

/* p0 [a == b] */
LEAF metric_result metric_own(metric_arguments at) {
    real same = 1 - vdiffers(at.a, at.b);
    metric_result m = {at.p0 * same, 0 * same, 0 * same, same, 0 * same};
    return m;
}
