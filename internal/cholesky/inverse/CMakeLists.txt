occator_sources(occator
  inverse_plan.cc kernels_cuda.cu kernels_host.cc selected_inverse.cc)
