/* Creating an optimizer, with the logs that its config names. */
#include "core/optimizer/state.h"

gpfit_status gpfit_optimizer_from_candidates(gpfit_optimizer **created, const gpfit_config *config,
                                             const gpfit_table *candidates, const gpfit_options *options,
                                             gpfit_error *error) {
    gpfit_status status = optimizer_create(created, config, candidates, options, error);
    if (status == GPFIT_OK && (status = optimizer_read_earlier(*created, error)) != GPFIT_OK) {
        gpfit_optimizer_free(*created);
        *created = NULL;
    }
    return status;
}

gpfit_status gpfit_optimizer_create(gpfit_optimizer **created, const gpfit_config *config,
                                    const gpfit_options *options, gpfit_error *error) {
    return gpfit_optimizer_from_candidates(created, config, NULL, options, error);
}

gpfit_status gpfit_optimizer_from_yaml(gpfit_optimizer **created, const char *yaml,
                                       const gpfit_options *options, gpfit_error *error) {
    *created = NULL;
    gpfit_config *config = NULL;
    gpfit_status status = gpfit_config_parse(&config, yaml, NULL, error);
    if (status == GPFIT_OK)
        status = gpfit_optimizer_create(created, config, options, error);
    gpfit_config_free(config);
    return status;
}

gpfit_status gpfit_optimizer_from_log(gpfit_optimizer **created, const gpfit_config *config,
                                      const gpfit_options *options, gpfit_error *error) {
    gpfit_status status = gpfit_optimizer_create(created, config, options, error);
    if (status == GPFIT_OK)
        status = gpfit_optimizer_read_log(*created, options, error);
    if (status != GPFIT_OK) {
        gpfit_optimizer_free(*created);
        *created = NULL;
    }
    return status;
}
