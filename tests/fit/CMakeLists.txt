gpfit_c_test(minimizer minimizer_test.c)
gpfit_c_test(newton newton_test.c)
gpfit_c_test(files files_test.c)
gpfit_pytest(optimum test_optimum.py)
