/* Reading the ranking.jsonl that collect.c writes, a line at a time. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/options.h"
#include "core/sweep/fingerprint.h"
#include "core/sweep/record.h"

struct gpfit_ranking {
    sweep_folder folder;
    sweep_path path;
    FILE *stream; /* stays on the same ranking if another replaces it */
    char *text;   /* getline's */
    size_t text_size, lines_read;

    json_t *header;
    const json_t *keys;
    size_t run_count, group_count;
    sweep_metric metric;

    /* The run that was read last. */
    json_t *line;
    const char **labels;
    sweep_record record;
    fingerprint_name name;
    sweep_path config_path, model_path;
};

static gpfit_status fail_damaged(const gpfit_ranking *self, gpfit_error *error) {
    return fail_at(error, ((place){.file = self->path.text, .line = self->lines_read}),
                   "the ranking is damaged; 'gpfit sweep --collect' writes it again");
}

/* Lines count from 1. NULL if it is missing or not JSON. */
static json_t *read_line(gpfit_ranking *self, size_t number) {
    if (number <= self->lines_read) {
        rewind(self->stream);
        self->lines_read = 0;
    }
    while (self->lines_read < number) {
        self->lines_read++;
        if (getline(&self->text, &self->text_size, self->stream) < 0)
            return NULL;
    }
    return json_loads(self->text, 0, NULL);
}

static bool read_count(size_t *count, const json_t *object, const char *name) {
    const json_t *value = json_object_get(object, name);
    *count = (size_t)json_integer_value(value);
    return json_is_integer(value) && *count <= SWEEP_MAX_RUNS;
}

static bool read_texts(const char **texts, const json_t *array, size_t count) {
    bool whole = json_is_array(array) && json_array_size(array) == count;
    for (size_t i = 0; whole && i < count; i++) {
        texts[i] = json_string_value(json_array_get(array, i));
        whole = texts[i] != NULL;
    }
    return whole;
}

static gpfit_status read_header(gpfit_ranking *self, gpfit_error *error) {
    self->header = read_line(self, 1);
    self->keys = json_object_get(self->header, "keys");
    self->labels = calloc(json_array_size(self->keys) + 1, sizeof *self->labels);
    if (!self->labels)
        return fail_no_memory(error);
    const char *metric = json_string_value(json_object_get(self->header, "rank_by"));
    while (metric && self->metric < METRICS && strcmp(metric, SWEEP_METRIC_NAMES[self->metric]) != 0)
        self->metric++;
    bool whole = metric && self->metric < METRICS && read_count(&self->run_count, self->header, "runs") &&
                 read_count(&self->group_count, self->header, "groups") &&
                 self->group_count <= self->run_count &&
                 read_texts(self->labels, self->keys, json_array_size(self->keys));
    return whole ? GPFIT_OK : fail_damaged(self, error);
}

static gpfit_status open_ranking(gpfit_ranking *self, const char *folder, gpfit_error *error) {
    gpfit_status status = sweep_folder_open(&self->folder, folder, false, error);
    if (status)
        return status;
    self->path = sweep_folder_file(&self->folder, "ranking.jsonl");
    self->stream = fopen(self->path.text, "re");
    if (!self->stream && errno == ENOENT)
        return fail_with(error, GPFIT_BAD_INPUT,
                         "%s has no ranking yet; 'gpfit sweep --collect' ranks the runs it holds", folder);
    if (!self->stream)
        return fail_with(error, GPFIT_BAD_INPUT, "cannot read %s: %m", self->path.text);
    return read_header(self, error);
}

gpfit_status gpfit_ranking_open(gpfit_ranking **ranking, const char *folder, gpfit_error *error) {
    *ranking = calloc(1, sizeof **ranking);
    gpfit_status status = *ranking ? open_ranking(*ranking, folder, error) : fail_no_memory(error);
    if (status) {
        gpfit_ranking_free(*ranking);
        *ranking = NULL;
    }
    return status;
}

void gpfit_ranking_free(gpfit_ranking *ranking) {
    if (!ranking)
        return;
    if (ranking->stream)
        fclose(ranking->stream);
    json_decref(ranking->header);
    json_decref(ranking->line);
    free(ranking->labels);
    free(ranking->text);
    free(ranking);
}

size_t gpfit_ranking_run_count(const gpfit_ranking *ranking) {
    return ranking->run_count;
}

size_t gpfit_ranking_group_count(const gpfit_ranking *ranking) {
    return ranking->group_count;
}

size_t gpfit_ranking_key_count(const gpfit_ranking *ranking) {
    return json_array_size(ranking->keys);
}

const char *gpfit_ranking_key(const gpfit_ranking *ranking, size_t index) {
    return json_string_value(json_array_get(ranking->keys, index));
}

const char *gpfit_ranking_metric(const gpfit_ranking *ranking) {
    return SWEEP_METRIC_NAMES[ranking->metric];
}

/* Paths are built from the key as a number, so they cannot leave the folder. */
static bool read_run(gpfit_ranking *self, gpfit_ranked_run *run) {
    const char *name = json_string_value(json_object_get(self->line, "run"));
    if (!name || !read_count(&run->group, self->line, "group") || run->group > self->group_count ||
        !read_count(&run->rank, self->line, "rank") ||
        !read_texts(self->labels, json_object_get(self->line, "labels"), json_array_size(self->keys)) ||
        !sweep_record_from_json(&self->record, json_object_get(self->line, "result")))
        return false;
    uint64_t key = strtoull(name, NULL, 16);
    self->name = fingerprint_format(key);
    self->config_path = sweep_run_file(&self->folder, key, "config.yaml");
    self->model_path = sweep_run_file(&self->folder, key, "model.json");
    return !strcmp(self->name.text, name);
}

gpfit_status gpfit_ranking_read(gpfit_ranking *ranking, size_t index, gpfit_ranked_run *run,
                                gpfit_error *error) {
    if (index >= ranking->run_count)
        return fail_with(error, GPFIT_BAD_INPUT, "there is no run %zu among %zu", index, ranking->run_count);
    json_decref(ranking->line);
    ranking->line = read_line(ranking, index + 2);
    gpfit_ranked_run found = GPFIT_INIT(gpfit_ranked_run);
    if (!read_run(ranking, &found))
        return fail_damaged(ranking, error);
    const sweep_record *record = &ranking->record;
    found.run = ranking->name.text;
    found.labels = ranking->labels;
    found.status = record->failed ? GPFIT_RUN_FAILED : GPFIT_RUN_OK;
    found.rows = record->rows;
    found.score = record->metrics[ranking->metric];
    found.log_marginal_likelihood = record->metrics[METRIC_LIKELIHOOD];
    found.loo_rmse = record->metrics[METRIC_LOO_RMSE];
    found.loo_nlpd = record->metrics[METRIC_LOO_NLPD];
    found.cv_rmse = record->metrics[METRIC_CV_RMSE];
    found.cv_nlpd = record->metrics[METRIC_CV_NLPD];
    found.seconds = record->seconds;
    found.message = record->message;
    found.config_path = ranking->config_path.text;
    found.model_path = record->failed ? NULL : ranking->model_path.text;
    sized_struct_write(run, &found, sizeof found);
    return GPFIT_OK;
}
