occator_sources(occator
  condition_probe.cc guarded_factor.cc probe_kernels_cuda.cu refinement.cc)
