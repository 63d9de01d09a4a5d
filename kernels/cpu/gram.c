#include "kernels/cpu/gram.h"

#include <stdlib.h>

#include "kernels/machine.h"

enum { GRAM_BLOCK = 48 };

typedef struct {
    const gram_matrix *gram;
    double *out, sign;
    gram_start start;
    void *context;
    size_t strips;
} gram_job;

bool gram_init(gram_matrix *gram, const cpu_engine *engine, size_t count, size_t depth, failure *cause) {
    size_t lanes = engine->routines->lanes;
    *gram = (gram_matrix){.engine = engine, .count = count, .depth = depth};
    if (!machine_check_memory((double)count * (double)(count + depth) * sizeof(double),
                              "a joint covariance of this many rows", cause))
        return false;
    gram->rows = panels_create(round_up(count, lanes), depth, lanes);
    gram->scratch = panels_create(GRAM_BLOCK * (size_t)engine->threads, GRAM_BLOCK, lanes);
    return (gram->rows.data && gram->scratch.data) || failure_no_memory(cause);
}

void gram_release(gram_matrix *gram) {
    free(gram->rows.data);
    free(gram->scratch.data);
}

static void gram_task(void *context, size_t index, int worker) {
    const gram_job *job = context;
    const gram_matrix *gram = job->gram;
    size_t count = gram->count, padded = round_up(count, gram->rows.lanes),
           row = (job->strips - 1 - index) * GRAM_BLOCK;
    panels block = panels_from(gram->scratch, (size_t)worker * GRAM_BLOCK, 0);
    for (size_t column = 0; column <= row; column += GRAM_BLOCK) {
        size_t rows = smaller(GRAM_BLOCK, padded - row), columns = smaller(GRAM_BLOCK, padded - column);
        if (job->start)
            job->start(block, (pair_block){.row = row, .rows = rows, .column = column, .columns = columns},
                       worker, job->context);
        else
            panels_clear(block, rows, columns);
        engine_subtract_product(gram->engine, (panel_product){block, panels_from(gram->rows, row, 0),
                                                              panels_from(gram->rows, column, 0), rows,
                                                              columns, 0, gram->depth, DENSE, DENSE, DENSE});
        for (size_t i = row; i < smaller(row + rows, count); i++)
            for (size_t j = column; j < smaller(column + columns, i + 1); j++)
                job->out[i * count + j] = job->out[j * count + i] =
                    job->sign * *panels_at(block, i - row, j - column);
    }
}

void gram_finish(double *out, const gram_matrix *gram, double sign, gram_start start, void *context) {
    gram_job job = {gram, out, sign, start, context, (gram->count + GRAM_BLOCK - 1) / GRAM_BLOCK};
    double count = (double)gram->count;
    engine_run(gram->engine, count * count * (double)gram->depth / 2, job.strips, gram_task, &job);
}
