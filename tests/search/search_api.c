/* The search's edits, and its callback. */
#include <pthread.h>
#include <string.h>

#include "core/search/moves.h"
#include "gpfit.h"
#include "tests/support/check.h"

static const search_input INPUTS[] = {{.name = "a", .range = 1},
                                      {.name = "b", .range = 1},
                                      {.name = "c", .range = 1},
                                      {.name = "site", .is_label = true}};

static const expression *find_move(arena *memory, const expression_list *moves, const char *formula) {
    for (size_t i = 0; i < moves->count; i++) {
        const expression *move = &moves->items[i];
        const char *text = expression_formula(memory, move, 0, move->count, INPUTS);
        require(text);
        if (strcmp(text, formula) == 0)
            return move;
    }
    return NULL;
}

static void every_kind_of_edit_is_offered(void **state) {
    (void)state;
    const leaf_type *rbf = leaf_type_named("rbf"), *matern = leaf_type_named("matern32");
    grammar rules = {INPUTS, 4, {rbf, matern, leaf_type_named("periodic")}, 3, 3};
    atom atoms[] = {{0, 0, rbf, -1, {2, 0.25, NAN, NAN}},
                    {0, 1, rbf, -1, {2, 50, NAN, NAN}},
                    {1, 2, matern, -1, {1, 1, NAN, NAN}}};
    expression current = {atoms, 3, 2};
    arena memory = {0};
    expression_list moves;
    require(moves_from(&moves, &memory, &current, &rules));
    static const char *const OFFERED[] = {"rbf(a) + matern32(c)",
                                          "rbf(a, b)",
                                          "matern32(c)",
                                          "rbf(a, b, c)",
                                          "rbf(a) + matern32(c) + rbf(b)",
                                          "matern32(a, b) + matern32(c)",
                                          "rbf(b) * periodic(a) + matern32(c)",
                                          "rbf(a, b) + matern32(a, c)",
                                          "rbf(a, b) + matern32(c) * hamming(site)",
                                          "rbf(a, b) + matern32(c) + periodic(c)"};
    for (size_t i = 0; i < sizeof OFFERED / sizeof *OFFERED; i++)
        if (!find_move(&memory, &moves, OFFERED[i]))
            fail_msg("no move to %s", OFFERED[i]);
    assert_null(find_move(&memory, &moves, "rbf(a, b) + matern32(c)"));
    assert_null(find_move(&memory, &moves, "rbf(a, b) + matern32(c) + linear(c)"));
    assert_ptr_equal(find_move(&memory, &moves, OFFERED[0]), &moves.items[0]); /* b is idle */
    assert_close(moves.items[0].atoms[0].values[PARAMETER_LENGTHSCALE], 0.25, 0);
    arena_free(&memory);
}

typedef struct {
    pthread_t thread;
    size_t after_fits;
} stopper;

static bool stop_later(const gpfit_progress *progress, void *context) {
    const stopper *rule = context;
    assert_true(pthread_equal(pthread_self(), rule->thread));
    return progress->done < rule->after_fits;
}

static void an_interrupted_search_keeps_its_best_kernel(void **state) {
    (void)state;
    gpfit_config *config;
    require(!gpfit_config_read(&config, GPFIT_SOURCE_DIR "/configs/small.yaml", NULL));
    stopper rule = {pthread_self(), 3};
    gpfit_options options = {.size = sizeof options, .threads = 2, .progress = stop_later, .context = &rule};
    gpfit_kernel_search *search;
    require(!gpfit_find_kernel(&search, config, NULL, NULL, &options, NULL));
    gpfit_kernel_search_summary summary = GPFIT_INIT(gpfit_kernel_search_summary);
    gpfit_kernel_search_summarize(search, &summary);
    assert_false(summary.finished);
    assert_string_equal(summary.stop_reason, "it was interrupted");
    gpfit_model *model;
    require(!gpfit_model_create(&model, gpfit_kernel_search_config(search), NULL, NULL, NULL));
    require(!gpfit_model_evaluate(model, NULL));
    gpfit_summary reopened = GPFIT_INIT(gpfit_summary);
    gpfit_model_summary(model, &reopened);
    assert_close(reopened.log_marginal_likelihood, summary.log_marginal_likelihood, 0.05);
    gpfit_model_free(model);
    gpfit_kernel_search_free(search);
    gpfit_config_free(config);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_kind_of_edit_is_offered),
                                       cmocka_unit_test(an_interrupted_search_keeps_its_best_kernel)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
