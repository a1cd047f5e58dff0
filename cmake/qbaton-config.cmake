# Provides qbaton::qbaton (shared) and qbaton::qbaton_static.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/qbaton-targets.cmake)
