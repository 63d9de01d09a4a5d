find_package(GSL REQUIRED)
find_library(GPFIT_YAML yaml REQUIRED)
find_library(GPFIT_CSV csv REQUIRED)
find_library(GPFIT_UNISTRING unistring REQUIRED)
find_library(GPFIT_JANSSON jansson REQUIRED)
find_library(GPFIT_ZLIB z REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(gpfit_core OBJECT ${sources})
target_include_directories(gpfit_core PUBLIC include)
target_compile_definitions(gpfit_core PRIVATE GPFIT_VERSION_TEXT="${PROJECT_VERSION}")
# OpenBLAS comes before GSL, so that cblas calls never bind to GSL's slow fallback.
target_link_libraries(gpfit_core PUBLIC gpfit_kernels gpfit_openblas GSL::gsl ${GPFIT_YAML} ${GPFIT_CSV}
                                        ${GPFIT_JANSSON} ${GPFIT_UNISTRING} ${GPFIT_ZLIB})

# The library's objects with their internal names visible, for unit tests.
add_library(gpfit_internal STATIC EXCLUDE_FROM_ALL)
target_link_libraries(gpfit_internal PUBLIC gpfit_core gpfit_kernels)

include(packaging/libraries.cmake)
include(fit/lbfgsb.cmake)
# The install rules name the command too, which is defined after this folder.
cmake_language(DEFER DIRECTORY ${PROJECT_SOURCE_DIR} CALL include core/packaging/install.cmake)
