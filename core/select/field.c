/* Which recipes are tried, and in what order. Cheap ones settle the scale, and dear ones follow on that
 * alone. */
#include "core/select/field.h"
#include <math.h>

enum { LEAST_ROWS = 10, MOST_OUTPUTS_APART = 24 };
static const double CLEAR_LEAD = 3;                                    /* nats */
static const double EXACT = 0.1, CLEARLY_LOWER = 0.8, NO_NOISE = 1e-5; /* the last, of the variance */

/* Related outputs stay in step only if all those that are skewed change their scale. */
static bool has_scale(const outline *table, transform_kind scale) {
    bool some = false, all = true;
    for (size_t o = 0; o < table->outputs; o++) {
        bool has = recipe_scale(&(recipe){.scale = scale}, table, o).kind == scale;
        some |= has;
        all &= has || !table->targets[o].is_skewed;
    }
    return some && all;
}

static void enter_with_zeros_apart(contest *self, recipe plan) {
    plan.zeros = ZEROS_APART;
    if (self->table->outputs == 1 && self->table->targets->steep.kind)
        contest_enter(self, plan);
}

static void enter_on_each_scale(contest *self, recipe plan) {
    enter_with_zeros_apart(self, plan);
    for (plan.scale = TRANSFORM_NONE; plan.scale < TRANSFORM_KINDS; plan.scale++)
        if (has_scale(self->table, plan.scale))
            contest_enter(self, plan);
}

/* Lines and the constant have fixed values, which are in normalized units. */
static unsigned general_terms(const outline *table) {
    return table->start->spec.keep_input_units || table->start->spec.keep_target_units
               ? TERM_ROUGH
               : TERM_ROUGH | TERM_LINES;
}

/* On the leader's scale. */
static bool enter_terms(contest *self, unsigned terms, bool logs_inputs) {
    recipe plan = {.terms = terms, .logs_inputs = logs_inputs};
    if (self->count > 0) {
        plan.scale = self->entries->plan.scale;
        plan.zeros = self->entries->plan.zeros;
    }
    return contest_enter(self, plan);
}

/* Over the target's deviation. */
static double relative_error(gpfit_model *model) {
    gpfit_leave_one_out scores = GPFIT_INIT(gpfit_leave_one_out);
    gpfit_output output = GPFIT_INIT(gpfit_output);
    gpfit_model_output(model, 0, &output);
    return gpfit_model_leave_one_out(model, &scores, NULL) ? NAN : scores.rmse / output.deviation;
}

static bool has_no_noise(const gpfit_model *model) {
    const parameter *noise = &model->definition->parameters.items[model->definition->parameters.noise];
    return !noise->is_absent &&
           model->fit.values[model->definition->parameters.noise] < NO_NOISE * noise->natural;
}

/* A simulation has no noise whose shape a transform could suit, and the score then rewards errors that are
 * small in proportion. So there another scale must clearly lower the errors themselves. */
static void favour_plain_if_exact(contest *self) {
    contest_entry *plain = self->entries, *end = plain + self->count;
    while (plain < end && (plain->plan.terms != TERM_SMOOTH || plain->plan.scale || plain->plan.zeros ||
                           plain->plan.logs_inputs))
        plain++;
    if (plain == end)
        return;
    double error = relative_error(plain->model);
    if (!(error < EXACT || has_no_noise(plain->model)) ||
        relative_error(self->entries->model) < CLEARLY_LOWER * error)
        return;
    contest_entry winner = *plain;
    *plain = *self->entries;
    *self->entries = winner;
    for (contest_entry *rival = self->entries + 1; rival < end; rival++)
        rival->score = -INFINITY;
}

static void enter_for_table(contest *self) {
    unsigned general = general_terms(self->table);
    enter_on_each_scale(self, (recipe){.terms = general, .logs_inputs = true});
    if (!self->is_sampled && general & TERM_LINES) { /* all the rows may show what a sample cannot */
        enter_on_each_scale(self, (recipe){.terms = TERM_LINES, .logs_inputs = true});
        enter_terms(self, TERM_FLAT, false);
    }
    enter_terms(self, general, false);
    /* A rough kernel cannot tell which scale an exact, smooth function is simplest on. */
    bool is_smooth = enter_terms(self, TERM_SMOOTH, true) &&
                     (self->count < 2 || self->entries[0].score > self->entries[1].score + CLEAR_LEAD);
    is_smooth |= self->count > 0 && has_no_noise(self->entries->model);
    if (is_smooth || self->is_sampled)
        contest_enter(self, (recipe){.terms = TERM_SMOOTH});
    if (is_smooth)
        favour_plain_if_exact(self);
}

