# L-BFGS-B prints to standard output even when told to be silent, and asks the system for the time
# several times an iteration. gpfit links a private copy of the system's static library, in which
# those calls lead to the stand-ins in lbfgsb_runtime.c, and whose names cannot clash with a host program's.
# Its calls to the BLAS lead to lbfgsb_algebra.c.
set(lbfgsb_object ${CMAKE_CURRENT_BINARY_DIR}/lbfgsb_private.o)
set(lbfgsb_renames ${CMAKE_CURRENT_LIST_DIR}/lbfgsb_renames.txt)
add_custom_command(
  OUTPUT ${lbfgsb_object}
  COMMAND ${CMAKE_C_COMPILER} -r -nostdlib -u setulb_ ${GPFIT_LBFGSB_ARCHIVE} -o ${lbfgsb_object}
  COMMAND ${CMAKE_OBJCOPY} --redefine-syms=${lbfgsb_renames} --keep-global-symbol=setulb_ ${lbfgsb_object}
  DEPENDS ${GPFIT_LBFGSB_ARCHIVE} ${lbfgsb_renames}
  VERBATIM)
add_custom_target(gpfit_lbfgsb DEPENDS ${lbfgsb_object})
foreach(library IN ITEMS gpfit gpfit_internal)
  add_dependencies(${library} gpfit_lbfgsb)
  target_sources(${library} PRIVATE ${lbfgsb_object})
endforeach()
