# How the project's own targets are compiled.

# These are for users' files too. The first lets functors call Eigen and std::array. The second makes
# it an error to call host code in a kernel, which nvcc would otherwise compile to nothing. The third
# silences a needless warning in Eigen.
set(OCCATOR_NVCC_OPTIONS
  $<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:--expt-relaxed-constexpr>
  $<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:--diag-error=20011>
  $<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:--diag-suppress=20012>)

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
    ${OCCATOR_NVCC_OPTIONS})
  # When it vectorizes, GCC 12 can pass a value through an MMX register and not clear the x87 unit
  # afterwards. The caller's next operation in long double then gives NaN.
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-mno-mmx>)
  endif()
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

# These .cu files are C++ in a build without CUDA.
function(occator_compile_for_gpu_or_cpu)
  if(NOT OCCATOR_WITH_CUDA)
    set_source_files_properties(${ARGN} PROPERTIES LANGUAGE CXX SKIP_UNITY_BUILD_INCLUSION ON)
  endif()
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
