if(SKBUILD)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  install(CODE "execute_process(COMMAND \"${Python_EXECUTABLE}\" \"${CMAKE_CURRENT_SOURCE_DIR}/vendor_libraries.py\"
                  \"\${CMAKE_INSTALL_PREFIX}/gpfit/_binaries\" \"${PROJECT_BINARY_DIR}\" COMMAND_ERROR_IS_FATAL ANY)"
          COMPONENT python)
else()
  # PYTHONPATH=build/python imports the package from this checkout, over the library just built.
  set(package ${PROJECT_BINARY_DIR}/python/gpfit)
  file(MAKE_DIRECTORY ${package}/_binaries)
  file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/gpfit gpfit/*.py)
  foreach(module IN LISTS modules)
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/gpfit/${module} ${package}/${module} SYMBOLIC)
  endforeach()
  foreach(binary gpfit libgpfit.so.0 libgpfit_cuda.so)
    file(CREATE_LINK ../../../${binary} ${package}/_binaries/${binary} SYMBOLIC)
  endforeach()
endif()
