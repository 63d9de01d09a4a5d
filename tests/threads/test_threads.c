/* Separate handles, used from separate threads, give the bits that they give alone. */
#include <ftw.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "gpfit.h"
#include "tests/support/check.h"

enum { THREADS = 4, ROWS = 150, FEW_ROWS = 64, RESULTS = 32 };

typedef struct user user;

/* One thread's work. cmocka's assertions belong to the main thread, so it only records. */
struct user {
    gpfit_status (*work)(user *self);
    const void *shared;
    uint64_t seed;
    gpfit_options options;
    pthread_barrier_t *start;
    gpfit_error error;
    double results[RESULTS];
};

static void *run_user(void *argument) {
    user *self = argument;
    if (self->start)
        pthread_barrier_wait(self->start);
    self->error.status = self->work(self);
    return NULL;
}

/* The threads go first, so that they also race through whatever a library sets up on first use. */
static void check_together_and_alone(gpfit_status (*work)(user *), const void *shared, bool seeds_matter) {
    user together[THREADS], alone[THREADS];
    pthread_t threads[THREADS];
    pthread_barrier_t start;
    require(!pthread_barrier_init(&start, NULL, THREADS));
    for (int i = 0; i < THREADS; i++) {
        gpfit_options options = {.size = sizeof options, .backend = GPFIT_BACKEND_CPU, .threads = 1};
        together[i] = alone[i] = (user){
            .work = work, .shared = shared, .seed = i, .options = options, .error = GPFIT_INIT(gpfit_error)};
        together[i].options.threads += i % 2;
        together[i].start = &start;
        require(!pthread_create(&threads[i], NULL, run_user, &together[i]));
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    pthread_barrier_destroy(&start);
    for (int i = 0; i < THREADS; i++) {
        run_user(&alone[i]);
        if (together[i].error.status || alone[i].error.status)
            fail_msg("%s%s", together[i].error.message, alone[i].error.message);
        assert_true(alone[i].results[0] != 0);
        for (int j = 0; j < RESULTS; j++)
            assert_close(together[i].results[j], alone[i].results[j], 0);
    }
    assert_true(seeds_matter == (alone[0].results[0] != alone[1].results[0]));
}

/* Many rows share their matrices among threads. The noise of a few is a cycle, which the default model
 * pursues. */
static gpfit_status use_a_model(user *self) {
    size_t count = *(const size_t *)self->shared;
    double inputs[ROWS][2], target[ROWS], at[2] = {0.3, 0.6}, *results = self->results;
    for (int i = 0; i < (int)count; i++) {
        inputs[i][0] = fmod(0.618 * i, 1);
        inputs[i][1] = fmod(0.414 * i, 1);
        target[i] = sin(4 * inputs[i][0] + (double)self->seed) + inputs[i][1] +
                    0.1 * sin(1e3 * i * (count == FEW_ROWS ? 1 : i));
    }
    gpfit_arrays rows = {
        .size = sizeof rows, .rows = count - 1, .columns = 2, .inputs = *inputs, .target = target};
    gpfit_arrays last = {.size = sizeof last,
                         .rows = 1,
                         .columns = 2,
                         .inputs = inputs[count - 1],
                         .target = &target[count - 1]};
    gpfit_points points = {.size = sizeof points, .count = 1, .values = at};
    gpfit_posterior posterior = {
        .size = sizeof posterior, .mean = results, .variance = results + 1, .mean_gradient = results + 2};
    gpfit_model *model = NULL, *loaded = NULL;
    gpfit_error *error = &self->error;
    char *text = NULL;
    bool failed = gpfit_model_from_arrays(&model, &rows, "fit: {starts: 2, max_iterations: 4}",
                                          &self->options, error) ||
                  gpfit_model_fit(model, NULL, error) || gpfit_model_add_arrays(model, &last, NULL, error) ||
                  gpfit_model_refit(model, NULL, error) || gpfit_model_to_string(model, &text, error) ||
                  gpfit_model_from_string(&loaded, text, strlen(text), &self->options, error) ||
                  gpfit_model_posterior(loaded, &points, &posterior, NULL, error) ||
                  gpfit_model_sample(loaded, &points, 4, self->seed, results + 4, NULL, error);
    gpfit_free(text);
    gpfit_model_free(loaded);
    gpfit_model_free(model);
    return failed ? GPFIT_FAILED : GPFIT_OK;
}

static void models(void **state) {
    (void)state;
    check_together_and_alone(use_a_model, &(size_t){ROWS}, true);
    check_together_and_alone(use_a_model, &(size_t){FEW_ROWS}, true);
}

static gpfit_status use_an_optimizer(user *self) {
    char yaml[200];
    snprintf(yaml, sizeof yaml,
             "{goal: minimize, fit: {seed: %d}, space: {x: {range: [0, 1]}, c: {choices: [p, q]}}}",
             (int)self->seed);
    gpfit_optimizer *optimizer = NULL;
    gpfit_status status = gpfit_optimizer_from_yaml(&optimizer, yaml, &self->options, &self->error);
    for (double *point = self->results; !status && point < self->results + RESULTS; point += 2)
        if (!(status = gpfit_optimizer_ask(optimizer, 1, point, NULL, NULL, &self->error)))
            status =
                gpfit_optimizer_tell_value(optimizer, point, pow(point[0] - 0.3, 2) + point[1], &self->error);
    gpfit_optimizer_free(optimizer);
    return status;
}

static void optimizers(void **state) {
    (void)state;
    check_together_and_alone(use_an_optimizer, NULL, true);
}

typedef struct {
    gpfit_config *config;
    gpfit_table *table;
} shared_inputs;

static gpfit_status cross_validate(user *self) {
    const shared_inputs *shared = self->shared;
    gpfit_cv_settings settings = {
        .size = sizeof settings, .folds = 2, .refit = true, .has_seed = true, .seed = self->seed};
    gpfit_cv *cv;
    gpfit_status status =
        gpfit_cross_validate(&cv, shared->config, shared->table, &settings, &self->options, &self->error);
    if (status)
        return status;
    gpfit_cv_summary summary = GPFIT_INIT(gpfit_cv_summary);
    gpfit_cv_summarize(cv, &summary);
    self->results[0] = summary.nlpd;
    gpfit_cv_free(cv);
    return GPFIT_OK;
}

static gpfit_status find_and_rank(user *self) {
    const shared_inputs *shared = self->shared;
    gpfit_kernel_search_settings budget = {.size = sizeof budget, .max_fits = 8};
    gpfit_importance_settings sampling = {.size = sizeof sampling, .samples = 64, .seed = self->seed};
    gpfit_input_importance first = GPFIT_INIT(gpfit_input_importance);
    gpfit_kernel_search *search = NULL;
    gpfit_model *model = NULL;
    gpfit_importance *importance = NULL;
    gpfit_error *error = &self->error;
    bool failed = gpfit_find_kernel(&search, shared->config, shared->table, &budget, &self->options, error) ||
                  gpfit_model_create(&model, gpfit_kernel_search_config(search), shared->table,
                                     &self->options, error) ||
                  gpfit_model_importance(&importance, model, &sampling, NULL, error) ||
                  !gpfit_importance_at(importance, 0, &first);
    self->results[0] = first.total;
    gpfit_importance_free(importance);
    gpfit_model_free(model);
    gpfit_kernel_search_free(search);
    return failed ? GPFIT_FAILED : GPFIT_OK;
}

static void one_config_and_table_read_by_all(void **state) {
    (void)state;
    shared_inputs shared;
    require(!gpfit_config_parse(&shared.config, "{data: {target: y}, fit: {max_iterations: 3}}", NULL, NULL));
    require(!gpfit_table_read(&shared.table, GPFIT_SOURCE_DIR "/datasets/friedman-100.csv", NULL, NULL));
    check_together_and_alone(cross_validate, &shared, true);
    check_together_and_alone(find_and_rank, &shared, true);
    gpfit_table_free(shared.table);
    gpfit_config_free(shared.config);
}

static gpfit_status run_a_sweep(user *self) {
    const char *folder = self->shared;
    gpfit_sweep *sweep = NULL;
    gpfit_ranking *ranking = NULL;
    gpfit_ranked_run best = GPFIT_INIT(gpfit_ranked_run);
    gpfit_error *error = &self->error;
    bool failed = gpfit_sweep_open(&sweep, GPFIT_SOURCE_DIR "/tests/sweep/format-1/sweep.yaml", error) ||
                  gpfit_sweep_set(sweep, "grid.mean", "[0, 0.1, 0.2, 0.3]", error) ||
                  gpfit_sweep_run(sweep, folder, NULL, &self->options, NULL, error) ||
                  gpfit_sweep_collect(sweep, folder, NULL, error) ||
                  gpfit_ranking_open(&ranking, folder, error) || gpfit_ranking_read(ranking, 0, &best, error);
    self->results[0] = best.score;
    gpfit_ranking_free(ranking);
    gpfit_sweep_free(sweep);
    return failed ? GPFIT_FAILED : GPFIT_OK;
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *walk) {
    (void)about, (void)kind, (void)walk;
    return remove(path);
}

static void sweeps_on_one_folder(void **state) {
    (void)state;
    char folder[] = "/tmp/gpfit-threads-XXXXXX";
    require(mkdtemp(folder));
    check_together_and_alone(run_a_sweep, folder, false);
    assert_int_equal(nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(models), cmocka_unit_test(optimizers),
                                       cmocka_unit_test(one_config_and_table_read_by_all),
                                       cmocka_unit_test(sweeps_on_one_folder)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
