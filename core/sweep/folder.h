/* A sweep's folder: where its files are, and who is working on which run.
 *
 *     gpfit-sweep.json                             the format's version
 *     runs/KEY/{config.yaml,model.json,result.json}    a run is finished once result.json is there
 *     results.csv, ranking.jsonl                   what gpfit_sweep_collect last found
 *     claims                                       empty; processes lock bytes of it
 *
 * Every file is written by rename, so claims only save work: without them results are still right. */
#ifndef GPFIT_CORE_SWEEP_FOLDER_H
#define GPFIT_CORE_SWEEP_FOLDER_H

#include <limits.h>

#include "core/base/error.h"

enum { SWEEP_FORMAT_VERSION = 1 };

typedef struct {
    char text[PATH_MAX];
} sweep_path;

typedef struct {
    char path[PATH_MAX - 64]; /* as the user gave it; what is left is room for the names inside */
} sweep_folder;

/* With `create`, makes the folder and its parents if need be. */
gpfit_status sweep_folder_open(sweep_folder *folder, const char *path, bool create, gpfit_error *error);

sweep_path sweep_folder_file(const sweep_folder *folder, const char *name);
sweep_path sweep_run_file(const sweep_folder *folder, uint64_t key, const char *name);

gpfit_status sweep_make_folder(const char *path, gpfit_error *error);

/* A claim belongs to the descriptor that took it, and the system drops it when that is closed or its
 * process dies. So each thread opens its own. */
gpfit_status sweep_claims_open(int *claims, const sweep_folder *folder, gpfit_error *error);
void sweep_claims_close(int claims); /* accepts -1 */

/* False if another descriptor holds it. Where the file system has no locks, everyone gets every claim. */
bool sweep_claim(int claims, uint64_t key);
void sweep_unclaim(int claims, uint64_t key);

/* Waits for the one claim that covers the files at the top of the folder, until `claims` is closed. */
void sweep_claim_folder(int claims);

#endif
