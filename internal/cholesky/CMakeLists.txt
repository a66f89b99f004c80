occator_sources(occator blas.cc cholmod_factor.cc cholmod_factorizer.cc)
add_subdirectory(multifrontal)
occator_sources(occator
  condition_probe.cc courier.cc dense.cc factor.cc guarded_factor.cc packed_factor.cc
  placement.cc probe_kernels_cuda.cu refinement.cc sparse_cholesky.cc)
occator_sources(occator
  sweeps/program.cc sweeps/rows_cuda.cu sweeps/sweep_cuda.cu sweeps/sweep_host.cc
  sweeps/sweep_plan.cc sweeps/tiling.cc)
