# Build with -DGPFIT_SANITIZE=thread to check these for races.
gpfit_c_test(threads test_threads.c)
set_tests_properties(threads PROPERTIES LABELS threads)
