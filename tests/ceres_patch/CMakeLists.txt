set(OCCATOR_CERES_SOURCE_DIR ${PROJECT_BINARY_DIR}/ceres-source CACHE PATH
    "The unpatched source of the Ceres in use, such as fetch-source unpacks")

occator_add_test(ceres_patch plug_in_test.cc)
target_link_libraries(ceres_patch_test PRIVATE occator_ceres ceres_file_problems)

# A shared Ceres hides the symbols that the patched file needs, and would not call it.
get_target_property(ceres_type Ceres::ceres TYPE)
set(original ${OCCATOR_CERES_SOURCE_DIR}/internal/ceres/sparse_cholesky.cc)
if(EXISTS ${original} AND NOT ceres_type STREQUAL STATIC_LIBRARY)
  # Debian 13 exports the shared library, and keeps the static one beside it.
  get_target_property(shared_ceres Ceres::ceres LOCATION)
  cmake_path(REPLACE_FILENAME shared_ceres libceres.a OUTPUT_VARIABLE static_ceres)
  if(EXISTS ${static_ceres})
    set(ceres_type STATIC_LIBRARY)
    target_link_libraries(ceres_patch_test PRIVATE ${static_ceres} occator::cholmod)
  endif()
endif()
if(EXISTS ${original} AND ceres_type STREQUAL STATIC_LIBRARY)
  set(patch ${PROJECT_SOURCE_DIR}/cmake/ceres-external-cholesky.patch)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${patch} ${original})
  # Patched while configuring, so that a linter finds the header before anything is built.
  set(scratch ${CMAKE_CURRENT_BINARY_DIR}/scratch)
  set(patched ${CMAKE_CURRENT_BINARY_DIR}/patched)
  file(REMOVE_RECURSE ${scratch})
  file(COPY ${original} DESTINATION ${scratch}/internal/ceres)
  execute_process(COMMAND patch --quiet --fuzz=0 --no-backup-if-mismatch -p1 --input=${patch}
                  WORKING_DIRECTORY ${scratch} COMMAND_ERROR_IS_FATAL ANY)
  file(GLOB_RECURSE files RELATIVE ${scratch} ${scratch}/*)
  foreach(file IN LISTS files)
    # This leaves a file alone if it is unchanged, and so saves compiling it again.
    configure_file(${scratch}/${file} ${patched}/${file} COPYONLY)
  endforeach()

  # These objects come ahead of their namesakes in the two libraries.
  add_library(patched_ceres OBJECT ${patched}/internal/ceres/sparse_cholesky.cc)
  set_target_properties(patched_ceres PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  target_include_directories(patched_ceres PRIVATE ${patched}/internal
                                                   ${OCCATOR_CERES_SOURCE_DIR}/internal)
  target_include_directories(patched_ceres SYSTEM PRIVATE ${OCCATOR_CHOLMOD_INCLUDE_DIR}
                                                  PUBLIC ${patched}/include)
  target_link_libraries(patched_ceres PRIVATE Ceres::ceres)
  target_link_libraries(ceres_patch_test PRIVATE patched_ceres)
  occator_sources(ceres_patch_test ${PROJECT_SOURCE_DIR}/internal/ceres_bridge/plug_in.cc)
endif()
