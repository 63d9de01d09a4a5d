/* Every guess is a multiple of the input's range or the target's deviation, so a fit does not depend
 * on offsets and factors, whether or not the data are normalized. docs/config.md lists them. */
#include "core/definition/guess.h"

#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/definition/source.h"
#include "core/inference/observation.h"

enum { SIBLINGS_COMPARED = 8, BACKFITTING_SWEEPS = 30 };

static const double BOUND_RATIO = 1e6;
static const double UNIFORM_DEVIATION = 0.28867513459481287; /* of [0, 1] */

static void survey_input(input_survey *survey, const definition *owner, const dataset *data, size_t input) {
    const encoder_input *column = encoder_input_at(owner->encoder, input);
    size_t width = encoder_input_count(owner->encoder);
    double range = column->range / column->span, origin = (column->least - column->offset) / column->span;
    double mean = 0, squares = 0; /* of (x - origin) / range, which cannot overflow */
    for (size_t row = 0; row < data->rows; row++) {
        double x = (data->inputs[row * width + input] - origin) / range, step = x - mean;
        mean += step / (double)(row + 1);
        squares += step * (x - mean);
    }
    double deviation = squares > 0 ? sqrt(squares / (double)data->rows) : UNIFORM_DEVIATION;
    /* A search's trials gather around its optimum, which says nothing about the function's scale. */
    survey->deviation = range * (owner->space.setting_count ? UNIFORM_DEVIATION : deviation);
    survey->root_mean_square = hypot(origin + range * mean, survey->deviation);
}

/* The log odds or log rate of a group's rows together, with half an event added to keep it finite. */
static double pooled_link(const observation_layout *layout, dataset data, size_t group) {
    double events = 0.5, exposure = 0;
    data.function = layout->splits.classes ? group : 0;
    for (size_t row = 0; row < data.rows; row++) {
        if (observation_group(layout, &data, row) != group)
            continue;
        family_row seen = observation_outcome(layout, &data, row);
        events += seen.y * seen.trials;
        exposure += layout->has_exposure
                        ? exp(layout->exposure_offset +
                              layout->exposure_span * data.inputs[row * data.input_count + layout->exposure])
                        : seen.trials;
    }
    return log(events / (layout->likelihood->link == LINK_LOGIT ? exposure + 1 - events : exposure));
}

/* Wild rows inflate the deviation until the function lies below every floor. scratch[rows] */
static void discount_wild_rows(data_survey *survey, double *scratch) {
    const dataset *data = survey->data;
    double deviation = 3 * gsl_stats_mad(data->target, 1, data->rows, scratch);
    if (deviation > 1e-12 * survey->target_deviation && deviation < survey->target_deviation) {
        survey->target_deviation = deviation;
        survey->target_mean =
            gsl_stats_median(memcpy(scratch, data->target, data->rows * sizeof *scratch), 1, data->rows);
    }
}

static void remove_slope(double *residual, const dataset *data, size_t input) {
    const double *x = data->inputs + input;
    size_t width = data->input_count, rows = data->rows;
    double centre = gsl_stats_mean(x, width, rows),
           slope = gsl_stats_covariance(x, width, residual, 1, rows) / gsl_stats_variance(x, width, rows);
    for (size_t row = 0; isfinite(slope) && row < rows; row++)
        residual[row] -= slope * (x[row * width] - centre);
}

/* tallies[rows][2] */
static void remove_levels(double *residual, double *tallies, const dataset *data, size_t input) {
    memset(tallies, 0, 2 * data->rows * sizeof *tallies);
    for (int pass = 0; pass < 2; pass++)
        for (size_t row = 0; row < data->rows; row++) {
            double *own = tallies + 2 * ((size_t)data->inputs[row * data->input_count + input] % data->rows);
            if (pass)
                residual[row] -= own[0];
            else
                own[0] += (residual[row] - own[0]) / ++own[1];
        }
}

