/* Problems from YAML text and small tables. */
#ifndef GPFIT_TESTS_CONFIG_FIXTURE_H
#define GPFIT_TESTS_CONFIG_FIXTURE_H

#include <stdio.h>
#include <string.h>

#include "core/definition/definition.h"
#include "tests/support/check.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* `a` has the range 10, `b` the range 200, and `y` the mean 5 and deviation 2. */
static inline gpfit_table *small_table(void) {
    static const double a[] = {10, 15, 20}, b[] = {0, 200, 50}, y[] = {3, 7, 5};
    static const char *const kind[] = {"red", "blue", "red"};
    gpfit_table *table = NULL;
    require(gpfit_table_create(&table, "t.csv", 3, NULL) == GPFIT_OK);
    require(!gpfit_table_add_numbers(table, "a", a, NULL) && !gpfit_table_add_numbers(table, "b", b, NULL));
    require(!gpfit_table_add_texts(table, "kind", kind, NULL) &&
            !gpfit_table_add_numbers(table, "y", y, NULL));
    return table;
}

/* The config is called m.yaml, and its target is `y`. Frees the table. */
static inline gpfit_status try_definition(definition **made, const char *yaml, gpfit_table *table,
                                          const gpfit_options *options, gpfit_error *error) {
    gpfit_config *config = NULL;
    *made = NULL;
    gpfit_status status = gpfit_config_parse(&config, yaml, "m.yaml", error);
    if (!status)
        status = gpfit_config_set_text(config, "data.target", "y", error);
    if (!status)
        status = definition_create(made, config, table, options, error);
    gpfit_config_free(config);
    gpfit_table_free(table);
    return status;
}

static inline definition *make_definition(const char *yaml, gpfit_table *table) {
    gpfit_error error = GPFIT_INIT(gpfit_error);
    definition *made;
    if (try_definition(&made, yaml, table, NULL, &error))
        fail_msg("%s", error.message);
    require(made);
    return made;
}

static inline const parameter *named(const definition *made, const char *name) {
    int index = parameters_find(&made->parameters, name);
    if (index < 0)
        fail_msg("no parameter %s", name);
    require(index >= 0);
    return &made->parameters.items[index];
}

#endif
