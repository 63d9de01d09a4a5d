/* The encoder's insides, for the files of this folder alone.
 *
 * Columns and features are one list of nodes, in which operands come before their users. Its first
 * nodes are the sources: the settings of the space, and then the table's other columns. */
#ifndef GPFIT_CORE_GRAPH_H
#define GPFIT_CORE_GRAPH_H

#include "core/data/encoder.h"
#include "core/data/labels.h"

enum { NO_NODE = -1 };

typedef enum {
    STEP_SOURCE,
    STEP_EQUALS,
    STEP_LOG,
    STEP_ADD,
    STEP_SUBTRACT,
    STEP_DIVIDE,
    STEP_FILL,
    STEP_COPY,
    STEP_MULTIPLY,
    STEP_RATIO,
    STEP_SQRT,
    STEP_ABS,
    STEP_PLACE, /* of a latitude and a longitude; `number` is the axis */
    STEP_NUMBER /* its own left operand */
} graph_step;

/* What a node is needed for. */
typedef enum {
    FOR_INPUTS = 1,
    FOR_TARGET = 2,
    FOR_NOISE = 4,
    FOR_FILTER = 8,
    FOR_ANYTHING = 15
} graph_purpose;

typedef struct {
    graph_step step;
    int left, right;   /* operands, or NO_NODE; the left of EQUALS is a source, read as labels */
    double number;     /* the number, divisor or filling, or the code of the label that EQUALS looks for */
    const char *label; /* EQUALS */
    const char *name;  /* of a source or a whole feature; otherwise NULL */
    int first_source;  /* to point at in messages */
    /* All that it is made from lies among the nodes from least_step to it, and the sources in this range. */
    int least_step, least_source, greatest_source;
    unsigned as_number, as_labels; /* the purposes that read it so */
    bool is_log;                   /* data.log or its setting says so */
    double log_knee;               /* or 0 */
    bool is_read_plainly;          /* some input reads its number other than through a logarithm */
    bool is_coordinate;            /* data.coordinates lists it */
    int hides;                     /* 1 + the source that this feature is named after; or 0 */
    bool is_candidate;
    int inputs[2];    /* 1 + the input that reads it as a number, and as labels; or 0 */
    bool is_excluded; /* from all inputs */
} graph_node;

typedef struct {
    encoder_raw raw;
    label_set labels;
    const label_set *inherited; /* labels that the next fit starts from, or NULL */
    bool holds_text;
    size_t column;          /* in the table that the encoder was made for */
    gpfit_column_kind kind; /* of that column, at that time */
} graph_source;

typedef struct {
    encoder_input described;
    int node;
} graph_input;

typedef struct {
    const char *name;
    int node;
} graph_candidate;

/* The labels of a target of classes, by their codes. Of two, either is NULL if no row has it. */
typedef struct {
    char **labels;
    size_t count;
    bool is_inherited;
    bool takes_none, takes_gaps; /* whether the word None is a class, and the other words for a gap */
} class_set;

struct encoder {
    const data_spec *spec;
    char *column_names; /* a block that the names of sources point into */
    graph_node *nodes;
    json_t *by_name; /* the latest node of each name */
    graph_source *sources;
    graph_candidate *candidates;
    graph_input *inputs; /* with room for each node twice, as has units */
    input_unit *units;
    int *raws; /* the sources that the inputs need */
    size_t node_count, source_count, candidate_count, input_count, raw_count;
    int companion_nodes[MOST_OUTPUTS]; /* see data_spec_companion; 0 without */
    int *filter_nodes;                 /* [spec->filter_count] */
    size_t output_count;
    int target_nodes[MOST_OUTPUTS];
    encoder_target targets[MOST_OUTPUTS];
    int output_node, output_input; /* or NO_NODE */
    int step_node;                 /* the source of spec->step, or NO_NODE if the log lacks it */
    int place_node;                /* the first of PLACE_AXES, or NO_NODE */
    char *place_name, *place_names[PLACE_AXES];
    double centre_latitude, centre_longitude; /* in degrees */
    class_set classes[MOST_OUTPUTS];
    class_splits splits;
};

/* The column or feature of that name, or an error at its place that offers the nearest. */
gpfit_status graph_find(const encoder *self, data_name name, int *node, gpfit_error *error);

int graph_find_exactly(const encoder *self, const char *name); /* or NO_NODE */

/* NULL takes the node's name away. False without memory. */
bool graph_name(encoder *self, int node, const char *name);

/* Marks a node, and all that it is made from, as needed. */
void graph_need(encoder *self, int node, graph_purpose purpose, bool as_labels);

gpfit_status graph_resolve(encoder *self, const gpfit_table *table, gpfit_error *error);

/* Bring all that depends on the labels, or on the inputs' ranges and spans, up to date with them. */
void graph_bind_labels(encoder *self);
void graph_bind_units(encoder *self);

/* Notes which words are classes of each target; the rest come with encoder_fit. */
void classes_survey(encoder *self, const gpfit_table *table);
void classes_clear(class_set *set);
size_t classes_find(const class_set *set, const char *label);    /* its code, or the count */
bool classes_to_json(json_t *json, const encoder *self);         /* false without memory */
gpfit_status classes_restore(encoder *self, const json_t *json); /* sets no message */

/* Such as $12 or 40 ms. */
bool label_is_quantity(const char *label);

static inline const family *graph_family(const encoder *self) {
    return self->spec->likelihood ? self->spec->likelihood : family_at(0);
}

static inline bool graph_target_holds_text(const encoder *self, size_t output) {
    size_t node = (size_t)self->target_nodes[output];
    return node < self->source_count && self->sources[node].holds_text;
}

static inline bool graph_has_classes(const encoder *self) {
    return graph_family(self)->support == SUPPORT_CLASSES;
}

static inline bool graph_is_target(const encoder *self, int node) {
    for (size_t i = 0; i < self->output_count; i++)
        if (self->target_nodes[i] == node)
            return true;
    return false;
}

static inline bool graph_is_trial_log(const encoder *self) {
    return self->spec->setting_count > 0;
}

static inline const data_setting *graph_setting(const encoder *self, int node) {
    return (size_t)node < self->spec->setting_count ? &self->spec->settings[node] : NULL;
}

static inline bool graph_needs(const encoder *self, size_t node, unsigned purposes) {
    return (self->nodes[node].as_number | self->nodes[node].as_labels) & purposes;
}

#endif