/* So do a steep trend and levels that lie far apart. scratch[3 rows] */
static void discount_mean(data_survey *survey, double *scratch) {
    const parameter_set *set = &survey->owner->parameters;
    const observation_layout *layout = &set->observation;
    const dataset *data = survey->data;
    double *residual = memcpy(scratch, data->target, data->rows * sizeof *scratch);
    for (int sweep = 0; sweep < BACKFITTING_SWEEPS; sweep++) {
        if (layout->label_means.count)
            remove_levels(residual, residual + data->rows, data,
                          (size_t)set->items[layout->label_means.first].input);
        for (size_t i = 0; i < layout->slopes.count; i++)
            remove_slope(residual, data, (size_t)set->items[layout->slopes.first + i].input);
    }
    double ratio = 3 * gsl_stats_sd(residual, 1, data->rows) / survey->target_deviation;
    survey->unexplained = ratio > 1e-7 && ratio < 1 ? ratio * ratio : 1;
}

static bool survey_target(data_survey *survey) {
    const observation_layout *layout = &survey->owner->parameters.observation;
    bool has_mean = layout->label_means.count || layout->slopes.count,
         is_heavy = layout->likelihood->has_heavy_tails;
    if (survey->data->rows < 3 || family_is_discrete(layout->likelihood) || !(has_mean || is_heavy))
        return true;
    double *scratch = calloc(survey->data->rows, 3 * sizeof *scratch);
    if (!scratch)
        return false;
    if (is_heavy)
        discount_wild_rows(survey, scratch);
    if (has_mean)
        discount_mean(survey, scratch);
    free(scratch);
    return true;
}

/* A place has two dimensions, however its three axes share the spread. */
static void pool_place_axes(data_survey *survey) {
    for (size_t i = 0; i < encoder_input_count(survey->owner->encoder); i++) {
        if (encoder_input_at(survey->owner->encoder, i)->place_axis != 1)
            continue;
        const dataset *data = survey->data;
        double variance = 0, squares = 0;
        for (size_t axis = i; axis < i + PLACE_AXES; axis++) {
            variance +=
                data->rows > 1 ? gsl_stats_variance(data->inputs + axis, data->input_count, data->rows) : 0;
            squares += pow(survey->inputs[axis].root_mean_square, 2);
        }
        double deviation = variance > 0 && !survey->owner->space.setting_count ? sqrt(variance / 2)
                                                                               : survey->inputs[i].deviation;
        for (size_t axis = i; axis < i + PLACE_AXES; axis++)
            survey->inputs[axis] =
                (input_survey){.deviation = deviation, .root_mean_square = sqrt(squares / 2)};
    }
}

/* The same survey, as it would be of one output alone. */
static data_survey survey_of_output(const data_survey *survey, size_t output) {
    data_survey own = *survey;
    own.target = encoder_target_at(survey->owner->encoder, output);
    own.target_mean = (own.target->mean - own.target->centre) / own.target->spread;
    own.target_deviation = own.target->deviation / own.target->spread;
    return own;
}

bool survey_begin(data_survey *survey, const definition *owner, const dataset *data) {
    const encoder_target *target = encoder_target_at(owner->encoder, 0);
    size_t width = encoder_input_count(owner->encoder);
    *survey = (data_survey){.owner = owner,
                            .data = data,
                            .target = target,
                            .inputs = calloc(width + 1, sizeof *survey->inputs),
                            .target_mean = (target->mean - target->centre) / target->spread,
                            .target_deviation = target->deviation / target->spread,
                            .unexplained = 1,
                            .target_is_constant = true};
    if (family_is_discrete(owner->spec.likelihood))
        survey->target_mean = pooled_link(&owner->parameters.observation, *data, 0);
    for (size_t row = 1; row < data->rows; row++)
        survey->target_is_constant &= data->target[row] == data->target[0];
    for (size_t i = 0; survey->inputs && i < width; i++)
        if (!encoder_input_at(owner->encoder, i)->as_labels)
            survey_input(&survey->inputs[i], owner, data, i);
    if (survey->inputs)
        pool_place_axes(survey);
    return survey->inputs && (owner->spec.outputs.count || survey_target(survey));
}

