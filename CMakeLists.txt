cmake_minimum_required(VERSION 3.18)

file(STRINGS include/qbaton.h version_line REGEX "define QB_VERSION ")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(qbaton VERSION ${version} DESCRIPTION "Relay-BP, min-sum BP and BP+OSD decoders for quantum LDPC codes"
        LANGUAGES C)

option(QBATON_TESTS "Build the C tests (needs cmocka)" OFF)
option(QBATON_WERROR "Treat warnings as errors" OFF)
set(QBATON_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES AND CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
include(GNUInstallDirs)
find_package(Threads REQUIRED)

# Fusing a multiply with an add would change the bits of the floating-point precisions.
add_compile_options(-ffp-contract=off -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion
                    -Wno-missing-field-initializers -Wstrict-prototypes $<$<BOOL:${QBATON_WERROR}>:-Werror>)
add_compile_definitions(_GNU_SOURCE)
include_directories(include src)
if(QBATON_SANITIZE)
  add_compile_options(-g -fsanitize=${QBATON_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${QBATON_SANITIZE})
endif()

include(cmake/cpu_kernels.cmake)
include(cmake/embed.cmake)
set(shared_kernel_files interface.h words.cl rules.cl job.cl)
embed_text(qb_cuda_prelude src/gpu/kernels prelude_cuda.h arithmetic_ptx.h memory_ptx.h)
embed_text(qb_opencl_prelude src/gpu/kernels prelude_opencl.h arithmetic_ptx.h arithmetic_opencl.h)
embed_text(qb_resident_source src/gpu/kernels ${shared_kernel_files} resident/state.cl
           resident/checks.cl resident/variables.cl resident/decisions.cl resident/legs.cl
           resident/main.cl)
embed_text(qb_streaming_source src/gpu/kernels ${shared_kernel_files} streaming/state.cl
           streaming/checks.cl streaming/variables.cl streaming/legs.cl streaming/main.cl)
embed_text(qb_deliver_source src/gpu/kernels interface.h words.cl deliver.cl)
embed_text(qb_sample_source src/gpu/kernels interface.h sample.cl)

add_library(qbaton_objects OBJECT
  src/base/cores.c src/base/error.c src/base/memory.c src/base/text.c src/base/version.c
  src/model/builder.c src/model/dem_program.c src/model/dem_reader.c src/model/lists.c
  src/model/matrices.c src/model/model.c
  src/decode/backend.c src/decode/batch.c src/decode/decoder.c src/decode/options.c
  src/decode/problem.c src/decode/reference.c src/decode/settings.c src/decode/team.c
  src/osd/basis.c src/osd/fallback.c src/osd/osd.c src/osd/sweep.c
  src/sample/experiment.c src/sample/sampler.c
  src/cpu/engine.c src/cpu/lanes.c src/cpu/layout.c src/cpu/machine.c src/cpu/worker.c
  src/gpu/banks.c src/gpu/build.c src/gpu/cache.c src/gpu/delivery.c src/gpu/direct.c src/gpu/engine.c
  src/gpu/launch.c src/gpu/pipeline.c src/gpu/plan.c src/gpu/presence.c src/gpu/records.c
  src/gpu/sampling.c src/gpu/self_test.c src/gpu/shape.c src/gpu/staging.c src/gpu/tables.c
  src/gpu/trial.c src/gpu/tune.c src/gpu/wide.c
  src/gpu/resident/layout.c src/gpu/resident/plan.c src/gpu/resident/shape.c
  src/gpu/streaming/layout.c src/gpu/streaming/plan.c
  src/gpu/cuda/api.c src/gpu/cuda/driver.c src/gpu/cuda/nvrtc.c
  src/gpu/opencl/api.c src/gpu/opencl/devices.c src/gpu/opencl/driver.c
  ${embedded_sources})

function(add_qbaton_library target kind)
  add_library(${target} ${kind} $<TARGET_OBJECTS:qbaton_objects> ${cpu_kernels})
  add_library(qbaton::${target} ALIAS ${target})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME qbaton)
  target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                                 $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(${target} PRIVATE m Threads::Threads ${CMAKE_DL_LIBS})
endfunction()

add_qbaton_library(qbaton_static STATIC)

add_executable(qbaton_program
  src/cli/arguments.c src/cli/collect.c src/cli/decode.c src/cli/info.c src/cli/inputs.c src/cli/main.c
  src/cli/output.c src/cli/progress.c src/cli/tune.c
  src/io/shot_reader.c src/io/shot_writer.c)
set_target_properties(qbaton_program PROPERTIES OUTPUT_NAME qbaton)
target_link_libraries(qbaton_program PRIVATE qbaton_static)

add_executable(call_times EXCLUDE_FROM_ALL bench/call_times.c)
target_link_libraries(call_times PRIVATE qbaton_static)

if(SKBUILD)
  include(cmake/python.cmake)
else()
  add_qbaton_library(qbaton SHARED)
  set_target_properties(qbaton PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
  include(cmake/install.cmake)
endif()

if(QBATON_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
