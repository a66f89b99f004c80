occator_sources(occator
  double_double.cc host_inverse.cc inverse_plan.cc kernels_cuda.cu kernels_host.cc
  selected_inverse.cc)
