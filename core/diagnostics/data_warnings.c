/* Warnings about the training rows, whatever the fit made of them. */
#include <gsl/gsl_cdf.h>
#include <gsl/gsl_sort_double.h>
#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <stdlib.h>

#include "core/base/text.h"
#include "core/diagnostics/diagnostics.h"

enum { LEAST_ROWS = 10, LEAST_TIES = 5, LEAST_MISSING = 5 };

static const double FALSE_ALARMS = 1e-3; /* the chance of blaming any input for targets missing at random */

static const double UNEQUAL_SPANS = 1.5;
static const double CLEARLY_SIMPLER = 0.02; /* in the share of the variance that is explained */

static bool are_distinct_integers(const double *sorted, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (sorted[i] != floor(sorted[i]) || (i > 0 && sorted[i] == sorted[i - 1]))
            return false;
    return true;
}

/* A label for each row; or distinct whole numbers, which the table's rows use up, and which are no years. */
static bool looks_like_row_number(const encoder_raw *raw, const double *sorted, size_t count,
                                  size_t table_rows) {
    if (count < LEAST_ROWS || raw->setting >= 0 || raw->is_date || !are_distinct_integers(sorted, count))
        return false;
    double first = sorted[0], last = sorted[count - 1];
    bool years = first >= 1500 && last <= 2200;
    return raw->is_text || (first >= 0 && !years && last - first < 1.1 * (double)table_rows);
}

static void check_row_numbers(warning_list *list, const gpfit_model *model, double *scratch) {
    const encoder *coder = model->definition->encoder;
    size_t width = encoder_raw_count(coder), rows = model->definition->rows.data.rows;
    for (size_t k = 0; width > 1 && k < width; k++) { /* alone, it is the time of a series */
        const encoder_raw *raw = encoder_raw_at(coder, k);
        size_t count = sort_column(scratch, model->raw.points, rows, width, k);
        if (count < rows ||
            !looks_like_row_number(raw, scratch, count, gpfit_table_rows(gpfit_model_table(model))))
            continue;
        warning_add(list,
                    "input %s looks like a row number or identifier: unless the order of the rows matters, "
                    "leave it out with data.ignore",
                    raw->name);
        warning_calls_for(list, (finding){.kind = FINDING_ROW_NUMBER, .column = raw->name});
    }
}

static void check_close_times(warning_list *list, const gpfit_model *model) {
    const encoder *coder = model->definition->encoder;
    for (size_t k = 0; k < encoder_raw_count(coder); k++) {
        time_spacing spacing;
        list->failed |= !encoder_blurred_times(&spacing, coder, k, gpfit_model_table(model));
        if (spacing.gap > 0)
            warning_add(
                list,
                "input %s has times %.3g microseconds apart, but dates are rounded to %.2g microseconds, so "
                "their spacing is lost: write them as numbers, such as the seconds since the first",
                encoder_raw_at(coder, k)->name, 1e6 * spacing.gap, 1e6 * spacing.rounding);
    }
}

/* Positive, over two decades or more, and with half of its values at the very bottom of its range. */
static bool wants_log(const encoder_input *input, const double *sorted, size_t count) {
    if (count < LEAST_ROWS || input->as_labels || input->is_log || input->is_date)
        return false;
    double least = input->offset + input->span * sorted[0];
    double greatest = input->offset + input->span * sorted[count - 1];
    size_t top = count - 1 - count / 20; /* so that a stray cell does not pass for a long tail */
    return least > 0 && greatest >= 100 * least &&
           sorted[count / 2] - sorted[0] < 0.15 * (sorted[count - 1] - sorted[0]) &&
           sorted[count / 2] - sorted[0] < 0.3 * (sorted[top] - sorted[0]);
}

bool some_input_spans_decades(const definition *source) {
    const dataset *data = &source->rows.data;
    double *sorted = zeros_create(data->rows, 1);
    bool found = false;
    for (size_t k = 0; sorted && !found && k < data->input_count; k++)
        found = wants_log(encoder_input_at(source->encoder, k), sorted,
                          sort_column(sorted, data->inputs, data->rows, data->input_count, k));
    free(sorted);
    return found;
}

