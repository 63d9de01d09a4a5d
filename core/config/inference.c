#include "core/config/inference.h"

#include <math.h>

#include "core/config/values.h"

enum { USUAL_BLOCK = 16, USUAL_NEIGHBOURS = 48, USUAL_PREDICTION_NEIGHBOURS = 256, MOST_INDUCING = 4096 };

gpfit_status inference_read(inference_settings *settings, const doc_node *node, gpfit_error *error) {
    static const char *const methods[] = {"auto", "exact", "vecchia", NULL};
    static const char *const keys[] = {"block",    "neighbours", "prediction_neighbours",
                                       "inducing", "method",     NULL};
    static const char *const names[] = {"inference.block", "inference.neighbours",
                                        "inference.prediction_neighbours", "inference.inducing"};
    *settings = (inference_settings){0};
    size_t *sizes[] = {&settings->block, &settings->neighbours, &settings->prediction_neighbours,
                       &settings->inducing};
    bool is_mapping = node && node->kind == DOC_MAPPING;
    int method = INFERENCE_AUTO;
    gpfit_status status = is_mapping ? doc_check_keys(node, "inference", keys, error) : GPFIT_OK;
    if (!status)
        status = doc_choice(&method, is_mapping ? doc_get(node, "method") : node,
                            is_mapping ? "inference.method" : "inference", methods, error);
    for (size_t i = 0; is_mapping && !status && i < sizeof sizes / sizeof *sizes; i++) {
        const doc_node *size = doc_get(node, keys[i]);
        bool is_inducing = sizes[i] == &settings->inducing;
        if (!size || doc_is(size, "auto"))
            continue;
        if (method == INFERENCE_EXACT)
            return fail_at(error, size->where, "%s has no meaning with inference.method: exact", names[i]);
        status = doc_count(sizes[i], size, names[i], !is_inducing,
                           is_inducing ? MOST_INDUCING : INFERENCE_MOST_ROWS, error);
        settings->has_inducing |= is_inducing;
    }
    settings->method = (inference_method)method;
    return status;
}

approximation approximation_from(const inference_settings *settings, uint64_t seed) {
    size_t block = settings->block ? settings->block : USUAL_BLOCK;
    size_t neighbours = settings->neighbours ? settings->neighbours : USUAL_NEIGHBOURS;
    size_t nearest =
        block + neighbours > USUAL_PREDICTION_NEIGHBOURS ? block + neighbours : USUAL_PREDICTION_NEIGHBOURS;
    return (approximation){block,
                           neighbours,
                           settings->prediction_neighbours ? settings->prediction_neighbours : nearest,
                           settings->inducing,
                           seed,
                           NULL,
                           NAN,
                           .thinning = 1};
}
