occator_sources(occator
  blas.cc cholmod_factor.cc cholmod_factorizer.cc condition_probe.cc courier.cc dense.cc factor.cc
  guarded_factor.cc packed_factor.cc placement.cc probe_kernels_cuda.cu refinement.cc
  sparse_cholesky.cc sweeps/program.cc sweeps/rows_cuda.cu sweeps/sweep_cuda.cu sweeps/sweep_host.cc
  sweeps/sweep_plan.cc sweeps/tiling.cc)
add_subdirectory(multifrontal)