/* The share of the target's variance that a parabola in x[rows] explains. It spoils x. */
static double explained_by_parabola(double *x, const dataset *data) {
    size_t rows = data->rows;
    double by_line = gsl_stats_correlation(x, 1, data->target, 1, rows), mean = gsl_stats_mean(x, 1, rows),
           sd = gsl_stats_sd_with_fixed_mean(x, 1, rows, mean),
           skew = gsl_stats_skew_m_sd(x, 1, rows, mean, sd);
    for (size_t i = 0; i < rows; i++) /* the square, less its own line */
        x[i] = (x[i] - mean) / sd * ((x[i] - mean) / sd - skew);
    return by_line * by_line + pow(gsl_stats_correlation(x, 1, data->target, 1, rows), 2);
}

/* Whether the target is clearly simpler along the input's logarithm than along the input. */
static bool follows_log(const definition *source, size_t input, double *scratch) {
    const dataset *data = &source->rows.data;
    const encoder_input *read = encoder_input_at(source->encoder, input);
    double explained[2];
    for (int is_log = 0; is_log < 2; is_log++) {
        for (size_t i = 0; i < data->rows; i++) {
            double x = data->inputs[i * data->input_count + input];
            scratch[i] = is_log ? log(read->offset + read->span * x) : x;
        }
        explained[is_log] = explained_by_parabola(scratch, data);
    }
    return explained[1] > explained[0] + CLEARLY_SIMPLER;
}

static void check_spreads(warning_list *list, const definition *source, double *scratch) {
    size_t width = encoder_input_count(source->encoder), rows = source->rows.data.rows;
    name_list constant = {.most_shown = COLUMNS_SHOWN}, skewed = constant;
    double knees[COLUMNS_SHOWN] = {0};
    for (size_t k = 0; rows > 1 && k < width; k++) {
        const encoder_input *input = encoder_input_at(source->encoder, k);
        sort_column(scratch, source->rows.inputs, rows, width, k);
        if (input->place_axis || (int)k == encoder_output_input(source->encoder))
            continue;
        if (scratch[0] == scratch[rows - 1])
            name_list_add(&constant, input->name);
        if (scratch[0] == scratch[rows - 1] || !wants_log(input, scratch, rows) ||
            !follows_log(source, k, scratch))
            continue;
        if (skewed.count < COLUMNS_SHOWN)
            knees[skewed.count] = input->least;
        name_list_add(&skewed, input->name);
    }
    warning_add_names(list, &constant, "is constant, so its effect is unknown: vary it, or leave it out",
                      "are constant, so their effects are unknown: vary them, or leave them out");
    if (skewed.count == 0)
        return;
    warning_add_names(list, &skewed, "spans decades, with most values near the low end",
                      "span decades, with most values near the low end");
    warning_calls_for(list, (finding){.kind = FINDING_SCALE});
    for (size_t i = 0; i < skewed.count && i < COLUMNS_SHOWN; i++) {
        char entry[200];
        snprintf(entry, sizeof entry, "%s%.*s: %.3g", i ? ", " : ": set data.log: {",
                 text_cut(skewed.names[i], 100), skewed.names[i], knees[i]);
        warning_append(list, entry);
    }
    warning_append(list, "} to model the logarithm, from that value up");
}

