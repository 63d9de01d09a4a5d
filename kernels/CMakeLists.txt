find_package(Threads REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.c choice/*.c leaves/*.c compiler/*.c threads/*.c cpu/*.c cuda/*.c cuda/generator/*.c)
add_library(gpfit_kernels OBJECT ${sources})
target_include_directories(gpfit_kernels PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(gpfit_kernels PRIVATE GPFIT_KERNELS_VERSION="${PROJECT_VERSION}")
target_link_libraries(gpfit_kernels PUBLIC Threads::Threads ${CMAKE_DL_LIBS} m)

# OpenBLAS is loaded at run time: a wheel's own, or through the run path the build that was found.
if(SKBUILD)
  set(openblas_name libgpfit_blas.so)
else()
  set(openblas_name libopenblas.so.0)
  cmake_path(GET GPFIT_OPENBLAS PARENT_PATH openblas_folder)
  target_link_options(gpfit_kernels INTERFACE LINKER:-rpath,${openblas_folder})
endif()
set_source_files_properties(openblas.c PROPERTIES COMPILE_DEFINITIONS GPFIT_OPENBLAS_NAME="${openblas_name}")

include(cpu/instruction_sets.cmake OPTIONAL)
include(cuda/generator/texts.cmake)
if(GPFIT_CUDA)
  add_subdirectory(cuda)
endif()
