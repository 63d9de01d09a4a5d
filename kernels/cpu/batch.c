/* Small models run side by side, one to a thread; large ones, and those left over, run in turn on
 * all threads. Either way gives the same bits. Repeating a call allocates nothing. */
#include "kernels/cpu/batch.h"

#include <math.h>
#include <stdlib.h>

#include "kernels/cpu/gradient.h"
#include "kernels/cpu/information.h"
#include "kernels/machine.h"

/* Above this, a matrix for each thread would cost memory and gain nothing. */
enum { MOST_ROWS_SIDE_BY_SIDE = 1024 };

/* In doubles, for all the threads together. A tape pays while it stays in the last level of cache. */
enum { LONGEST_TAPE = 20000000 / sizeof(double) };
enum { MOST_TAPED_ROWS = 1200 }; /* beyond them, a kernel that fits the tape is a small part of the work */

typedef struct {
    linear_system *system;
    gradient_workspace *gradient;
    information_workspace *information; /* made when first needed */
    phase_times phases;
} evaluator;

typedef struct {
    cpu_engine engine;
    const program *compiled;
    training_set *sets;
    size_t set_count, most_rows;
    evaluator *evaluators; /* one for each thread, made when first needed; the first can use them all */
    backend_evaluation *evaluations;
    double *tape; /* made when first needed; side by side, each thread has an equal part */
    size_t tape_capacity;
} cpu_batch;

static cpu_engine single_threaded(cpu_engine engine) {
    engine.pool = NULL;
    engine.threads = 1;
    return engine;
}

static bool prepare_evaluator(cpu_batch *batch, int index, failure *cause) {
    evaluator *own = &batch->evaluators[index];
    cpu_engine engine = index == 0 ? batch->engine : single_threaded(batch->engine);
    if (!own->system &&
        !(own->system = linear_system_create(&engine, batch->compiled, batch->most_rows, cause)))
        return false;
    if (!own->gradient && !(own->gradient = gradient_workspace_create(own->system, batch->most_rows)))
        return failure_no_memory(cause);
    return true;
}

static bool batch_init(cpu_batch *batch, const backend_dataset *datasets, size_t dataset_count,
                       failure *cause) {
    batch->sets = calloc(dataset_count, sizeof *batch->sets);
    batch->evaluators = calloc((size_t)batch->engine.threads, sizeof *batch->evaluators);
    if (!batch->sets || !batch->evaluators)
        return failure_no_memory(cause);
    for (size_t i = 0; i < dataset_count; i++) {
        if (datasets[i].rows == 0)
            return failure_set(cause, FAILURE_REQUEST, "a model needs at least one row");
        batch->most_rows = larger(batch->most_rows, datasets[i].rows);
        if (!training_set_init(&batch->sets[batch->set_count++], batch->compiled->input_count, &datasets[i]))
            return failure_no_memory(cause);
    }
    return prepare_evaluator(batch, 0, cause);
}

backend_batch *cpu_batch_create(backend *self, const program *compiled, const backend_dataset *datasets,
                                size_t dataset_count, failure *cause) {
    cpu_batch *batch = calloc(1, sizeof *batch);
    if (!batch)
        return failure_null(cause);
    batch->engine = ((cpu_backend *)self)->engine;
    batch->compiled = compiled;
    if (batch_init(batch, datasets, dataset_count, cause))
        return (backend_batch *)batch;
    cpu_batch_free((backend_batch *)batch);
    return NULL;
}

void cpu_batch_free(backend_batch *handle) {
    cpu_batch *batch = (cpu_batch *)handle;
    if (!batch)
        return;
    for (size_t i = 0; i < batch->set_count; i++)
        training_set_release(&batch->sets[i]);
    for (int i = 0; batch->evaluators && i < batch->engine.threads; i++) {
        linear_system_free(batch->evaluators[i].system);
        gradient_workspace_free(batch->evaluators[i].gradient);
        information_workspace_free(batch->evaluators[i].information);
    }
    free(batch->tape);
    free(batch->sets);
    free(batch->evaluators);
    free(batch);
}

/* For so many evaluations at once. It is left out where it would hold under a third of the pairs. */
static void prepare_tape(cpu_batch *batch, size_t parts) {
    size_t lanes = batch->engine.routines->lanes,
           whole = parts *
                   tape_length(batch->evaluators[0].system->kernel, round_up(batch->most_rows, lanes), lanes),
           length = smaller(whole, LONGEST_TAPE);
    if (length <= batch->tape_capacity || 3 * length < whole || batch->most_rows > MOST_TAPED_ROWS)
        return;
    free(batch->tape);
    batch->tape = doubles_create(length);
    batch->tape_capacity = batch->tape ? length : 0;
}

