/* The steps of building a definition, and what passes between them. */
#ifndef GPFIT_CORE_DEFINITION_SOURCE_H
#define GPFIT_CORE_DEFINITION_SOURCE_H

#include "core/definition/definition.h"
#include "core/parameters/spec.h"

typedef struct parameter_source {
    parameter_spec spec;
    /* A scale: whether it is the one in its term that carries the target's variance, and the share of
     * that variance (or of 1) that falls to it among the children of the sums above. */
    bool carries_variance;
    double share;
} parameter_source;

/* A node of the config, or one of the siblings that `each` makes of it. */
typedef struct {
    const doc_node *mapping; /* NULL for a bare type, as in `kernel: rbf` */
    const doc_node *operand; /* the value of the type key; NULL for none */
    place where;
    const char *type;
    node_kind kind;
    const leaf_type *leaf;
    data_names columns;
    bool each;
    size_t sibling, sibling_count;
} written_node;

/* `kind: {same_as: name}` in a node. */
typedef struct {
    size_t node; /* in definition.nodes */
    parameter_kind kind;
    const doc_node *name;
    bool each;
    size_t sibling, sibling_count;
} parameter_link;

typedef struct {
    definition *owner;
    bool knows_labels; /* the encoder has been fitted */
    parameter_link *links;
    size_t link_count;
    arena *memory;
    size_t leaf_count, lengthscales_listed;
    size_t *last_leaf; /* [input_count] the last leaf, from 1, that read each input */
    size_t input_count;
    gpfit_error *error;
} kernel_builder;

gpfit_status kernel_read_node(kernel_builder *self, written_node *written, const doc_node *node);
/* The children of a sum, product or mix, with `each` expanded. */
gpfit_status kernel_list_children(kernel_builder *self, written_node **children, size_t *count,
                                  const doc_node *list);
gpfit_status kernel_fail_too_large(kernel_builder *self, const written_node *written, size_t count);

/* A key's value, or this sibling's item of it. */
const doc_node *written_value(const written_node *written, const char *key);

/* Gives the newest node its parameters of one kind, or a link to another node's. */
gpfit_status kernel_add_parameters(kernel_builder *self, kernel_node *node, const written_node *written,
                                   parameter_kind kind);
size_t node_parameter_count(const kernel_node *node, parameter_kind kind);
gpfit_status kernel_build_leaf(kernel_builder *self, kernel_node *node, const written_node *written);

/* Once the tree is whole: checks that names differ, and follows the links. Until then, link i stands in its
 * node as LINKED - i. */
enum { LINKED = NO_PARAMETER - 1 };
gpfit_status kernel_resolve_names(kernel_builder *self);

/* Builds the tree, the nodes and the parameters, as far as the config alone decides them, and adds
 * the leaves' inputs to the encoder. If that sets counts_labels, build it again once the encoder knows them.
 * definition_restart then completes the parameters. */
gpfit_status definition_build_kernel(definition *self, bool knows_labels, gpfit_error *error);

/* The columns that the noise, the mean and the exposure read become inputs, after the kernel's. Their
 * parameters follow once the encoder knows the labels. */
gpfit_status definition_add_observed_inputs(definition *self, gpfit_error *error);
gpfit_status definition_build_observation(definition *self, gpfit_error *error);

/* Adds a parameter, from `defaults` and then `layer`. `name` is NULL if there was no memory for it. */
gpfit_status definition_add_parameter(definition *self, const char *name, const doc_node *layer,
                                      parameter_slot slot, gpfit_error *error);

#endif
