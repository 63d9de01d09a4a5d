/* Parameters' names, values, units, bounds and priors. */
#include "tests/config/fixture.h"

static void assert_names(const char *yaml, const char *expected) {
    definition *made = make_definition(yaml, small_table());
    char names[1024] = "";
    for (size_t i = 0; i < made->parameters.noise; i++)
        snprintf(names + strlen(names), sizeof names - strlen(names), "%s%s", i ? " " : "",
                 made->parameters.items[i].name);
    assert_string_equal(names, expected);
    definition_free(made);
}

static void names_follow_the_tree(void **state) {
    (void)state;
    assert_names("",
                 "kernel.scale kernel.0.lengthscale[a] kernel.0.lengthscale[b] kernel.1.lengthscale[kind]");
    assert_names("data: {inputs: a}", "kernel.scale kernel.lengthscale[a]");
    assert_names("kernel: {sum: [{sum: [constant]}, {rq: , ard: false, scale: none}]}",
                 "kernel.0.0.scale kernel.1.lengthscale kernel.1.alpha");
    assert_names(
        "kernel: {name: top, mix: [{rbf: , each: true, name: e}, {periodic: a, scale: auto}]}",
        "top.scale top.weights[0] top.weights[1] top.weights[2] e.0.lengthscale[a] e.1.lengthscale[b] "
        "top.2.scale top.2.lengthscale[a] top.2.period[a]");
    assert_names("kernel: {sum: [{constant: [a, b]}, {constant: , each: true}]}",
                 "kernel.0.scale kernel.1.scale kernel.2.scale");
    assert_names("kernel: {product: [{rbf: , each: true, ard: [true, false]}, {constant: []}]}",
                 "kernel.scale kernel.0.lengthscale[a] kernel.1.lengthscale");
    assert_names("kernel: {product: [&k {rbf: a}, *k]}",
                 "kernel.scale kernel.0.lengthscale[a] kernel.1.lengthscale[a]");
}

static void own_keys_override_defaults_one_by_one(void **state) {
    (void)state;
    definition *made =
        make_definition("defaults: {lengthscale: {value: 3, bounds: [1, 9], prior: {gamma: [2, 1]}}}\n"
                        "kernel:\n  sum:\n"
                        "  - {rbf: , each: true, scale: [2, 4], lengthscale: [auto, 5]}\n"
                        "  - {rbf: , lengthscale: [{prior: none}, {fixed: true}]}\n"
                        "  - {mix: [constant, constant, constant], weights: [0.5, auto, auto]}",
                        small_table());
    assert_close(named(made, "kernel.0.lengthscale[a]")->start, 3, 0);
    assert_close(named(made, "kernel.1.lengthscale[b]")->start, 5, 0);
    assert_close(named(made, "kernel.1.lengthscale[b]")->high, 9, 0);
    assert_close(named(made, "kernel.1.scale")->start, 4, 0);
    assert_close(named(made, "kernel.3.weights[2]")->start, 0.25, 0);
    double values[32];
    parameters_starting_values(&made->parameters, values);
    assert_close(parameters_log_prior(&made->parameters, values, NULL), log(3) - 3 + log(5) - 5, 1e-12);
    definition_free(made);
}

static void an_overridden_default_need_not_fit(void **state) {
    (void)state;
    definition *made = make_definition(
        "defaults: {lengthscale: [1, 2], weights: {value: [0.2, 0.3, 0.5], prior: {dirichlet: [1, 2, 3]}}}\n"
        "kernel: {mix: [rbf, {rbf: a, lengthscale: 7_000}], weights: {value: [0.4, 0.6], prior: none}}",
        small_table());
    assert_close(named(made, "kernel.0.lengthscale[b]")->start, 2, 0);
    assert_close(named(made, "kernel.1.lengthscale[a]")->start, 7000, 0);
    assert_close(named(made, "kernel.weights[1]")->start, 0.6, 0);
    definition_free(made);
}

static void default_bounds_keep_their_units(void **state) {
    (void)state;
    definition *made = make_definition("defaults: {lengthscale: {value: 5, bounds: [0.1, 2]}}\n"
                                       "kernel: {rbf: a, lengthscale: {units: own}}",
                                       small_table());
    assert_close(named(made, "kernel.lengthscale[a]")->start, 0.5, 0);
    assert_close(named(made, "kernel.lengthscale[a]")->high, 2, 0);
    definition_free(made);
}

static void own_units_are_converted(void **state) {
    (void)state;
    definition *made = make_definition(
        "kernel:\n"
        "  scale: {value: 8, units: own}\n"
        "  product:\n"
        "  - {rbf: b, lengthscale: {value: 50, bounds: [20, 400], units: own, prior: {normal: [40, 10]}}}\n"
        "  - {periodic: a, period: 4, scale: {value: 3, units: own}}\n"
        "noise: {sd: 0.2}\n"
        "mean: {value: 6, units: own}",
        small_table());
    const parameter *length = named(made, "kernel.0.lengthscale[b]");
    assert_close(length->start, 0.25, 1e-15);
    assert_close(length->low, 0.1, 1e-15);
    assert_close(length->high, 2, 1e-15);
    assert_close(prior_log_density(&length->belief, 0.25, NULL), -0.5 - log(10 * sqrt(2 * M_PI)), 1e-14);
    assert_close(named(made, "kernel.scale")->start, 2, 1e-15);
    assert_close(named(made, "kernel.1.scale")->start, 3, 0); /* the outer scale has the units */
    assert_close(named(made, "kernel.1.period[a]")->start, 4, 0);
    assert_close(named(made, "noise")->start, 0.01, 1e-15);
    assert_close(named(made, "mean")->start, 0.5, 1e-15);
    definition_free(made);
}

