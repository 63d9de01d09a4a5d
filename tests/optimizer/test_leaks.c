/* 10,000 rounds over many optimizers. LeakSanitizer judges them where it is built in, and the heap's own
 * count elsewhere. To keep this short, one round in 25 fits models; an argument of 1 makes most of them. */
#include <malloc.h>

#include "tests/optimizer/support.h"

enum { OPTIMIZERS = 200, ROUNDS = 50, SETTLING = 50, HEAP_SLACK = 8192 };

static int initial_trials = ROUNDS - 2;

static void run_optimizer(int seed) {
    const char *const acquisitions[] = {"auto", "log_ei", "noisy_ei", "ucb", "thompson"};
    gpfit_optimizer *optimizer = create(
        "goal: minimize\nfit: {seed: %d}\noptimizer: {acquisition: %s, initial_trials: %d}\n%s" SQUARE, seed,
        acquisitions[seed % 5], initial_trials, seed % 7 ? "" : "constraints: {cost: {max: 0.5}}\n");
    for (int round = 0; round < ROUNDS; round++) {
        double point[2];
        gpfit_trial trial = {.size = sizeof trial, .id = ask(optimizer, point), .constraints = point};
        trial.state = seed % 3 || round % 4 ? GPFIT_TRIAL_DONE : (gpfit_trial_state)(round / 4 % 4);
        trial.value = bowl(point);
        require(gpfit_optimizer_tell(optimizer, &trial, NULL, NULL) == GPFIT_OK);
    }
    char *json;
    require(gpfit_optimizer_to_json(optimizer, &json, NULL) == GPFIT_OK);
    gpfit_optimizer_free(optimizer);
    require(gpfit_optimizer_from_json(&optimizer, json, NULL, NULL) == GPFIT_OK);
    assert_int_equal(gpfit_optimizer_trial_count(optimizer), ROUNDS);
    gpfit_optimizer_free(optimizer);
    gpfit_free(json);
}

static size_t heap_in_use(void) {
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

static void ten_thousand_rounds_leak_nothing(void **state) {
    (void)state;
    size_t settled = 0;
    for (int seed = 0; seed < OPTIMIZERS; seed++) {
        if (seed == SETTLING)
            settled = heap_in_use();
        run_optimizer(seed);
    }
    assert_in_range(heap_in_use(), 0, settled + HEAP_SLACK);
}

int main(int count, char **arguments) {
    if (count > 1)
        initial_trials = (int)strtol(arguments[1], NULL, 10);
    const struct CMUnitTest tests[] = {cmocka_unit_test(ten_thousand_rounds_leak_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
