# The C library's installation, with its CMake and pkg-config files.
include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/qbaton)

install(TARGETS qbaton qbaton_static EXPORT qbaton-targets)
install(TARGETS qbaton_program)
install(FILES include/qbaton.h TYPE INCLUDE)
install(EXPORT qbaton-targets NAMESPACE qbaton:: DESTINATION ${package_dir})

write_basic_package_version_file(qbaton-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/qbaton-config.cmake ${PROJECT_BINARY_DIR}/qbaton-config-version.cmake
        DESTINATION ${package_dir})

# Relative to the .pc file, so that it holds under any prefix.
file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/qbaton.pc.in qbaton.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/qbaton.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
