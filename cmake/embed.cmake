# Puts kernel source into the library as text, for the GPU's compiler to build at run time.

# Appends a file of src/ to `text`, after the files that it includes, and each file only once. A
# kernel's prelude stands in for base/portable.h.
function(append_source name)
  if(name IN_LIST appended OR name STREQUAL base/portable.h)
    return()
  endif()
  list(APPEND appended ${name})
  set(path ${PROJECT_SOURCE_DIR}/src/${name})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} content)
  string(REGEX MATCHALL "#include \"[^\"]*\"" includes "${content}")
  foreach(line IN LISTS includes)
    string(REGEX REPLACE ".*\"(.*)\"" "\\1" included "${line}")
    append_source(${included})
  endforeach()
  string(REGEX REPLACE "#include \"[^\"]*\"" "" content "${content}")
  set(text "${text}#line 1 \"${name}\"\n${content}" PARENT_SCOPE)
  set(appended ${appended} PARENT_SCOPE)
endfunction()

# Writes <symbol>.c, in which the files' text, joined, is the string <symbol>, and adds it to
# embedded_sources.
function(embed_text symbol folder)
  set(text "")
  set(appended "")
  foreach(name IN LISTS ARGN)
    append_source(${folder}/${name})
  endforeach()
  string(HEX "${text}" hex)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/${symbol}.c
       CONTENT "const char ${symbol}[] = {${bytes}0};\n")
  set(embedded_sources ${embedded_sources} ${PROJECT_BINARY_DIR}/${symbol}.c PARENT_SCOPE)
endfunction()
