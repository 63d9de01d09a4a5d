/* Which of the CPU and a card `auto` expects to be faster, over real cards' figures and hosts of any size. */
#include "core/model/model.h"
#include "kernels/choice/cost.h"
#include "tests/support/check.h"

enum { H100, A100, RTX_4090, T4, CARDS, NEVER = 0, ALWAYS = 224 };

static const gpu_figures cards[CARDS] = {[H100] = {90, 132, 1980000, 2},
                                         [A100] = {80, 108, 1410000, 2},
                                         [RTX_4090] = {89, 128, 2520000, 64},
                                         [T4] = {75, 40, 1590000, 32}};
static const int hosts[] = {2, 4, 8, 11, 16, 32, 64, 100, 128, 224};

static void the_rating_is_the_cards_float64_peak(void **state) {
    (void)state;
    const double teraflops[CARDS] = {33.5, 9.7, 1.29, 0.254};
    for (int card = 0; card < CARDS; card++)
        assert_close(2e-12 * cost_gpu_rate(&cards[card]), teraflops[card], 0.01 * teraflops[card]);
}

/* Each card must win on hosts of up to so many threads, and lose on larger ones. */
static void assert_choices(job_size job, const int most_threads[CARDS]) {
    for (int card = 0; card < CARDS; card++)
        for (size_t i = 0; i < sizeof hosts / sizeof *hosts; i++) {
            bool wins = cost_gpu_seconds(job, &cards[card], 1) < cost_cpu_seconds(job, hosts[i]);
            if (wins != (hosts[i] <= most_threads[card]))
                fail_msg("card %d %s against %d threads", card, wins ? "wins" : "loses", hosts[i]);
            assert_true(!wins || backend_repays_gpu(job, hosts[i]));
        }
}

static void a_large_matrix_goes_to_whichever_has_the_flops(void **state) {
    (void)state;
    assert_choices((job_size){NULL, 50000, 50}, (int[]){ALWAYS, ALWAYS, 16, 4});
    assert_choices((job_size){NULL, 50000, 1}, (int[]){ALWAYS, ALWAYS, 16, 4});
    assert_choices((job_size){NULL, 2000, 50}, (int[]){4, 4, 2, 2});
}

static void refits_of_a_wide_kernel_share_each_waves_latency(void **state) {
    (void)state;
    gpfit_config *config = NULL;
    gpfit_model *model = NULL;
    require(!gpfit_config_read(&config, GPFIT_SOURCE_DIR "/configs/wide.yaml", NULL) &&
            !gpfit_model_create(&model, config, NULL, NULL, NULL));
    const program *wide = model->definition->program;
    assert_choices((job_size){wide, 379, 379 * 4 * 100}, (int[]){128, 64, 8, 2});
    assert_choices((job_size){wide, 379, 4 * 50}, (int[]){NEVER, NEVER, NEVER, NEVER});
    gpfit_model_free(model);
    gpfit_config_free(config);
}

static void a_short_job_looks_for_no_card(void **state) {
    (void)state;
    assert_false(backend_repays_gpu((job_size){0}, 1));
    assert_false(backend_repays_gpu((job_size){NULL, 100, 200}, 1));
    assert_false(backend_repays_gpu((job_size){NULL, 2000, 1}, 1));
    assert_false(backend_repays_gpu((job_size){NULL, 20, 1e7}, 16));
}

static void a_second_card_helps_only_a_batch(void **state) {
    (void)state;
    const gpu_figures pair[] = {cards[A100], cards[A100]};
    job_size fit = {NULL, 20000, 50}, folds = {NULL, 20000, 5000};
    assert_close(cost_gpu_seconds(fit, pair, 2) / cost_gpu_seconds(fit, pair, 1), 1, 1e-12);
    assert_close(cost_gpu_seconds(folds, pair, 2) / cost_gpu_seconds(folds, pair, 1), 0.5, 0.01);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_rating_is_the_cards_float64_peak),
                                       cmocka_unit_test(a_large_matrix_goes_to_whichever_has_the_flops),
                                       cmocka_unit_test(refits_of_a_wide_kernel_share_each_waves_latency),
                                       cmocka_unit_test(a_short_job_looks_for_no_card),
                                       cmocka_unit_test(a_second_card_helps_only_a_batch)};
    return cmocka_run_group_tests_name("the cost of a job", tests, NULL, NULL);
}
