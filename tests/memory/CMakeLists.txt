if(NOT GPFIT_SANITIZE MATCHES "thread|fuzzer")
  gpfit_c_test(allocation_failures allocation_failures.c failing_malloc.c)
endif()

gpfit_pytest(address_limit test_address_limit.py)
set_tests_properties(address_limit PROPERTIES LABELS release-only) # the sanitizers map terabytes
