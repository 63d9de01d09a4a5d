/* Ranking a folder's runs into results.csv, for people, and ranking.jsonl, for ranking.c: one line of
 * JSON that describes the sweep, and then one for each row of the table. */
#include <math.h>
#include <stdlib.h>

#include "core/base/options.h"
#include "core/files/files.h"
#include "core/files/json_text.h"
#include "core/files/json_values.h"
#include "core/sweep/fingerprint.h"
#include "core/sweep/order.h"
#include "core/sweep/record.h"
#include "gpfit/table.h"

enum { ORDER_BLOCK = 16384 };
static const size_t FAILED_GROUP = SIZE_MAX; /* sorts last */

typedef struct {
    sweep_plan plan;
    sweep_folder folder;
    run_order order;
    uint64_t *group_bases; /* in the order that the grid first reaches them */
    size_t group_count;
    gpfit_sweep_counts counts;
    file_writer table_file, ranking_file;
    gpfit_table_writer *table;
} collector;

typedef struct {
    size_t run, group, rank; /* group and rank are 0 for a run that failed */
    uint64_t key;
    sweep_record record;
} ranked_row;

static sweep_basis basis_of(sweep_metric metric) {
    return metric == METRIC_LIKELIHOOD ? BASIS_LIKELIHOOD : metric < METRIC_CV_RMSE ? BASIS_LOO : BASIS_CV;
}

/* The group's number from 1, or 0 without memory. */
static size_t find_group(collector *self, uint64_t basis) {
    for (size_t group = self->group_count; group > 0; group--)
        if (self->group_bases[group - 1] == basis)
            return group;
    uint64_t *bases = arena_grow(&self->plan.memory, self->group_bases, self->group_count, sizeof *bases);
    if (!bases)
        return 0;
    self->group_bases = bases;
    bases[self->group_count++] = basis;
    return self->group_count;
}

static gpfit_status gather_run(collector *self, size_t run, gpfit_error *error) {
    uint64_t key;
    sweep_record record;
    gpfit_status status = sweep_run_key(&key, &self->plan, run, error);
    if (status || !sweep_record_read(&record, &self->folder, key))
        return status;
    order_entry entry = {.group = FAILED_GROUP, .run = run};
    if (!record.failed) {
        sweep_metric metric = self->plan.rank_by;
        double loss = metric == METRIC_LIKELIHOOD ? -record.metrics[metric] : record.metrics[metric];
        entry.loss = isnan(loss) ? INFINITY : loss;
        entry.group = find_group(self, record.bases[basis_of(metric)]);
    }
    if (!entry.group)
        return fail_no_memory(error);
    run_order_add(&self->order, entry);
    self->counts.missing--;
    self->counts.failed += record.failed;
    self->counts.ok += !record.failed;
    return GPFIT_OK;
}

/* ---- results.csv ---- */

static int metric_count(const sweep_plan *plan) {
    return plan->has_cv ? METRICS : METRIC_CV_RMSE;
}

static gpfit_status write_table_header(collector *self, gpfit_error *error) {
    static const char *const last[] = {"seconds", "message", "rows", "group", "rank"};
    gpfit_table_writer_text(self->table, "run");
    for (size_t i = 0; i < self->plan.axis_count; i++)
        gpfit_table_writer_text(self->table, self->plan.axes[i].key);
    gpfit_table_writer_text(self->table, "status");
    for (int metric = 0; metric < metric_count(&self->plan); metric++)
        gpfit_table_writer_text(self->table, SWEEP_METRIC_NAMES[metric]);
    for (size_t i = 0; i < sizeof last / sizeof *last; i++)
        gpfit_table_writer_text(self->table, last[i]);
    return gpfit_table_writer_end_row(self->table, error);
}

static void write_count(gpfit_table_writer *table, size_t count) {
    gpfit_table_writer_number(table, count ? (double)count : NAN);
}

static gpfit_status write_table_row(collector *self, const ranked_row *row, gpfit_error *error) {
    gpfit_table_writer_text(self->table, fingerprint_format(row->key).text);
    for (size_t i = 0; i < self->plan.axis_count; i++)
        gpfit_table_writer_text(self->table, grid_alternative_of(&self->plan.axes[i], row->run)->label);
    gpfit_table_writer_text(self->table, row->record.failed ? "failed" : "ok");
    for (int metric = 0; metric < metric_count(&self->plan); metric++)
        gpfit_table_writer_number(self->table, row->record.metrics[metric]);
    gpfit_table_writer_number(self->table, round(row->record.seconds * 1e6) / 1e6);
    gpfit_table_writer_text(self->table, row->record.message);
    write_count(self->table, row->record.rows);
    write_count(self->table, row->group);
    write_count(self->table, row->rank);
    return gpfit_table_writer_end_row(self->table, error);
}

/* ---- ranking.jsonl ---- */

