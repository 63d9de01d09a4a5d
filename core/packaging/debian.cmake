# `cpack` in the build folder makes one Debian package of every component.
set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_IGNORE_FILES "/\\\\.git/" "/build[^/]*/")
set(CPACK_PACKAGE_CONTACT "The gpfit project" CACHE STRING "The package's maintainer")
set(CPACK_PACKAGE_DESCRIPTION "\
The gpfit command and C library: regression, cross-validation, sweeps
and Bayesian optimization with Gaussian processes.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/debian-depends.cmake)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS slurm-client)
include(CPack)
