#include "kernels/choice/chooser.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/choice/gpus.h"
#include "kernels/choice/ledger.h"

typedef struct {
    backend base;
    backend *cpu, *gpu; /* the second is NULL until some work repays it */
    bool has_given_up;  /* there is no GPU, or it has failed */
    backend_options options;
    visible_gpus found;
    ledger accounts;
} chooser;

/* An inner batch or posterior belongs to `side`. That of a GPU that has failed moves when it is next used. */
struct backend_batch {
    chooser *owner;
    backend *side;
    backend_batch *inner;
    const program *compiled;
    kernel_shape shape;
    const backend_dataset *datasets;
    size_t count, most_rows;
};

/* It has its own copy of the model and the rows, to be made again from on the other side. */
struct backend_posterior {
    chooser *owner;
    backend *side;
    backend_posterior *inner;
    const program *compiled;
    kernel_shape shape;
    backend_dataset dataset;
    backend_model model;
    double *rows;
    bool stays; /* its matrix is so nearly singular that only the CPU's rounding factors it */
    double values[];
};

/* ---- The GPU ---- */

static void show(chooser *self, const backend *side) {
    self->base.traits = side->traits;
    self->base.traits.threads = self->cpu->traits.threads;
    self->base.traits.gpus = self->gpu && !self->has_given_up ? self->gpu->traits.gpus : 0;
    self->base.traits.provisional = !self->gpu && !self->has_given_up;
}

static void explain(chooser *self, const failure *reason) {
    char *detail = self->cpu->traits.detail;
    size_t used = strlen(detail);
    int room = (int)(sizeof self->cpu->traits.detail - used);
    snprintf(detail + used, room, "%s%.*s", used ? "; " : "", room, reason->message);
    show(self, self->cpu);
}

static bool give_up(chooser *self, const failure *reason) {
    self->has_given_up = true;
    explain(self, reason);
    char text[sizeof reason->message + 64];
    snprintf(text, sizeof text, "going on with the CPU: %.*s", (int)strcspn(reason->message, "\n"),
             reason->message);
    /* Most machines have no GPU, so its absence is no news. */
    if (self->options.note && (self->gpu || self->found.count))
        self->options.note(text, self->options.context);
    return false;
}

/* After a failure: whether it was the GPU's, so that the operation is worth another try. */
static bool fall_back(chooser *self, const backend *side, const failure *cause) {
    if (side == self->cpu || (cause->kind != FAILURE_DEVICE && cause->kind != FAILURE_MEMORY))
        return false;
    if (!self->has_given_up)
        give_up(self, cause);
    return true;
}

/* A card that is not there stays unbeatable, so that the attempt to open it says what is wrong. */
static bool look_for_gpu(chooser *self) {
    if (self->gpu || self->found.count)
        return true;
    failure reason;
    if (!gpus_find(&self->found, &reason))
        return give_up(self, &reason);
    int device = self->options.device;
    if (device == ALL_GPUS || (device >= 0 && device < self->found.count)) {
        self->accounts.cards = &self->found.figures[device == ALL_GPUS ? 0 : device];
        self->accounts.card_count = device == ALL_GPUS ? self->found.count : 1;
    }
    return true;
}

static bool open_gpu(chooser *self, size_t rows) {
    failure reason;
    if (!self->gpu &&
        !(self->gpu = gpus_open(&self->found, &self->options, rows, self->cpu->traits.threads, &reason)))
        return give_up(self, &reason);
    show(self, self->gpu);
    return true;
}

/* The ledger is asked twice, as a card is looked for only once an unbeatable one would pay. */
static bool takes_gpu(chooser *self, kernel_shape shape, work_cost work, work_cost moving) {
    bool takes = !self->has_given_up && ledger_favours_gpu(&self->accounts, shape, work, moving) &&
                 look_for_gpu(self) && ledger_favours_gpu(&self->accounts, shape, work, moving) &&
                 (self->gpu || open_gpu(self, work.rows));
    if (takes)
        ledger_pay(&self->accounts, shape);
    return takes;
}

/* The same, for work that is about to be done on one side or the other. */
static bool sends_to_gpu(chooser *self, kernel_shape shape, work_cost work, work_cost moving) {
    if (takes_gpu(self, shape, work, moving))
        return true;
    ledger_forgo(&self->accounts, shape, work);
    return false;
}

