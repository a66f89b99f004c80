set(OCCATOR_TEST_OPTIMIZATION -O1 CACHE STRING "Tests take longer to compile than to run")

# The tests that are also run under the sanitizers, with the label "library".
add_custom_target(library_tests)

# occator_add_test(NAME SOURCE...) builds bin/NAME_test, which CTest runs as one test.
function(occator_add_test name)
  occator_add_executable(${name}_test)
  occator_sources(${name}_test ${ARGN})
  target_compile_options(${name}_test PRIVATE $<$<COMPILE_LANGUAGE:CXX>:${OCCATOR_TEST_OPTIMIZATION}>)
  target_link_libraries(${name}_test PRIVATE occator_test_support GTest::gtest_main)
  add_test(NAME ${name} COMMAND ${name}_test --gtest_brief=1 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  if(NOT name MATCHES "benchmark|ceres_patch|layout")
    add_dependencies(library_tests ${name}_test)
    set_tests_properties(${name} PROPERTIES LABELS library
                         ENVIRONMENT ASAN_OPTIONS=allocator_may_return_null=1)
  endif()
endfunction()

# A new build folder has no timings, and would leave the longest tests to run alone at the end.
function(occator_start_test_early name)
  set_tests_properties(${name} PROPERTIES COST 1000)
endfunction()

add_subdirectory(support)
# The primitives are tested through the matrices and solvers that use them.
list(REMOVE_ITEM OCCATOR_FOLDERS primitives)
foreach(folder IN LISTS OCCATOR_FOLDERS ITEMS functors install jobs layout)
  add_subdirectory(${folder})
endforeach()
if(OCCATOR_WITH_CERES)
  add_subdirectory(benchmarks)
  add_subdirectory(ceres_patch)
  add_subdirectory(residuals)
endif()
# The layer reads the parameters of kernels, which CUDA reveals since 12.4.
if(OCCATOR_WITH_CUDA AND CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.4)
  add_subdirectory(virtual_gpus)
endif()