void survey_end(data_survey *survey) {
    free(survey->inputs);
    free(survey->task_starts);
}

/* A log-normal density of value / natural that peaks at `mode`, and so costs (log(value / mode) / sigma)^2
 * / 2. */
static prior peaked_at(double mode, double sigma, double natural) {
    prior belief = prior_make(PRIOR_LOGNORMAL, log(mode / natural) + sigma * sigma, sigma);
    belief.unit = 1 / natural;
    return belief;
}

/* Where the priors of scales and lengthscales level off, as a multiple of their peaks; 0 for never. An idle
 * input wants an endless lengthscale, and a smooth function a huge scale, at a price that no number of rows
 * repays. Few rows would take that way by chance. So would an optimizer's gathered trials, and separable
 * classes. */
static double shoulder_of(const data_survey *survey) {
    const definition *owner = survey->owner;
    double rows_per_input =
        (double)survey->data->rows / fmax((double)encoder_input_count(owner->encoder), 10);
    bool levels_off = rows_per_input >= 15 && !owner->space.setting_count &&
                      !family_is_discrete(owner->parameters.observation.likelihood);
    return levels_off ? fmax(2000 / (rows_per_input * rows_per_input), 2) : 0;
}

/* `natural` is what 1 in normalized and standardized units comes to. */
static parameter_guess positive_guess(double natural, double start, double below, double above) {
    return (parameter_guess){.start = start,
                             .plausible_low = start / below,
                             .plausible_high = start * above,
                             .natural = natural,
                             .low = natural / BOUND_RATIO,
                             .high = natural * BOUND_RATIO,
                             .unit = 1,
                             .weak_prior = prior_make(PRIOR_NONE, 0, 0)};
}

static parameter_guess variance_guess(const data_survey *survey, double share, double below, double above) {
    double natural = survey->target_deviation * survey->target_deviation;
    double spread = survey->target->spread;
    parameter_guess guess = positive_guess(natural, share * natural, below, above);
    guess.low *= survey->unexplained;
    guess.unit = spread * spread;
    guess.has_units = true;
    return guess;
}

static parameter_guess guess_scale(const data_survey *survey, const parameter_source *source) {
    parameter_guess guess = source->carries_variance ? variance_guess(survey, source->share, 5, 5)
                                                     : positive_guess(1, source->share, 5, 5);
    double usual = guess.start * (source->carries_variance ? survey->unexplained : 1);
    guess.weak_prior = peaked_at(usual, 2, usual / source->share);
    guess.weak_prior.shoulder = shoulder_of(survey) * usual;
    if (guess.has_units && encoder_output_count(survey->owner->encoder) > 1) {
        guess.unit = 1;
        guess.has_units = false;
        guess.mixes_units = true;
    }
    /* A constant target would shrink every scale and stretch every lengthscale until the model was
     * certain everywhere, which such data give no reason for. */
    if (survey->target_is_constant)
        guess.low = guess.start;
    return guess;
}

static parameter_guess guess_noise(const data_survey *survey) {
    parameter_guess guess = variance_guess(survey, 0.1, 300, 3);
    double natural = survey->target_deviation * survey->target_deviation * survey->unexplained;
    guess.weak_prior = peaked_at(0.005 * natural, 2.5, natural);
    return guess;
}

