/* The columns that `predict` adds to a table, computed and written for one run of rows at a time. */
#ifndef GPFIT_CLI_PREDICT_COLUMNS_H
#define GPFIT_CLI_PREDICT_COLUMNS_H

#include "app/cli/model/model.h"

typedef struct {
    double level;
    bool components;
    size_t samples;
} predict_request;

typedef struct {
    const cli *call;
    gpfit_model *model;
    predict_request request;
    FILE *stream;
    size_t count; /* of added columns */
    char **names;
    bool started;
    size_t rows_written;
    gpfit_table_writer *writer; /* NULL for JSON */
} predictor;

predictor predictor_open(const cli *call, gpfit_model *model, predict_request request, FILE *stream);
gpfit_status predictor_write(predictor *self, const gpfit_table *rows, gpfit_error *error);
/* Ends the output if `complete`, so that the JSON of a run that failed part way cannot pass for whole. */
void predictor_close(predictor *self, bool complete);

#endif
