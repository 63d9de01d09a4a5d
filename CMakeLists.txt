cmake_minimum_required(VERSION 3.22)
project(gpfit VERSION 0.1.0 DESCRIPTION "Fast, exact Gaussian-process fitting" LANGUAGES C)

option(GPFIT_TESTS "Build the tests" OFF)
option(GPFIT_WERROR "Treat compiler warnings as errors" OFF)
option(GPFIT_CUDA "Build the CUDA back end if the toolkit is found" ON)
set(GPFIT_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined or thread")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_FLAGS_RELEASE -O2)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
include(GNUInstallDirs)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wformat-security
                    $<$<BOOL:${GPFIT_WERROR}>:-Werror>)
if(GPFIT_SANITIZE)
  add_compile_options(-fsanitize=${GPFIT_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -O1 -g1)
  add_link_options(-fsanitize=${GPFIT_SANITIZE})
endif()

# A wheel links OpenBLAS in, with its names hidden, so that it cannot meet NumPy's or PyTorch's BLAS.
if(SKBUILD)
  find_library(GPFIT_OPENBLAS libopenblas.a PATH_SUFFIXES openblas-openmp REQUIRED)
endif()

add_subdirectory(kernels)
add_subdirectory(core)
file(GLOB applications CONFIGURE_DEPENDS app/*/CMakeLists.txt)
foreach(application IN LISTS applications)
  cmake_path(GET application PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()

# All that the command needs, without the tests.
add_custom_target(product)
add_dependencies(product gpfit_cli)
if(TARGET gpfit_cuda)
  add_dependencies(product gpfit_cuda)
endif()

if(GPFIT_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