static parameter_guess guess_mean(const data_survey *survey) {
    const encoder_target *target = survey->target;
    double mean = survey->target_mean, deviation = survey->target_deviation;
    prior belief = prior_make(PRIOR_NORMAL, 0, 3);
    belief.unit = 1 / deviation;
    belief.offset = -mean / deviation;
    return (parameter_guess){.start = mean,
                             .plausible_low = mean - deviation / 2,
                             .plausible_high = mean + deviation / 2,
                             .low = -INFINITY,
                             .high = INFINITY,
                             .unit = target->spread,
                             .offset = target->centre,
                             .has_units = true,
                             .weak_prior = belief};
}

static parameter_guess signed_guess(double natural, double prior_deviation) {
    prior belief = prior_make(PRIOR_NORMAL, 0, prior_deviation);
    belief.unit = 1 / natural;
    return (parameter_guess){
        .natural = natural, .low = -INFINITY, .high = INFINITY, .unit = 1, .weak_prior = belief};
}

static parameter_guess guess_slope(const data_survey *survey, const parameter *item) {
    const encoder_input *column = encoder_input_at(survey->owner->encoder, (size_t)item->input);
    parameter_guess guess = signed_guess(survey->target_deviation * column->span / column->range, 10);
    guess.unit = survey->target->spread / column->span;
    guess.has_units = true;
    return guess;
}

/* Deviations that fall with the frequency make the log variance a random walk with a limited bandwidth. */
static parameter_guess guess_variation(const data_survey *survey, size_t index) {
    size_t term = (index - survey->owner->parameters.observation.variations.first) % VARIATION_TERMS;
    parameter_guess guess = signed_guess(1, 1.5 / (double)(term + 1));
    guess.low = -20;
    guess.high = 20;
    return guess;
}

static parameter_guess guess_own(const family_parameter *own) {
    parameter_guess guess = positive_guess(1, own->start, own->below, own->above);
    guess.low = own->low;
    guess.high = own->high;
    guess.has_units = own->has_units;
    guess.weak_prior = peaked_at(own->prior_mode, own->prior_sigma, 1);
    return guess;
}

/* The inputs that a lengthscale or period serves: its own, or else all of its leaf's. */
typedef struct {
    double range, deviation, root_mean_square, span; /* geometric means */
    bool same_spans;
} served_inputs;

static served_inputs inputs_of(const data_survey *survey, const parameter *item, const kernel_node *leaf) {
    size_t count = item->input >= 0 ? 1 : leaf->input_count;
    const int *inputs = item->input >= 0 ? &item->input : leaf->inputs;
    double first_span = encoder_input_at(survey->owner->encoder, (size_t)inputs[0])->span,
           power = 1 / (double)count;
    served_inputs served = {1, 1, 1, 1, true};
    for (size_t i = 0; i < count; i++) {
        const encoder_input *column = encoder_input_at(survey->owner->encoder, (size_t)inputs[i]);
        served.range *= pow(column->range / column->span, power);
        served.deviation *= pow(survey->inputs[inputs[i]].deviation, power);
        served.root_mean_square *= pow(survey->inputs[inputs[i]].root_mean_square, power);
        served.span *= pow(column->span, power);
        served.same_spans &= column->span == first_span;
    }
    if (served.same_spans)
        served.span = first_span;
    return served;
}

static bool same_inputs(const kernel_node *a, const kernel_node *b, leaf_role role) {
    return a->leaf && a->leaf->role == role && a->input_count == b->input_count &&
           memcmp(a->inputs, b->inputs, a->input_count * sizeof *a->inputs) == 0;
}

static bool relates_tasks(const kernel_node *term) {
    for (size_t i = 0; term->kind == NODE_PRODUCT && i < term->child_count; i++)
        if (term->children[i].leaf && term->children[i].leaf->role == ROLE_TASKS)
            return true;
    return false;
}

/* Summands on the same inputs start at ever shorter lengthscales, since alike they would stay alike.
 * A factor of a periodic leaf starts long, so that it does not hide the repeats. */
