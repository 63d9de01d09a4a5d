gpfit_c_test(blocks blocks_test.c)
gpfit_pytest(frameworks .)
set_property(TEST frameworks APPEND PROPERTY ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python)
set_tests_properties(frameworks PROPERTIES LABELS release-only)
