/* An evaluation of n rows is n^2 / 2 pairs through the kernel, and n^3 flops of dense algebra. The CPU's
 * rates are round figures from `gpfit bench`. The GPU's are estimates, which no card has yet confirmed. */
#include "kernels/choice/cost.h"

#include <math.h>

const gpu_figures UNBEATABLE_GPU = {
    .architecture = 90, .multiprocessors = 10000, .kilohertz = 2000000, .float64_ratio = 2};

static const double PLAIN_LEAF_OPERATIONS = 100;
static const double FORWARD_SHARE = 0.25,
                    FACTOR_SHARE = 1.0 / 3; /* of an evaluation's pairs, and its flops */

/* A fit is a chain of evaluations, each of which needs the last. A job's further evaluations come from
 * other starts, folds or runs, and go in step with it. */
static const double EVALUATIONS_IN_TURN = 50, MOST_IN_STEP = 256;

static const double CORE_PAIR_OPERATIONS = 1.5e10, CORE_DENSE_FLOPS = 3e10; /* a second */
static const double ROWS_FOR_A_THREAD = 32; /* where threads share one matrix */
static const double MOST_ROWS_SIDE_BY_SIDE = 1024;

/* NVRTC takes about 0.3 s for one leaf, and 3 s for the 2,000 operations of configs/wide.yaml. */
static const double COMPILE_SECONDS = 0.2, COMPILE_SECONDS_FOR_AN_OPERATION = 1.4e-3;
static const double GPU_PAIR_SHARE = 0.25, GPU_DENSE_SHARE = 0.65; /* of the peak */
static const double FUSED_SLOWDOWN = 20, SOLVER_SLOWDOWN = 10; /* the second's matrices are small or thin */
/* Factoring and inverting are chains of small launches, which the models of a wave go through together. */
static const double WAVE_SECONDS = 2e-4, WAVE_SECONDS_FOR_A_ROW = 2e-6;
static const double HOST_SECONDS_FOR_A_MODEL = 5e-6, HOST_SECONDS_FOR_A_POINT = 5e-8;
static const double COPIED_DOUBLES = 1e9; /* a second */

static double core_seconds(double pair_operations, double flops) {
    return pair_operations / CORE_PAIR_OPERATIONS + flops / CORE_DENSE_FLOPS;
}

/* A batch's inverse is a full solve and product, which with the factor makes 10 n^3 / 3 flops. Given rows go
 * through the card a second time. The fused kernel has neither cost, but shared memory holds it far below the
 * peak. */
work_cost cost_of_matrices(matrix_work work, int threads) {
    double rows = (double)work.rows, passes = work.has_given && !work.is_fused ? 2 : 1;
    double pairs = work.models * rows * rows / 2 * work.operations * (work.has_gradient ? 1 : FORWARD_SHARE);
    double flops = work.models * rows * rows * rows * (work.has_gradient ? 1 : FACTOR_SHARE);
    double useful =
        work.models > 1 && rows <= MOST_ROWS_SIDE_BY_SIDE ? work.models : fmax(rows / ROWS_FOR_A_THREAD, 1);
    bool is_batched = work.rows <= GPU_BATCHED_ROWS;
    double waves = is_batched ? 1 : fmax(work.models / GPU_STREAMS, 1);
    return (work_cost){.cpu_seconds = core_seconds(pairs, flops) / fmin(threads, useful),
                       .pair_operations = passes * pairs,
                       .flops = passes * flops *
                                (work.is_fused                     ? FUSED_SLOWDOWN
                                 : is_batched && work.has_gradient ? 10.0 / 3
                                                                   : 1),
                       .host_seconds = passes * work.models * HOST_SECONDS_FOR_A_MODEL,
                       .latency = passes * waves * (WAVE_SECONDS + WAVE_SECONDS_FOR_A_ROW * rows),
                       .models = work.models,
                       .rows = work.rows};
}

