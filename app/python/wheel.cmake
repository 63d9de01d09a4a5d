# What `pip` puts into the package's _binaries. build-wheel then adds the system's libraries.
set(binaries gpfit/_binaries)

target_sources(gpfit PRIVATE ${CMAKE_CURRENT_LIST_DIR}/wheel_hypot.c)
target_compile_options(gpfit PRIVATE -fno-builtin)

set_property(TARGET gpfit PROPERTY VERSION 0) # a wheel cannot hold links
set_target_properties(gpfit gpfit_cli PROPERTIES INSTALL_RPATH $ORIGIN INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS gpfit gpfit_cli
        LIBRARY DESTINATION ${binaries} COMPONENT python NAMELINK_SKIP
        RUNTIME DESTINATION ${binaries} COMPONENT python)
if(TARGET gpfit_cuda)
  set_property(TARGET gpfit_cuda PROPERTY INSTALL_RPATH ${GPFIT_CUDA_WHEEL_RPATH})
  install(TARGETS gpfit_cuda LIBRARY DESTINATION ${binaries} COMPONENT python)
endif()

# Debian keeps a package's licence in a known place. Elsewhere it is the packager's to add.
foreach(package IN LISTS GPFIT_DEBIAN_PACKAGES)
  install(FILES /usr/share/doc/${package}/copyright RENAME ${package}.copyright DESTINATION ${binaries}/licenses
          COMPONENT python OPTIONAL)
endforeach()
