/* One wave of models is one upload, one download and one wait; its information takes a second. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/cuda/module/batch.h"
#include "kernels/machine.h"

static long wishes_of(const backend_evaluation *asked) {
    return !asked->gradient ? WANTS_VALUE : asked->only_weights ? WANTS_WEIGHTS : WANTS_GRADIENT;
}

/* A table's blocks all have the same constants, and a run of such models shares one copy. */
static const double *stage_constants(const cuda_batch *batch, const cuda_wave *wave,
                                     const backend_evaluation *evaluations, long i) {
    const backend_evaluation *own = &evaluations[i];
    const input_unit *units = batch->datasets[own->dataset].units;
    if (i > 0 && own[-1].model.values == own->model.values && batch->datasets[own[-1].dataset].units == units)
        return wave->on_host.models[i - 1].constants;
    size_t first = i * cuda_source_constant_count(batch->compiled);
    cuda_source_bind(wave->on_host.constants + first, batch->compiled, own->model.values, units);
    return wave->on_device.constants + first;
}

static void stage_models(const cuda_batch *batch, const cuda_wave *wave,
                         const backend_evaluation *evaluations, bool given_alone) {
    for (long i = 0; i < wave->stack.count; i++) {
        const backend_model *given = &evaluations[i].model;
        cuda_model *model = &wave->on_host.models[i];
        *model = batch->datasets[evaluations[i].dataset].resident;
        model->rows = given_alone ? (long)evaluations[i].given : model->rows;
        model->given = cuda_batch_is_fused(batch) ? (long)evaluations[i].given : 0;
        model->wants = wishes_of(&evaluations[i]);
        model->constants = stage_constants(batch, wave, evaluations, i);
        long first = 2 * i * batch->leading;
        model->residual = wave->on_device.observed + first;
        model->variance = model->residual + batch->leading;
        memcpy(wave->on_host.observed + first, given->residual, model->rows * sizeof(double));
        memcpy(wave->on_host.observed + first + batch->leading, given->variance,
               model->rows * sizeof(double));
    }
    if (!cuda_batch_is_fused(batch))
        cuda_stack_list_addresses(&wave->stack, wave->on_host.matrix_addresses,
                                  wave->on_host.scratch_addresses);
}

static bool mark(cuda_device *device, cuda_mark moment, bool timed) {
    return !timed || CALL_DRIVER(device, cuEventRecord, device->marks[moment], device->main.stream);
}

static bool queue_totals(const cuda_batch *batch, const cuda_wave *wave, long blocks) {
    long slots = (long)batch->kernels->source.by_constant.count;
    cuda_gather_job gather = {wave->on_device.totals, wave->job.sums, blocks * BLOCK_WARPS, slots};
    return cuda_launch(batch->kernels, KERNEL_GATHER, wave->stack.count, slots / SLOT_GROUP, &gather);
}

static bool queue_backward(const cuda_batch *batch, cuda_wave *wave) {
    const cuda_kernels *kernels = batch->kernels;
    long count = wave->stack.count;
    return cuda_launch(kernels, KERNEL_EXTRACT_ALPHA, cuda_divide_up(batch->order, BLOCK_THREADS), count,
                       &wave->job) &&
           cuda_launch(kernels, KERNEL_BACKWARD, batch->sum_blocks, count, &wave->job) &&
           queue_totals(batch, wave, batch->sum_blocks);
}

/* A matrix that does not factor goes through the later steps too, and spoils only its own results. */
static bool queue_steps(const cuda_batch *batch, cuda_wave *wave, bool gradients, bool timed) {
    const cuda_kernels *kernels = batch->kernels;
    cuda_device *device = kernels->device;
    long count = wave->stack.count;
    return cuda_launch(kernels, KERNEL_FORWARD, batch->strips, count, &wave->job) &&
           mark(device, MARK_FORWARD, timed) && cuda_stack_factor(&wave->stack) &&
           cuda_launch(kernels, KERNEL_SUMMARIZE, 1, count, &wave->job) && mark(device, MARK_FACTOR, timed) &&
           (!gradients || cuda_stack_invert(&wave->stack)) && mark(device, MARK_INVERSE, timed) &&
           (!gradients || queue_backward(batch, wave));
}

/* Its phases cannot be told apart, and all count as the factor's. */
static bool queue_fused(const cuda_batch *batch, cuda_wave *wave, bool gradients, bool timed) {
    cuda_device *device = batch->kernels->device;
    return mark(device, MARK_FORWARD, timed) &&
           cuda_launch_fused(batch->kernels, wave->stack.count, &wave->job) &&
           mark(device, MARK_FACTOR, timed) && mark(device, MARK_INVERSE, timed) &&
           (!gradients || queue_totals(batch, wave, 1));
}

static bool run_wave(const cuda_batch *batch, cuda_wave *wave, bool gradients, bool vectors, bool timed) {
    cuda_device *device = batch->kernels->device;
    const cuda_exchange *host = &wave->on_host, *card = &wave->on_device;
    return mark(device, MARK_START, timed) &&
           cuda_upload(device, card->models, host->models, host->upload_bytes) &&
           mark(device, MARK_UPLOAD, timed) &&
           (cuda_batch_is_fused(batch) ? queue_fused : queue_steps)(batch, wave, gradients, timed) &&
           cuda_download(device, host->summaries, card->summaries, host->download_bytes) &&
           (!vectors || cuda_download(device, host->vectors, card->vectors,
                                      2 * wave->stack.count * batch->leading * sizeof(double))) &&
           mark(device, MARK_BACKWARD, timed) && cuda_wait(device);
}

