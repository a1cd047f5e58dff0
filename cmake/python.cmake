# The wheel: the extension module and the program, each with the library linked in.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
python_add_library(_native MODULE python/native.c)
set_target_properties(_native PROPERTIES SUFFIX .abi3.so)
target_link_libraries(_native PRIVATE qbaton_static)
target_compile_definitions(qbaton_objects PRIVATE QB_NO_EXPORTS)
install(TARGETS _native DESTINATION qbaton)
install(TARGETS qbaton_program DESTINATION ${SKBUILD_SCRIPTS_DIR})
