/* Which of the CPU and a card `auto` expects to be faster, over real cards' figures and hosts of any size. */
#include "core/model/model.h"
#include "kernels/choice/ledger.h"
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
    assert_choices((job_size){NULL, 2000, 50}, (int[]){2, 2, 2, 2});
}

static void refits_of_a_wide_kernel_share_each_waves_latency(void **state) {
    (void)state;
    gpfit_config *config = NULL;
    gpfit_model *model = NULL;
    require(!gpfit_config_read(&config, GPFIT_SOURCE_DIR "/configs/wide.yaml", NULL) &&
            !gpfit_model_create(&model, config, NULL, NULL, NULL));
    const program *wide = model->definition->program;
    assert_choices((job_size){wide, 379, 379 * 4 * 100}, (int[]){128, 32, 8, 2});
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

/* The CPU's back end, counting each evaluation by its rows cubed. A factor alone is a third of one. */
static const backend_operations *uncounted;
static double cubes;
static struct {
    const backend_batch *batch;
    size_t rows;
} batches[1000];
static size_t batch_count;

static backend_batch *noting_create(backend *self, const program *compiled, const backend_dataset *datasets,
                                    size_t count, failure *cause) {
    backend_batch *batch = uncounted->batch_create(self, compiled, datasets, count, cause);
    require(batch_count < sizeof batches / sizeof *batches);
    batches[batch_count].batch = batch;
    batches[batch_count++].rows = datasets_most_rows(datasets, count);
    return batch;
}

static bool counting_evaluate(backend_batch *batch, backend_evaluation *evaluations, size_t count,
                              phase_times *phases, failure *cause) {
    size_t at = batch_count - 1;
    while (batches[at].batch != batch)
        at--;
    for (size_t i = 0; i < count; i++)
        cubes += pow((double)batches[at].rows, 3) / (evaluations[i].gradient ? 1 : 3);
    return uncounted->batch_evaluate(batch, evaluations, count, phases, cause);
}

/* What is promised to `auto` for a sweep or a benchmark cannot drift away from what the fitter does. */
static void a_fit_takes_about_the_evaluations_that_are_promised(void **state) {
    (void)state;
    const char *const configs[] = {GPFIT_SOURCE_DIR "/configs/small.yaml",
                                   GPFIT_SOURCE_DIR "/configs/large.yaml"};
    for (size_t i = 0; i < sizeof configs / sizeof *configs; i++) {
        failure cause;
        backend *cpu = backend_open(&(backend_options){BACKEND_CPU, .threads = 2}, (job_size){0}, &cause);
        gpfit_config *config = NULL;
        gpfit_model *model = NULL;
        require(cpu && !gpfit_config_read(&config, configs[i], NULL) &&
                !gpfit_model_create(&model, config, NULL, NULL, NULL));
        backend_operations counting = *(uncounted = cpu->operations);
        counting.batch_create = noting_create;
        counting.batch_evaluate = counting_evaluate;
        cpu->operations = &counting;
        model_lend_engine(model, cpu);
        const definition *source = model->definition;
        job_size promised = gp_job_of_fits(source->program, &source->rows.data, &source->parameters, 1);
        cubes = 0;
        require(!gpfit_model_fit(model, NULL, NULL));
        assert_close(log(cubes / pow((double)promised.rows, 3) / promised.evaluations), 0, log(2.5));
        gpfit_model_free(model);
        gpfit_config_free(config);
        backend_close(cpu);
    }
}

static const kernel_shape LEAF = {1, 100, 1}, OTHER_LEAF = {2, 100, 1}, WIDE = {3, 2000, 1};

static ledger ledger_of(int card) {
    return (ledger){.cards = &cards[card], .card_count = 1, .price_factor = 1};
}

/* How many times the work is done on the CPU before it moves, up to 1,000. */
static int calls_on_cpu(ledger *accounts, kernel_shape shape, work_cost work) {
    int calls = 0;
    for (; calls < 1000 && !ledger_favours_gpu(accounts, shape, work, (work_cost){0}); calls++)
        ledger_forgo(accounts, shape, work);
    return calls;
}

static work_cost evaluation(kernel_shape shape, size_t rows, int threads) {
    return cost_of_matrices((matrix_work){shape.operations, rows, 1, .has_gradient = true}, threads);
}

static void work_moves_once_it_has_forgone_the_price(void **state) {
    (void)state;
    ledger accounts = ledger_of(T4);
    assert_true(calls_on_cpu(&accounts, LEAF, evaluation(LEAF, 2000, 2)) > 8); /* a fit of one second */
    accounts = ledger_of(H100);
    assert_int_equal(calls_on_cpu(&accounts, LEAF, evaluation(LEAF, 20000, 16)), 0);
    assert_int_equal(calls_on_cpu(&accounts, LEAF, evaluation(LEAF, 100, 1)), 1000);
    work_cost middling = evaluation(LEAF, 3000, 16);
    assert_close(calls_on_cpu(&accounts, LEAF, middling) * middling.cpu_seconds, GPU_START_SECONDS + 0.6,
                 0.3);
}

static void each_shape_repays_its_own_compile(void **state) {
    (void)state;
    ledger accounts = ledger_of(H100);
    ledger_pay(&accounts, LEAF);
    work_cost work = evaluation(LEAF, 1000, 1);
    for (uint64_t key = 10; key < 10 + 3 * LEDGER_ACCOUNTS; key++) { /* a search's candidates */
        assert_false(ledger_favours_gpu(&accounts, (kernel_shape){key, 100, 1}, work, (work_cost){0}));
        ledger_forgo(&accounts, (kernel_shape){key, 100, 1}, work);
    }
    assert_int_equal(calls_on_cpu(&accounts, LEAF, work), 0);
    assert_in_range(calls_on_cpu(&accounts, OTHER_LEAF, work), 5, 15);
    assert_in_range(calls_on_cpu(&accounts, WIDE, work), 60, 120);
}

static void each_part_is_paid_for_once(void **state) {
    (void)state;
    ledger accounts = ledger_of(H100);
    kernel_shape predicting = {LEAF.key, LEAF.operations, 1U << PART_PREDICTION},
                 both = {LEAF.key, LEAF.operations, LEAF.parts | predicting.parts};
    work_cost work = evaluation(LEAF, 1000, 1);
    ledger_pay(&accounts, LEAF);
    assert_in_range(calls_on_cpu(&accounts, both, work), 5, 15);
    ledger_pay(&accounts, both);
    assert_int_equal(calls_on_cpu(&accounts, predicting, work), 0);
}

static void predictions_go_by_their_points(void **state) {
    (void)state;
    double unused;
    ledger accounts = ledger_of(H100);
    posterior_query few = {.count = 1000, .variance = &unused},
                    many = {.count = 1000000, .variance = &unused};
    assert_false(ledger_favours_gpu(&accounts, LEAF, cost_of_query(100, 2000, &few, 16), (work_cost){0}));
    assert_true(ledger_favours_gpu(&accounts, LEAF, cost_of_query(100, 2000, &many, 16), (work_cost){0}));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_rating_is_the_cards_float64_peak),
                                       cmocka_unit_test(a_large_matrix_goes_to_whichever_has_the_flops),
                                       cmocka_unit_test(refits_of_a_wide_kernel_share_each_waves_latency),
                                       cmocka_unit_test(a_short_job_looks_for_no_card),
                                       cmocka_unit_test(work_moves_once_it_has_forgone_the_price),
                                       cmocka_unit_test(each_shape_repays_its_own_compile),
                                       cmocka_unit_test(each_part_is_paid_for_once),
                                       cmocka_unit_test(a_fit_takes_about_the_evaluations_that_are_promised),
                                       cmocka_unit_test(predictions_go_by_their_points),
                                       cmocka_unit_test(a_second_card_helps_only_a_batch)};
    return cmocka_run_group_tests_name("the cost of a job", tests, NULL, NULL);
}
