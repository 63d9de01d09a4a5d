# gpfit_vector_routines(NAME LANES FLAG...): kernels/cpu/simd, built as the table cpu_routines_NAME.
function(gpfit_vector_routines name lanes)
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/cpu/simd/*.c)
  add_library(gpfit_${name} OBJECT ${sources})
  target_include_directories(gpfit_${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_definitions(gpfit_${name} PRIVATE ISA=${name} LANES=${lanes})
  target_compile_options(gpfit_${name} PRIVATE -ffp-contract=fast -fno-math-errno ${ARGN})
  if(GPFIT_SANITIZE MATCHES address) # it watches these accesses, and checking twice doubles the build's time
    target_compile_options(gpfit_${name} PRIVATE -fno-sanitize=null,pointer-overflow,object-size)
  endif()
endfunction()

set(instruction_sets baseline)
gpfit_vector_routines(baseline 2)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND instruction_sets avx2 avx512)
  gpfit_vector_routines(avx2 4 -mavx2 -mfma)
  gpfit_vector_routines(avx512 8 -mavx512f -mavx512dq -mfma)
endif()
if(GPFIT_SANITIZE)
  # Unless its loops are unrolled and its patch may live in registers, the product takes over ten times as long.
  set_source_files_properties(cpu/simd/dense.c PROPERTIES COMPILE_OPTIONS "-O2;-fno-sanitize-address-use-after-scope")
  target_compile_definitions(gpfit_baseline PRIVATE PATCH_WIDTH=4) # Arm's, which is sanitized nowhere else
endif()
foreach(name IN LISTS instruction_sets)
  set_property(TARGET gpfit_kernels APPEND PROPERTY INTERFACE_SOURCES $<TARGET_OBJECTS:gpfit_${name}>)
  add_dependencies(gpfit_kernels gpfit_${name})
endforeach()
