/* How long a job should take on the CPU and on GPUs, so that BACKEND_AUTO can choose. */
#ifndef GPFIT_KERNELS_CHOICE_COST_H
#define GPFIT_KERNELS_CHOICE_COST_H

#include "kernels/backend.h"

enum {
    MOST_GPUS = 64,
    GPU_BATCHED_ROWS = 1023, /* a card takes models of up to so many rows in batched calls, */
    GPU_STREAMS = 4          /* and larger ones on so many streams */
};

/* A card, as its driver reports it. */
typedef struct {
    int architecture; /* 90 for sm_90 */
    int multiprocessors, kilohertz;
    int float64_ratio; /* how many times faster float32 is */
} gpu_figures;

/* The card's peak of float64 multiply-adds a second, outside its tensor cores. */
double cost_gpu_rate(const gpu_figures *card);

double cost_cpu_seconds(job_size workload, int threads);
/* On `count` cards that share each batch, their start-up included. */
double cost_gpu_seconds(job_size workload, const gpu_figures *cards, int count);

#endif