#define WITH_FALLBACK(object, attempt)                                                                       \
    ((attempt) || (fall_back((object)->owner, (object)->side, cause) && (attempt)))

/* ---- Batches ---- */

static void move_batch(backend_batch *self, backend *side) {
    backend_call(self->side, batch_free, self->inner);
    self->inner = NULL;
    self->side = side;
}

static void batch_free(backend_batch *self) {
    if (self)
        move_batch(self, NULL);
    free(self);
}

static bool batch_ready(backend_batch *self, failure *cause) {
    chooser *owner = self->owner;
    if (self->side != owner->cpu && owner->has_given_up)
        move_batch(self, owner->cpu);
    if (!self->inner)
        self->inner = backend_call(self->side, batch_create, self->side, self->compiled, self->datasets,
                                   self->count, cause);
    return self->inner != NULL;
}

/* Without `evaluations`, these are for one gradient on each dataset. */
static void find_part(backend_batch *self, const backend_evaluation *evaluations, size_t count) {
    self->shape.parts = 1U << part_of_batch(self->count, self->most_rows, GPU_FUSED_ROWS, evaluations,
                                            evaluations ? count : 0);
}

static work_cost cost_of_batch(const backend_batch *self, const backend_evaluation *evaluations,
                               size_t count) {
    double cubes = 0, models = fmax((double)count, 1);
    bool has_gradient = !evaluations, has_given = false;
    for (size_t i = 0; i < count; i++) {
        double rows = (double)self->datasets[evaluations ? evaluations[i].dataset : i].rows;
        cubes += rows * rows * rows;
        has_gradient = has_gradient || evaluations[i].gradient;
        has_given = has_given || (evaluations && evaluations[i].given);
    }
    return cost_of_matrices((matrix_work){self->shape.operations, (size_t)lround(cbrt(cubes / models)),
                                          models, has_gradient, has_given,
                                          self->shape.parts == 1U << PART_BLOCKS},
                            self->owner->cpu->traits.threads);
}

static backend_batch *batch_create(backend *base, const program *compiled, const backend_dataset *datasets,
                                   size_t count, failure *cause) {
    chooser *owner = (chooser *)base;
    backend_batch *self = malloc(sizeof *self);
    if (!self)
        return failure_null(cause);
    *self = (backend_batch){owner,
                            owner->cpu,
                            NULL,
                            compiled,
                            ledger_shape(compiled, 0),
                            datasets,
                            count,
                            datasets_most_rows(datasets, count)};
    find_part(self, NULL, count);
    if (takes_gpu(owner, self->shape, cost_of_batch(self, NULL, count), (work_cost){0}))
        self->side = owner->gpu;
    if (WITH_FALLBACK(self, batch_ready(self, cause)))
        return self;
    batch_free(self);
    return NULL;
}

static bool batch_evaluate(backend_batch *self, backend_evaluation *evaluations, size_t count,
                           phase_times *phases, failure *cause) {
    chooser *owner = self->owner;
    find_part(self, evaluations, count);
    if (self->side != owner->cpu)
        ledger_pay(&owner->accounts, self->shape);
    else if (!owner->has_given_up &&
             sends_to_gpu(owner, self->shape, cost_of_batch(self, evaluations, count), (work_cost){0}))
        move_batch(self, owner->gpu);
    if (owner->base.traits.gpus)
        show(owner, ledger_has_paid(&owner->accounts, self->shape) ? owner->gpu : owner->cpu);
    return WITH_FALLBACK(self,
                         batch_ready(self, cause) && backend_call(self->side, batch_evaluate, self->inner,
                                                                  evaluations, count, phases, cause));
}

/* ---- Posteriors ---- */

static void move_posterior(backend_posterior *self, backend *side, backend_posterior *inner) {
    backend_call(self->side, posterior_free, self->inner);
    self->inner = inner;
    self->side = side;
}

static void posterior_free(backend_posterior *self) {
    if (!self)
        return;
    move_posterior(self, NULL, NULL);
    free(self->rows);
    free(self);
}

/* The residuals, the variances and the inputs. NULL without memory. */
static double *copy_rows(const program *compiled, const backend_dataset *dataset,
                         const backend_model *model) {
    size_t rows = dataset->rows, width = compiled->input_count;
    double *copy = malloc((rows * (2 + width) + 1) * sizeof *copy);
    if (!copy || !rows)
        return copy;
    memcpy(copy, model->residual, rows * sizeof *copy);
    memcpy(copy + rows, model->variance, rows * sizeof *copy);
    if (width)
        memcpy(copy + 2 * rows, dataset->inputs, rows * width * sizeof *copy);
    return copy;
}