/* For the first `count` evaluators, while each still has all its threads. */
static bool prepare_information(cpu_batch *batch, int count, size_t row_parameters, failure *cause) {
    for (evaluator *own = batch->evaluators; own < batch->evaluators + count; own++)
        if (!own->information &&
            !(own->information = information_workspace_create(own->system, batch->most_rows, row_parameters)))
            return failure_no_memory(cause);
    return true;
}

static bool read_weights(const backend_evaluation *evaluation, const linear_system *system) {
    linear_system_weights(system, evaluation->alpha, evaluation->w_diagonal);
    double trace = 0;
    for (size_t i = 0; i < system->rows.count; i++)
        trace += evaluation->w_diagonal[i] =
            (system->alpha[i] * system->alpha[i] - evaluation->w_diagonal[i]) / 2;
    return isfinite(trace);
}

/* It takes one of so many parts of the tape. */
static void evaluate(backend_evaluation *evaluation, const cpu_batch *batch, size_t index, size_t parts,
                     phase_times *phases) {
    evaluator *own = &batch->evaluators[index];
    size_t share = batch->tape_capacity / parts / MOST_LANES * MOST_LANES;
    own->system->tape =
        batch->tape && evaluation->gradient && !evaluation->only_weights ? batch->tape + index * share : NULL;
    own->system->tape_capacity = share;
    linear_system_build(own->system, &batch->sets[evaluation->dataset], &evaluation->model, 0, phases);
    evaluation->mean_diagonal = own->system->mean_diagonal;
    evaluation->w_trace = evaluation->alpha_sum = 0;
    bool solved = linear_system_solve(own->system, 0, evaluation->gradient != NULL, phases);
    evaluation->log_likelihood = solved ? linear_system_log_likelihood(own->system, evaluation->given) : NAN;
    evaluation->factored =
        isfinite(evaluation->log_likelihood) &&
        (!evaluation->gradient ||
         (evaluation->only_weights ? read_weights(evaluation, own->system)
                                   : gradient_compute(evaluation, own->gradient, own->system, phases)));
    evaluation->has_information = evaluation->factored && evaluation->information &&
                                  information_compute(evaluation, own->information, own->system);
}

static void evaluate_task(void *context, size_t index, int worker) {
    const cpu_batch *batch = context;
    evaluate(&batch->evaluations[index], batch, (size_t)worker, (size_t)batch->engine.threads,
             &batch->evaluators[worker].phases);
}

/* Shares the wall time out among the phases as the threads spent it. */
static void collect_phases(phase_times *phases, cpu_batch *batch, double seconds) {
    double spent = 0;
    for (int i = 0; i < batch->engine.threads * PHASE_COUNT; i++)
        spent += batch->evaluators[i / PHASE_COUNT].phases.seconds[i % PHASE_COUNT];
    for (int i = 0; spent > 0 && i < batch->engine.threads * PHASE_COUNT; i++) {
        double *own = &batch->evaluators[i / PHASE_COUNT].phases.seconds[i % PHASE_COUNT];
        phases->seconds[i % PHASE_COUNT] += *own * seconds / spent;
        *own = 0;
    }
}

/* How many of `count` evaluations should run side by side. */
static size_t side_by_side_count(const cpu_batch *batch, size_t count) {
    double rows = (double)batch->most_rows,
           each = rows * rows * (rows + batch->evaluators[0].system->kernel->operations) / 2;
    if (count < 2 || batch->most_rows > MOST_ROWS_SIDE_BY_SIDE ||
        !engine_shares(&batch->engine, 4 * each * (double)count))
        return 0;
    /* A model that is left over takes every thread, if it is large enough to use them. */
    bool last_is_alone =
        count % (size_t)batch->engine.threads == 1 && engine_shares(&batch->engine, each / 3);
    return count - last_is_alone;
}

bool cpu_batch_evaluate(backend_batch *handle, backend_evaluation *evaluations, size_t count,
                        phase_times *phases, failure *cause) {
    cpu_batch *batch = (cpu_batch *)handle;
    phase_times unwanted = {0};
    phases = phases ? phases : &unwanted;
    size_t together = side_by_side_count(batch, count);
    int used = together ? batch->engine.threads : 1;
    for (int i = 1; i < used; i++)
        if (!prepare_evaluator(batch, i, cause))
            return false;
    for (const backend_evaluation *asked = evaluations; asked < evaluations + count; asked++) {
        if (asked->gradient && !asked->only_weights)
            prepare_tape(batch, (size_t)used);
        if (asked->information && !prepare_information(batch, used, asked->row_parameters, cause))
            return false;
    }
    if (together > 0) {
        double start = machine_seconds();
        batch->evaluations = evaluations;
        batch->evaluators[0].system->engine = single_threaded(batch->engine);
        pool_run(batch->engine.pool, together, evaluate_task, batch);
        batch->evaluators[0].system->engine = batch->engine;
        collect_phases(phases, batch, machine_seconds() - start);
    }
    for (size_t i = together; i < count; i++)
        evaluate(&evaluations[i], batch, 0, 1, phases);
    return true;
}
