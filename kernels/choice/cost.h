/* How long work should take on the CPU and on GPUs, so that BACKEND_AUTO can choose. */
#ifndef GPFIT_KERNELS_CHOICE_COST_H
#define GPFIT_KERNELS_CHOICE_COST_H

#include "kernels/backend.h"

enum {
    MOST_GPUS = 64,
    GPU_FUSED_ROWS = 160,    /* a card takes models of up to so many rows in one kernel, */
    GPU_BATCHED_ROWS = 1023, /* those of up to so many in batched calls, */
    GPU_STREAMS = 4          /* and larger ones on so many streams */
};

/* A program's source has three parts, each compiled when it is first needed. */
typedef enum { PART_LIKELIHOOD, PART_BLOCKS, PART_PREDICTION, PART_COUNT } cuda_part;

/* Which part evaluates these, on a card that fuses up to `fused_rows`. The fused kernel gives each model one
 * multiprocessor, so it is for batches of several datasets; and it leaves no inverse for the information. */
static inline cuda_part part_of_batch(size_t datasets, size_t most_rows, size_t fused_rows,
                                      const backend_evaluation *evaluations, size_t count) {
    bool is_fused = datasets > 1 && most_rows <= fused_rows;
    for (size_t i = 0; i < count; i++)
        is_fused = is_fused && !evaluations[i].information;
    return is_fused ? PART_BLOCKS : PART_LIKELIHOOD;
}

/* A card, as its driver reports it. */
typedef struct {
    int architecture; /* 90 for sm_90 */
    int multiprocessors, kilohertz;
    int float64_ratio; /* how many times faster float32 is */
} gpu_figures;

/* The card's peak of float64 multiply-adds a second, outside its tensor cores. */
double cost_gpu_rate(const gpu_figures *card);

/* No card is needed to know that work which would not repay this one cannot gain. */
extern const gpu_figures UNBEATABLE_GPU;

static const double GPU_START_SECONDS = 3;

/* Work, in terms that any card's figures turn into seconds. */
typedef struct {
    double cpu_seconds;
    double pair_operations, flops; /* on a card */
    double host_seconds, latency;  /* around a card's work: cards share the first, and not the second */
    double models;                 /* side by side */
    size_t rows;
} work_cost;

/* Matrices that are factored side by side. */
typedef struct {
    double operations; /* of program_operations */
    size_t rows;
    double models;
    bool has_gradient, has_given, is_fused;
} matrix_work;

work_cost cost_of_matrices(matrix_work work, int threads);
work_cost cost_of_query(double operations, size_t rows, const posterior_query *query, int threads);
work_cost cost_of_solver(solver_work work, int threads);
work_cost cost_sum(work_cost earlier, work_cost latest);
double cost_on_cards(work_cost work, const gpu_figures *cards, int count);
double cost_compile_seconds(double operations);

/* Of a whole job; on `count` cards that share each batch, with their start-up and one compile. */
double cost_cpu_seconds(job_size workload, int threads);
double cost_gpu_seconds(job_size workload, const gpu_figures *cards, int count);
double cost_gpu_price(job_size workload); /* the start-up and the compile alone */

#endif
