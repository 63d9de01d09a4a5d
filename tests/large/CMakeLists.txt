gpfit_c_test(vecchia vecchia_test.c ../kernels/random_kernel.c)
gpfit_pytest(large test_large.py)
