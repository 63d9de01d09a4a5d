/* What a search hands back: a config, and an account of each term. */
#ifndef GPFIT_CORE_SEARCH_RESULT_H
#define GPFIT_CORE_SEARCH_RESULT_H

#include "core/search/candidate.h"

struct gpfit_kernel_search {
    arena memory;
    gpfit_config *config;
    gpfit_kernel_search_summary summary;
    gpfit_kernel_term *terms;
    gpfit_kernel_step *steps;
    size_t term_count, step_count;
};

/* Fills in the config, the terms and the summary's scores. */
gpfit_status search_conclude(gpfit_kernel_search *search, const candidate *best, const search_ground *ground,
                             const gpfit_options *options, gpfit_error *error);

/* Fills in terms[term_count] from the kernel's model. */
gpfit_status search_describe_terms(gpfit_kernel_search *search, const expression *kernel,
                                   const search_input *inputs, gpfit_model *model, gpfit_error *error);

/* To so many significant digits, so that it prints short. */
double rounded_to_digits(double value, int digits);

#endif
