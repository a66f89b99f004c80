# What `cmake --install` installs, and the package that find_package(occator) reads.

include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/occator)

install(DIRECTORY include/occator TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(TARGETS occator EXPORT occator-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT occator-targets NAMESPACE occator:: DESTINATION ${package_folder})

# A set of its own, so that those who have no Ceres can use the rest.
if(TARGET occator_ceres)
  set_target_properties(occator_ceres PROPERTIES EXPORT_NAME ceres)
  install(TARGETS occator_ceres EXPORT occator-ceres-targets)
  install(EXPORT occator-ceres-targets NAMESPACE occator:: DESTINATION ${package_folder})
endif()
install(FILES cmake/ceres-external-cholesky.patch DESTINATION ${CMAKE_INSTALL_DATADIR}/occator)

if(TARGET occator_cli)
  install(TARGETS occator_cli)
endif()

configure_file(cmake/occator-config.cmake.in occator-config.cmake @ONLY)
write_basic_package_version_file(occator-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/occator-config.cmake
              ${PROJECT_BINARY_DIR}/occator-config-version.cmake cmake/Libraries.cmake
        DESTINATION ${package_folder})
