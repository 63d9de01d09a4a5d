find_package(CUDAToolkit 12 QUIET)
if(NOT (TARGET CUDA::cuda_driver AND TARGET CUDA::nvrtc AND TARGET CUDA::cublas AND TARGET CUDA::cusolver))
  message(STATUS "No CUDA toolkit (12 or later, with NVRTC, cuBLAS and cuSOLVER): building without the CUDA back end")
  return()
endif()
message(STATUS "Building the CUDA back end with toolkit ${CUDAToolkit_VERSION}")

# From this archive the module takes the few objects it shares with the library.
add_library(gpfit_cuda_shared STATIC $<TARGET_OBJECTS:gpfit_kernels>)
target_include_directories(gpfit_cuda_shared INTERFACE ${PROJECT_SOURCE_DIR})
target_include_directories(gpfit_cuda_shared SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(gpfit_cuda_shared INTERFACE ${CMAKE_DL_LIBS} m)

file(GLOB sources CONFIGURE_DEPENDS module/*.c)
add_library(gpfit_cuda_objects OBJECT ${sources})
target_compile_definitions(gpfit_cuda_objects PRIVATE GPFIT_KERNELS_VERSION="${PROJECT_VERSION}")
target_link_libraries(gpfit_cuda_objects PUBLIC gpfit_cuda_shared)

# The driver comes first, so that loading fails at once on a machine without one.
add_library(gpfit_cuda MODULE)
target_link_libraries(gpfit_cuda PRIVATE gpfit_cuda_objects CUDA::cuda_driver CUDA::nvrtc CUDA::cublas CUDA::cusolver)
# CUDA's libraries are looked for in the toolkit. A Python wheel looks first in NVIDIA's own wheels, two
# folders up, where CUDA 13 has one folder and CUDA 12 one for each library.
set(toolkit ${CUDAToolkit_LIBRARY_DIR} /usr/local/cuda/lib64)
set_target_properties(gpfit_cuda PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "${toolkit}")
set(wheels cu13 cuda_nvrtc cublas cusolver)
list(TRANSFORM wheels REPLACE ".+" "$ORIGIN/../../nvidia/\\0/lib")
string(JOIN ":" run_path ${wheels} ${toolkit})
set(GPFIT_CUDA_WHEEL_RPATH ${run_path} CACHE INTERNAL "")
