occator_sources(occator
  distributed_cholesky.cc gathered_matrix.cc)
