gpfit_c_test(search_api search_api.c)
gpfit_pytest(find_kernel test_find_kernel.py)
