# The tests that need a GPU. They are the ones that tests/cuda runs under emulation, and skip without a card.
gpfit_pytest(gpu_commands ../cuda/test_commands.py ../cuda/test_cases.py ../cuda/test_families.py -k hardware)
set_tests_properties(gpu_commands PROPERTIES LABELS release-only RESOURCE_LOCK gpu)
if(NOT TARGET test_cuda_suite)
  return()
endif()

foreach(methods whole pieces cards)
  add_test(NAME gpu_suite_${methods} COMMAND test_cuda_suite hardware ${methods})
  set_tests_properties(gpu_suite_${methods} PROPERTIES SKIP_RETURN_CODE 77 LABELS release-only RESOURCE_LOCK gpu
                       ENVIRONMENT GPFIT_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache)
endforeach()

gpfit_pytest(gpu_bundle test_bundle.py)
set_tests_properties(gpu_bundle PROPERTIES LABELS release-only)