/* The grid's keys if `row` is NULL, and otherwise its labels. NULL without memory. */
static json_t *grid_texts(const sweep_plan *plan, const ranked_row *row) {
    json_t *texts = json_array();
    for (size_t i = 0; texts && i < plan->axis_count; i++) {
        const grid_axis *axis = &plan->axes[i];
        const char *text = row ? grid_alternative_of(axis, row->run)->label : axis->key;
        texts = with_item(texts, json_string(text));
    }
    return texts;
}

static gpfit_status write_ranking_line(collector *self, json_t *line, gpfit_error *error) {
    FILE *stream = self->ranking_file.stream;
    bool is_whole = line && json_write(stream, line, JSON_COMPACT);
    json_decref(line);
    fputc('\n', stream);
    return is_whole || ferror(stream) ? GPFIT_OK
                                      : fail_no_memory(error); /* file_commit tells of the stream */
}

static gpfit_status write_headers(collector *self, gpfit_error *error) {
    gpfit_status status = write_table_header(self, error);
    if (status)
        return status;
    json_t *line = json_pack("{s:s, s:I, s:I, s:o}", "rank_by", SWEEP_METRIC_NAMES[self->plan.rank_by],
                             "runs", (json_int_t)self->order.count, "groups", (json_int_t)self->group_count,
                             "keys", grid_texts(&self->plan, NULL));
    return write_ranking_line(self, line, error);
}

static gpfit_status write_row(collector *self, ranked_row *row, gpfit_error *error) {
    gpfit_status status = sweep_run_key(&row->key, &self->plan, row->run, error);
    if (status)
        return status;
    fingerprint_name name = fingerprint_format(row->key);
    if (!sweep_record_read(&row->record, &self->folder, row->key))
        return fail_with(error, GPFIT_FAILED, "run %s was removed from %s while it was being ranked",
                         name.text, self->folder.path);
    if ((status = write_table_row(self, row, error)))
        return status;
    json_t *line = json_pack("{s:s, s:I, s:I, s:o, s:o}", "run", name.text, "group", (json_int_t)row->group,
                             "rank", (json_int_t)row->rank, "labels", grid_texts(&self->plan, row), "result",
                             sweep_record_to_json(&row->record));
    return write_ranking_line(self, line, error);
}

static gpfit_status write_rows(collector *self, gpfit_error *error) {
    ranked_row row = {0};
    gpfit_status status = write_headers(self, error);
    for (size_t i = 0; !status && i < self->order.count; i++) {
        order_entry entry;
        if ((status = run_order_next(&self->order, &entry, error)))
            break;
        size_t group = entry.group == FAILED_GROUP ? 0 : entry.group;
        row.rank = !group ? 0 : group == row.group ? row.rank + 1 : 1;
        row.group = group;
        row.run = entry.run;
        status = write_row(self, &row, error);
    }
    return status;
}

static gpfit_status write_files(collector *self, gpfit_error *error) {
    gpfit_status status;
    if ((status =
             file_begin(&self->table_file, sweep_folder_file(&self->folder, "results.csv").text, error)) ||
        (status = file_begin(&self->ranking_file, sweep_folder_file(&self->folder, "ranking.jsonl").text,
                             error)) ||
        (status = gpfit_table_writer_open(&self->table, self->table_file.stream, NULL, error)))
        return status;
    status = write_rows(self, error);
    gpfit_table_writer_close(self->table);
    if (status || (status = file_commit(&self->ranking_file, error)))
        return status;
    return file_commit(&self->table_file, error);
}

/* The claim comes before the first look, so a table is never replaced by one that knows less. */
static gpfit_status collect(collector *self, gpfit_error *error) {
    int claims;
    gpfit_status status = sweep_claims_open(&claims, &self->folder, error);
    if (status)
        return status;
    sweep_claim_folder(claims);
    self->counts.runs = self->counts.missing = self->plan.run_count;
    status = run_order_open(&self->order, ORDER_BLOCK, error);
    for (size_t run = 0; !status && run < self->plan.run_count; run++)
        status = gather_run(self, run, error);
    if (!status)
        status = write_files(self, error);
    file_abandon(&self->table_file);
    file_abandon(&self->ranking_file);
    run_order_release(&self->order);
    sweep_claims_close(claims);
    return status;
}

gpfit_status gpfit_sweep_collect(gpfit_sweep *sweep, const char *folder, gpfit_sweep_counts *counts,
                                 gpfit_error *error) {
    collector self = {.counts = GPFIT_INIT(gpfit_sweep_counts)};
    gpfit_status status;
    if (!(status = sweep_plan_make(&self.plan, sweep, error)) &&
        !(status = sweep_folder_open(&self.folder, folder, false, error)) &&
        !(status = collect(&self, error)) && counts)
        sized_struct_write(counts, &self.counts, sizeof self.counts);
    sweep_plan_release(&self.plan);
    return status;
}