static void keep_rows(backend_posterior *self, double *copy, size_t rows) {
    free(self->rows);
    self->rows = copy;
    self->dataset = (backend_dataset){rows, copy + 2 * rows, self->dataset.units};
    self->model = (backend_model){self->values, copy, copy + rows};
}

static backend_posterior *make_on(const backend_posterior *self, backend *side, failure *cause) {
    return backend_call(side, posterior_create, side, self->compiled, &self->dataset, &self->model, cause);
}

static bool posterior_ready(backend_posterior *self, failure *cause) {
    if (self->side != self->owner->cpu && self->owner->has_given_up)
        move_posterior(self, self->owner->cpu, NULL);
    if (!self->inner)
        self->inner = make_on(self, self->side, cause);
    return self->inner != NULL;
}

static work_cost cost_of_factor(const backend_posterior *self) {
    return cost_of_matrices((matrix_work){self->shape.operations, self->dataset.rows, .models = 1},
                            self->owner->cpu->traits.threads);
}

/* The CPU's factor is kept until the GPU has its own. */
static void consider_moving(backend_posterior *self, work_cost work) {
    chooser *owner = self->owner;
    if (self->side != owner->cpu || self->stays ||
        !sends_to_gpu(owner, self->shape, work, cost_of_factor(self)))
        return;
    failure reason;
    backend_posterior *moved = make_on(self, owner->gpu, &reason);
    if (moved)
        move_posterior(self, owner->gpu, moved);
    else
        self->stays = !fall_back(owner, owner->gpu, &reason);
}

#define ON_POSTERIOR(self, operation, ...)                                                                   \
    WITH_FALLBACK(self, posterior_ready(self, cause) &&                                                      \
                            backend_call((self)->side, operation, (self)->inner, __VA_ARGS__, cause))

static backend_posterior *posterior_create(backend *base, const program *compiled,
                                           const backend_dataset *dataset, const backend_model *model,
                                           failure *cause) {
    chooser *owner = (chooser *)base;
    size_t value_bytes = compiled->parameter_count * sizeof(double),
           unit_bytes = dataset->units ? compiled->input_count * sizeof(input_unit) : 0;
    backend_posterior *self = malloc(sizeof *self + value_bytes + unit_bytes);
    double *rows = self ? copy_rows(compiled, dataset, model) : NULL;
    if (!rows) {
        free(self);
        return failure_null(cause);
    }
    *self = (backend_posterior){owner, owner->cpu, NULL, compiled,
                                .shape = ledger_shape(compiled, 1U << PART_PREDICTION)};
    if (value_bytes)
        memcpy(self->values, model->values, value_bytes);
    if (unit_bytes)
        self->dataset.units = memcpy(self->values + compiled->parameter_count, dataset->units, unit_bytes);
    keep_rows(self, rows, dataset->rows);
    if (sends_to_gpu(owner, self->shape, cost_of_factor(self), (work_cost){0}))
        self->side = owner->gpu;
    if (WITH_FALLBACK(self, posterior_ready(self, cause)))
        return self;
    posterior_free(self);
    return NULL;
}

static bool posterior_extend(backend_posterior *self, const backend_dataset *dataset,
                             const backend_model *model, failure *cause) {
    double *rows = copy_rows(self->compiled, dataset, model);
    if (!rows)
        return failure_no_memory(cause);
    if (!ON_POSTERIOR(self, posterior_extend, dataset, model)) {
        free(rows);
        return false;
    }
    keep_rows(self, rows, dataset->rows);
    return true;
}

static bool posterior_predict(backend_posterior *self, const posterior_query *query, failure *cause) {
    consider_moving(self, cost_of_query(self->shape.operations, self->dataset.rows, query,
                                        self->owner->cpu->traits.threads));
    return ON_POSTERIOR(self, posterior_predict, query);
}

/* The diagonal of the inverse takes as many flops as the factor. */
static bool posterior_weights(backend_posterior *self, double *alpha, double *inverse_diagonal,
                              failure *cause) {
    if (inverse_diagonal)
        consider_moving(self, cost_of_factor(self));
    return ON_POSTERIOR(self, posterior_weights, alpha, inverse_diagonal);
}

