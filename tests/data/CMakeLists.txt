gpfit_c_test(encoder encoder.c)
