#ifndef GPFIT_CORE_FIELD_H
#define GPFIT_CORE_FIELD_H

#include "core/select/contest.h"

/* Enters the recipes that suit the table. */
void field_enter(contest *self);

#endif
