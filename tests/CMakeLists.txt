# Needs no test library, so that it also builds for other processors.
add_executable(test_cpu test_cpu.c)
target_link_libraries(test_cpu PRIVATE qbaton_static)
add_test(NAME cpu COMMAND test_cpu)
if(CMAKE_CROSSCOMPILING)
  return()
endif()

find_package(PkgConfig REQUIRED)
pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

# test_api sees only what the shared library exports; the others reach inside.
foreach(name api gpu_layout)
  add_executable(test_${name} test_${name}.c)
  target_link_libraries(test_${name} PRIVATE PkgConfig::cmocka m
                        $<IF:$<STREQUAL:${name},api>,qbaton,qbaton_static>)
  add_test(NAME ${name} COMMAND test_${name})
endforeach()

if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  add_executable(test_allocation test_allocation.c)
  target_link_libraries(test_allocation PRIVATE PkgConfig::cmocka qbaton_static)
  target_link_options(test_allocation PRIVATE -Wl,--wrap=calloc,--wrap=realloc)
  add_test(NAME allocation COMMAND test_allocation)
endif()

# scripts/fuzz builds these with libFuzzer. Otherwise they replay what it has found.
foreach(name dem shots decode)
  add_executable(fuzz_${name} fuzz/${name}.c)
  target_link_libraries(fuzz_${name} PRIVATE qbaton_static m)
  if(QBATON_SANITIZE MATCHES fuzzer)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    target_sources(fuzz_${name} PRIVATE fuzz/replay.c)
    file(GLOB finds CONFIGURE_DEPENDS fuzz/finds/${name}-*)
    add_test(NAME fuzz_${name} COMMAND fuzz_${name} ${finds})
  endif()
endforeach()
target_sources(fuzz_shots PRIVATE ../src/io/shot_reader.c ../src/io/shot_writer.c)

add_executable(print_kernel print_kernel.c)
target_link_libraries(print_kernel PRIVATE qbaton_static)

find_path(opencl_headers CL/cl_ext.h)
if(opencl_headers)
  add_library(opencl_constants OBJECT opencl_constants.c)
else()
  message(WARNING "Not checking the OpenCL constants: the Khronos headers are missing.")
endif()

# pytest builds its own copy. This one is for the compiler's warnings and clang-tidy.
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  add_library(simulator OBJECT simulator/cuda.c simulator/nvrtc.c)
endif()

add_executable(example ../examples/repetition_code.c)
target_link_libraries(example PRIVATE qbaton)
