/* The compiler's rewrites. That they keep the kernel's value is the back-end suite's to check. */
#include <string.h>

#include "tests/kernels/random_kernel.h"
#include "tests/support/check.h"

static int first_input[] = {0}, second_input[] = {1};

static kernel_node leaf(const char *name, int *input, int lengthscale, int scale) {
    return (kernel_node){.kind = NODE_LEAF,
                         .scale = scale,
                         .leaf = leaf_type_named(name),
                         .inputs = input,
                         .input_count = 1,
                         .lengthscale = lengthscale,
                         .period = lengthscale + 1};
}

static kernel_node group(node_kind kind, kernel_node *children, size_t count, int scale, int weights) {
    return (kernel_node){
        .kind = kind, .scale = scale, .children = children, .child_count = count, .weights = weights};
}

static void assert_listing(const kernel_node *root, const bool *is_fixed, const char *expected) {
    static const char *const inputs[] = {"x", "y"}, *const parameters[] = {"a", "b", "c", "d", "e", "f", "g"};
    failure cause;
    program *compiled = program_compile(root, 2, 7, is_fixed, &cause);
    require(compiled);
    char *listing = program_describe(compiled, inputs, parameters);
    assert_string_equal(listing, expected);
    free(listing);
    program_free(compiled);
}

static void products_share_an_exponential_and_a_coefficient(void **state) {
    (void)state;
    kernel_node factors[] = {leaf("rbf", first_input, 0, 1),
                             leaf("matern32", second_input, 2, NO_PARAMETER),
                             leaf("periodic", first_input, 3, NO_PARAMETER),
                             {.kind = NODE_CONSTANT, .scale = 5}};
    kernel_node root = group(NODE_PRODUCT, factors, 4, 6, NO_PARAMETER);
    assert_listing(&root, (bool[7]){[4] = true},
                   "for each evaluation:\n"
                   "  c0 = 0.5 / a^2\n"
                   "  c1 = 2 / d^2\n"
                   "  c2 = e / span(x)  (fixed)\n"
                   "  c3 = 3 / c^2\n"
                   "  c4 = g * b * f\n"
                   "for each pair of rows:\n"
                   "  r0 = exponential(c0 squared(x) + c1 sine(x; c2))\n"
                   "  r1 = matern32(c3 squared(y))\n"
                   "  r2 = r0 * r1\n"
                   "  k = c4 r2\n");
}

static void nested_sums_become_terms(void **state) {
    (void)state;
    kernel_node mixed[] = {leaf("linear", first_input, 0, NO_PARAMETER),
                           leaf("hamming", second_input, 1, NO_PARAMETER)};
    kernel_node terms[] = {group(NODE_MIX, mixed, 2, 2, 3), {.kind = NODE_CONSTANT, .scale = 5}};
    kernel_node root = group(NODE_SUM, terms, 2, NO_PARAMETER, NO_PARAMETER);
    assert_listing(&root, NULL,
                   "for each evaluation:\n"
                   "  c0 = 1 / a^2\n"
                   "  c1 = c * d\n"
                   "  c2 = 1 / b\n"
                   "  c3 = c * e\n"
                   "  c4 = f\n"
                   "for each pair of rows:\n"
                   "  r0 = identity(c0 dot(x))\n"
                   "  k = c1 r0\n"
                   "  r1 = exponential(c2 mismatch(y))\n"
                   "  k += c3 r1\n"
                   "  r2 = 1\n"
                   "  k += c4 r2\n");
}

static void programs_are_equal_only_to_their_like(void **state) {
    (void)state;
    random_kernel *one = random_kernel_create(1, 3), *same = random_kernel_create(1, 3),
                  *other = random_kernel_create(2, 3);
    assert_true(program_equal(one->compiled, same->compiled));
    assert_false(program_equal(one->compiled, other->compiled));
    same->compiled->constants[0].factor *= 2;
    assert_false(program_equal(one->compiled, same->compiled));
    random_kernel_free(one);
    random_kernel_free(same);
    random_kernel_free(other);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(products_share_an_exponential_and_a_coefficient),
                                       cmocka_unit_test(nested_sums_become_terms),
                                       cmocka_unit_test(programs_are_equal_only_to_their_like)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
