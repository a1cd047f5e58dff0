# use_header(name package) finds a header-only library, and copies its header into the build. The
# copy keeps the host's other headers out of a cross build's search path.
function(use_header name package)
  find_file(QBATON_${package}_HEADER ${name} PATHS /usr/include /opt/homebrew/include
            $ENV{CONDA_PREFIX}/include NO_CMAKE_FIND_ROOT_PATH)
  if(NOT QBATON_${package}_HEADER)
    message(FATAL_ERROR "qbaton needs the header ${name}. Install lib${package}-dev (apt) or "
                        "${package} (conda-forge), or set QBATON_${package}_HEADER to its path.")
  endif()
  configure_file(${QBATON_${package}_HEADER} ${PROJECT_BINARY_DIR}/outside/${name} COPYONLY)
endfunction()

include_directories(SYSTEM ${PROJECT_BINARY_DIR}/outside)
