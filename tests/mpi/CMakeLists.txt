# tests/mpi/mpirun knows only Open MPI's options.
execute_process(COMMAND mpirun --version OUTPUT_VARIABLE launcher ERROR_QUIET)
if(NOT launcher MATCHES "Open MPI")
  message(STATUS "Occator: occator::mpi is not tested, since mpirun is not Open MPI's")
  return()
endif()

occator_add_test(mpi optimize_test.cc solve_test.cc)
target_link_libraries(mpi_test PRIVATE cli_test_program)
add_dependencies(mpi_test example_mpi_least_squares example_mpi_solve make_scene occator_cli occator_mpi_cli)
