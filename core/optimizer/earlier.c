/* Reading the logs of related studies. Each is told to a stand-in for the optimizer, and ranked there. */
#include <gsl/gsl_sort_double.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/text.h"
#include "core/config/values.h"
#include "core/optimizer/curves.h"

enum { MOST_MODELLED_ROWS = 240 }; /* of all the studies together */

static bool is_named_in_config(const optimizer_spec *spec, const char *name) {
    const search_space *space = &spec->space;
    bool is_found = (space->cost && names_match(space->cost, name)) ||
                    (space->fidelity.column && names_match(space->fidelity.column, name));
    for (size_t i = 0; i < space->setting_count; i++)
        is_found |= names_match(space->settings[i].name, name);
    for (size_t i = 0; i < space->constraint_count; i++)
        is_found |= names_match(space->constraints[i].column, name);
    return is_found;
}

/* A config that names no column of results, as from Python, takes a log's only other column of numbers. */
static void find_results(optimizer_spec *spec, const gpfit_table *table) {
    size_t others = 0, found = 0;
    if (spec->data->target.text || spec->space.goals->column ||
        gpfit_table_find(table, spec->goals->column, &found, NULL) == GPFIT_OK)
        return;
    for (size_t column = 0; column < gpfit_table_columns(table); column++) {
        if (gpfit_table_column_kind(table, column) == GPFIT_COLUMN_NUMBER &&
            !is_named_in_config(spec, gpfit_table_column_name(table, column))) {
            others++;
            found = column;
        }
    }
    if (others == 1)
        spec->goals->column = gpfit_table_column_name(table, found);
}

static gpfit_status check_columns(const gpfit_optimizer *study, const gpfit_table *table, place where,
                                  gpfit_error *error) {
    const optimizer_spec *spec = &study->spec;
    size_t shared = 0, column;
    for (size_t i = 0; i < spec->space.setting_count; i++)
        shared += gpfit_table_find(table, spec->space.settings[i].name, &column, NULL) == GPFIT_OK;
    if (shared == 0)
        return fail_at(error, where,
                       "the earlier study %s has a column for none of the settings, such as '%s'",
                       gpfit_table_name(table), spec->space.settings->name);
    for (const optimizer_goal *goal = spec->goals; goal < spec->goals + spec->space.goal_count; goal++)
        if (!goal->known && !spec_is_feature(spec, goal->column) &&
            gpfit_table_find(table, goal->column, &column, NULL) != GPFIT_OK)
            return fail_at(error, where, "the earlier study %s has no column '%s' of results; name it as %s",
                           gpfit_table_name(table), goal->column,
                           spec->space.goals->column ? "goal does" : "data.target does");
    return GPFIT_OK;
}

/* A study need not have measured the constraints. */
static bool may_win(const optimizer_spec *spec, const trial_record *trial) {
    for (size_t i = 0; i < spec->space.constraint_count; i++)
        if (!spec->sources[i].known && (trial->constraints[i] < spec->space.constraints[i].min ||
                                        trial->constraints[i] > spec->space.constraints[i].max))
            return false;
    return !isnan(trial->score);
}

static void keep_winner(earlier_rows *kept, const gpfit_optimizer *study) {
    const trial_record *winner = NULL;
    for (const trial_record *trial = study->trials; trial < study->trials + study->trial_count; trial++)
        if (may_win(&study->spec, trial) &&
            (!winner || (trial->state == winner->state ? trial->score < winner->score
                                                       : trial->state == GPFIT_TRIAL_DONE)))
            winner = trial;
    size_t width = study->spec.space.setting_count;
    if (winner)
        memcpy(kept->winners + kept->winner_count++ * width, winner->point, width * sizeof(double));
}

