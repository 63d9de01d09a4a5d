/* A config's `data`, `features` and `space`, as plain structs.
 *
 * Whoever fills these in owns their memory, and keeps it alive as long as any encoder made from them.
 * Names are checked against the table by encoder_create, which reports errors at their places. */
#ifndef GPFIT_CORE_DATA_SPEC_H
#define GPFIT_CORE_DATA_SPEC_H

#include "core/base/error.h"
#include "core/config/transform.h"
#include "core/likelihood/family.h"
#include "gpfit/table.h"

/* A name or label, and where the user wrote it. `text` is NULL if none was given. */
typedef struct {
    const char *text;
    place where;
} data_name;

typedef struct {
    data_name *items;
    size_t count;
} data_names;

typedef enum {
    FEATURE_NAME, /* a column, an earlier feature, or else a number */
    FEATURE_LOG,
    FEATURE_SUM,
    FEATURE_MEAN,
    FEATURE_DIFFERENCE,
    FEATURE_FILL,
    FEATURE_EQUALS,
    FEATURE_PRODUCT,
    FEATURE_RATIO,
    FEATURE_SQRT,
    FEATURE_ABS
} feature_operation;

typedef struct feature_expression {
    feature_operation operation;
    place where;
    const char *name;                    /* NAME, and the column of EQUALS */
    const char *label;                   /* EQUALS */
    double number;                       /* FILL */
    struct feature_expression *operands; /* as many as the operation takes */
    size_t operand_count;
} feature_expression;

/* A feature with a column's name replaces that column from there on. */
typedef struct {
    data_name name;
    feature_expression expression;
} data_feature;

/* One key of `when`: the setting is active only if `setting` is active and has one of `labels`. */
typedef struct {
    size_t setting; /* an index into data_spec.settings; conditions form no cycle */
    data_names labels;
} data_condition;

/* One setting of a search space: choices if there are any, and otherwise a range. */
typedef struct {
    data_name name;
    data_names choices;
    double low, high;
    double step; /* 0 for none */
    bool log, integer;
    bool ordered;               /* its choices are numbers, and not labels */
    data_condition *conditions; /* all must hold */
    size_t condition_count;
} data_setting;

/* One key of data.where: one of the values, if there are any, and otherwise a number in the range. */
typedef struct {
    data_name column;
    data_names values;
    double least, greatest;
} data_filter;

/* What a kernel calls the labels that tell several outputs apart. */
#define OUTPUT_NAME "output"

enum { MOST_OUTPUTS = 100 };

typedef enum {
    EMPTY_INPUTS_ERROR,
    EMPTY_INPUTS_FILL,
    EMPTY_INPUTS_DROP,
    EMPTY_INPUTS_AUTO
} empty_inputs_rule;

/* All zeros are the defaults. */
typedef struct {
    gpfit_table_format format;        /* see gpfit_table_format_key and gpfit_table_format_set */
    data_name target;                 /* with outputs, their names together, for messages */
    data_names outputs;               /* data.target, if it is a list */
    transform *transforms;            /* one for each output, or for the one target */
    data_name noise_variance, trials; /* the first, where each output has its own */
    data_names companions;            /* all of either, if there is one for each output */
    data_name weights;                /* a third kind of companion, which all outputs share */
    data_name exposure, noise_by, mean_by;
    data_names noise_varies_with, mean_linear;
    data_names coordinates; /* inputs that share one span */
    data_name latitude, longitude;
    bool has_inputs; /* whether data.inputs was given */
    data_names inputs, ignore, log;
    double *log_knees;   /* NULL, or [log.count]: below these the logarithms go on along their tangents */
    data_names labels;   /* data.labels: columns that are text, though they look like numbers */
    data_names reserved; /* group and constraint columns, which are no inputs; they need not exist */
    bool log_target;     /* transform: log, and no more */
    bool noise_is_sd;    /* noise_variance was given as data.noise_sd, and holds deviations */
    const family *likelihood;
    empty_inputs_rule empty_inputs;
    bool keep_input_units;  /* normalize: false */
    bool keep_target_units; /* standardize: false */
    bool empty_target_failed;
    size_t max_rows; /* data.rows: only the first so many usable rows; 0 for all */
    size_t sample;   /* data.sample: so many of them, drawn by sample_seed; 0 for all */
    uint64_t sample_seed;
    data_filter *filters;
    size_t filter_count;

    data_feature *features;
    size_t feature_count;
    data_setting *settings; /* with any, the table is a log of trials */
    size_t setting_count;
    data_name step;     /* the column of `fidelity` */
    double last_step;   /* that of a full trial, and of any that gives none */
    bool only_settings; /* the table holds nothing else, as when a model is built to suggest trials */
} data_spec;

/* The column that goes with an output's target: its known noise, its trials or its weight. */
static inline data_name data_spec_companion(const data_spec *spec, size_t output) {
    return spec->companions.count ? spec->companions.items[output]
           : spec->trials.text    ? spec->trials
           : spec->weights.text   ? spec->weights
                                  : spec->noise_variance;
}

#endif