/* One lengthscale is a share of each input's own span, so it is not one distance. */
static void check_isotropy(warning_list *list, const definition *source) {
    for (const definition_node *at = source->nodes; at < source->nodes + source->node_count; at++) {
        const kernel_node *node = at->node;
        if (node->kind != NODE_LEAF || (node->ard && !node->rotates) || node->leaf->role != ROLE_DISTANCE)
            continue;
        const encoder_input *narrow = NULL, *wide = NULL;
        bool share_units = source->spec.setting_count == 0; /* as coordinates may */
        for (size_t k = 0; k < node->input_count; k++) {
            const encoder_input *input = encoder_input_at(source->encoder, node->inputs[k]);
            share_units &= !input->is_log && !input->is_date;
            if (input->greatest == input->least)
                continue;
            narrow = !narrow || input->span < narrow->span ? input : narrow;
            wide = !wide || input->span > wide->span ? input : wide;
        }
        if (!share_units || !wide || wide->span < UNEQUAL_SPANS * narrow->span)
            continue;
        if (node->rotates)
            warning_add(
                list,
                "%s turns its axes after each input is normalized by its own span, which is %.4g for %s and "
                "%.4g for %s: "
                "if they share a unit, list them in data.coordinates, and the angle will be the one on a map",
                at->name, wide->span, wide->name, narrow->span, narrow->name);
        else
            warning_add(list,
                        "%s has ard: false but is not isotropic: %s spans %.4g and %s %.4g, and each is "
                        "normalized by its own span, so the lengthscale is %.3g times as long in %s; if they "
                        "share a unit, list them in data.coordinates or set data.normalize: false, and "
                        "otherwise ard: true",
                        at->name, wide->name, wide->span, narrow->name, narrow->span,
                        wide->span / narrow->span, wide->name);
    }
}

/* Every output would follow one function, in its own units. */
static void check_outputs_differ(warning_list *list, const definition *source) {
    bool is_read = encoder_output_count(source->encoder) == 1;
    for (const definition_node *at = source->nodes; at < source->nodes + source->node_count; at++)
        for (size_t k = 0; k < at->node->input_count; k++)
            is_read |= at->node->inputs[k] == encoder_output_input(source->encoder);
    if (!is_read)
        warning_add(list,
                    "the kernel does not read " OUTPUT_NAME
                    ", so it takes %s to be one function: multiply it by "
                    "{coregion: " OUTPUT_NAME "} to learn how they are related",
                    source->spec.target.text);
}

target_kind target_kind_of(const definition *source, size_t output) {
    double first = NAN, other = NAN;
    bool two = true, whole = true;
    for (size_t i = 0; i < source->rows.data.rows; i++) {
        double y = source->rows.own_target[i];
        if (encoded_output(&source->rows, i) != output)
            continue;
        first = isnan(first) ? y : first;
        other = isnan(other) && y != first ? y : other;
        two &= y == first || y == other;
        whole &= y >= 0 && y == floor(y);
    }
    return two ? TARGET_TWO_VALUES : whole ? TARGET_COUNTS : TARGET_CONTINUOUS;
}

bool target_could_be_log(const definition *source, size_t output) {
    double least = NAN, greatest = NAN;
    for (size_t i = 0; i < source->rows.data.rows; i++) {
        double y = encoded_output(&source->rows, i) == output ? source->rows.own_target[i] : NAN;
        least = fmin(least, y);
        greatest = fmax(greatest, y);
    }
    return !encoder_target_at(source->encoder, output)->scale.kind && least > 0 && greatest > 2 * least;
}

static size_t count_equal(const double *values, size_t count, double value) {
    size_t equal = 0;
    for (size_t i = 0; i < count; i++)
        equal += values[i] == value;
    return equal;
}

