occator_add_library(occator_commands
  arguments.cc devices_command.cc linear_system.cc optimization.cc optimize_colmap.cc
  optimize_command.cc optimize_covariance.cc optimize_devices.cc optimize_on_ranks.cc
  program.cc report.cc solve_command.cc)
target_compile_definitions(occator_commands PRIVATE OCCATOR_VERSION="${PROJECT_VERSION}")
target_link_libraries(occator_commands PUBLIC occator_problems
                      PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)
# These run once, and their libraries take long to optimize.
set_source_files_properties(arguments.cc report.cc PROPERTIES COMPILE_OPTIONS -O0)

occator_add_executable(occator_cli main.cc openblas_threads.cc)
set_target_properties(occator_cli PROPERTIES OUTPUT_NAME occator)
target_link_libraries(occator_cli PRIVATE ${OCCATOR_PRIVATE_LIBRARIES} occator_commands)

if(OCCATOR_WITH_MPI)
  occator_add_executable(occator_mpi_cli mpi_main.cc openblas_threads.cc)
  set_target_properties(occator_mpi_cli PROPERTIES OUTPUT_NAME occator-mpi)
  target_link_libraries(occator_mpi_cli PRIVATE ${OCCATOR_PRIVATE_LIBRARIES} occator_commands
                        occator_mpi)
endif()

occator_add_executable(make_scene make_scene.cc)
target_link_libraries(make_scene PRIVATE occator_problems)
