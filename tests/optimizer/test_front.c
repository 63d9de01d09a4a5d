/* Expected hypervolume improvement, and closeness to a value, against sums over fine grids. */
#include "core/optimizer/front.h"
#include "tests/support/check.h"

enum { GOALS = 3, POINTS = 4, CELLS = 100 };

/* On the grid of the cells, which are 0.04 wide from -3 to 1. The last point is dominated. */
static const double COSTS[POINTS][GOALS] = {
    {0, 0.6, 0.2}, {0.4, -0.2, 0.48}, {0.8, 0.32, -0.4}, {0.88, 0.64, 0.6}};
static const double LOWEST = -3, CELL = 0.04;

static double chance_below(double limit, double mean, double variance) {
    return erfc((mean - limit) / sqrt(2 * variance)) / 2;
}

/* The integral, over what no point dominates, of the chance that the result dominates it. */
static double integrate(const front_goal *goals, const double *mean, const double *variance) {
    double chances[GOALS][CELLS], sum = 0;
    for (size_t g = 0; g < GOALS; g++) {
        for (size_t k = 0; k < CELLS; k++) {
            double at = LOWEST + ((double)k + 0.5) * CELL, match = goals[g].match;
            chances[g][k] = at < goals[g].floor ? 0
                            : isnan(match)      ? chance_below(at, mean[g], variance[g])
                                                : fmax(chance_below(match + at, mean[g], variance[g]) -
                                                           chance_below(match - at, mean[g], variance[g]),
                                                       0);
        }
    }
    for (size_t cell = 0; cell < (size_t)CELLS * CELLS * CELLS; cell++) {
        size_t index[GOALS] = {cell % CELLS, cell / CELLS % CELLS, cell / CELLS / CELLS};
        double at[GOALS], term = 1;
        for (size_t g = 0; g < GOALS; g++) {
            at[g] = LOWEST + ((double)index[g] + 0.5) * CELL;
            term *= chances[g][index[g]] * CELL;
        }
        for (size_t k = 0; k < POINTS; k++)
            term *= !front_dominates(COSTS[k], at, GOALS);
        sum += term;
    }
    return sum;
}

static void check_slopes(front *made, double *mean, double *variance) {
    acquisition_term slopes[GOALS], unused[GOALS];
    front_log_improvement(made, mean, variance, slopes);
    for (size_t k = 0; k < (size_t)2 * GOALS; k++) {
        double *moved = k < GOALS ? &mean[k] : &variance[k - GOALS], centre = *moved, step = 1e-6;
        *moved = centre + step;
        double above = front_log_improvement(made, mean, variance, unused);
        *moved = centre - step;
        double below = front_log_improvement(made, mean, variance, unused);
        *moved = centre;
        double slope = k < GOALS ? slopes[k].by_mean : slopes[k - GOALS].by_variance;
        assert_close(slope, (above - below) / (2 * step), 1e-5 * (1 + fabs(slope)));
    }
}

static void the_improvement_is_its_integral(void **state) {
    (void)state;
    const front_goal plain = {-INFINITY, 1, NAN};
    const front_goal cases[][GOALS] = {{plain, plain, plain}, {{-INFINITY, 1, 0.5}, {-0.4, 1, NAN}, plain}};
    for (size_t k = 0; k < sizeof cases / sizeof *cases; k++) {
        front *made = front_create(cases[k], GOALS, COSTS[0], POINTS);
        require(made);
        double mean[GOALS] = {0.3, 0.1, 0.5}, variance[GOALS] = {0.2, 0.3, 0.1};
        acquisition_term slopes[GOALS];
        assert_close(front_log_improvement(made, mean, variance, slopes),
                     log(integrate(cases[k], mean, variance)), 2e-3);
        check_slopes(made, mean, variance);
        double hopeless[GOALS] = {30, 40, 50};
        double tail = front_log_improvement(made, hopeless, variance, slopes);
        assert_true(isfinite(tail) && tail < -1e4);
        check_slopes(made, hopeless, variance);
        front_free(made);
    }
}

static void closeness_is_smooth_where_its_formula_changes(void **state) {
    (void)state;
    for (int power = -14; power < -6; power++) { /* E[max(r - |f|, 0)] tends to r^2 times the density at 0 */
        double reach = ldexp(1, power);
        assert_close(acquisition_log_closeness(-1, 1, reach).value, log(reach * reach / sqrt(2 * M_PI)) - 0.5,
                     1e-5);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_improvement_is_its_integral),
        cmocka_unit_test(closeness_is_smooth_where_its_formula_changes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