static bool add_phases(cuda_device *device, phase_times *phases) {
    for (int moment = MARK_START; moment < MARK_BACKWARD; moment++) {
        float milliseconds = 0;
        if (!CALL_DRIVER(device, cuEventElapsedTime, &milliseconds, device->marks[moment],
                         device->marks[moment + 1]))
            return false;
        phases->seconds[moment] += milliseconds / 1e3;
    }
    return true;
}

/* A matrix with NaN in it can factor with info = 0, hence the test of the likelihood. */
static void read_results(const cuda_batch *batch, const cuda_wave *wave, backend_evaluation *evaluations) {
    for (long i = 0; i < wave->stack.count; i++) {
        backend_evaluation *evaluation = &evaluations[i];
        const cuda_summary *summary = &wave->on_host.summaries[i];
        const double *totals = wave->on_host.totals + i * batch->kernels->source.by_constant.count;
        double rows = (double)wave->on_host.models[i].rows,
               own_rows = rows - (double)wave->on_host.models[i].given;
        evaluation->mean_diagonal = summary->diagonal_sum / fmax(rows, 1);
        evaluation->log_likelihood =
            -0.5 * (summary->quadratic_form + summary->log_determinant + own_rows * log(2 * M_PI));
        evaluation->w_trace = evaluation->alpha_sum = 0;
        evaluation->factored =
            summary->info == 0 && isfinite(evaluation->log_likelihood) &&
            (!evaluation->gradient || cuda_read_gradient(evaluation, cuda_batch_reader(batch, evaluation),
                                                         totals, batch->constant_gradient));
        if (!evaluation->gradient || !evaluation->alpha)
            continue;
        const double *alpha = wave->on_host.vectors + i * batch->leading;
        memcpy(evaluation->alpha, alpha, (size_t)rows * sizeof *alpha);
        memcpy(evaluation->w_diagonal, alpha + wave->stack.count * batch->leading,
               (size_t)rows * sizeof *alpha);
    }
}

static bool run_waves(cuda_batch *batch, backend_evaluation *evaluations, size_t count, bool given_alone,
                      phase_times *phases) {
    cuda_wave wave;
    for (size_t done = 0; done < count; done += wave.stack.count) {
        double start = machine_seconds();
        if (!cuda_batch_next_wave(batch, &wave, count - done))
            return false;
        stage_models(batch, &wave, evaluations + done, given_alone);
        bool gradients = false, vectors = false;
        for (long i = 0; i < wave.stack.count; i++) {
            gradients = gradients || evaluations[done + i].gradient;
            vectors = vectors || evaluations[done + i].alpha;
        }
        if (phases)
            phases->seconds[PHASE_PREPARE] += machine_seconds() - start;
        if (!run_wave(batch, &wave, gradients, vectors, phases != NULL) ||
            (phases && !add_phases(batch->kernels->device, phases)))
            return false;
        read_results(batch, &wave, evaluations + done);
        if (!cuda_wave_inform(batch, &wave, evaluations + done))
            return false;
    }
    return true;
}

static void subtract(backend_evaluation *whole, const backend_evaluation *given, size_t parameters) {
    whole->factored &= given->factored;
    whole->log_likelihood -= given->log_likelihood;
    whole->alpha_sum -= given->alpha_sum;
    whole->w_trace -= given->w_trace;
    for (size_t p = 0; whole->gradient && p < parameters; p++)
        whole->gradient[p] -= given->gradient[p];
    for (size_t i = 0; whole->gradient && whole->alpha && i < whole->given; i++) {
        whole->alpha[i] -= given->alpha[i];
        whole->w_diagonal[i] -= given->w_diagonal[i];
    }
}

/* Without the fused kernel, the given rows take waves of their own, in matrices of the same order. */
bool cuda_batch_evaluate(cuda_batch *batch, backend_evaluation *evaluations, size_t count,
                         phase_times *phases) {
    size_t most_given = 0, parameters = batch->compiled->parameter_count;
    for (size_t i = 0; i < count; i++)
        most_given = evaluations[i].given > most_given ? evaluations[i].given : most_given;
    if (!run_waves(batch, evaluations, count, false, phases))
        return false;
    if (most_given == 0 || cuda_batch_is_fused(batch))
        return true;
    backend_evaluation *given = calloc(count, sizeof *given);
    double *numbers = calloc(count, (parameters + 2 * most_given) * sizeof *numbers);
    bool done = (given && numbers) || failure_no_memory(batch->kernels->device->cause);
    for (size_t i = 0; done && i < count; i++) {
        double *own = numbers + i * (parameters + 2 * most_given);
        given[i] = evaluations[i];
        given[i].gradient = given[i].gradient ? own : NULL;
        given[i].alpha = given[i].alpha ? own + parameters : NULL;
        given[i].w_diagonal = given[i].alpha ? given[i].alpha + most_given : NULL;
    }
    done = done && run_waves(batch, given, count, true, phases);
    for (size_t i = 0; done && i < count; i++)
        subtract(&evaluations[i], &given[i], parameters);
    free(given);
    free(numbers);
    return done;
}