/* A triangular solve takes n^2 flops for each point, and a set of weights 2 n. */
work_cost cost_of_query(double operations, size_t rows, const posterior_query *query, int threads) {
    double order = (double)rows, points = (double)query->count, joint = query->covariance ? points : 0;
    double sets = query->weights ? (double)query->weight_count : 1;
    double solves = query->weights                              ? 0
                    : query->variance_gradient || query->solved ? 2
                                                                : query->variance || query->covariance;
    double share = query->mean_gradient || query->variance_gradient ? 1 : FORWARD_SHARE;
    double pairs = points * (order + joint / 2) * operations * share;
    double flops = points * order * (solves * order + joint + 2 * sets);
    double copied = points * (joint + (query->solved ? order : 0) + (query->mean ? sets : 0)) + sets * order;
    return (work_cost){.cpu_seconds =
                           core_seconds(pairs, flops) / fmin(threads, fmax(points / ROWS_FOR_A_THREAD, 1)),
                       .pair_operations = pairs * (query->mean_gradient ? sets : 1),
                       .flops = flops,
                       .host_seconds = points * HOST_SECONDS_FOR_A_POINT + copied / COPIED_DOUBLES,
                       .latency = WAVE_SECONDS + solves * WAVE_SECONDS_FOR_A_ROW * order,
                       .models = 1,
                       .rows = rows};
}

work_cost cost_of_solver(solver_work work, int threads) {
    double pairs = work.pairs * program_operations(work.compiled) * (work.has_gradient ? 1 : FORWARD_SHARE);
    return (work_cost){.cpu_seconds = core_seconds(pairs, work.flops) / threads,
                       .pair_operations = pairs,
                       .flops = SOLVER_SLOWDOWN * work.flops,
                       .host_seconds = work.copied / COPIED_DOUBLES,
                       .latency = work.waits * WAVE_SECONDS,
                       .models = 1};
}

work_cost cost_sum(work_cost earlier, work_cost latest) {
    latest.cpu_seconds += earlier.cpu_seconds;
    latest.pair_operations += earlier.pair_operations;
    latest.flops += earlier.flops;
    latest.host_seconds += earlier.host_seconds;
    latest.latency += earlier.latency;
    return latest;
}

/* A multiprocessor has 64 float32 lanes from sm_70 to sm_80, and 128 since. */
double cost_gpu_rate(const gpu_figures *card) {
    double lanes = card->architecture <= 80 ? 64 : 128;
    return fmax(1e3 * card->kilohertz * card->multiprocessors * lanes / fmax(card->float64_ratio, 1), 1);
}

/* On sm_80 and sm_90, tensor cores double the rate of matrix products. */
static double card_seconds(work_cost work, const gpu_figures *card) {
    double rate = cost_gpu_rate(card), tensor = card->architecture == 80 || card->architecture == 90 ? 2 : 1;
    return work.pair_operations / (GPU_PAIR_SHARE * rate) +
           work.flops / (GPU_DENSE_SHARE * 2 * tensor * rate);
}

double cost_on_cards(work_cost work, const gpu_figures *cards, int count) {
    double busy = fmin(count, fmax(work.models, 1)), mean_speed = 0;
    for (int i = 0; i < count; i++)
        mean_speed += 1 / fmax(card_seconds(work, &cards[i]), 1e-12) / count;
    return (1 / mean_speed + work.host_seconds) / busy + work.latency;
}

double cost_compile_seconds(double operations) {
    return COMPILE_SECONDS + COMPILE_SECONDS_FOR_AN_OPERATION * operations;
}

static matrix_work step_of(job_size workload) {
    return (matrix_work){
        workload.compiled ? program_operations(workload.compiled) : PLAIN_LEAF_OPERATIONS, workload.rows,
        fmin(fmax(floor(workload.evaluations / EVALUATIONS_IN_TURN), 1), MOST_IN_STEP), .has_gradient = true};
}

double cost_cpu_seconds(job_size workload, int threads) {
    matrix_work step = step_of(workload);
    return workload.evaluations / step.models * cost_of_matrices(step, threads).cpu_seconds;
}

double cost_gpu_price(job_size workload) {
    return GPU_START_SECONDS + cost_compile_seconds(step_of(workload).operations);
}

double cost_gpu_seconds(job_size workload, const gpu_figures *cards, int count) {
    matrix_work step = step_of(workload);
    return cost_gpu_price(workload) +
           workload.evaluations / step.models * cost_on_cards(cost_of_matrices(step, 1), cards, count);
}
