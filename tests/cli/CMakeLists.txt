occator_add_test(cli colmap_test.cc optimize_test.cc program.cc solve_test.cc)
target_link_libraries(cli_test PRIVATE occator_io nlohmann_json::nlohmann_json)
add_dependencies(cli_test occator_cli make_scene)
