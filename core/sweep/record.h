/* A finished run's result.json. */
#ifndef GPFIT_CORE_SWEEP_RECORD_H
#define GPFIT_CORE_SWEEP_RECORD_H

#include <jansson.h>

#include "core/sweep/folder.h"
#include "core/sweep/plan.h"

/* A hash of what a figure was measured on. Two runs can be ranked together if theirs are equal. */
typedef enum { BASIS_LIKELIHOOD, BASIS_LOO, BASIS_CV, BASES } sweep_basis;

typedef struct {
    bool failed;
    bool try_again; /* it failed for lack of memory, which the next attempt may have */
    size_t rows;
    double metrics[METRICS], seconds; /* NaN where there is none */
    uint64_t bases[BASES];
    char message[2048];
} sweep_record;

sweep_record sweep_record_empty(void);

/* Adds to the message, as far as there is room. */
void sweep_record_say(sweep_record *record, const char *text);

/* NULL without memory. */
json_t *sweep_record_to_json(const sweep_record *record);
/* False if the JSON is no record. */
bool sweep_record_from_json(sweep_record *record, const json_t *json);

/* False if the run is not finished, or its files are damaged or gone: it is then done again. */
bool sweep_record_read(sweep_record *record, const sweep_folder *folder, uint64_t key);
gpfit_status sweep_record_write(const sweep_record *record, const sweep_folder *folder, uint64_t key,
                                gpfit_error *error);

/* Which runs a call covers: first, first + step, ... */
typedef struct {
    size_t first, step;
} sweep_share;

gpfit_status sweep_count_records(gpfit_sweep_counts *counts, const sweep_plan *plan,
                                 const sweep_folder *folder, sweep_share share, gpfit_error *error);

/* Makes missing again the runs that ran out of memory, or with `all` every one that failed. */
gpfit_status sweep_forget_failures(const sweep_plan *plan, const sweep_folder *folder, sweep_share share,
                                   bool all, gpfit_error *error);

#endif
