# AMD, CHOLMOD and OpenBLAS as targets, for the build and for the installed package. SuiteSparse 5
# has no CMake package, and 7 keeps its files in the same places.

find_library(OCCATOR_OPENBLAS_LIBRARY openblas)
if(OCCATOR_OPENBLAS_LIBRARY AND NOT TARGET occator::openblas)
  add_library(occator::openblas UNKNOWN IMPORTED)
  set_target_properties(occator::openblas PROPERTIES IMPORTED_LOCATION ${OCCATOR_OPENBLAS_LIBRARY})
endif()

find_library(OCCATOR_CHOLMOD_LIBRARY cholmod)
if(OCCATOR_CHOLMOD_LIBRARY AND NOT TARGET occator::cholmod)
  add_library(occator::cholmod UNKNOWN IMPORTED)
  set_target_properties(occator::cholmod PROPERTIES IMPORTED_LOCATION ${OCCATOR_CHOLMOD_LIBRARY})
endif()

get_filename_component(occator_cholmod_folder "${OCCATOR_CHOLMOD_LIBRARY}" DIRECTORY)
find_library(OCCATOR_AMD_LIBRARY amd HINTS ${occator_cholmod_folder})
unset(occator_cholmod_folder)
if(OCCATOR_AMD_LIBRARY AND NOT TARGET occator::amd)
  add_library(occator::amd UNKNOWN IMPORTED)
  set_target_properties(occator::amd PROPERTIES IMPORTED_LOCATION ${OCCATOR_AMD_LIBRARY})
endif()
