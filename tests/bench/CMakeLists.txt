add_executable(bench_posterior posterior.c)
target_link_libraries(bench_posterior PRIVATE gpfit_internal)

if(GPFIT_OPENBLAS)
  find_library(GPFIT_LAPACKE lapacke REQUIRED)
  add_executable(bench_dense dense.c)
  target_include_directories(bench_dense SYSTEM PRIVATE ${GPFIT_OPENBLAS_INCLUDE})
  target_link_libraries(bench_dense PRIVATE ${GPFIT_OPENBLAS} gpfit_internal ${GPFIT_LAPACKE})
endif()

add_executable(bench_peak peak.c)
target_link_libraries(bench_peak PRIVATE gpfit_internal)

add_executable(bench_scaling scaling.c)
target_link_libraries(bench_scaling PRIVATE gpfit_internal)
