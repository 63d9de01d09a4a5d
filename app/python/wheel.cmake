# What `pip` puts into the package's _binaries. build-wheel then adds the system's libraries.
set(binaries gpfit/_binaries)

# A static OpenBLAS is linked in and bound to itself, so that it cannot meet NumPy's or PyTorch's BLAS.
find_package(OpenMP REQUIRED COMPONENTS C)
cmake_path(GET GPFIT_OPENBLAS PARENT_PATH openblas_folder)
find_library(GPFIT_OPENBLAS_ARCHIVE NAMES libopenblas.a openblas HINTS ${openblas_folder} REQUIRED)
add_library(gpfit_blas MODULE ${PROJECT_SOURCE_DIR}/kernels/wheel/openblas_module.c)
target_include_directories(gpfit_blas PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(gpfit_blas PRIVATE ${GPFIT_OPENBLAS_ARCHIVE} ${OpenMP_C_LIBRARIES} m)
target_link_options(gpfit_blas PRIVATE LINKER:-Bsymbolic LINKER:--no-undefined)
add_dependencies(gpfit gpfit_blas)

set_property(TARGET gpfit PROPERTY VERSION 0) # a wheel cannot hold links
set_target_properties(gpfit gpfit_blas gpfit_cli PROPERTIES INSTALL_RPATH $ORIGIN INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS gpfit gpfit_blas gpfit_cli
        LIBRARY DESTINATION ${binaries} COMPONENT python NAMELINK_SKIP
        RUNTIME DESTINATION ${binaries} COMPONENT python)
if(TARGET gpfit_cuda)
  set_property(TARGET gpfit_cuda PROPERTY INSTALL_RPATH ${GPFIT_CUDA_WHEEL_RPATH})
  install(TARGETS gpfit_cuda LIBRARY DESTINATION ${binaries} COMPONENT python)
endif()

# Debian keeps a package's licence in a known place. Elsewhere it is the packager's to add.
foreach(package IN LISTS GPFIT_DEBIAN_PACKAGES ITEMS libgomp1)
  install(FILES /usr/share/doc/${package}/copyright RENAME ${package}.copyright DESTINATION ${binaries}/licenses
          COMPONENT python OPTIONAL)
endforeach()
