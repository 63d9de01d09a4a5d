gpfit_c_test(cuda_cost test_cost.c)
gpfit_pytest(families test_families.py -k cpu)
gpfit_pytest(cuda_refusals test_refusals.py)
set_property(TEST cuda_refusals APPEND PROPERTY ENVIRONMENT CC=${CMAKE_C_COMPILER})
if(NOT TARGET gpfit_cuda OR GPFIT_SANITIZE MATCHES thread)
  foreach(name cuda_emulated cuda_nvrtc cuda_ptx)
    add_test(NAME ${name} COMMAND sh -c "echo 'this build has no CUDA module to test'; exit 77")
    set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
  endforeach()
  return()
endif()

find_package(CUDAToolkit QUIET)
find_package(Threads)
add_subdirectory(emulation)
set(doubles emulated_cuda emulated_nvrtc emulated_cublas emulated_cusolver)

# One program serves the emulation and a GPU. It lies beside the module, which it loads as the library does.
add_executable(test_cuda_suite test_suite.c card_suite.c solver_answers.c ../kernels/backend_suite.c ../kernels/reference.c ../kernels/random_kernel.c)
target_link_libraries(test_cuda_suite PRIVATE gpfit_internal ${GPFIT_CMOCKA})
target_include_directories(test_cuda_suite SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
set_target_properties(test_cuda_suite PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(test_cuda_suite gpfit_cuda ${doubles})
add_test(NAME cuda_emulated_suite COMMAND test_cuda_suite emulation whole)
add_test(NAME cuda_emulated_suite_in_pieces COMMAND test_cuda_suite emulation pieces)
add_test(NAME cuda_emulated_suite_on_two_cards COMMAND test_cuda_suite emulation cards brief)

foreach(subject calls failures cache fallback)
  gpfit_c_test(cuda_emulated_${subject} test_${subject}.c fixture.c ../kernels/random_kernel.c)
  target_link_libraries(test_cuda_emulated_${subject} PRIVATE gpfit_cuda_objects ${doubles})
endforeach()
target_sources(test_cuda_emulated_fallback PRIVATE solver_answers.c)
target_link_options(test_cuda_emulated_failures PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc)

gpfit_pytest(cuda_emulated_choice test_choice.py)
gpfit_pytest(cuda_emulated_commands test_commands.py -k emulation)
gpfit_pytest(cuda_emulated_cases test_cases.py -k emulation)
gpfit_pytest(cuda_emulated_families test_families.py -k emulation)
gpfit_pytest(cuda_counts test_counts.py)
gpfit_pytest(cuda_ptx test_ptx.py)
set_tests_properties(cuda_emulated_families cuda_emulated_choice cuda_emulated_cases cuda_counts cuda_ptx
                     PROPERTIES LABELS release-only)

# An empty cache for each run, or the self-check of a new kernel would be tested only once.
set(cache ${CMAKE_CURRENT_BINARY_DIR}/cache)
add_test(NAME cuda_emulated_clear_cache COMMAND ${CMAKE_COMMAND} -E rm -rf ${cache})
set_tests_properties(cuda_emulated_clear_cache PROPERTIES FIXTURES_SETUP cuda_cache)
set(emulated_tests cuda_emulated_suite cuda_emulated_suite_in_pieces cuda_emulated_suite_on_two_cards
                   cuda_emulated_calls cuda_emulated_failures cuda_emulated_cache cuda_emulated_fallback)
set_tests_properties(${emulated_tests} PROPERTIES FIXTURES_REQUIRED cuda_cache ENVIRONMENT
  "LD_LIBRARY_PATH=${CMAKE_CURRENT_BINARY_DIR}/emulation;GPFIT_CACHE_DIR=${cache};OMP_NUM_THREADS=1")

# The real NVRTC, which needs no GPU.
add_executable(nvrtc_report nvrtc_report.c ../kernels/random_kernel.c ${PROJECT_SOURCE_DIR}/kernels/cuda/module/compiler.c)
target_link_libraries(nvrtc_report PRIVATE gpfit_cuda_shared ${CUDA_nvrtc_LIBRARY} ${GPFIT_CMOCKA})
target_compile_definitions(nvrtc_report PRIVATE GPFIT_KERNELS_VERSION="${PROJECT_VERSION}")
foreach(architecture 80 90 100)
  gpfit_pytest(cuda_nvrtc_sm_${architecture} test_nvrtc.py -k sm_${architecture})
  set_tests_properties(cuda_nvrtc_sm_${architecture} PROPERTIES LABELS release-only)
endforeach()
gpfit_pytest(cuda_nvrtc_extremes test_nvrtc.py -k "not sm_")
set_tests_properties(cuda_nvrtc_extremes PROPERTIES LABELS release-only)
