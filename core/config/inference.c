#include "core/config/inference.h"

#include "core/config/values.h"

enum { MOST_INDUCING = 4096 };

static gpfit_status read_method(inference_settings *settings, const doc_node *node, gpfit_error *error) {
    enum { AUTO, EXACT, FIRST_APPROXIMATE_METHOD, EXACT_SOLVERS = 3 };
    static const char *const methods[] = {"auto", "exact", "low_rank", "vecchia", NULL};
    static const char *const solvers[] = {"auto",     "dense",   "replicates", "state_space",
                                          "low_rank", "vecchia", NULL};
    bool is_mapping = node && node->kind == DOC_MAPPING;
    const doc_node *named = is_mapping ? doc_get(node, "solver") : NULL;
    int method = AUTO, solver = AUTO;
    gpfit_status status = doc_choice(&method, is_mapping ? doc_get(node, "method") : node,
                                     is_mapping ? "inference.method" : "inference", methods, error);
    if (status || (status = doc_choice(&solver, named, "inference.solver", solvers, error)))
        return status;
    settings->is_exact = solver ? solver <= EXACT_SOLVERS : method == EXACT;
    settings->solver = solver ? solvers[solver] : method >= FIRST_APPROXIMATE_METHOD ? methods[method] : NULL;
    if (named && solver && method && !(method == EXACT ? settings->is_exact : doc_is(named, methods[method])))
        return fail_at(error, named->where, "inference.solver: %s cannot be used with inference.method: %s",
                       solvers[solver], methods[method]);
    return GPFIT_OK;
}

gpfit_status inference_read(inference_settings *settings, const doc_node *node, gpfit_error *error) {
    static const char *const keys[] = {"block",  "neighbours", "prediction_neighbours", "inducing", "method",
                                       "solver", NULL};
    static const char *const names[] = {"inference.block", "inference.neighbours",
                                        "inference.prediction_neighbours", "inference.inducing"};
    *settings = (inference_settings){0};
    size_t *sizes[] = {&settings->block, &settings->neighbours, &settings->prediction_neighbours,
                       &settings->inducing};
    bool is_mapping = node && node->kind == DOC_MAPPING;
    gpfit_status status = is_mapping ? doc_check_keys(node, "inference", keys, error) : GPFIT_OK;
    if (!status)
        status = read_method(settings, node, error);
    for (size_t i = 0; is_mapping && !status && i < sizeof sizes / sizeof *sizes; i++) {
        const doc_node *size = doc_get(node, keys[i]);
        bool is_inducing = sizes[i] == &settings->inducing;
        if (!size || doc_is(size, "auto"))
            continue;
        if (settings->is_exact)
            return fail_at(error, size->where, "%s has no meaning with inference.method: exact", names[i]);
        status = doc_count(sizes[i], size, names[i], !is_inducing,
                           is_inducing ? MOST_INDUCING : INFERENCE_MOST_ROWS, error);
        settings->has_inducing |= is_inducing;
    }
    return status;
}
