#include "core/optimizer/warp.h"

#include <math.h>
#include <stdlib.h>

static const double LEVEL_RATIO = 4;

/* A gap counts in multiples of the spread below it. The more results lie above, the wider it must be. */
static const double GAP_BELOW_FEW = 100, GAP_BELOW_MANY = 1e5;
enum { LEAST_ORDINARY = 3 };

warp warp_at_level(double least, double greatest, int level) {
    bool bends = level > 0 && greatest > least;
    return (warp){least, bends ? (greatest - least) / pow(LEVEL_RATIO, level) : INFINITY};
}

int warp_deepest_level(const double *sorted, size_t count) {
    if (count < 4)
        return 0;
    size_t good = count / 8 + 1;
    while (good + 1 < count && sorted[good] == sorted[0])
        good++;
    double levels = log((sorted[count - 1] - sorted[0]) / (sorted[good] - sorted[0])) / log(LEVEL_RATIO);
    return levels >= 0 ? (int)fmin(levels + 0.5, WARP_MAX_LEVEL) : 0;
}

static bool is_bent(const warp *bend, double value) {
    return isfinite(bend->knee) && value > bend->least;
}

double warp_apply(const warp *bend, double value) {
    return is_bent(bend, value) ? bend->least + bend->knee * log1p((value - bend->least) / bend->knee)
                                : value;
}

double warp_slope(const warp *bend, double value) {
    return is_bent(bend, value) ? 1 / (1 + (value - bend->least) / bend->knee) : 1;
}

double warp_invert(const warp *bend, double warped) {
    return is_bent(bend, warped) ? bend->least + bend->knee * expm1((warped - bend->least) / bend->knee)
                                 : warped;
}

double warp_last_ordinary(const double *sorted, size_t count) {
    for (size_t below = LEAST_ORDINARY; below < count; below++) {
        double spread = sorted[below - 1] - sorted[0], gap = sorted[below] - sorted[below - 1];
        bool few_above = 4 * (count - below) <= count, enough_below = 4 * below >= count;
        if (spread > 0 && enough_below && gap > spread * (few_above ? GAP_BELOW_FEW : GAP_BELOW_MANY))
            return sorted[below - 1];
    }
    return count ? sorted[count - 1] : INFINITY;
}