static double stretch_among_siblings(const definition *owner, const definition_node *node) {
    if (node->parent < 0)
        return 1;
    const kernel_node *parent = owner->nodes[node->parent].node;
    size_t own = (size_t)(node->node - parent->children);
    double stretch = 1;
    for (size_t i = own > SIBLINGS_COMPARED ? own - SIBLINGS_COMPARED : 0;
         i < parent->child_count && i < own + SIBLINGS_COMPARED; i++) {
        if (parent->kind == NODE_PRODUCT && (same_inputs(&parent->children[i], node->node, ROLE_CYCLE) ||
                                             same_inputs(&parent->children[i], node->node, ROLE_WAVE)))
            return 4;
        if (parent->kind != NODE_PRODUCT && i < own &&
            same_inputs(&parent->children[i], node->node, ROLE_DISTANCE))
            stretch = fmax(stretch / 5, 0.01);
    }
    int above = owner->nodes[node->parent].parent;
    for (const kernel_node *term = above >= 0 && relates_tasks(parent) ? owner->nodes[above].node->children
                                                                       : parent;
         term < parent; term++)
        stretch = relates_tasks(term) ? fmax(stretch / 3, 0.01) : stretch;
    return stretch;
}

/* Distances grow with the root of the number of inputs, so lengthscales and their priors do too. */
static parameter_guess guess_distance(const data_survey *survey, const parameter *item,
                                      const definition_node *node) {
    served_inputs served = inputs_of(survey, item, node->node);
    double root = sqrt((double)(node->node->input_count - (node->node->entries != NULL)));
    parameter_guess guess;
    if (node->node->leaf->role == ROLE_TREND) {
        guess = positive_guess(served.range, root * served.root_mean_square, 3, 3);
        guess.weak_prior = peaked_at(guess.start, 2, served.range);
    } else {
        double start = root * served.deviation * stretch_among_siblings(survey->owner, node);
        guess = positive_guess(served.range, start, 2 + 18 / (root * root), 5);
        guess.weak_prior = peaked_at(0.2 * root * served.range, sqrt(3), served.range);
        guess.weak_prior.shoulder = shoulder_of(survey) * 0.2 * root * served.range;
    }
    guess.has_units = served.same_spans;
    guess.mixes_units = !served.same_spans;
    guess.unit = served.same_spans ? served.span : 1;
    return guess;
}

static parameter_guess guess_lengthscale(const data_survey *survey, const parameter *item) {
    const definition_node *node = &survey->owner->nodes[item->node];
    leaf_role role = node->node->leaf->role;
    double count = (double)node->node->input_count;
    parameter_guess guess;
    if (role == ROLE_LABELS || role == ROLE_CYCLE) {
        guess = positive_guess(1, role == ROLE_CYCLE ? sqrt(count) : count, 3, 3);
        guess.weak_prior = peaked_at(guess.start, 1.5, 1);
    } else {
        guess = guess_distance(survey, item, node);
    }
    if (survey->target_is_constant)
        guess.high = guess.start;
    return guess;
}

/* A wave that runs across the axes leaves no trace along any one of them. */
static bool guess_plane_wave(parameter_guess *guess, data_survey *survey, const parameter *item,
                             size_t turn) {
    const kernel_node *leaf = item->leaf;
    if (leaf->leaf->role != ROLE_WAVE || !leaf->ard || leaf->input_count < 2 ||
        leaf->input_count > WAVE_MOST_INPUTS)
        return true;
    if (!survey->wave_leaf || !same_inputs(survey->wave_leaf, leaf, ROLE_WAVE)) {
        survey->wave_leaf = leaf;
        if (!plane_waves_find(&survey->waves, survey->data, leaf->inputs, leaf->input_count,
                              parameters_task_input(&survey->owner->parameters)))
            return false;
    }
    size_t entry = (size_t)(item - survey->owner->parameters.items - leaf->period);
    if (turn < survey->waves.count)
        guess->start = encoder_input_at(survey->owner->encoder, (size_t)item->input)->span *
                       survey->waves.periods[turn][entry];
    return true;
}

