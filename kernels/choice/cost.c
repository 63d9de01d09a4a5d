/* An evaluation of n rows is n^2 / 2 pairs through the kernel, and n^3 flops of dense algebra. The CPU's
 * rates are round figures from `gpfit bench`. The GPU's are estimates, which no card has yet confirmed. */
#include "kernels/choice/cost.h"

#include <math.h>

static const double PLAIN_LEAF_OPERATIONS = 100;

/* A fit is a chain of evaluations, each of which needs the last. A job's further evaluations come from
 * other starts, folds or runs, and go in step with it. */
static const double EVALUATIONS_IN_TURN = 50, MOST_IN_STEP = 256;

static const double CORE_PAIR_OPERATIONS = 1.5e10, CORE_DENSE_FLOPS = 3e10; /* a second */
static const double ROWS_FOR_A_THREAD = 32; /* where threads share one matrix */
static const double MOST_ROWS_SIDE_BY_SIDE = 1024;

static const double GPU_START_SECONDS = 3;
static const double GPU_PAIR_SHARE = 0.25, GPU_DENSE_SHARE = 0.65; /* of the peak */
/* Factoring and inverting are chains of small launches, which the models of a wave go through together. */
static const double WAVE_SECONDS = 2e-4, WAVE_SECONDS_FOR_A_ROW = 2e-6;
static const double HOST_SECONDS_FOR_A_MODEL = 5e-6;

static double pair_operations(job_size workload) {
    double rows = (double)workload.rows;
    return rows * rows / 2 *
           (workload.compiled ? program_operations(workload.compiled) : PLAIN_LEAF_OPERATIONS);
}

static double models_in_step(job_size workload) {
    return fmin(fmax(floor(workload.evaluations / EVALUATIONS_IN_TURN), 1), MOST_IN_STEP);
}

double cost_cpu_seconds(job_size workload, int threads) {
    double rows = (double)workload.rows, models = models_in_step(workload);
    double core_seconds = pair_operations(workload) / CORE_PAIR_OPERATIONS + pow(rows, 3) / CORE_DENSE_FLOPS;
    double useful = models > 1 && rows <= MOST_ROWS_SIDE_BY_SIDE ? models : fmax(rows / ROWS_FOR_A_THREAD, 1);
    return workload.evaluations * core_seconds / fmin(threads, useful);
}

/* A multiprocessor has 64 float32 lanes from sm_70 to sm_80, and 128 since. */
double cost_gpu_rate(const gpu_figures *card) {
    double lanes = card->architecture <= 80 ? 64 : 128;
    return fmax(1e3 * card->kilohertz * card->multiprocessors * lanes / fmax(card->float64_ratio, 1), 1);
}

/* On sm_80 and sm_90, tensor cores double the rate of matrix products. A batch's inverse is a full
 * solve and product, which with the factor makes 10 n^3 / 3 flops. */
static double card_seconds(job_size workload, const gpu_figures *card) {
    double rate = cost_gpu_rate(card), tensor = card->architecture == 80 || card->architecture == 90 ? 2 : 1;
    double flops = pow((double)workload.rows, 3) * (workload.rows <= GPU_BATCHED_ROWS ? 10.0 / 3 : 1);
    return pair_operations(workload) / (GPU_PAIR_SHARE * rate) +
           flops / (GPU_DENSE_SHARE * 2 * tensor * rate);
}

double cost_gpu_seconds(job_size workload, const gpu_figures *cards, int count) {
    double models = models_in_step(workload), busy = fmin(count, models), mean_speed = 0;
    for (int i = 0; i < count; i++)
        mean_speed += 1 / card_seconds(workload, &cards[i]) / count;
    double wave = workload.rows <= GPU_BATCHED_ROWS ? models : fmin(models, GPU_STREAMS * busy);
    double latency = WAVE_SECONDS + WAVE_SECONDS_FOR_A_ROW * (double)workload.rows;
    double each = (1 / mean_speed + HOST_SECONDS_FOR_A_MODEL) / busy + latency / wave;
    return GPU_START_SECONDS + workload.evaluations * each;
}
