# emulated_library(NAME SOURCE...): a double with the file name and symbol version of CUDA's libNAME.
function(emulated_library name soversion)
  add_library(emulated_${name} SHARED ${ARGN})
  set_target_properties(emulated_${name} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${soversion}
                        C_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_include_directories(emulated_${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_include_directories(emulated_${name} SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS} ${GPFIT_OPENBLAS_INCLUDE})
  if(NOT name STREQUAL cuda)
    target_link_libraries(emulated_${name} PRIVATE emulated_cuda ${GPFIT_OPENBLAS})
    target_link_options(emulated_${name} PRIVATE LINKER:--default-symver)
  endif()
endfunction()

math(EXPR cusolver_major "${CUDAToolkit_VERSION_MAJOR} - 1")
emulated_library(cuda 1 context.c memory.c stream.c grid.c)
emulated_library(nvrtc ${CUDAToolkit_VERSION_MAJOR} nvrtc.c)
emulated_library(cublas ${CUDAToolkit_VERSION_MAJOR} cublas.c)
emulated_library(cusolver ${cusolver_major} cusolver.c)
target_link_libraries(emulated_cuda PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
file(REAL_PATH ${CUDA_nvrtc_LIBRARY} real_nvrtc)
target_compile_definitions(emulated_nvrtc PRIVATE HOST_COMPILER="${CMAKE_C_COMPILER}" PYTHON="${GPFIT_TEST_PYTHON}"
                           REAL_NVRTC="${real_nvrtc}" EMULATION_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
# Sanitizers cannot follow a switch of stacks, and a shadow stack forbids one.
set_source_files_properties(grid.c PROPERTIES COMPILE_OPTIONS "-fno-sanitize=all;-fcf-protection=none;-O2")
