#include "core/files/files.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "gpfit/model.h"
#include "tests/support/check.h"

static void assert_holds(const char *path, const char *expected) {
    char text[100] = "";
    FILE *stream = fopen(path, "r");
    require(stream);
    assert_int_equal(fread(text, 1, sizeof text - 1, stream), strlen(expected));
    fclose(stream);
    assert_string_equal(text, expected);
}

static void replaces_only_on_commit(void **state) {
    (void)state;
    assert_int_equal(gpfit_write_file("a", "old", 3, NULL), GPFIT_OK);
    file_writer first, second;
    require(file_begin(&first, "a", NULL) == GPFIT_OK && file_begin(&second, "a", NULL) == GPFIT_OK);
    fputs("first", first.stream);
    fputs("second", second.stream);
    fflush(NULL);
    assert_holds("a", "old");
    assert_int_equal(file_commit(&first, NULL), GPFIT_OK);
    file_abandon(&second);
    assert_holds("a", "first");
    unlink("a");
}

static void keeps_links_and_permissions(void **state) {
    (void)state;
    struct stat facts;
    require(gpfit_write_file("a", "old", 3, NULL) == GPFIT_OK && chmod("a", 0600) == 0 &&
            symlink("a", "b") == 0);
    assert_int_equal(gpfit_write_file("b", "new", 3, NULL), GPFIT_OK);
    assert_holds("a", "new");
    require(stat("a", &facts) == 0);
    assert_int_equal(facts.st_mode & 0777, 0600);
    unlink("a");
    unlink("b");
}

static void names_the_cause_of_a_failure(void **state) {
    (void)state;
    gpfit_error error = GPFIT_INIT(gpfit_error);
    json_t *json;
    assert_int_equal(gpfit_write_file("nowhere/a", "x", 1, &error), GPFIT_FAILED);
    assert_string_equal(error.message, "cannot write nowhere/a: No such file or directory");
    assert_int_equal(gpfit_write_file("a", "{\n\"cut\": [1,", 12, &error), GPFIT_OK);
    assert_int_equal(file_read_json(&json, "a", &error), GPFIT_BAD_INPUT);
    assert_non_null(strstr(error.message, "a:2:"));
    unlink("a");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(replaces_only_on_commit),
        cmocka_unit_test(keeps_links_and_permissions),
        cmocka_unit_test(names_the_cause_of_a_failure),
    };
    char folder[] = "files-test-XXXXXX";
    if (!mkdtemp(folder) || chdir(folder) != 0)
        return 1;
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    return failures || chdir("..") != 0 || rmdir(folder) != 0; /* which fails if a temporary file is left */
}