static void check_ties(warning_list *list, const definition *source, size_t output, const double *values,
                       double *sorted) {
    size_t rows = sort_column(sorted, values, source->rows.data.rows, 1, 0);
    const char *target = encoder_target_at(source->encoder, output)->name;
    if (rows > 1 && sorted[0] == sorted[rows - 1]) {
        char number[32];
        snprintf(number, sizeof number, "%g", sorted[0]);
        const char *label =
            encoder_class(source->encoder, output, (size_t)fmin(fabs(sorted[0]), MOST_CLASSES));
        warning_add(list, "target %s is %s in every row, so there is nothing to learn: check data.target",
                    target, label ? label : number);
        return;
    }
    if (family_is_discrete(source->spec.likelihood))
        return;
    target_kind kind = target_kind_of(source, output);
    if (kind == TARGET_TWO_VALUES && rows >= LEAST_ROWS)
        warning_add(list,
                    "target %s has only two values, %g and %g, which Gaussian noise does not describe: set "
                    "likelihood: %s, and %s_mean will be a probability",
                    target, sorted[0], sorted[rows - 1], family_for(SUPPORT_CLASSES, 2)->name, target);
    for (int end = 0; kind != TARGET_TWO_VALUES && end < 2; end++) {
        double extreme = sorted[end ? rows - 1 : 0];
        size_t ties = count_equal(sorted, rows, extreme);
        /* Counts and ratings tie everywhere, and counts most of all at their least. */
        size_t beside = count_equal(sorted, rows, sorted[end ? rows - 1 - ties : ties]);
        bool is_natural = ties < 4 * beside || (kind == TARGET_COUNTS && !end && extreme <= 1);
        if (ties >= LEAST_TIES && 10 * ties >= rows && !is_natural)
            warning_add(
                list,
                "target %s has %zu ties, of %zu rows, at its %s value, %g: if that is a cap or a code for "
                "failure, a smooth model will blur it, so leave those rows out or model them apart",
                target, ties, rows, end ? "greatest" : "least", extreme);
    }
}

/* One input over the rows that have a target or lack one, sorted, with 1 in `missing` for the latter. */
typedef struct {
    double *values, *missing;
    size_t count;
} missing_sample;

/* The largest of some z scores, for the sum of a score over the rows that lack a target, against chance. */
typedef struct {
    double z, value;
    size_t tests;
} missing_evidence;

static double score_z(double sum, double mean, double variance, double missing, double count) {
    double spread = missing * (count - missing) / (count - 1) * variance;
    return spread > 0 ? (sum - missing * mean) / sqrt(spread) : 0;
}

/* Numbers are scored by their rank (Mann and Whitney's test), and each label by its presence. */
static missing_evidence weigh_missing(const missing_sample *sample, bool is_text) {
    double count = (double)sample->count, missing = 0, rank_sum = 0, rank_squares = 0;
    for (size_t i = 0; i < sample->count; i++)
        missing += sample->missing[i];
    missing_evidence strongest = {0};
    for (size_t first = 0, end = 0; first < sample->count; first = end) {
        double tied_missing = 0;
        for (; end < sample->count && sample->values[end] == sample->values[first]; end++)
            tied_missing += sample->missing[end];
        double tied = (double)(end - first), share = tied / count, rank = ((double)(first + end) - count) / 2;
        rank_sum += tied_missing * rank;
        rank_squares += share * rank * rank;
        double z = score_z(tied_missing, share, share * (1 - share), missing, count);
        strongest.tests++;
        if (tied_missing >= LEAST_MISSING && z > strongest.z) {
            strongest.z = z;
            strongest.value = sample->values[first];
        }
    }
    return is_text ? strongest : (missing_evidence){score_z(rank_sum, 0, rank_squares, missing, count), 0, 1};
}

typedef struct {
    size_t count, missing;
    size_t *rows;
    double *lacks_target, *points; /* [count]; [count][raw inputs] */
    missing_sample sample;
} missing_rows;

static void blame_input(warning_list *list, missing_rows *gaps, const encoder *coder, size_t k) {
    size_t width = encoder_raw_count(coder);
    missing_sample *sample = &gaps->sample;
    sample->count = 0;
    for (size_t i = 0; i < gaps->count; i++) {
        sample->values[sample->count] = gaps->points[i * width + k];
        sample->missing[sample->count] = gaps->lacks_target[i];
        sample->count += !isnan(gaps->points[i * width + k]);
    }
    if (sample->count < LEAST_ROWS)
        return;
    gsl_sort2(sample->values, 1, sample->missing, 1, sample->count);
    const encoder_raw *raw = encoder_raw_at(coder, k);
    missing_evidence evidence = weigh_missing(sample, raw->is_text);
    if (fabs(evidence.z) < gsl_cdf_ugaussian_Qinv(FALSE_ALARMS / (double)(2 * width * evidence.tests)))
        return;
    const char *where = evidence.z > 0 ? "large" : "small";
    if (raw->is_text)
        where = evidence.value >= 0 && evidence.value < (double)raw->label_count
                    ? raw->labels[(size_t)evidence.value]
                    : "a label that no other row has";
    warning_add(
        list,
        "target %s is missing in %zu rows, most often where %s is %s: the rows that remain are a biased "
        "sample there, so fill in a pessimistic value with a fill feature, or distrust those predictions",
        encoder_target_at(coder, 0)->name, gaps->missing, raw->name, where);
}

