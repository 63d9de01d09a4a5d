/* Block Vecchia's sizes: where they begin, how they grow, what they cost, and how they are saved. */
#include <math.h>
#include <stdio.h>

#include "core/files/json_values.h"
#include "core/solver/vecchia.h"

enum {
    USUAL_BLOCK = 16,
    USUAL_NEIGHBOURS = 48,
    USUAL_PREDICTION_NEIGHBOURS = 256,
    LARGEST_BLOCK_CHOSEN = 128
};

/* In nats for a row. Small blocks are cheap to double, so they may lose less. */
static const double SMALL_LOSS = 0.02, SMALL_LOSS_OF_SMALL_BLOCKS = 0.002;
static const double MOST_OPERATIONS = 2e11; /* of an evaluation with grown blocks: a few seconds */

static solver_plan first_sizes(const inference_settings *wanted, uint64_t seed) {
    size_t block = wanted->block ? wanted->block : USUAL_BLOCK;
    size_t neighbours = wanted->neighbours ? wanted->neighbours : USUAL_NEIGHBOURS;
    size_t nearest =
        block + neighbours > USUAL_PREDICTION_NEIGHBOURS ? block + neighbours : USUAL_PREDICTION_NEIGHBOURS;
    return (solver_plan){&vecchia_solver,
                         block,
                         neighbours,
                         wanted->prediction_neighbours ? wanted->prediction_neighbours : nearest,
                         wanted->inducing,
                         seed,
                         .estimated_loss = NAN,
                         .thinning = 1};
}

static job_size job(const program *compiled, size_t rows, const solver_plan *sizes) {
    size_t order = sizes->block + sizes->neighbours;
    return (job_size){
        compiled, order < rows ? order : rows,
        ceil((double)plan_rows(sizes, rows) / (double)sizes->block / fmax((double)sizes->thinning, 1))};
}

/* Each block's rows, here and on the back end. */
static double bytes(const dataset *data) {
    const solver_plan *sizes = &data->inference;
    double order = fmin((double)(sizes->block + sizes->neighbours), (double)data->rows);
    return ceil((double)data->rows / (double)sizes->block) * order * (double)(2 * data->input_count + 1) *
           sizeof(double);
}

static bool grow(solver_plan *sizes, const inference_settings *wanted, const program *compiled, size_t rows) {
    solver_plan grown = *sizes;
    grown.thinning = 1;
    grown.block *= wanted->block ? 1 : 2;
    grown.neighbours *= 2;
    double small = sizes->neighbours < 64 ? SMALL_LOSS_OF_SMALL_BLOCKS : SMALL_LOSS;
    if (wanted->neighbours || !(sizes->estimated_loss > small) ||
        grown.neighbours > 3 * LARGEST_BLOCK_CHOSEN ||
        job_operations(job(compiled, rows, &grown)) > MOST_OPERATIONS)
        return false;
    *sizes = grown;
    return true;
}

static void advise(char *text, size_t size, const solver_plan *sizes) {
    snprintf(text, size, "raise inference.neighbours above %zu, and inference.block with it",
             sizes->neighbours);
}

static json_t *save(const solver_plan *sizes) {
    return json_pack("{sI sI sI sI sI so}", "sites", (json_int_t)sizes->sites, "block",
                     (json_int_t)sizes->block, "neighbours", (json_int_t)sizes->neighbours,
                     "prediction_neighbours", (json_int_t)sizes->prediction_neighbours, "inducing",
                     (json_int_t)sizes->inducing, "estimated_loss", number_or_null(sizes->estimated_loss));
}

static bool load_size(size_t *size, const json_t *saved, const char *key) {
    const json_t *value = json_object_get(saved, key);
    *size = (size_t)json_integer_value(value);
    return json_is_integer(value) && *size < 8 * INFERENCE_MOST_ROWS;
}

static bool load(solver_plan *sizes, const json_t *saved) {
    const json_t *loss = json_object_get(saved, "estimated_loss");
    sizes->estimated_loss = json_is_number(loss) ? json_number_value(loss) : NAN;
    json_int_t sites = json_integer_value(json_object_get(saved, "sites"));
    sizes->sites = (size_t)sites;
    return sites >= 0 && load_size(&sizes->block, saved, "block") &&
           load_size(&sizes->neighbours, saved, "neighbours") &&
           load_size(&sizes->prediction_neighbours, saved, "prediction_neighbours") &&
           load_size(&sizes->inducing, saved, "inducing") && sizes->block && sizes->prediction_neighbours;
}

const solver vecchia_solver = {.name = "vecchia",
                               .method = "vecchia",
                               .is_local = true,
                               .power = 1,
                               .plan = first_sizes,
                               .job = job,
                               .bytes = bytes,
                               .open = vecchia_open,
                               .cover = vecchia_cover,
                               .grow = grow,
                               .estimate_loss = vecchia_estimate_loss,
                               .size_predictions = vecchia_size_predictions,
                               .predict_without = vecchia_predict_without,
                               .advise = advise,
                               .save = save,
                               .load = load};
