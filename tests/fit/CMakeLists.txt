gpfit_c_test(minimizer minimizer_test.c)
gpfit_c_test(newton newton_test.c)
gpfit_c_test(files files_test.c)
gpfit_pytest(optimum test_optimum.py)

add_library(minimizer_module MODULE minimizer_module.c)
target_link_libraries(minimizer_module PRIVATE gpfit_internal)
gpfit_pytest(lbfgs test_lbfgs.py)
set_tests_properties(lbfgs PROPERTIES LABELS release-only) # Python cannot load a sanitized module
