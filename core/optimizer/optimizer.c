/* An optimizer with nothing read in, and describing what it seeks. */
#include <math.h>
#include <stdlib.h>

#include "core/optimizer/surrogate.h"

gpfit_status optimizer_create(gpfit_optimizer **created, const gpfit_config *config,
                              const gpfit_table *candidates, const gpfit_options *options,
                              gpfit_error *error) {
    *created = NULL;
    gpfit_optimizer *self = calloc(1, sizeof *self);
    if (!self)
        return fail_no_memory(error);
    self->options = options_read(options);
    gpfit_status status = spec_read(&self->spec, config, candidates, &self->options, error);
    if (status == GPFIT_OK) {
        self->warm = arena_allocate(&self->spec.memory, optimizer_model_count(self), sizeof *self->warm);
        status = self->warm ? surrogate_check_config(self, error) : fail_no_memory(error);
    }
    if (status == GPFIT_OK)
        *created = self;
    else
        gpfit_optimizer_free(self);
    return status;
}

void optimizer_forget(gpfit_optimizer *self) {
    for (size_t i = 0; self->warm && i < optimizer_model_count(self); i++) {
        free(self->warm[i].values);
        self->warm[i] = (warm_start){0};
    }
    trials_truncate(self, 0);
    self->revision = 0;
    surrogate_free(self->earlier_model);
    self->earlier_model = NULL;
    gp_engine_close(self->engine);
    self->engine = NULL;
}

void gpfit_optimizer_free(gpfit_optimizer *optimizer) {
    if (!optimizer)
        return;
    optimizer_forget(optimizer);
    free(optimizer->trials);
    spec_release(&optimizer->spec);
    free(optimizer);
}

size_t gpfit_optimizer_constraint_count(const gpfit_optimizer *optimizer) {
    return optimizer->spec.space.constraint_count;
}

const char *gpfit_optimizer_constraint_name(const gpfit_optimizer *optimizer, size_t constraint) {
    const search_space *space = &optimizer->spec.space;
    return constraint < space->constraint_count ? space->constraints[constraint].column : NULL;
}

bool gpfit_optimizer_constraint_is_measured(const gpfit_optimizer *optimizer, size_t constraint) {
    const optimizer_spec *spec = &optimizer->spec;
    return constraint < spec->space.constraint_count && !spec->sources[constraint].known &&
           !spec->sources[constraint].goal && !spec->sources[constraint].is_listed;
}

size_t gpfit_optimizer_goal_count(const gpfit_optimizer *optimizer) {
    return optimizer->spec.space.goal_count;
}

bool gpfit_optimizer_goal(const gpfit_optimizer *optimizer, size_t index, gpfit_goal *goal) {
    if (index >= optimizer->spec.space.goal_count)
        return false;
    const optimizer_goal *own = &optimizer->spec.goals[index];
    gpfit_goal found = {.size = sizeof found,
                        .name = own->column,
                        .maximizes = own->kind == GOAL_MAXIMIZE,
                        .is_measured = !own->known,
                        .match = own->kind == GOAL_MATCH ? own->match : NAN};
    sized_struct_write(goal, &found, sizeof found);
    return true;
}

bool gpfit_optimizer_maximizes(const gpfit_optimizer *optimizer) {
    return optimizer->spec.goals->kind == GOAL_MAXIMIZE;
}

const char *gpfit_optimizer_target(const gpfit_optimizer *optimizer) {
    return optimizer->spec.goals->column;
}

bool gpfit_optimizer_fidelity(const gpfit_optimizer *optimizer, gpfit_fidelity *fidelity) {
    const space_fidelity *own = &optimizer->spec.space.fidelity;
    gpfit_fidelity found = {sizeof found, own->column, optimizer->spec.curve_column, own->first, own->last};
    if (own->column && fidelity)
        sized_struct_write(fidelity, &found, sizeof found);
    return own->column;
}

const char *gpfit_optimizer_cost_name(const gpfit_optimizer *optimizer) {
    return optimizer->spec.space.cost;
}

gpfit_status gpfit_optimizer_candidate_rows(const gpfit_optimizer *optimizer, const double *points,
                                            size_t count, gpfit_table **rows, gpfit_error *error) {
    const optimizer_spec *spec = &optimizer->spec;
    *rows = NULL;
    return spec->candidates.table
               ? candidates_tabulate(rows, &spec->candidates, spec->settings, points, count, error)
               : GPFIT_OK;
}
