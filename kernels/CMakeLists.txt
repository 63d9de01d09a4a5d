find_package(Threads REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.c choice/*.c leaves/*.c compiler/*.c threads/*.c cpu/*.c cuda/*.c cuda/generator/*.c)
add_library(gpfit_kernels OBJECT ${sources})
target_include_directories(gpfit_kernels PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(gpfit_kernels PRIVATE GPFIT_KERNELS_VERSION="${PROJECT_VERSION}")
target_link_libraries(gpfit_kernels PUBLIC Threads::Threads ${CMAKE_DL_LIBS} m)

include(cpu/instruction_sets.cmake OPTIONAL)
include(cuda/generator/texts.cmake)
if(GPFIT_CUDA)
  add_subdirectory(cuda)
endif()
