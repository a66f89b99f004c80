occator_sources(occator
  condition_probe.cc guarded_factor.cc kernels_cuda.cu mixed_precision_factor.cc policy.cc
  refinement.cc sum_lengths.cc)
