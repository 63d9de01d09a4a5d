/* A solver does Gaussian regression: it is a table of a back end's operations that stands on the hardware's,
 * with its own cost, memory, sizes and saved form. Nothing above tests its name. */
#ifndef GPFIT_CORE_SOLVER_H
#define GPFIT_CORE_SOLVER_H

#include <jansson.h>

#include "core/data/dataset.h"
#include "kernels/work.h"

struct backend;
struct backend_posterior;
typedef struct solver solver;
typedef struct solver_engine solver_engine;
typedef struct row_cover row_cover;

typedef enum {
    COVER_LIKELIHOOD, /* a row is given earlier ones */
    COVER_CAVITIES    /* a row is given as many of all the others as matter */
} cover_purpose;

struct solver {
    const char *name, *method;
    bool is_exact;
    bool is_local; /* each row is given only near ones, so there is no one matrix that it inverts */
    int power;     /* of the rows, in its time */

    /* The sizes that a fit begins with. */
    solver_plan (*plan)(const inference_settings *wanted, uint64_t seed);
    /* Whether it can take this kernel; it notes the cost in the plan. NULL if it takes any. */
    bool (*suits)(solver_plan *plan, const program *compiled, const dataset *data, const double *values);
    /* Each evaluation comes to so many dense ones of so many rows. */
    job_size (*job)(const program *compiled, size_t rows, const solver_plan *plan);
    double (*bytes)(const dataset *data); /* that a fit holds */

    /* What serves the engine's rows in place of its hardware. */
    struct backend *(*open)(solver_engine *engine);
    /* The exact regressions that it is made of, for families that need a site for each row of each. The
     * cover has its rows and their target. Release it whatever the result. */
    bool (*cover)(row_cover *cover, const solver_engine *engine, const program *compiled,
                  const double *values, cover_purpose purpose, failure *cause);

    /* ---- NULL for an exact one; grow, size_predictions and predict_without for all but a local one ---- */

    /* Enlarges the sizes that the config leaves open, unless the loss is small or they would cost too much.
     */
    bool (*grow)(solver_plan *plan, const inference_settings *wanted, const program *compiled, size_t rows);
    bool (*estimate_loss)(struct backend_posterior *posterior, double *loss, failure *cause);
    bool (*size_predictions)(struct backend_posterior *posterior, solver_plan *plan,
                             const inference_settings *wanted, failure *cause);
    /* As if those rows were not there. False with FAILURE_REQUEST if a new posterior would be cheaper. */
    bool (*predict_without)(struct backend_posterior *posterior, const size_t *rows, size_t count,
                            const posterior_query *query, failure *cause);
    void (*advise)(char *text, size_t size, const solver_plan *plan); /* how to lose less */
    json_t *(*save)(const solver_plan *plan);
    bool (*load)(solver_plan *plan, const json_t *saved); /* false if it is damaged */
};

const solver *solver_of(const solver_plan *plan);
const solver *solver_named(const char *name); /* or NULL */

typedef struct {
    const inference_settings *wanted;
    uint64_t seed;
    const program *compiled;
    const dataset *data;
    const double *values; /* that a fit starts from */
    bool has_sites;
    double regressions, factors; /* on all the rows: of an evaluation; that a posterior holds */
    double speed;                /* of the hardware, in cores */
} solver_task;

/* The fastest exact solver, unless the config names one, or that would take over about a minute or not fit in
 * memory. */
solver_plan solver_choose(const solver_task *task);

static const double SOLVER_NEGLIGIBLE_LOSS = 0.1; /* in nats, for all the rows together */

/* A cheaper way for a fit to go, if its own check then finds the loss negligible. */
typedef struct {
    solver_plan climbing; /* exact wherever it would lose more, if the plan that it replaces is */
    solver_plan checked;  /* to estimate the loss with, and to keep */
} solver_shortcut;

bool solver_find_shortcut(solver_shortcut *found, const solver_plan *plan, const inference_settings *wanted,
                          size_t rows);

/* The one for tables that are too large for an exact one. */
const solver *solver_for_large_tables(void);

/* The arithmetic of one regression with its gradient. */
double solver_operations(const program *compiled, size_t rows, const solver_plan *plan);

/* What a sample of the rows costs, as a share of what all do. */
double solver_share(const solver_plan *plan, size_t sample, size_t rows);

/* What a whole fit comes to, in dense evaluations: the solver's count for one, times those of a search, which
 * stays on a sample, and of the last steps on all the rows. tests/cuda/test_cost.c holds it to real fits. */
job_size solver_job_of_fit(const program *compiled, size_t rows, const solver_plan *plan);

static inline bool solver_is_exact(const solver_plan *plan) {
    return solver_of(plan)->is_exact;
}

/* Whether two tables can be in one batch. */
static inline bool solver_plans_agree(const solver_plan *a, const solver_plan *b) {
    return solver_of(a) == solver_of(b) && a->solver == b->solver && a->is_forced == b->is_forced;
}

/* What a model file keeps of a plan, or JSON's null for nothing; NULL without memory. */
json_t *solver_save(const solver_plan *plan);
/* With `saved` NULL the model was exact, and keeps the plan that it has if that is. */
bool solver_load(solver_plan *plan, const json_t *saved, uint64_t seed);

#endif
