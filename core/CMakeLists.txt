file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(gpfit_core OBJECT ${sources})
target_include_directories(gpfit_core PUBLIC include)
target_compile_definitions(gpfit_core PRIVATE GPFIT_VERSION_TEXT="${PROJECT_VERSION}")
target_link_libraries(gpfit_core PUBLIC gpfit_kernels ${GPFIT_GSL} ${GPFIT_GSL_CBLAS} ${GPFIT_YAML} ${GPFIT_CSV}
                                        ${GPFIT_JANSSON} ${GPFIT_UNISTRING} ${GPFIT_ZLIB})

# The library's objects with their internal names visible, for unit tests.
add_library(gpfit_internal STATIC EXCLUDE_FROM_ALL)
target_link_libraries(gpfit_internal PUBLIC gpfit_core gpfit_kernels)

include(packaging/libraries.cmake)
# The install rules name the command too, which is defined after this folder.
if(NOT SKBUILD)
  cmake_language(DEFER DIRECTORY ${PROJECT_SOURCE_DIR} CALL include core/packaging/install.cmake)
endif()
