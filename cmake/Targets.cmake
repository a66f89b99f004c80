# How the project's own targets are compiled.

function(occator_configure_target target)
  set_target_properties(${target} PROPERTIES
    CXX_STANDARD 17 CUDA_STANDARD 17 CXX_EXTENSIONS OFF POSITION_INDEPENDENT_CODE ON
    COMPILE_WARNING_AS_ERROR ${OCCATOR_WARNINGS_AS_ERRORS}
    UNITY_BUILD ${OCCATOR_UNITY_BUILD} UNITY_BUILD_MODE GROUP
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
  target_include_directories(${target} SYSTEM PRIVATE ${OCCATOR_SUITESPARSE_INCLUDE_DIRS})
  target_compile_definitions(${target} PRIVATE OCCATOR_WITH_CUDA=$<BOOL:${OCCATOR_WITH_CUDA}>)
  target_compile_options(${target} PRIVATE
    $<$<COMPILE_LANGUAGE:CXX>:-Wall -Wextra -Wno-sign-compare>
    # For `#pragma omp simd`, which needs no runtime.
    $<$<COMPILE_LANGUAGE:CXX>:-fopenmp-simd>
    # GCC takes the files of a unity build for headers.
    $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>
    $<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr>)
endfunction()

function(occator_add_library target)
  add_library(${target} STATIC)
  occator_configure_target(${target})
  occator_sources(${target} ${ARGN})
endfunction()

function(occator_add_executable target)
  add_executable(${target})
  occator_configure_target(${target})
  occator_sources(${target} ${ARGN})
endfunction()

# Adds sources to a target. Those named *_cuda.* are left out of a build without CUDA. A unity
# build compiles a target's files of one folder together.
function(occator_sources target)
  set(sources ${ARGN})
  if(NOT OCCATOR_WITH_CUDA)
    list(FILTER sources EXCLUDE REGEX "_cuda(_test)?\\.(cu|cc)$")
  endif()
  target_sources(${target} PRIVATE ${sources})
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    set_source_files_properties(${source} TARGET_DIRECTORY ${target} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()
