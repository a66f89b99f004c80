occator_sources(occator
  sparse_cholesky.cc)
add_subdirectory(accuracy)
add_subdirectory(cholmod)
add_subdirectory(multifrontal)
add_subdirectory(placement)
add_subdirectory(storage)
add_subdirectory(sweeps)
