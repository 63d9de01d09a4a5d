# CPack runs this on the staged files, to find which packages the library and the command need.
# Its own search would take in the CUDA module too, and a GPU's driver and toolkit are optional.
file(GLOB_RECURSE binaries ${CPACK_TEMPORARY_DIRECTORY}/libgpfit.so.*.*)
file(GLOB command ${CPACK_TEMPORARY_DIRECTORY}/usr/bin/gpfit)
file(WRITE ${CPACK_TOPLEVEL_DIRECTORY}/debian/control "") # dpkg-shlibdeps expects a source package
cmake_path(GET binaries PARENT_PATH libraries)
execute_process(COMMAND dpkg-shlibdeps -O --ignore-missing-info -l${libraries} -xgpfit ${binaries} ${command}
                WORKING_DIRECTORY ${CPACK_TOPLEVEL_DIRECTORY}
                RESULT_VARIABLE failed OUTPUT_VARIABLE found ERROR_VARIABLE log OUTPUT_STRIP_TRAILING_WHITESPACE)
if(failed)
  message(FATAL_ERROR "dpkg-shlibdeps, from the package dpkg-dev, failed: ${failed}\n${log}")
endif()
string(REPLACE "shlibs:Depends=" "" CPACK_DEBIAN_PACKAGE_DEPENDS "${found}")
