# Each target always builds as a test, which runs its seeds and seeded mutations of them. With Clang and
# GPFIT_SANITIZE=address,undefined,fuzzer-no-link it builds for libFuzzer too: see ./run in this folder.
foreach(reader table config model)
  gpfit_c_test(mutated_${reader} ${reader}.c mutations.c)
  target_compile_definitions(test_mutated_${reader} PRIVATE FUZZ_READER="${reader}")
  if(GPFIT_SANITIZE MATCHES fuzzer-no-link)
    add_executable(fuzz_${reader} ${reader}.c)
    target_link_libraries(fuzz_${reader} PRIVATE gpfit_internal)
    target_link_options(fuzz_${reader} PRIVATE -fsanitize=fuzzer)
  endif()
endforeach()
