gpfit_c_test(optimizer_parts test_parts.c support.c)
gpfit_c_test(optimizer_front test_front.c)
gpfit_c_test(optimizer_trials test_trials.c support.c)
gpfit_c_test(optimizer_search test_search.c support.c)
gpfit_c_test(optimizer_leaks test_leaks.c support.c)
gpfit_pytest(optimizer_suggest test_suggest.py test_laboratory_commands.py)
gpfit_pytest(optimizer_optimize test_optimize.py)
set_property(TEST optimizer_leaks PROPERTY ENVIRONMENT GLIBC_TUNABLES=glibc.malloc.tcache_count=0) # cached blocks count as in use
