/* Limits read from folders that are laid out as the kernel's are. */
#include <math.h>

#include "kernels/control_groups.h"
#include "tests/support/check.h"

#define FIXTURES GPFIT_SOURCE_DIR "/tests/kernels/control_groups/"

static void expect(const char *membership, const char *mounts, double cores, double bytes) {
    control_groups groups = {membership, mounts};
    assert_true(control_groups_cores(groups) == cores);
    assert_true(control_groups_bytes(groups) == bytes);
}

static void a_slurm_step_has_its_jobs_limits(void **state) {
    (void)state;
    expect(FIXTURES "slurm-step", FIXTURES "version1", 1.5, 2e9);
}

static void a_container_finds_its_groups_under_the_hosts_names(void **state) {
    (void)state;
    expect(FIXTURES "container", FIXTURES "version1", 8, 64e9);
    expect(FIXTURES "nested-in-container", FIXTURES "version1", 1.5, 2e9);
}

static void version_2_takes_the_least_on_the_way_up(void **state) {
    (void)state;
    expect(FIXTURES "service", FIXTURES "version2", 2.5, 3e9);
}

static void without_groups_there_is_no_limit(void **state) {
    (void)state;
    expect(FIXTURES "absent", FIXTURES "version1", INFINITY, INFINITY);
    expect(FIXTURES "slurm-step", FIXTURES "absent", INFINITY, INFINITY);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_slurm_step_has_its_jobs_limits),
                                       cmocka_unit_test(a_container_finds_its_groups_under_the_hosts_names),
                                       cmocka_unit_test(version_2_takes_the_least_on_the_way_up),
                                       cmocka_unit_test(without_groups_there_is_no_limit)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
