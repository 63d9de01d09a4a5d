/* The card's side of kernels/groups.h. These run between cuda_enter and cuda_leave. */
#ifndef GPFIT_KERNELS_CUDA_GROUPS_H
#define GPFIT_KERNELS_CUDA_GROUPS_H

#include "kernels/cuda/module/dense.h"
#include "kernels/groups.h"

/* The table stays on the card, so a group goes up as the numbers of its rows. */
typedef struct {
    const cuda_kernels *kernels;
    const program *compiled;
    double *constants; /* on the host */
    cuda_model resident;
    cuda_buffer rows, wave;
} cuda_table;

/* Fills in a zeroed table, which is to be cleared even if this fails. */
bool cuda_table_prepare(cuda_table *table, const cuda_kernels *kernels, const program *compiled,
                        const backend_dataset *data, const backend_model *model);
bool cuda_table_predict(cuda_table *table, const row_groups *groups, const point_run *runs,
                        const posterior_query *query, bool *factored);
bool cuda_table_inform(cuda_table *table, const row_groups *groups, double *precision, double *sums);
void cuda_table_clear(cuda_table *table);

#endif
