/* A period that is not given starts within a quarter of a cycle, over the whole range, of the truth. */
#include <gsl/gsl_randist.h>

#include "core/base/random.h"
#include "tests/config/fixture.h"

typedef struct {
    const char *name;
    size_t rows;
    bool uneven;
    double cycles, trend, walk, harmonic, daily, noise;
} series;

static const double RANGE = 730;

static gpfit_table *sample(const series *kind, uint64_t seed) {
    gsl_rng *random = random_stream(seed, 0);
    double *x = calloc(2 * kind->rows, sizeof *x), phase = 7 * gsl_rng_uniform(random), walk = 0;
    require(x);
    double *y = x + kind->rows;
    for (size_t i = 0; i < kind->rows; i++) {
        double t = kind->uneven ? gsl_rng_uniform(random) : (double)i / (double)(kind->rows - 1);
        double angle = 2 * M_PI * kind->cycles * t + phase;
        walk += kind->walk * gsl_ran_gaussian(random, 1);
        x[i] = 1e9 + RANGE * t;
        y[i] = sin(angle) + kind->harmonic * sin(2 * angle + 1) + kind->daily * sin(7.3 * angle) +
               kind->trend * exp(2 * t) + walk + kind->noise * gsl_ran_gaussian(random, 1);
    }
    gpfit_table *table = NULL;
    require(gpfit_table_create(&table, NULL, kind->rows, NULL) == GPFIT_OK);
    require(!gpfit_table_add_numbers(table, "t", x, NULL) && !gpfit_table_add_numbers(table, "y", y, NULL));
    free(x);
    return table;
}

static void the_start_is_the_period(void **state) {
    (void)state;
    static const series kinds[] = {
        {"clean", 100, .cycles = 7.3},
        {"few cycles", 40, .cycles = 2.6, .noise = 0.1},
        {"few rows", 20, .cycles = 4.2, .noise = 0.1},
        {"uneven", 120, true, .cycles = 23.4, .noise = 0.3},
        {"noisy", 300, .cycles = 31.7, .noise = 1.5},
        {"under a trend", 200, .cycles = 16.5, .trend = 100, .noise = 0.2},
        {"under a random walk", 400, .cycles = 33.3, .walk = 0.5, .noise = 0.1},
        {"with a stronger harmonic", 200, .cycles = 9.4, .harmonic = 2, .noise = 0.1},
        {"long", 1500, .cycles = 214.3, .trend = 3, .noise = 0.5},
    };
    int missed = 0;
    for (size_t i = 0; i < COUNT(kinds); i++) {
        for (uint64_t seed = 0; seed < (kinds[i].rows > 1000 ? 2 : 10); seed++) {
            definition *made = make_definition("kernel: periodic", sample(&kinds[i], seed));
            double cycles = RANGE / named(made, "kernel.period[t]")->start;
            if (!(fabs(cycles - kinds[i].cycles) < 0.25)) {
                print_error("%s: %g cycles for %g\n", kinds[i].name, cycles, kinds[i].cycles);
                missed++;
            }
            definition_free(made);
        }
    }
    assert_int_equal(missed, 0);
}

static void two_leaves_take_two_periods(void **state) {
    (void)state;
    series kind = {"two", 500, .cycles = 12, .daily = 0.6, .noise = 0.2};
    definition *made = make_definition("kernel: {sum: [periodic, periodic]}", sample(&kind, 0));
    assert_close(RANGE / named(made, "kernel.0.period[t]")->start, 12, 0.25);
    assert_close(RANGE / named(made, "kernel.1.period[t]")->start, 12 * 7.3, 0.25);
    definition_free(made);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_start_is_the_period),
                                       cmocka_unit_test(two_leaves_take_two_periods)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
