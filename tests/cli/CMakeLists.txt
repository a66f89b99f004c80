occator_add_library(cli_test_program program.cc)
target_compile_options(cli_test_program PRIVATE ${OCCATOR_TEST_OPTIMIZATION})
target_link_libraries(cli_test_program PRIVATE occator_test_support nlohmann_json::nlohmann_json)

occator_add_test(cli colmap_test.cc covariance_test.cc optimize_test.cc solve_test.cc)
target_link_libraries(cli_test PRIVATE cli_test_program occator_io nlohmann_json::nlohmann_json)
add_dependencies(cli_test occator_cli make_scene)
