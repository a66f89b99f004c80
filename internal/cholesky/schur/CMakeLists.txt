occator_sources(occator
  kernels_cuda.cu last_front.cc partitioned_matrix.cc schur_complement.cc)