static void bounds_follow_the_data_without_transforms(void **state) {
    (void)state;
    definition *made =
        make_definition("data: {normalize: false, standardize: false}\nkernel: {periodic: a}", small_table());
    assert_close(named(made, "kernel.scale")->low, 4e-6, 1e-20);
    assert_close(named(made, "kernel.lengthscale[a]")->high, 1e6, 0);
    assert_close(named(made, "kernel.period[a]")->high, 1e7, 1e-8);
    assert_close(named(made, "mean")->start, 5, 1e-15);
    assert_true(isinf(named(made, "mean")->low));
    definition_free(made);

    made = make_definition("noise: 1.0e-9\nmean: {bounds: [2, 3]}", small_table());
    assert_close(named(made, "noise")->low, 1e-9, 0);
    assert_close(named(made, "mean")->start, 2, 0);
    definition_free(made);
}

static void starts_and_weak_priors_do_not_depend_on_the_transforms(void **state) {
    (void)state;
    definition *with = make_definition("", small_table());
    definition *without = make_definition("data: {normalize: false, standardize: false}", small_table());
    for (size_t i = 0; i < with->parameters.count; i++) {
        const parameter *a = &with->parameters.items[i], *b = &without->parameters.items[i];
        assert_int_not_equal(a->belief.family, PRIOR_NONE);
        assert_close(parameter_in_own_units(a, a->start), parameter_in_own_units(b, b->start), 1e-10);
        assert_close(prior_log_density(&a->belief, a->start, NULL),
                     prior_log_density(&b->belief, b->start, NULL), 1e-10);
    }
    definition_free(with);
    definition_free(without);
}

static void priors_are_densities_with_the_right_slopes(void **state) {
    (void)state;
    const prior priors[] = {prior_make(PRIOR_GAMMA, 3, 6), prior_make(PRIOR_LOGNORMAL, -1, 0.7),
                            prior_make(PRIOR_NORMAL, 5, 0.5), prior_make(PRIOR_HALF_CAUCHY, 2, 0)};
    for (size_t i = 0; i < COUNT(priors); i++) {
        double mass = 0, slope, step = 0.01;
        for (int k = -2500; k < 2500; k++)
            mass += exp(prior_log_density(&priors[i], exp(k * step), NULL) + k * step) * step;
        assert_close(mass, 1, 1e-9);
        prior scaled = priors[i];
        scaled.unit = 3;
        prior_log_density(&scaled, 0.7, &slope);
        assert_close(
            slope,
            (prior_log_density(&scaled, 0.700001, NULL) - prior_log_density(&scaled, 0.699999, NULL)) / 2e-6,
            1e-6);
    }
    prior first = prior_make(PRIOR_DIRICHLET, 2, 5), second = prior_make(PRIOR_DIRICHLET, 3, 5);
    assert_close(prior_log_density(&first, 0.3, NULL) + prior_log_density(&second, 0.7, NULL),
                 log(12 * 0.3 * 0.49), 1e-13);
}

static void keep_note(const char *text, void *context) {
    snprintf(context, 100, "%s", text);
}

static void unused_inputs_get_a_note(void **state) {
    (void)state;
    char note[100] = "";
    gpfit_options options = {.size = sizeof options, .note = keep_note, .context = note};
    definition *made;
    require(try_definition(&made, "kernel: {rbf: a}", small_table(), &options, NULL) == GPFIT_OK);
    assert_string_equal(note, "the kernel does not use the inputs b, kind");
    definition_free(made);
}

static void a_subset_has_its_own_transforms_unless_they_are_restored(void **state) {
    (void)state;
    definition *whole = make_definition("kernel: {rbf: a}", small_table()), *part = NULL;
    definition_request request = {.rows = (size_t[]){0, 1}, .row_count = 2};
    require(definition_create_with(&part, whole->config, whole->table, &request, NULL, NULL) == GPFIT_OK);
    assert_close(part->rows.inputs[1], 1, 0);
    definition_free(part);
    json_t *transforms = encoder_to_json(whole->encoder);
    request.transforms = transforms;
    require(definition_create_with(&part, whole->config, whole->table, &request, NULL, NULL) == GPFIT_OK);
    assert_close(part->rows.inputs[1], 0.5, 0);
    json_decref(transforms);
    definition_free(part);

    request = (definition_request){.rows = (size_t[]){0}};
    assert_int_equal(definition_create_with(&part, whole->config, whole->table, &request, NULL, NULL),
                     GPFIT_BAD_INPUT);
    request.only_settings = true;
    require(definition_create_with(&part, whole->config, whole->table, &request, NULL, NULL) == GPFIT_OK);
    assert_true(named(part, "kernel.lengthscale[a]")->start > 0);
    definition_free(part);
    definition_free(whole);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_follow_the_tree),
        cmocka_unit_test(own_keys_override_defaults_one_by_one),
        cmocka_unit_test(an_overridden_default_need_not_fit),
        cmocka_unit_test(default_bounds_keep_their_units),
        cmocka_unit_test(own_units_are_converted),
        cmocka_unit_test(bounds_follow_the_data_without_transforms),
        cmocka_unit_test(starts_and_weak_priors_do_not_depend_on_the_transforms),
        cmocka_unit_test(priors_are_densities_with_the_right_slopes),
        cmocka_unit_test(unused_inputs_get_a_note),
        cmocka_unit_test(a_subset_has_its_own_transforms_unless_they_are_restored)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
