#include "core/likelihood/catalog.h"

#include <math.h>

/* Of those for the same targets, the plainer comes first. */
static const family *const FAMILIES[] = {
    &gaussian_family, &student_t_family,         &bernoulli_family,   &poisson_family,
    &binomial_family, &negative_binomial_family, &categorical_family, NULL};

const family *family_at(size_t index) {
    return index < sizeof FAMILIES / sizeof(const family *) ? FAMILIES[index] : NULL;
}

size_t family_list_parameters(const char **names) {
    size_t count = 0;
    for (const family *const *each = FAMILIES; *each; each++)
        if ((*each)->own)
            names[count++] = (*each)->own->name;
    return count;
}

const family *family_for(family_support support, size_t classes) {
    const family *const *found = FAMILIES;
    while (*found && ((*found)->support != support || (*found)->most_classes < classes))
        found++;
    return *found;
}

const family *family_wider(const family *self) {
    const family *const *found = FAMILIES;
    while (*found && ((*found)->support != self->support || !(*found)->own))
        found++;
    return *found == self ? NULL : *found;
}

double family_unlink(const family *self, double f) {
    return self->link == LINK_LOGIT ? 1 / (1 + exp(-f)) : self->link == LINK_LOG ? exp(f) : f;
}

double family_rough_link(const family *self, double y) {
    return self->link == LINK_LOGIT ? 4 * y - 2 : self->link == LINK_LOG ? log(y + 0.5) : y;
}