/* Leaves on one input take its spectrum's peaks in turn. */
static bool guess_period(parameter_guess *guess, data_survey *survey, const parameter *item) {
    const definition *owner = survey->owner;
    const kernel_node *leaf = owner->nodes[item->node].node;
    served_inputs served = inputs_of(survey, item, leaf);
    double own_range = served.range * served.span;
    *guess = positive_guess(own_range, own_range / 2, 1, 1);
    guess->has_units = true;
    if (item->given)
        return true;
    size_t input = (size_t)(item->input >= 0 ? item->input : leaf->inputs[0]);
    input_survey *column = &survey->inputs[input];
    if (!column->has_spectrum && !spectrum_find(&column->peaks, survey->data, survey->data->target, input,
                                                parameters_task_input(&owner->parameters)))
        return false;
    column->has_spectrum = true;
    double span = encoder_input_at(owner->encoder, input)->span;
    size_t count = column->peaks.apart, first = column->periods_guessed++;
    if (count > 0)
        guess->start = span * column->peaks.periods[first % count];
    for (size_t i = 1; i < count && i <= PARAMETER_MAX_ALTERNATIVES; i++)
        guess->alternatives[guess->alternative_count++] = span * column->peaks.periods[(first + i) % count];
    return guess_plane_wave(guess, survey, item, first);
}

static double own_range_of(const data_survey *survey, const parameter *item) {
    return encoder_input_at(survey->owner->encoder, (size_t)item->input)->range;
}

/* A few cycles. The period has been guessed, unless it is shared with a later node. */
static parameter_guess guess_decay(const data_survey *survey, const parameter *item) {
    const parameter *period = &survey->owner->parameters.items[item->leaf->period];
    double range = own_range_of(survey, item);
    parameter_guess guess =
        positive_guess(range, period < item ? fmin(2 * period->start, range) : range / 5, 5, 5);
    guess.weak_prior = peaked_at(range / 5, 2.5, range);
    guess.has_units = true;
    return guess;
}

/* The `after` leaves on one input take its steps in turn, and so do the `before` leaves. */
static bool guess_step(parameter_guess *guess, data_survey *survey, const parameter *item) {
    const encoder_input *column = encoder_input_at(survey->owner->encoder, (size_t)item->input);
    *guess = signed_guess(column->range, 1);
    guess->weak_prior = prior_make(PRIOR_NONE, 0, 0);
    guess->has_units = true;
    guess->low = column->least;
    guess->high = column->greatest;
    guess->start = (column->least + column->greatest) / 2;
    signal_steps steps = {0};
    if (!item->given && !steps_find(&steps, survey->data, survey->data->target, (size_t)item->input,
                                    parameters_task_input(&survey->owner->parameters)))
        return false;
    size_t first = survey->inputs[item->input].steps_guessed[item->leaf->leaf->parameters[1].factor < 0]++;
    if (steps.count > 0)
        guess->start = steps.positions[first % steps.count];
    for (size_t i = 1; i < steps.count && i <= PARAMETER_MAX_ALTERNATIVES; i++)
        guess->alternatives[guess->alternative_count++] = steps.positions[(first + i) % steps.count];
    return true;
}

static parameter_guess guess_width(const data_survey *survey, const parameter *item) {
    double range = own_range_of(survey, item);
    parameter_guess guess = positive_guess(range, range / 100, 5, 5);
    guess.high = range; /* wider, it is a straight line */
    guess.weak_prior = peaked_at(range / 100, 2, range);
    guess.has_units = true;
    return guess;
}

static parameter_guess guess_angle(void) {
    parameter_guess guess = signed_guess(30, 1);
    guess.weak_prior = prior_make(PRIOR_NONE, 0, 0);
    guess.plausible_low = -90;
    guess.plausible_high = 90;
    return guess;
}

