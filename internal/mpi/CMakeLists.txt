occator_add_library(occator_mpi
  mpi_cholesky.cc mpi_communicator.cc mpi_problem.cc)
target_link_libraries(occator_mpi PUBLIC occator MPI::MPI_CXX)
