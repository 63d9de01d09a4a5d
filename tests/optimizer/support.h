/* The optimizer's calls, for tests that expect them to succeed. */
#ifndef GPFIT_TESTS_OPTIMIZER_SUPPORT_H
#define GPFIT_TESTS_OPTIMIZER_SUPPORT_H

#include "gpfit.h"
#include "tests/support/check.h"

#define SQUARE "space: {x: {range: [0, 1]}, y: {range: [0, 1]}}\n"
#define MIXED                                                                                                \
    "space:\n"                                                                                               \
    "  solver: {choices: [adam, sgd]}\n"                                                                     \
    "  lr: {range: [1.0e-4, 1], log: true}\n"                                                                \
    "  layers: {range: [1, 20], integer: true}\n"                                                            \
    "  dose: {range: [0, 1], step: 0.1}\n"                                                                   \
    "  momentum: {range: [0, 0.99], when: {solver: sgd}}\n"

enum { MIXED_WIDTH = 5, MOST_SETTINGS = 64 };

typedef double (*objective)(const double *point);

double bowl(const double *point);       /* on SQUARE: 0 at (0.3, 0.6) */
double mixed_loss(const double *point); /* on MIXED: 0 at (sgd, 0.01, 7, 0.3, 0.8) */

gpfit_optimizer *create(const char *format, ...) __attribute__((format(printf, 1, 2)));
size_t ask(gpfit_optimizer *optimizer, double *point); /* gives the id */
void tell(gpfit_optimizer *optimizer, const double *point, double value);
void run_rounds(gpfit_optimizer *optimizer, objective function, size_t rounds);
gpfit_trial trial_of(const gpfit_optimizer *optimizer, size_t id);
double best_value(const gpfit_optimizer *optimizer);

#endif
