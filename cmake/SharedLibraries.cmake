# The shared libraries, which are linked from the static ones, and the targets that users name.

# occator_add_shared(NAME STATIC_LIBRARY...) makes libNAME.so, which exports only the public API.
function(occator_add_shared name)
  set(target ${name}_shared)
  set(exports ${PROJECT_BINARY_DIR}/${target}.map)
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/ListExports.cmake)
  list(TRANSFORM ARGN REPLACE ".+" "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE archives)
  add_custom_command(OUTPUT ${exports} DEPENDS ${ARGN} ${script} VERBATIM
    COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} "-DARCHIVES=${archives}" -DOUTPUT=${exports} -P ${script})

  add_library(${target} SHARED ${exports})
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name} LINKER_LANGUAGE CXX LINK_DEPENDS ${exports} VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  target_compile_features(${target} INTERFACE cxx_std_17)
  target_compile_options(${target} INTERFACE ${OCCATOR_NVCC_OPTIONS})
  target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${target} PRIVATE ${ARGN})
  target_link_options(${target} PRIVATE
    LINKER:--version-script=${exports} LINKER:-Bsymbolic-functions
    LINKER:--whole-archive ${archives} LINKER:--no-whole-archive)
  if(NOT BUILD_SHARED_LIBS AND NOT OCCATOR_INSTALL)
    set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
endfunction()

set(linkage_suffix "")
if(BUILD_SHARED_LIBS)
  set(linkage_suffix _shared)
endif()

occator_add_shared(occator occator)
add_library(occator::occator ALIAS occator${linkage_suffix})

if(TARGET occator_ceres)
  # The bridge calls what liboccator.so hides, so it holds the whole library. Depending on that one
  # puts it first in a program that links both, where it then serves every call.
  occator_add_shared(occator_ceres occator_ceres occator)
  target_link_libraries(occator_ceres_shared INTERFACE occator_shared Ceres::ceres)
  add_library(occator::ceres ALIAS occator_ceres${linkage_suffix})
endif()

if(TARGET occator_mpi)
  # It holds the whole library for the same reason.
  occator_add_shared(occator_mpi occator_mpi occator)
  target_link_libraries(occator_mpi_shared INTERFACE occator_shared MPI::MPI_CXX)
  add_library(occator::mpi ALIAS occator_mpi${linkage_suffix})
endif()