static bool posterior_inverse_block(backend_posterior *self, const size_t *rows, size_t count, double *block,
                                    failure *cause) {
    return ON_POSTERIOR(self, posterior_inverse_block, rows, count, block);
}

static bool posterior_solve(backend_posterior *self, double *vectors, size_t count, failure *cause) {
    return ON_POSTERIOR(self, posterior_solve, vectors, count);
}

/* ---- A solver's own arithmetic ---- */

/* Its gradient takes the likelihood's part of the source, and the rest of it the predictions'. */
static backend *side_for(backend *base, solver_work work) {
    chooser *self = (chooser *)base;
    kernel_shape shape =
        ledger_shape(work.compiled, 1U << PART_PREDICTION | (unsigned)work.has_gradient << PART_LIKELIHOOD);
    bool sends = sends_to_gpu(self, shape, cost_of_solver(work, self->cpu->traits.threads), (work_cost){0});
    if (sends && work.has_gradient)
        show(self, self->gpu);
    return sends ? backend_side(self->gpu, work) : self->cpu;
}

static bool forgives(backend *base, const backend *side, const failure *cause) {
    return fall_back((chooser *)base, side, cause);
}

/* ---- The back end ---- */

static void close_both(backend *base) {
    chooser *self = (chooser *)base;
    backend_close(self->gpu);
    backend_close(self->cpu);
    free(self);
}

static const backend_operations operations = {
    .close = close_both,
    .batch_create = batch_create,
    .batch_evaluate = batch_evaluate,
    .batch_free = batch_free,
    .posterior_create = posterior_create,
    .posterior_extend = posterior_extend,
    .posterior_predict = posterior_predict,
    .posterior_weights = posterior_weights,
    .posterior_inverse_block = posterior_inverse_block,
    .posterior_solve = posterior_solve,
    .posterior_free = posterior_free,
    .side = side_for,
    .forgives = forgives,
};

void chooser_adopt(backend *base, backend *gpu, const program *promised) {
    chooser *self = (chooser *)base;
    self->gpu = gpu;
    ledger_promise(&self->accounts, ledger_shape(promised, (1U << PART_COUNT) - 1));
    show(self, gpu);
}

static void weigh_promise(chooser *self, job_size promised) {
    double on_cpu = cost_cpu_seconds(promised, self->cpu->traits.threads);
    double waived = (1 - self->accounts.price_factor) * cost_gpu_price(promised);
    if (!promised.compiled || cost_gpu_seconds(promised, &UNBEATABLE_GPU, 1) - waived >= on_cpu ||
        !look_for_gpu(self))
        return;
    double on_gpu = cost_gpu_seconds(promised, self->accounts.cards, self->accounts.card_count) - waived;
    if (on_gpu >= on_cpu) {
        failure reason;
        failure_describe(&reason, FAILURE_DEVICE,
                         "the job is estimated at %.0f s on the GPU and %.0f s on the CPU", on_gpu, on_cpu);
        explain(self, &reason);
    } else if (open_gpu(self, promised.rows)) {
        chooser_adopt(&self->base, self->gpu, promised.compiled);
    }
}

static bool read_price_factor(double *factor, failure *cause) {
    const char *text = getenv("GPFIT_GPU_PRICE");
    char *end = NULL;
    unsigned long percent = text && *text ? strtoul(text, &end, 10) : 100;
    *factor = (double)percent / 100;
    return !end || (isdigit((unsigned char)*text) && !*end) ||
           failure_set(cause, FAILURE_REQUEST,
                       "GPFIT_GPU_PRICE must be a whole percentage, such as 50, got '%s'", text);
}

backend *chooser_open(backend *cpu, const backend_options *options, job_size promised, failure *cause) {
    double factor;
    bool is_read = read_price_factor(&factor, cause);
    chooser *self = is_read ? malloc(sizeof *self) : NULL;
    if (!self) {
        backend_close(cpu);
        return is_read ? failure_null(cause) : NULL;
    }
    *self = (chooser){.base.operations = &operations,
                      .cpu = cpu,
                      .options = *options,
                      .accounts = {.cards = &UNBEATABLE_GPU, .card_count = 1, .price_factor = factor}};
    show(self, cpu);
    weigh_promise(self, promised);
    return &self->base;
}
