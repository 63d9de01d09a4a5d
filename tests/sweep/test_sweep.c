/* The parts of a sweep that the command cannot steer: its schedules, its sort and its callbacks. */
#include <ftw.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "core/sweep/fingerprint.h"
#include "core/sweep/order.h"
#include "core/sweep/schedule.h"
#include "gpfit.h"
#include "tests/support/check.h"

#define FIXTURE GPFIT_SOURCE_DIR "/tests/sweep/format-1"

enum { RUNS = 12 };

typedef struct {
    char root[32];
    gpfit_sweep *sweep;
} scratch;

static int make_scratch(void **state) {
    scratch *self = calloc(1, sizeof *self);
    require(self);
    *state = self;
    memcpy(self->root, "/tmp/gpfit-sweep-XXXXXX", sizeof "/tmp/gpfit-sweep-XXXXXX");
    require(mkdtemp(self->root));
    require(!gpfit_sweep_open(&self->sweep, FIXTURE "/sweep.yaml", NULL));
    return gpfit_sweep_set(self->sweep, "grid",
                           "{data.rows: [6, 8], fit.seed: [1, 2], kernel: [rbf, nonsense, matern32]}", NULL);
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *walk) {
    (void)about, (void)kind, (void)walk;
    return remove(path);
}

static int remove_scratch(void **state) {
    scratch *self = *state;
    int failed = nftw(self->root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    gpfit_sweep_free(self->sweep);
    free(self);
    return failed;
}

static gpfit_ranking *run_and_rank(const scratch *self, const char *name, sweep_tuning tuning) {
    char folder[64];
    snprintf(folder, sizeof folder, "%s/%s", self->root, name);
    gpfit_options options = {.size = sizeof options, .backend = GPFIT_BACKEND_CPU, .threads = 3};
    gpfit_sweep_counts counts = GPFIT_INIT(gpfit_sweep_counts);
    assert_int_equal(sweep_run_tuned(self->sweep, folder, NULL, &options, tuning, &counts, NULL), GPFIT_OK);
    assert_int_equal(counts.computed, RUNS);
    assert_int_equal(counts.failed, RUNS / 3);
    gpfit_ranking *ranking = NULL;
    require(!gpfit_sweep_collect(self->sweep, folder, NULL, NULL) &&
            !gpfit_ranking_open(&ranking, folder, NULL));
    return ranking;
}

static void assert_same_runs(gpfit_ranking *first, gpfit_ranking *second) {
    gpfit_ranked_run a = GPFIT_INIT(gpfit_ranked_run), b = GPFIT_INIT(gpfit_ranked_run);
    for (size_t i = 0; i < RUNS; i++) {
        require(!gpfit_ranking_read(first, i, &a, NULL) && !gpfit_ranking_read(second, i, &b, NULL));
        assert_string_equal(a.run, b.run);
        assert_int_equal(a.status, b.status);
        if (a.status == GPFIT_RUN_OK) {
            assert_close(a.log_marginal_likelihood, b.log_marginal_likelihood, 0);
            assert_close(a.cv_nlpd, b.cv_nlpd, 0);
        }
    }
}

static void every_schedule_gives_the_same_bits(void **state) {
    gpfit_ranking *side_by_side = run_and_rank(*state, "side", (sweep_tuning){.large_rows = 100});
    gpfit_ranking *some_large = run_and_rank(*state, "large", (sweep_tuning){.large_rows = 7});
    gpfit_ranking *in_step = run_and_rank(*state, "step", (sweep_tuning){.in_step = true});
    assert_same_runs(side_by_side, some_large);
    assert_same_runs(side_by_side, in_step);
    gpfit_ranking_free(side_by_side);
    gpfit_ranking_free(some_large);
    gpfit_ranking_free(in_step);
}

typedef struct {
    pthread_t caller;
    size_t stop_at, total;
    bool strayed;
} watcher;

static bool watch(const gpfit_progress *progress, void *context) {
    watcher *seen = context;
    seen->strayed |= !pthread_equal(pthread_self(), seen->caller) || strcmp(progress->stage, "sweep") != 0;
    seen->total = progress->total;
    return progress->done < seen->stop_at;
}

static void progress_counts_what_is_left_and_can_stop_it(void **state) {
    const scratch *self = *state;
    watcher seen = {.caller = pthread_self(), .stop_at = 5};
    gpfit_options options = {.size = sizeof options,
                             .backend = GPFIT_BACKEND_CPU,
                             .threads = 1,
                             .progress = watch,
                             .context = &seen};
    gpfit_sweep_counts counts = GPFIT_INIT(gpfit_sweep_counts);
    assert_int_equal(gpfit_sweep_run(self->sweep, self->root, NULL, &options, &counts, NULL),
                     GPFIT_INTERRUPTED);
    assert_int_equal(counts.computed, 5);
    assert_false(gpfit_sweep_is_complete(self->sweep, self->root));
    assert_int_equal(gpfit_sweep_count(self->sweep, self->root, &counts, NULL), GPFIT_OK);
    assert_int_equal(counts.missing, RUNS - 5);

    seen.stop_at = SIZE_MAX;
    options.threads = 4;
    assert_int_equal(gpfit_sweep_run(self->sweep, self->root, NULL, &options, &counts, NULL), GPFIT_OK);
    assert_int_equal(seen.total, RUNS - 5);
    assert_false(seen.strayed);
    assert_true(gpfit_sweep_is_complete(self->sweep, self->root));
}

static void runs_are_sorted_through_blocks_of_any_size(void **state) {
    (void)state;
    enum { COUNT = 101 };
    for (size_t block = 1; block < 200; block = 3 * block + 1) {
        run_order order;
        require(!run_order_open(&order, block, NULL));
        for (size_t i = 0; i < COUNT; i++) {
            size_t run = i * 37 % COUNT, tie = run % 40 / 4;
            run_order_add(&order, (order_entry){.group = run / 40, .loss = (double)tie - 5, .run = run});
        }
        for (size_t i = 0; i < COUNT; i++) {
            order_entry entry;
            require(!run_order_next(&order, &entry, NULL));
            assert_int_equal(entry.run, i);
        }
        run_order_release(&order);
    }
}

static uint64_t hash_of(const char *yaml) {
    arena memory = {0};
    const doc_node *root;
    require(!doc_parse(&root, &memory, yaml, strlen(yaml), "test", NULL));
    uint64_t hash = fingerprint_document(root);
    arena_free(&memory);
    return hash;
}

static void a_key_sees_meaning_and_not_layout(void **state) {
    (void)state;
    assert_true(hash_of("{a: 1, b: [x, y]}") == hash_of("b:\n- x # note\n- 'y'\na: 1"));
    assert_true(hash_of("{a: 1, b: 2}") != hash_of("{a: 2, b: 1}"));
    assert_true(hash_of("[x, y]") != hash_of("[y, x]"));
    assert_true(hash_of("[[x], y]") != hash_of("[[x, y]]"));
    assert_true(hash_of("{features: {a: 1, b: 2}}") != hash_of("{features: {b: 2, a: 1}}"));
    assert_true(hash_of("{noise: 1}") != hash_of("{noise: '1'}"));
}

static void a_ranking_of_format_1_is_read_in_any_order(void **state) {
    (void)state;
    gpfit_ranking *ranking;
    require(!gpfit_ranking_open(&ranking, FIXTURE "/out", NULL));
    assert_int_equal(gpfit_ranking_run_count(ranking), 3);
    assert_int_equal(gpfit_ranking_group_count(ranking), 1);
    assert_string_equal(gpfit_ranking_key(ranking, 0), "kernel");
    assert_string_equal(gpfit_ranking_metric(ranking), "cv_nlpd");
    gpfit_ranked_run run = GPFIT_INIT(gpfit_ranked_run);
    require(!gpfit_ranking_read(ranking, 2, &run, NULL));
    assert_string_equal(run.labels[0], "bad");
    assert_true(run.status == GPFIT_RUN_FAILED && !run.model_path && isnan(run.score));
    require(!gpfit_ranking_read(ranking, 0, &run, NULL));
    assert_int_equal(run.rank, 1);
    assert_close(run.score, run.cv_nlpd, 0);

    gpfit_model *model;
    gpfit_leave_one_out held_out = GPFIT_INIT(gpfit_leave_one_out);
    require(!gpfit_model_load(&model, run.model_path, NULL, NULL));
    require(!gpfit_model_leave_one_out(model, &held_out, NULL));
    assert_close(held_out.rmse, run.loo_rmse, 1e-9);
    assert_int_equal(gpfit_ranking_read(ranking, 3, &run, NULL), GPFIT_BAD_INPUT);
    gpfit_model_free(model);
    gpfit_ranking_free(ranking);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(every_schedule_gives_the_same_bits, make_scratch, remove_scratch),
        cmocka_unit_test_setup_teardown(progress_counts_what_is_left_and_can_stop_it, make_scratch,
                                        remove_scratch),
        cmocka_unit_test(runs_are_sorted_through_blocks_of_any_size),
        cmocka_unit_test(a_key_sees_meaning_and_not_layout),
        cmocka_unit_test(a_ranking_of_format_1_is_read_in_any_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
