find_package(Threads REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS C)

# Debian keeps each OpenBLAS build in a folder of its own. The OpenMP one can be held to one
# thread for a single caller, which leaves the host program's settings alone.
find_library(GPFIT_OPENBLAS openblas PATH_SUFFIXES openblas-openmp REQUIRED)
find_path(GPFIT_OPENBLAS_INCLUDE openblas_config.h PATH_SUFFIXES openblas-openmp openblas REQUIRED)
add_library(gpfit_openblas INTERFACE)
target_include_directories(gpfit_openblas SYSTEM INTERFACE ${GPFIT_OPENBLAS_INCLUDE})
target_link_libraries(gpfit_openblas INTERFACE ${GPFIT_OPENBLAS} ${OpenMP_C_LIBRARIES})

file(GLOB sources CONFIGURE_DEPENDS *.c choice/*.c leaves/*.c compiler/*.c threads/*.c cpu/*.c cuda/*.c cuda/generator/*.c)
add_library(gpfit_kernels OBJECT ${sources})
target_include_directories(gpfit_kernels PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(gpfit_kernels PRIVATE GPFIT_KERNELS_VERSION="${PROJECT_VERSION}")
target_link_libraries(gpfit_kernels PUBLIC gpfit_openblas Threads::Threads ${CMAKE_DL_LIBS} m)

include(cpu/instruction_sets.cmake OPTIONAL)
include(cuda/generator/texts.cmake)
if(GPFIT_CUDA)
  add_subdirectory(cuda)
endif()
