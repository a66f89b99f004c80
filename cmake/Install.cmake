# What `cmake --install` installs, the package that find_package(occator) reads, and CPack's.

include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/occator)

# Each library is a set of its own, so that a user needs only the dependencies of those in use.
function(occator_install_library target name)
  foreach(linkage IN ITEMS static shared)
    if(linkage STREQUAL "shared")
      set(target ${target}_shared)
    endif()
    set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
    install(TARGETS ${target} EXPORT ${name}-${linkage}
            INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
    install(EXPORT ${name}-${linkage} NAMESPACE occator:: DESTINATION ${package_folder})
  endforeach()
endfunction()

install(DIRECTORY include/occator TYPE INCLUDE)
install(FILES LICENSE TYPE DOC RENAME copyright)
occator_install_library(occator occator)
if(TARGET occator_ceres)
  occator_install_library(occator_ceres ceres)
endif()
install(FILES cmake/ceres-external-cholesky.patch DESTINATION ${CMAKE_INSTALL_DATADIR}/occator)

if(TARGET occator_cli)
  install(TARGETS occator_cli)
endif()

set(occator_default_linkage static)
if(BUILD_SHARED_LIBS)
  set(occator_default_linkage shared)
endif()
configure_file(cmake/occator-config.cmake.in occator-config.cmake @ONLY)
write_basic_package_version_file(occator-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/occator-config.cmake
              ${PROJECT_BINARY_DIR}/occator-config-version.cmake cmake/Libraries.cmake
        DESTINATION ${package_folder})

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The Occator authors" CACHE STRING "The Debian package's maintainer")
  set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Sparse Cholesky solver for GPUs and the CPU")
  set(CPACK_PACKAGE_DESCRIPTION "The shared and static libraries, headers and command line.")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION math)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libopenblas-dev, libsuitesparse-dev")
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS libeigen3-dev)
  if(TARGET occator_ceres)
    set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libceres-dev)
  endif()
  include(CPack)
endif()
