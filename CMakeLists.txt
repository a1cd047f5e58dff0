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

include(cmake/outside_headers.cmake)
use_header(xxhash.h xxhash)
include(cmake/cpu_kernels.cmake)
include(cmake/embed.cmake)
embed_text(qb_cuda_prelude device/kernels prelude_cuda.h arithmetic_ptx.h memory_ptx.h
           blocks_cuda.h)
embed_text(qb_opencl_prelude device/kernels prelude_opencl.h arithmetic_ptx.h arithmetic_opencl.h)
set(shared_kernel_files interface.h words.cl rules.cl job.cl)
set(before_rows ${shared_kernel_files} resident/state.cl resident/variables.cl resident/decisions.cl)
set(after_rows resident/legs.cl resident/main.cl)
embed_text(qb_resident_source relay/gpu/kernels ${before_rows} resident/whole_rows.cl ${after_rows})
embed_text(qb_sliced_source relay/gpu/kernels ${before_rows} resident/sliced_rows.cl ${after_rows})
embed_text(qb_tiled_source relay/gpu/kernels ${shared_kernel_files} tiled/state.cl
           tiled/checks.cl tiled/variables.cl tiled/legs.cl tiled/main.cl)
embed_text(qb_each_item_source device/kernels each_item.cl)
file(GLOB operations CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src src/*/*_operation.h)
foreach(operation IN LISTS operations)
  get_filename_component(folder ${operation} DIRECTORY)
  get_filename_component(name ${operation} NAME_WE)
  embed_text(qb_${name}_source ${folder} ${name}.h)
endforeach()

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.c)
list(FILTER library_sources EXCLUDE REGEX "/src/(cli/[^/]*|io/[^/]*|relay/cpu/kernel.c|belief/flood_kernel.c)$")
add_library(qbaton_objects OBJECT ${library_sources} ${embedded_sources})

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
  src/cli/arguments.c src/cli/script.c src/cli/decode.c src/cli/info.c src/cli/inputs.c src/cli/main.c
  src/cli/output.c src/cli/progress.c src/cli/shot_file.c src/cli/tune.c
  src/io/priors_reader.c src/io/shot_reader.c src/io/shot_writer.c src/io/stream.c)
set_target_properties(qbaton_program PROPERTIES OUTPUT_NAME qbaton)
target_link_libraries(qbaton_program PRIVATE qbaton_static)

foreach(timer call_times stream_times)
  add_executable(${timer} EXCLUDE_FROM_ALL bench/${timer}.c)
  target_link_libraries(${timer} PRIVATE qbaton_static)
endforeach()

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
