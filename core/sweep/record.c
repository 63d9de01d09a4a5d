#include "core/sweep/record.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/options.h"
#include "core/base/text.h"
#include "core/files/files.h"
#include "core/files/json_values.h"
#include "core/sweep/fingerprint.h"

static const char *const BASIS_NAMES[BASES] = {"likelihood_basis", "loo_basis", "cv_basis"};

sweep_record sweep_record_empty(void) {
    sweep_record record = {.seconds = NAN};
    for (int metric = 0; metric < METRICS; metric++)
        record.metrics[metric] = NAN;
    return record;
}

/* JSON holds only UTF-8, which a path in the text, or a cut through a letter, is not. */
void sweep_record_say(sweep_record *record, const char *text) {
    size_t used = strlen(record->message);
    char *added = record->message + used;
    snprintf(added, sizeof record->message - used, "%s%s", used ? "; " : "", text);
    if (text_is_utf8(added, strlen(added)))
        return;
    for (; *added; added++)
        if (*added & 0x80)
            *added = '?';
}

static double get_number(const json_t *json, const char *name) {
    const json_t *value = json_object_get(json, name);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

json_t *sweep_record_to_json(const sweep_record *record) {
    json_t *json = json_pack("{s:s, s:s, s:I, s:b, s:s}", "status", record->failed ? "failed" : "ok",
                             "message", record->message, "rows", (json_int_t)record->rows, "try_again",
                             record->try_again, "gpfit", gpfit_version());
    json = with_key(json, "seconds", number_or_null(record->seconds));
    for (int metric = 0; metric < METRICS; metric++)
        json = with_key(json, SWEEP_METRIC_NAMES[metric], number_or_null(record->metrics[metric]));
    for (int basis = 0; basis < BASES; basis++)
        json = with_key(json, BASIS_NAMES[basis], json_string(fingerprint_format(record->bases[basis]).text));
    return json;
}

bool sweep_record_from_json(sweep_record *record, const json_t *json) {
    const char *status = json_string_value(json_object_get(json, "status"));
    const char *message = json_string_value(json_object_get(json, "message"));
    json_int_t rows = json_integer_value(json_object_get(json, "rows"));
    if (!status || !message || rows < 0)
        return false;
    *record = (sweep_record){.failed = !strcmp(status, "failed"),
                             .try_again = json_is_true(json_object_get(json, "try_again")),
                             .rows = (size_t)rows,
                             .seconds = get_number(json, "seconds")};
    sweep_record_say(record, message);
    for (int metric = 0; metric < METRICS; metric++)
        record->metrics[metric] = get_number(json, SWEEP_METRIC_NAMES[metric]);
    for (int basis = 0; basis < BASES; basis++) {
        const char *digits = json_string_value(json_object_get(json, BASIS_NAMES[basis]));
        if (!digits)
            return false;
        record->bases[basis] = strtoull(digits, NULL, 16);
    }
    return record->failed || !strcmp(status, "ok");
}

bool sweep_record_read(sweep_record *record, const sweep_folder *folder, uint64_t key) {
    json_t *json;
    if (file_read_json(&json, sweep_run_file(folder, key, "result.json").text, NULL))
        return false;
    bool whole = sweep_record_from_json(record, json);
    json_decref(json);
    return whole && (record->failed || access(sweep_run_file(folder, key, "model.json").text, F_OK) == 0);
}

gpfit_status sweep_record_write(const sweep_record *record, const sweep_folder *folder, uint64_t key,
                                gpfit_error *error) {
    json_t *json = sweep_record_to_json(record);
    if (!json)
        return fail_no_memory(error);
    gpfit_status status = file_write_json(sweep_run_file(folder, key, "result.json").text, json, error);
    json_decref(json);
    return status;
}

gpfit_status sweep_count_records(gpfit_sweep_counts *counts, const sweep_plan *plan,
                                 const sweep_folder *folder, sweep_share share, gpfit_error *error) {
    *counts = (gpfit_sweep_counts)GPFIT_INIT(gpfit_sweep_counts);
    for (size_t run = share.first; run < plan->run_count; run += share.step, counts->runs++) {
        uint64_t key;
        gpfit_status status = sweep_run_key(&key, plan, run, error);
        if (status)
            return status;
        sweep_record record;
        if (!sweep_record_read(&record, folder, key))
            counts->missing++;
        else if (record.failed)
            counts->failed++;
        else
            counts->ok++;
    }
    return GPFIT_OK;
}

gpfit_status sweep_forget_failures(const sweep_plan *plan, const sweep_folder *folder, sweep_share share,
                                   bool all, gpfit_error *error) {
    for (size_t run = share.first; run < plan->run_count; run += share.step) {
        uint64_t key;
        gpfit_status status = sweep_run_key(&key, plan, run, error);
        if (status)
            return status;
        sweep_record record;
        if (!sweep_record_read(&record, folder, key) || !record.failed || !(all || record.try_again))
            continue;
        sweep_path path = sweep_run_file(folder, key, "result.json");
        if (unlink(path.text) != 0 && errno != ENOENT)
            return fail_with(error, GPFIT_FAILED, "cannot remove %s: %m", path.text);
    }
    return GPFIT_OK;
}

gpfit_status gpfit_sweep_count(gpfit_sweep *sweep, const char *path, gpfit_sweep_counts *counts,
                               gpfit_error *error) {
    sweep_plan plan;
    sweep_folder folder;
    gpfit_sweep_counts found;
    gpfit_status status;
    if (!(status = sweep_plan_make(&plan, sweep, error)) &&
        !(status = sweep_folder_open(&folder, path, false, error)) &&
        !(status = sweep_count_records(&found, &plan, &folder, (sweep_share){0, 1}, error)))
        sized_struct_write(counts, &found, sizeof found);
    sweep_plan_release(&plan);
    return status;
}

/* From the end, where the missing runs of a sweep in progress are. */
bool gpfit_sweep_is_complete(gpfit_sweep *sweep, const char *path) {
    sweep_plan plan;
    sweep_folder folder;
    bool complete = !sweep_plan_make(&plan, sweep, NULL) && !sweep_folder_open(&folder, path, false, NULL);
    for (size_t run = plan.run_count; complete && run-- > 0;) {
        uint64_t key;
        sweep_record record;
        complete = !sweep_run_key(&key, &plan, run, NULL) && sweep_record_read(&record, &folder, key);
    }
    sweep_plan_release(&plan);
    return complete;
}
