# Writes <symbol>.c, in which the files' text, joined, is the string <symbol>, and adds it to
# embedded_sources.
function(embed_text symbol folder)
  set(text "")
  foreach(name IN LISTS ARGN)
    set(path ${PROJECT_SOURCE_DIR}/src/${folder}/${name})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
    file(READ ${path} content)
    string(APPEND text "#line 1 \"${name}\"\n${content}")
  endforeach()
  string(HEX "${text}" hex)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/${symbol}.c
       CONTENT "const char ${symbol}[] = {${bytes}0};\n")
  set(embedded_sources ${embedded_sources} ${PROJECT_BINARY_DIR}/${symbol}.c PARENT_SCOPE)
endfunction()
