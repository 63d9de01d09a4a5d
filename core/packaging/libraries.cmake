# The two libraries that programs link. Each exports gpfit_* alone.

add_library(gpfit SHARED)
target_link_libraries(gpfit PRIVATE gpfit_core gpfit_kernels)
target_include_directories(gpfit PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                                        $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set(exports ${CMAKE_CURRENT_LIST_DIR}/exports.map)
target_link_options(gpfit PRIVATE LINKER:--version-script=${exports})
set_target_properties(gpfit PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0 LINK_DEPENDS ${exports})

# Hidden visibility means nothing in an archive, where a name such as pool_run would collide with
# the program's own. So the objects are linked into one, and every other name in it is made local.
set(static_object ${CMAKE_CURRENT_BINARY_DIR}/gpfit.o)
add_custom_command(
  OUTPUT ${static_object}
  COMMAND ${CMAKE_C_COMPILER} -r -nostdlib -Wl,--whole-archive $<TARGET_FILE:gpfit_internal> -o ${static_object}
  COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=gpfit_* ${static_object}
  DEPENDS gpfit_internal
  COMMENT "Linking the static library's object"
  VERBATIM)
add_library(gpfit_static STATIC ${static_object})
set_target_properties(gpfit_static PROPERTIES OUTPUT_NAME gpfit LINKER_LANGUAGE C
                                              ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# What a program that links the static library needs after it.
foreach(library IN ITEMS ${GPFIT_GSL} ${GPFIT_GSL_CBLAS} ${GPFIT_YAML} ${GPFIT_CSV} ${GPFIT_JANSSON}
                         ${GPFIT_UNISTRING} ${GPFIT_ZLIB})
  cmake_path(GET library PARENT_PATH folder)
  cmake_path(GET library STEM name)
  string(REGEX REPLACE "^lib" "-l" name ${name})
  if(NOT folder IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES)
    list(APPEND static_dependencies -L${folder} -Wl,-rpath,${folder})
  endif()
  list(APPEND static_dependencies ${name})
endforeach()
foreach(name IN LISTS CMAKE_DL_LIBS ITEMS pthread m)
  list(APPEND static_dependencies -l${name})
endforeach()
list(REMOVE_DUPLICATES static_dependencies)
set(GPFIT_STATIC_DEPENDENCIES ${static_dependencies} CACHE INTERNAL "")