/* At most `share` rows, which grow sparser down the ranks. False without memory. */
static bool keep_sample(earlier_rows *kept, const gpfit_optimizer *study, size_t share) {
    size_t width = study->spec.space.setting_count, count = 0;
    size_t *order = calloc(study->trial_count + 1, sizeof *order);
    double *scores = zeros_create(1, study->trial_count);
    bool is_made = order && scores;
    for (size_t t = 0; is_made && t < study->trial_count; t++) {
        scores[t] = fmin(study->trials[t].score, INFINITY);
        count += isfinite(scores[t]);
    }
    if (count > 0)
        gsl_sort_index(order, scores, 1, study->trial_count);
    for (size_t k = 0; k < share && k < count; k++) {
        size_t skipped =
            count > share ? (size_t)((double)(count - share) * pow((double)k / (double)share, 2)) : 0;
        const trial_record *trial = &study->trials[order[k + skipped]];
        memcpy(kept->points + kept->count * width, trial->point, width * sizeof(double));
        kept->scores[kept->count++] = trial->score;
    }
    free(order);
    free(scores);
    return is_made;
}

static gpfit_status read_study(gpfit_optimizer *self, const doc_node *file, size_t share,
                               gpfit_error *error) {
    const char *path = NULL;
    gpfit_table *table = NULL;
    gpfit_status status = doc_text(&path, file, "each of optimizer.earlier", error);
    if (status != GPFIT_OK || !path)
        return status;
    if (!(path = config_resolve_path(&self->spec.memory, self->spec.config, path)))
        return fail_no_memory(error);
    gpfit_optimizer study = {.spec = self->spec, .options = self->options};
    data_spec data = *self->spec.data;
    data.empty_inputs = EMPTY_INPUTS_FILL;
    data.format = (gpfit_table_format){.size = sizeof data.format}; /* the config's is that of its own log */
    memcpy(data.format.encoding, self->spec.data->format.encoding, sizeof data.format.encoding);
    study.spec.data = &data;
    for (size_t g = 0; g < study.spec.space.goal_count; g++)
        study.spec.goals[g].is_log = false;
    constraint_source *sources = calloc(study.spec.space.constraint_count + 1, sizeof *sources);
    for (size_t i = 0; sources && i < study.spec.space.constraint_count; i++)
        sources[i] = (constraint_source){.known = self->spec.sources[i].known};
    study.spec.sources = sources;
    status = sources ? trials_open_log(&table, &study.spec, path, error) : fail_no_memory(error);
    if (status == GPFIT_OK)
        find_results(&study.spec, table);
    if (status == GPFIT_OK && (status = check_columns(&study, table, file->where, error)) == GPFIT_OK &&
        (status = trials_read_table(&study, table, true, error)) == GPFIT_OK) {
        size_t before = self->spec.earlier.count;
        curves_score(&study);
        keep_winner(&self->spec.earlier, &study);
        status = keep_sample(&self->spec.earlier, &study, share) ? GPFIT_OK : fail_no_memory(error);
        if (self->spec.earlier.count == before)
            options_note(&self->options, "%s: this earlier study has no results", path);
    }
    trials_truncate(&study, 0);
    free(study.trials);
    free(sources);
    gpfit_table_free(table);
    return status;
}

gpfit_status optimizer_read_earlier(gpfit_optimizer *self, gpfit_error *error) {
    optimizer_spec *spec = &self->spec;
    size_t studies = doc_length(spec->earlier_files), row = spec->space.setting_count * sizeof(double);
    if (studies == 0)
        return GPFIT_OK;
    size_t share = (MOST_MODELLED_ROWS + studies - 1) / studies;
    spec->earlier = (earlier_rows){.points = arena_allocate(&spec->memory, studies * share, row),
                                   .scores = arena_allocate(&spec->memory, studies * share, sizeof(double)),
                                   .winners = arena_allocate(&spec->memory, studies, row)};
    gpfit_status status = spec->earlier.points && spec->earlier.scores && spec->earlier.winners
                              ? GPFIT_OK
                              : fail_no_memory(error);
    for (size_t k = 0; status == GPFIT_OK && k < studies; k++)
        status = read_study(self, doc_at(spec->earlier_files, k), share, error);
    return status;
}
