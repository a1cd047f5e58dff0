# test_cpu uses no test library, so that it also builds for other processors.
add_executable(test_cpu relay/cpu/test_cpu.c)
target_link_libraries(test_cpu PRIVATE qbaton_static)
add_test(NAME cpu COMMAND test_cpu)
if(CMAKE_CROSSCOMPILING)
  return()
endif()

find_package(PkgConfig REQUIRED)
pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)
include_directories(.)

# test_api sees only what the shared library exports; the other tests link the static library
# to call internal functions.
add_executable(test_api api/test_api.c)
target_link_libraries(test_api PRIVATE PkgConfig::cmocka m qbaton)
add_test(NAME api COMMAND test_api)

foreach(path model/test_model compose/test_composite correlated/test_progress relay/gpu/test_gpu_layout)
  string(REGEX REPLACE ".*/test_" "" name ${path})
  add_executable(test_${name} ${path}.c)
  target_link_libraries(test_${name} PRIVATE PkgConfig::cmocka m qbaton_static)
  add_test(NAME ${name} COMMAND test_${name})
endforeach()

if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  # The simulated CUDA driver and compiler. pytest builds its own copies of them.
  add_library(simulated_cuda SHARED simulator/cuda.c)
  add_library(simulated_nvrtc MODULE simulator/nvrtc.c)
  set(simulator ${CMAKE_CURRENT_BINARY_DIR}/simulator)
  set_target_properties(simulated_cuda simulated_nvrtc PROPERTIES C_VISIBILITY_PRESET default
                        LIBRARY_OUTPUT_DIRECTORY ${simulator})
  set_target_properties(simulated_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1)

  add_executable(test_faults api/test_faults.c)
  target_link_libraries(test_faults PRIVATE PkgConfig::cmocka qbaton_static)
  target_link_options(test_faults PRIVATE -Wl,--wrap=calloc,--wrap=realloc)
  add_test(NAME faults COMMAND test_faults)
  # With no cache, every decoder is compiled and takes its known-answer test.
  add_test(NAME cuda_faults COMMAND ${CMAKE_COMMAND} -E env QBATON_CACHE_DIR=
           LD_LIBRARY_PATH=${simulator} QBATON_NVRTC=$<TARGET_FILE:simulated_nvrtc>
           SIMULATOR_SOURCE=${CMAKE_CURRENT_SOURCE_DIR}/simulator SIMULATOR_SCRATCH=${simulator}
           $<TARGET_FILE:test_faults> cuda)
  # OpenCL drivers leak by design, so only the count of their objects is checked.
  add_test(NAME opencl_faults COMMAND test_faults opencl)
  set_tests_properties(opencl_faults PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT
    "ASAN_OPTIONS=detect_leaks=0:protect_shadow_gap=0;QBATON_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache")
endif()

# scripts/fuzz links the fuzz targets with libFuzzer. In other builds they replay its seeds and
# its saved finds.
foreach(name dem shots priors decode)
  add_executable(fuzz_${name} fuzz/${name}.c)
  target_link_libraries(fuzz_${name} PRIVATE qbaton_static m)
  if(QBATON_SANITIZE MATCHES fuzzer)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    target_sources(fuzz_${name} PRIVATE fuzz/replay.c)
    file(GLOB seeds CONFIGURE_DEPENDS fuzz/seeds/${name}-*)
    file(GLOB finds CONFIGURE_DEPENDS fuzz/finds/${name}-*)
    add_test(NAME fuzz_${name} COMMAND fuzz_${name} ${seeds} -- ${finds})
  endif()
endforeach()
target_sources(fuzz_shots PRIVATE ../src/io/shot_reader.c ../src/io/shot_writer.c ../src/io/stream.c)
target_sources(fuzz_priors PRIVATE ../src/io/priors_reader.c ../src/io/stream.c)

add_executable(print_kernel relay/gpu/print_kernel.c)
target_link_libraries(print_kernel PRIVATE qbaton_static)

find_path(opencl_headers CL/cl_ext.h)
if(opencl_headers)
  add_library(opencl_constants OBJECT device/opencl_constants.c)
else()
  message(WARNING "Not checking the OpenCL constants: the Khronos headers are missing.")
endif()

add_executable(example ../examples/repetition_code.c)
target_link_libraries(example PRIVATE qbaton)
add_executable(stream_example ../examples/stream.c)
target_link_libraries(stream_example PRIVATE qbaton)
