gpfit_c_test(config_document test_document.c)
gpfit_c_test(config_errors test_errors.c)
gpfit_c_test(config_problem test_problem.c)
gpfit_c_test(config_spectrum test_spectrum.c)
