/* The sizes of an approximate solver. It judges them by variances, for which rough sites will do. */
#include "core/inference/posterior.h"

gpfit_status gp_size_likelihood(dataset *data, gp_engine *engine, const program *compiled, gp_values at,
                                const inference_settings *wanted, gpfit_error *error) {
    const solver *chosen = solver_of(&data->inference);
    gpfit_status status;
    do {
        gp_posterior *posterior;
        failure cause;
        status = posterior_of_function(&posterior, engine, compiled, data, at, ACCURACY_SCREEN, error);
        if (!status && !chosen->estimate_loss(solver_own_posterior(&data->inference, posterior->factor),
                                              &data->inference.estimated_loss, &cause))
            status = fail_from_kernels(error, &cause);
        gp_posterior_free(posterior);
    } while (!status && chosen->grow && chosen->grow(&data->inference, wanted, compiled, data->rows));
    return status;
}

gpfit_status gp_size_predictions(dataset *data, gp_engine *engine, const program *compiled, gp_values at,
                                 const inference_settings *wanted, gpfit_error *error) {
    gp_posterior *posterior;
    failure cause;
    gpfit_status status =
        posterior_of_function(&posterior, engine, compiled, data, at, ACCURACY_SCREEN, error);
    if (!status && !solver_of(&data->inference)
                        ->size_predictions(solver_own_posterior(&data->inference, posterior->factor),
                                           &data->inference, wanted, &cause))
        status = fail_from_kernels(error, &cause);
    gp_posterior_free(posterior);
    return status;
}
