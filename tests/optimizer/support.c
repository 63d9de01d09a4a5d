#include "tests/optimizer/support.h"

#include <stdio.h>

double bowl(const double *point) {
    return pow(point[0] - 0.3, 2) + pow(point[1] - 0.6, 2);
}

double mixed_loss(const double *point) {
    double solver = point[0] == 1 ? pow(point[4] - 0.8, 2) : 0.4;
    return solver + pow(log10(point[1]) + 2, 2) / 4 + pow(point[2] - 7, 2) / 100 + pow(point[3] - 0.3, 2);
}

static void succeed(gpfit_status status, const gpfit_error *error) {
    if (status != GPFIT_OK)
        print_error("%s\n", error->message);
    require(status == GPFIT_OK);
}

gpfit_optimizer *create(const char *format, ...) {
    char *yaml;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&yaml, format, arguments);
    va_end(arguments);
    require(length >= 0);
    gpfit_options options = {.size = sizeof options, .backend = GPFIT_BACKEND_CPU, .threads = 1};
    gpfit_error error = GPFIT_INIT(gpfit_error);
    gpfit_optimizer *optimizer;
    succeed(gpfit_optimizer_from_yaml(&optimizer, yaml, &options, &error), &error);
    free(yaml);
    return optimizer;
}

size_t ask(gpfit_optimizer *optimizer, double *point) {
    gpfit_error error = GPFIT_INIT(gpfit_error);
    size_t id = 0;
    succeed(gpfit_optimizer_ask(optimizer, 1, point, &id, NULL, &error), &error);
    return id;
}

void tell(gpfit_optimizer *optimizer, const double *point, double value) {
    gpfit_error error = GPFIT_INIT(gpfit_error);
    succeed(gpfit_optimizer_tell_value(optimizer, point, value, &error), &error);
}

void run_rounds(gpfit_optimizer *optimizer, objective function, size_t rounds) {
    for (size_t i = 0; i < rounds; i++) {
        double point[MOST_SETTINGS];
        ask(optimizer, point);
        tell(optimizer, point, function(point));
    }
}

gpfit_trial trial_of(const gpfit_optimizer *optimizer, size_t id) {
    gpfit_trial trial = GPFIT_INIT(gpfit_trial);
    require(gpfit_optimizer_trial(optimizer, id, &trial));
    return trial;
}

double best_value(const gpfit_optimizer *optimizer) {
    return trial_of(optimizer, gpfit_optimizer_best_seen(optimizer)).value;
}
