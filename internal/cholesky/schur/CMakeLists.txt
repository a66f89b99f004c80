occator_sources(occator
  kernels_cuda.cu partitioned_matrix.cc schur_complement.cc)
