occator_add_test(benchmark benchmark_test.cc)
target_link_libraries(benchmark_test PRIVATE benchmark_harness)
add_dependencies(benchmark_test make_scene occator_benchmark)

if(OCCATOR_PYTHON)
  add_test(NAME benchmark_commands COMMAND ${Python_EXECUTABLE} -m pytest -q tests/benchmarks
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(benchmark_commands PROPERTIES
                       ENVIRONMENT OCCATOR_PROGRAMS=${PROJECT_BINARY_DIR}/bin)
endif()
