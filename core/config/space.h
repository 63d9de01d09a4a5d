/* The `goal`, `space`, `constraints`, `fidelity` and `cost` of a config. */
#ifndef GPFIT_CORE_SPACE_H
#define GPFIT_CORE_SPACE_H

#include "core/config/document.h"

enum { SPACE_MAX_SETTINGS = 2000, SPACE_MAX_CHOICES = 2000, SPACE_MAX_GOALS = 20 };

typedef enum { GOAL_MINIMIZE, GOAL_MAXIMIZE, GOAL_MATCH } goal_kind;

typedef struct {
    const char *column; /* NULL for data.target */
    place where;
    goal_kind kind;
    double match;
} space_goal;

/* One key of `when`: it holds if that setting is active and takes one of these values. */
typedef struct {
    size_t setting;  /* conditions never form a cycle; see search_space.order */
    size_t *choices; /* if it has choices: which of them */
    double *values;  /* if it has a range: which numbers */
    size_t count;
} space_condition;

typedef struct {
    const char *name;
    place where;
    const char **choices; /* distinct labels as written; NULL for a range */
    size_t choice_count;
    double *numbers;  /* what the choices stand for, if all are different numbers; else NULL */
    double low, high; /* of a range, low < high, or of those numbers; low > 0 with log; whole if integer */
    double step;      /* values are low + k * step; 0 for any; at least 1 if integer */
    bool log, integer;
    bool ordered;                /* models read the choices as their numbers */
    space_condition *conditions; /* the setting is active if all of them hold */
    size_t condition_count;
    double usual; /* `default`: a number, or the position of a choice; NaN without one */

    /* An optimizer sets these, in its own copy. */
    size_t former_count, capacity; /* labels of trials that are no choice follow the choices and numbers */
    bool has_both_scales;          /* it is searched and modelled by its value and by its logarithm */
    bool is_fixed;
    double fixed;
} space_setting;

typedef struct {
    const char *column;
    place where;
    double min, max; /* infinite where not given; the same for `equals` */
} space_constraint;

/* How far a trial has run, as in epochs. */
typedef struct {
    const char *column; /* NULL without `fidelity` */
    place where;
    double first, last; /* the first step at which a trial may be stopped, and the step of a full one */
} space_fidelity;

typedef struct {
    space_goal *goals;
    size_t goal_count;       /* 0 without `goal` */
    space_setting *settings; /* in the order written */
    size_t setting_count;    /* 0 without `space` */
    size_t *order;           /* the settings, each after those that its conditions name */
    space_constraint *constraints;
    size_t constraint_count;
    space_fidelity fidelity;
    const char *cost; /* a column, or NULL */
} search_space;

/* The result points into the arena and the document. */
gpfit_status space_read(search_space *space, arena *memory, const doc_node *root, gpfit_error *error);

/* Its part for all but `space`. */
gpfit_status goals_read(search_space *space, arena *memory, const doc_node *root, gpfit_error *error);

#endif
