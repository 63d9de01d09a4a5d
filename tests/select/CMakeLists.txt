gpfit_pytest(default_model test_default_model.py)
gpfit_c_test(mixture mixture_test.c)
