# What `cmake --install` and CPack put where. The top directory includes this last, once every
# target exists. Components: library, command and development.
include(CMakePackageConfigHelpers)
set(packaging ${CMAKE_CURRENT_LIST_DIR})
set(generated ${PROJECT_BINARY_DIR}/packaging)

# Run paths are relative, so that an installed tree can be moved.
function(gpfit_install_binary target run_path)
  set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH "${run_path}")
  set_property(TARGET ${target} PROPERTY INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS ${target} ${ARGN})
endfunction()

gpfit_install_binary(gpfit "$ORIGIN" EXPORT gpfit LIBRARY COMPONENT library NAMELINK_COMPONENT development)
if(TARGET gpfit_cuda)
  gpfit_install_binary(gpfit_cuda "$ORIGIN" LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT library)
  # The driver is linked from the toolkit's stubs, which must not come before the real one at run time.
  set_property(TARGET gpfit_cuda PROPERTY INSTALL_RPATH_USE_LINK_PATH OFF)
endif()

if(TARGET gpfit_cli)
  file(RELATIVE_PATH libraries_from_command ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  gpfit_install_binary(gpfit_cli "$ORIGIN/${libraries_from_command}" RUNTIME COMPONENT command)
  install(FILES ${PROJECT_BINARY_DIR}/gpfit.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT command)
  install(FILES ${PROJECT_BINARY_DIR}/gpfit.bash RENAME gpfit
          DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions COMPONENT command)
endif()
install(FILES README.md TYPE DOC COMPONENT command OPTIONAL)
install(FILES LICENSE TYPE DOC RENAME copyright COMPONENT command)
install(DIRECTORY docs configs datasets TYPE DOC COMPONENT command PATTERN __pycache__ EXCLUDE)

install(TARGETS gpfit_static ARCHIVE COMPONENT development)
install(DIRECTORY core/include/ TYPE INCLUDE COMPONENT development)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/gpfit)
install(EXPORT gpfit NAMESPACE gpfit:: FILE gpfit-targets.cmake DESTINATION ${package_folder}
        COMPONENT development)
configure_package_config_file(${packaging}/gpfit-config.cmake.in ${generated}/gpfit-config.cmake
                              INSTALL_DESTINATION ${package_folder}
                              PATH_VARS CMAKE_INSTALL_LIBDIR CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file(${generated}/gpfit-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${generated}/gpfit-config.cmake ${generated}/gpfit-config-version.cmake
        DESTINATION ${package_folder} COMPONENT development)

file(RELATIVE_PATH headers_from_libraries ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN GPFIT_STATIC_DEPENDENCIES " " private_libraries)
configure_file(${packaging}/gpfit.pc.in ${generated}/gpfit.pc @ONLY)
install(FILES ${generated}/gpfit.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT development)

include(${packaging}/debian.cmake)