static gpfit_status choose_rows(missing_rows *gaps, const encoder *coder, const gpfit_table *table) {
    size_t rows = gpfit_table_rows(table);
    row_state *states = calloc(rows, sizeof *states);
    gaps->rows = calloc(rows, sizeof *gaps->rows);
    gaps->lacks_target = zeros_create(3, rows);
    gpfit_status status = states && gaps->rows && gaps->lacks_target
                              ? encoder_row_states(coder, table, states, NULL)
                              : GPFIT_NO_MEMORY;
    for (size_t i = 0; !status && i < rows; i++) {
        bool lacks = states[i] == ROW_NO_TARGET || states[i] == ROW_FAILED;
        gaps->rows[gaps->count] = i;
        gaps->lacks_target[gaps->count] = lacks;
        gaps->count += lacks || states[i] == ROW_USABLE;
        gaps->missing += lacks;
    }
    if (!status)
        gaps->sample = (missing_sample){gaps->lacks_target + rows, gaps->lacks_target + 2 * rows, 0};
    free(states);
    return status;
}

static void check_missing_targets(warning_list *list, const encoder *coder, const gpfit_table *table) {
    missing_rows gaps = {0};
    gpfit_status status = choose_rows(&gaps, coder, table);
    if (!status && gaps.missing >= LEAST_MISSING) {
        gaps.points = zeros_create(gaps.count, encoder_raw_count(coder));
        status = gaps.points ? encoder_read_points(gaps.points, coder, table, gaps.rows, gaps.count, NULL)
                             : GPFIT_NO_MEMORY;
        for (size_t k = 0; !status && k < encoder_raw_count(coder); k++)
            blame_input(list, &gaps, coder, k);
    }
    list->failed |= status == GPFIT_NO_MEMORY; /* a bad cell in a row that is left out is no concern */
    free(gaps.rows);
    free(gaps.lacks_target);
    free(gaps.points);
}

bool warn_about_data(warning_list *list, const gpfit_model *model) {
    const definition *source = model->definition;
    size_t rows = source->rows.data.rows, outputs = encoder_output_count(source->encoder);
    double *scratch = zeros_create(rows, 1 + outputs);
    if (!scratch) {
        list->failed = true;
        return false;
    }
    double *values = scratch + rows; /* [outputs][rows] */
    for (size_t i = 0; i < outputs * rows; i++)
        values[i] =
            encoded_output(&source->rows, i % rows) == i / rows ? source->rows.own_target[i % rows] : NAN;
    bool far_targets[MOST_OUTPUTS] = {0}, has_far_cells = false;
    for (size_t o = 0; !source->spec.likelihood->sites && o < outputs; o++)
        has_far_cells |= far_targets[o] = warn_about_far_target(list, model, o, values + o * rows);
    for (size_t k = 0; k < encoder_raw_count(source->encoder); k++)
        has_far_cells |= warn_about_far_input(list, model, k);
    check_row_numbers(list, model, scratch);
    check_close_times(list, model);
    check_spreads(list, source, scratch);
    check_isotropy(list, source);
    check_outputs_differ(list, source);
    for (size_t o = 0; o < outputs; o++)
        if (!far_targets[o])
            check_ties(list, source, o, values + o * rows, scratch);
    free(scratch);
    if (outputs == 1 &&
        gpfit_table_rows(gpfit_model_table(model)) > rows) /* several are meant to have gaps */
        check_missing_targets(list, source->encoder, gpfit_model_table(model));
    return has_far_cells;
}