/* The matrix carries the target's variance only where no scale does. */
static bool guess_task(parameter_guess *guess, data_survey *survey, size_t index) {
    const definition *owner = survey->owner;
    const parameter *item = &owner->parameters.items[index];
    const kernel_node *leaf = item->leaf;
    if (!survey_tasks(survey, leaf))
        return false;
    bool is_own = item->kind == PARAMETER_OWN, is_scaled = false;
    for (int n = item->node; n >= 0; n = owner->nodes[n].parent)
        is_scaled |= owner->nodes[n].node->scale != NO_PARAMETER;
    size_t entry = index - (size_t)leaf->first[item->kind], label = is_own ? entry : entry / leaf->rank;
    double natural = is_scaled ? 1 : survey->target_deviation;
    if (item->input == encoder_output_input(owner->encoder))
        natural *= survey_of_output(survey, label).target_deviation / survey->target_deviation;
    if (is_own) {
        double start = natural * natural * survey->task_starts[leaf->label_count * leaf->rank + entry];
        *guess = positive_guess(natural * natural, start, 5, 3);
        guess->weak_prior = peaked_at(0.1 * natural * natural, 2.5, natural * natural);
        return true;
    }
    *guess = signed_guess(natural, 1);
    guess->start = natural * survey->task_starts[entry];
    guess->plausible_low = guess->start - natural / 2;
    guess->plausible_high = guess->start + natural / 2;
    return true;
}

bool survey_guess(parameter_guess *guess, data_survey *survey, size_t index) {
    const parameter *item = &survey->owner->parameters.items[index];
    double siblings = (double)item->group_size;
    const observation_layout *layout = &survey->owner->parameters.observation;
    if (layout->groups > 1 && (item->kind == PARAMETER_NOISE || parameter_shifts_mean(item->kind))) {
        data_survey own = survey_of_output(survey, layout->splits.classes ? 0 : item->output);
        if (family_is_discrete(layout->likelihood))
            own.target_mean = pooled_link(layout, *survey->data, item->output);
        *guess = item->kind == PARAMETER_NOISE  ? guess_noise(&own)
                 : item->kind == PARAMETER_MEAN ? guess_mean(&own)
                                                : guess_slope(&own, item);
        return true;
    }
    switch (item->kind) {
    case PARAMETER_DECAY:
        *guess = guess_decay(survey, item);
        return true;
    case PARAMETER_AT:
        return guess_step(guess, survey, item);
    case PARAMETER_WIDTH:
        *guess = guess_width(survey, item);
        return true;
    case PARAMETER_ANGLE:
        *guess = guess_angle();
        return true;
    case PARAMETER_LOADING:
    case PARAMETER_OWN:
        return guess_task(guess, survey, index);
    case PARAMETER_SCALE:
        *guess = guess_scale(survey, &survey->owner->sources[index]);
        return true;
    case PARAMETER_LENGTHSCALE:
        *guess = guess_lengthscale(survey, item);
        return true;
    case PARAMETER_PERIOD:
        return guess_period(guess, survey, item);
    case PARAMETER_ALPHA:
        *guess = positive_guess(1, 1, 5, 5);
        guess->weak_prior = peaked_at(1, 1.5, 1);
        return true;
    case PARAMETER_WEIGHT:
        *guess = (parameter_guess){.start = 1 / siblings, .plausible_high = 1, .high = 1, .unit = 1};
        guess->weak_prior = prior_make(PRIOR_DIRICHLET, 1.5, 1.5 * siblings);
        return true;
    case PARAMETER_NOISE:
        *guess = guess_noise(survey);
        return true;
    case PARAMETER_SLOPE:
        *guess = guess_slope(survey, item);
        return true;
    case PARAMETER_VARIATION:
        *guess = guess_variation(survey, index);
        return true;
    case PARAMETER_FAMILY:
        *guess = guess_own(layout->likelihood->own);
        return true;
    default:
        *guess = guess_mean(survey);
        return true;
    }
}
