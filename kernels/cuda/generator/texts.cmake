# Writes cuda_texts.h, which holds each file that goes into the generated source as NAME_text.
set(texts "")
foreach(file cuda/device/launch.h cuda/device/prelude.cuh leaves/metrics.h leaves/profiles.h
             cuda/device/common.cuh cuda/device/likelihood.cuh cuda/device/blocks.cuh cuda/device/prediction.cuh)
  cmake_path(GET file STEM name)
  file(READ ${file} bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes ${bytes})
  string(APPEND texts "static const char ${name}_text[] = \"${bytes}\";\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
endforeach()
file(CONFIGURE OUTPUT embedded/cuda_texts.h CONTENT "@texts@" @ONLY)
target_include_directories(gpfit_kernels SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded)
