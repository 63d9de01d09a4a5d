/* Typed values from a document, with errors that give the place and the nearest valid name.
 *
 * `what` names the value in messages, such as "fit.starts". Every getter leaves its result alone
 * if the node is NULL or null, so set the default first. Lists of names end with NULL. */
#ifndef GPFIT_CORE_VALUES_H
#define GPFIT_CORE_VALUES_H

#include "core/config/document.h"

/* Checks that a node, unless NULL or null, is a mapping with none but these keys. */
gpfit_status doc_check_keys(const doc_node *node, const char *what, const char *const *keys,
                            gpfit_error *error);
/* Checks that a node, unless NULL or null, is a DOC_LIST or a DOC_MAPPING. */
gpfit_status doc_expect(const doc_node *node, const char *what, doc_kind kind, gpfit_error *error);

gpfit_status doc_text(const char **text, const doc_node *node, const char *what, gpfit_error *error);
gpfit_status doc_flag(bool *flag, const doc_node *node, const char *what, gpfit_error *error);
gpfit_status doc_number(double *value, const doc_node *node, const char *what,
                        gpfit_error *error); /* finite */
gpfit_status doc_positive(double *value, const doc_node *node, const char *what, gpfit_error *error);
gpfit_status doc_count(size_t *count, const doc_node *node, const char *what, size_t least, size_t most,
                       gpfit_error *error);
/* Which of the words the node is. */
gpfit_status doc_choice(int *index, const doc_node *node, const char *what, const char *const *words,
                        gpfit_error *error);

/* Whether a node is a number, .inf and -.inf included. `value` may be NULL. */
bool doc_is_number(const doc_node *node, double *value);

/* Whether it is a date with its year first, or a duration such as 24h, 7d or 1y. Both count in years. */
bool doc_is_date(const doc_node *node, double *years);
bool doc_is_duration(const doc_node *node, double *years);

/* Whether the text, unquoted, is null. */
bool doc_text_is_null(const char *text);

/* For keys that take one value or a list of them: a single value is a list of one, null of none. */
size_t doc_length(const doc_node *node);
const doc_node *doc_at(const doc_node *node, size_t index);

/* "a list", "a mapping", "nothing" or the scalar's own text, for messages. */
const char *doc_summary(const doc_node *node);

/* Fails with: fit.starts must be a whole number, got many (given "a whole number") */
#define doc_fail_type(node, what, wanted, error)                                                             \
    fail_at(error, (node)->where, "%s must be %s, got %s", what, wanted, doc_summary(node))

/* Fails with: unknown key 'strats' in fit; did you mean 'starts'? (given "key" and "fit") */
gpfit_status doc_fail_unknown(const doc_node *name, const char *noun, const char *what,
                              const char *const *names, gpfit_error *error);

#endif
