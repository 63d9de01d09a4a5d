find_library(GPFIT_CMOCKA cmocka REQUIRED)
# OpenBLAS is a benchmark's peer, and does the emulated GPU's algebra. Debian keeps each build in its own folder.
if(NOT CMAKE_CROSSCOMPILING)
  find_library(GPFIT_OPENBLAS openblas PATH_SUFFIXES openblas-openmp REQUIRED)
  find_path(GPFIT_OPENBLAS_INCLUDE openblas_config.h PATH_SUFFIXES openblas-openmp openblas REQUIRED)
endif()
set(GPFIT_TEST_PYTHON ${PROJECT_SOURCE_DIR}/build/venv/bin/python CACHE FILEPATH
    "A Python with the packages of tests/requirements.txt")
set(GPFIT_SHARED_DIR ${PROJECT_SOURCE_DIR}/../shared CACHE PATH
    "Reference cases kept outside the repository; tests that read them skip without it")

# gpfit_c_test(NAME SOURCE...): a cmocka program that sees the library's internals.
# Exit status 77 reports it as skipped.
function(gpfit_c_test name)
  add_executable(test_${name} ${ARGN})
  target_link_libraries(test_${name} PRIVATE gpfit_internal ${GPFIT_CMOCKA})
  target_compile_definitions(test_${name} PRIVATE GPFIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                                  GPFIT_SHARED_DIR="${GPFIT_SHARED_DIR}")
  add_test(NAME ${name} COMMAND test_${name})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
endfunction()

# gpfit_pytest(NAME FILE...): pytest files that drive the built command; see conftest.py.
function(gpfit_pytest name)
  add_test(NAME ${name} COMMAND ${GPFIT_TEST_PYTHON} -B -m pytest -q -rs -p no:cacheprovider ${ARGN}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set(environment GPFIT_BUILD_DIR=${PROJECT_BINARY_DIR} GPFIT_SHARED_DIR=${GPFIT_SHARED_DIR})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600 ENVIRONMENT "${environment}")
endfunction()

file(GLOB subjects CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(subject IN LISTS subjects)
  cmake_path(GET subject PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
