/* Cells beyond a wide gap from the rest of their column: slips of the decimal point, and codes such as -999.
 * They set the column's scale, so the fit cannot be asked about them. */
#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <stdlib.h>

#include "core/diagnostics/diagnostics.h"

enum { LEAST_ROWS = 6, CONTINUOUS = 8 /* different values */, MOST_FAR_VALUES = 5 };

/* The gap that makes a cell far, in ranges of the rest. */
static const double CODE_GAP = 0.5, PLAIN_GAP = 4, SKEWED_GAP = 20;

/* 99, -999, 9999.9 and so on. */
static bool is_code(double value) {
    double size = fabs(value), power = pow(10, round(log10(size)));
    return size >= 99 && size >= power - 1 && size < power;
}

typedef struct {
    const double *values; /* [rows] with this stride; NaN for an empty cell */
    size_t stride;
    const char *name;
    bool is_log, is_target;
} column;

static double gap_between(const column *cells, double low, double high) {
    return cells->is_log ? log(high / low) : high - low;
}

/* Grows [*low, *high] of the different values from their middle, by its nearer neighbour, up to a wide gap.
 */
static void find_bulk(size_t *low, size_t *high, const column *cells, const double *distinct, size_t count) {
    size_t a = count / 2, b = a;
    while (b - a + 1 < count) {
        double below = a > 0 ? gap_between(cells, distinct[a - 1], distinct[a]) : INFINITY;
        double above = b + 1 < count ? gap_between(cells, distinct[b], distinct[b + 1]) : INFINITY;
        bool down = below < above;
        double range = gap_between(cells, distinct[a], distinct[b]), middle = distinct[(a + b) / 2];
        double tail =
            down ? gap_between(cells, distinct[a], middle) : gap_between(cells, middle, distinct[b]);
        /* A long tail, or a few levels such as 1, 10 and 100, leave wide gaps of themselves. */
        double wide = b - a + 1 < CONTINUOUS                    ? SKEWED_GAP
                      : is_code(distinct[down ? a - 1 : b + 1]) ? CODE_GAP
                      : tail > 0.7 * range                      ? SKEWED_GAP
                                                                : PLAIN_GAP;
        if (2 * (b - a + 1) > count && fmin(below, above) > wide * range)
            break;
        a -= down;
        b += !down;
    }
    *low = a;
    *high = b;
}

static bool warn_about_column(warning_list *list, const gpfit_model *model, column cells) {
    size_t rows = model->definition->rows.data.rows, count = 0, low, high;
    double *distinct = zeros_create(rows, 1);
    list->failed |= !distinct;
    size_t filled = distinct ? sort_column(distinct, cells.values, rows, cells.stride, 0) : 0;
    for (size_t i = 0; i < filled; i++)
        if (i == 0 || distinct[i] != distinct[count - 1])
            distinct[count++] = distinct[i];
    if (filled < LEAST_ROWS || count < 3) {
        free(distinct);
        return false;
    }
    find_bulk(&low, &high, &cells, distinct, count);
    double least = distinct[low], greatest = distinct[high];
    free(distinct);

    /* Many different values make a cluster. In a target, even a few may be a peak, for the residuals to
     * judge. */
    size_t far_values = count - (high - low + 1);
    if (far_values > MOST_FAR_VALUES || far_values > 1 + count / 12 ||
        (cells.is_target && (low > 1 || high + 2 < count)))
        return false;
    row_list far = {0};
    for (size_t i = 0; i < rows; i++)
        if (cells.values[i * cells.stride] < least || cells.values[i * cells.stride] > greatest)
            row_list_add(&far, i);
    if (far.count == 0 || 2 * far.count >= filled)
        return false;
    double example = cells.values[far.rows[0] * cells.stride];
    bool one = far.count == 1, log_helps = !cells.is_log && low == 0 && least > 0 && !is_code(example);
    warning_add(
        list,
        "%s %s has %s at %s (%s%s), far from its other values, which lie between %s and %s: if that is a "
        "mistake or a code for a missing value, correct or empty the cell%s%s",
        cells.is_target ? "target" : "input", cells.name, one ? "an outlier" : "outliers",
        describe_rows(model, &far).text, one ? "" : "such as ",
        describe_value(model, cells.name, example).text, describe_value(model, cells.name, least).text,
        describe_value(model, cells.name, greatest).text, one ? "" : "s",
        cells.is_target ? ", since a row with no data.target is left out"
        : model->definition->spec.empty_inputs == EMPTY_INPUTS_ERROR
            ? ", and set data.empty_inputs to drop or fill"
            : "");
    warning_calls_for(list, (finding){.kind = cells.is_target ? FINDING_WILD_ROWS : FINDING_NONE});
    if (log_helps)
        warning_append(list, cells.is_target ? "; if it is real, try data.transform: log"
                                             : "; if it is real, try data.log");
    return true;
}

bool warn_about_far_input(warning_list *list, const gpfit_model *model, size_t raw) {
    const encoder *coder = model->definition->encoder;
    const encoder_raw *input = encoder_raw_at(coder, raw);
    const raw_spread *spread = &model->raw.spreads[raw];
    /* A search gathers its trials in a small part of a setting's range. */
    bool is_in_space =
        input->setting >= 0 && spread->least >= input->least && spread->greatest <= input->greatest;
    return input->is_smooth && !input->is_text && !is_in_space &&
           warn_about_column(list, model,
                             (column){model->raw.points + raw, encoder_raw_count(coder), input->name,
                                      input->is_log && spread->least > 0, false});
}

bool warn_about_far_target(warning_list *list, const gpfit_model *model, size_t output,
                           const double *values) {
    const encoder_target *target = encoder_target_at(model->definition->encoder, output);
    return warn_about_column(list, model,
                             (column){values, 1, target->name,
                                      target->scale.kind == TRANSFORM_LOG &&
                                          !(gsl_stats_min(model->definition->rows.own_target, 1,
                                                          model->definition->rows.data.rows) <= 0),
                                      true});
}
