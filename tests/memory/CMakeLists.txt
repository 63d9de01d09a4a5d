if(NOT GPFIT_SANITIZE MATCHES "thread|fuzzer")
  gpfit_c_test(allocation_failures allocation_failures.c failing_malloc.c)
endif()
