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

# pytest builds its own copy. This one is for the compiler's warnings and clang-tidy.
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  add_library(simulator OBJECT simulator/cuda.c simulator/nvrtc.c)
endif()

add_executable(example ../examples/repetition_code.c)
target_link_libraries(example PRIVATE qbaton)
