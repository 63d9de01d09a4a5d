# Each commands/NAME.c defines `const cli_command command_NAME`, and is listed here by its file name.
file(GLOB commands CONFIGURE_DEPENDS commands/*.c)
set(command_list "")
foreach(command IN LISTS commands)
  cmake_path(GET command STEM name)
  string(MAKE_C_IDENTIFIER ${name} name)
  string(APPEND command_list "COMMAND(command_${name})\n")
endforeach()
file(CONFIGURE OUTPUT command_list.inc CONTENT "${command_list}")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_executable(gpfit_cli ${sources})
target_include_directories(gpfit_cli PRIVATE ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(gpfit_cli PRIVATE gpfit ${GPFIT_JANSSON} ${GPFIT_UNISTRING} m)
set_target_properties(gpfit_cli PROPERTIES OUTPUT_NAME gpfit RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# The command writes its own man page and completion, so they cannot drift from its options.
add_custom_command(OUTPUT ${PROJECT_BINARY_DIR}/gpfit.1 ${PROJECT_BINARY_DIR}/gpfit.bash
                   COMMAND gpfit_cli --man > ${PROJECT_BINARY_DIR}/gpfit.1
                   COMMAND gpfit_cli --completion > ${PROJECT_BINARY_DIR}/gpfit.bash
                   DEPENDS gpfit_cli VERBATIM)
add_custom_target(gpfit_manual ALL DEPENDS ${PROJECT_BINARY_DIR}/gpfit.1 ${PROJECT_BINARY_DIR}/gpfit.bash)
