/* A config and a table, resolved into everything that a fit needs. */
#ifndef GPFIT_CORE_DEFINITION_H
#define GPFIT_CORE_DEFINITION_H

#include "core/config/config.h"
#include "core/data/encoder.h"
#include "core/parameters/parameters.h"
#include "kernels/compiler/program.h"

enum {
    KERNEL_MAX_DEPTH = 64,
    KERNEL_MAX_NAME = 1000,    /* bytes */
    KERNEL_MAX_LEAVES = 10000, /* after `each` and aliases are expanded */
    KERNEL_MAX_PARAMETERS = 100000
};

typedef struct {
    const kernel_node *node; /* its inputs are the encoder's, and its parameters the definition's */
    const char *type;        /* "sum", "product", "mix", "constant", "matern52", ... */
    const char *name;        /* its name in the config, else its path */
    bool named;
    int parent; /* -1 for the root */
    int weight; /* its own in the mix that is its parent, or NO_PARAMETER */
    size_t depth;
    place where;
} definition_node;

typedef struct definition {
    gpfit_config *config; /* a copy */
    gpfit_table *table;   /* a copy, whole; see table_stack_outputs */
    size_t *table_rows;   /* [rows.data.rows] the table's row for each training row; from malloc */
    encoded_rows rows;
    encoder *encoder;

    data_spec spec;
    search_space space;
    fit_settings fit;

    parameter_set parameters;
    /* Each output, or each split of the classes, as in ash+elm/oak for the odds of the first two over the
     * third. */
    const char **group_names;
    const doc_node *kernel; /* as the config writes it, or else the default */
    kernel_node root;
    definition_node *nodes; /* each before its children; node 0 is the root */
    size_t node_count;
    program *program;
    bool default_kernel, weak_priors;
    bool counts_classes; /* the target holds words, whose number decides the family */
    bool counts_labels;  /* a leaf has parameters for each label */

    arena memory;
    struct parameter_source *sources; /* [parameters.count] what the config says of each */
} definition;

/* A NULL table reads data.file. Notes go to `options`, which may be NULL. Having no usable row is an error.
 */
gpfit_status definition_create(definition **created, const gpfit_config *config, const gpfit_table *table,
                               const gpfit_options *options, gpfit_error *error);

/* All zeros give definition_create. */
typedef struct {
    const size_t *rows; /* train on these usable rows of the table, transforms included; NULL for all */
    size_t row_count;
    bool only_settings;       /* see data_spec; the table may then have no rows */
    const json_t *transforms; /* from encoder_to_json, to restore the transforms and not fit them */
    const char *file;         /* names that JSON in messages */
    const definition *whole; /* of a table that this one is part of, whose labels the config's lists follow */
} definition_request;

gpfit_status definition_create_with(definition **created, const gpfit_config *config,
                                    const gpfit_table *table, const definition_request *request,
                                    const gpfit_options *options, gpfit_error *error);
void definition_free(definition *self);

/* The factor that relates the outputs in a kernel that gpfit chooses. NULL without memory. */
doc_node *outputs_leaf(arena *memory);

static inline const encoder_target *definition_row_target(const definition *self, size_t row) {
    return encoder_target_at(self->encoder, encoded_output(&self->rows, row));
}

/* Works out the parameters' starts, bounds and units again, from the encoder as it is now and from
 * `data`, which has its inputs: after another encoder_fit, or for another target. Names, order, what
 * is fixed and the program stay as they are. */
gpfit_status definition_restart(definition *self, const dataset *data, gpfit_error *error);

#endif