static void enter_for_outputs(contest *self) {
    contest_enter(self, (recipe){.terms = TERM_SMOOTH});
    if (self->table->outputs <= MOST_OUTPUTS_APART)
        contest_enter(self, (recipe){.terms = TERM_APART});
    recipe plan = {.terms = self->count ? self->entries->plan.terms : TERM_SMOOTH, .logs_inputs = true};
    plan.scale = has_scale(self->table, TRANSFORM_LOG) ? TRANSFORM_LOG : TRANSFORM_NONE;
    contest_enter(self, plan);
}

/* Each also gets the seasons. A list ends with 0. */
static const unsigned SERIES_OF_AMOUNTS[] = {TERM_LEVEL, TERM_SLOPE | TERM_LEVEL,
                                             TERM_TREND | TERM_BEND | TERM_LEVEL,
                                             TERM_TREND | TERM_DRIFT | TERM_SWINGS, 0};
/* Under a log link a trend that bends would have a variance that grows too fast beyond the rows. */
static const unsigned SERIES_OF_COUNTS[] = {TERM_LEVEL, TERM_SWINGS, TERM_DRIFT, TERM_TREND | TERM_SWINGS, 0};

/* The cycle that the plain model finds, which stands for the seasons where no calendar gives any. */
static finding find_cycle(contest *self) {
    const warning_list *found = self->count ? contest_findings(self, self->entries) : NULL;
    for (size_t i = 0; found && i < found->count; i++)
        if (found->findings[i].kind == FINDING_CYCLE)
            return found->findings[i];
    return (finding){0};
}

static void enter_on_series_scales(contest *self, recipe plan) {
    enter_with_zeros_apart(self, plan);
    for (plan.scale = TRANSFORM_NONE; plan.scale < TRANSFORM_KINDS; plan.scale++)
        if (has_scale(self->table, plan.scale) &&
            (plan.scale != TRANSFORM_SQRT || self->table->targets->is_skewed))
            contest_enter(self, plan);
}

/* `common` has what the shapes share. */
static void enter_shapes(contest *self, const unsigned *shapes, recipe common) {
    for (; *shapes; shapes++) {
        recipe plan = common;
        plan.terms |= *shapes;
        if (plan.zeros == ZEROS_COUNTED)
            contest_enter(self, plan);
        else
            enter_on_series_scales(self, plan);
    }
}

static void enter_for_series(contest *self) {
    const outline *table = self->table;
    bool has_covariates = table->counts[COLUMN_NUMBER] + table->counts[COLUMN_LABELS] > 0;
    bool has_log_link = table->start->spec.likelihood->link == LINK_LOG;
    unsigned covariates = has_covariates ? general_terms(table) : 0;
    if (!has_log_link)
        contest_enter(self, (recipe){.terms = TERM_SMOOTH});
    recipe common = {.terms = covariates | (table->seasons[0] ? TERM_SEASONS : 0), .logs_inputs = true};
    recipe_edit(&common, table->seasons[0] ? (finding){0} : find_cycle(self), table);
    enter_shapes(self, has_log_link ? SERIES_OF_COUNTS : SERIES_OF_AMOUNTS, common);
    common.zeros = ZEROS_COUNTED;
    if (table->may_count)
        enter_shapes(self, SERIES_OF_COUNTS, common);
    if (!table->seasons[0] && !has_log_link)
        enter_on_series_scales(self,
                               (recipe){.terms = TERM_SWINGS | TERM_WAVE | covariates, .logs_inputs = true});
    if (has_covariates)
        enter_terms(self, covariates, true);
}

static bool is_constant(const dataset *data) {
    bool same = true;
    for (size_t row = 1; row < data->rows; row++)
        same &= data->target[row] == data->target[0];
    return same;
}

/* Members treat zeros alike: probabilities of counts do not mix with densities, and any that blurred the
 * zeros would undo the rest. So the others go last, without a score. */
static void keep_leaders_kind(contest *self) {
    for (size_t i = 1, kept = 1; i < self->count; i++) {
        contest_entry entry = self->entries[i];
        if (entry.plan.zeros != self->entries->plan.zeros) {
            self->entries[i].score = -INFINITY;
            continue;
        }
        self->entries[i] = self->entries[kept];
        self->entries[kept++] = entry;
    }
}

void field_enter(contest *self) {
    const dataset *data = &self->table->start->rows.data;
    if (is_constant(data) || data->rows < LEAST_ROWS) { /* too little to choose terms by */
        enter_on_each_scale(self, (recipe){.terms = TERM_SMOOTH});
        if (self->count > 1)
            favour_plain_if_exact(self);
        return;
    }
    (self->table->start->spec.outputs.count ? enter_for_outputs
     : self->table->time                    ? enter_for_series
                                            : enter_for_table)(self);
    if (self->count == 0)
        contest_enter(self, (recipe){.terms = TERM_SMOOTH});
    contest_follow_findings(self);
    keep_leaders_kind(self);
}
