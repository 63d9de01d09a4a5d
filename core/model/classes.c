/* The labels of a target of several classes, and the splits among them. */
#include "core/model/model.h"

size_t gpfit_model_class_count(const gpfit_model *model) {
    return model->definition->parameters.observation.splits.classes;
}

const char *gpfit_model_class(const gpfit_model *model, size_t index) {
    if (index >= gpfit_model_class_count(model))
        return NULL;
    const char *label = encoder_class(model->definition->encoder, 0, index);
    return label ? label : "(other)";
}

size_t gpfit_model_split_count(const gpfit_model *model) {
    return gpfit_model_class_count(model) ? gpfit_model_class_count(model) - 1 : 0;
}

const char *gpfit_model_split(const gpfit_model *model, size_t index) {
    return index < gpfit_model_split_count(model) ? model->definition->group_names[index] : NULL;
}
