occator_sources(occator
  evaluator.cc independent_set.cc jacobian_layout.cc kernels_cuda.cu line_search.cc linear_model.cc
  minimizer.cc normal_equations.cc product_kernels_host.cc product_sums.cc reduced_matrix.cc
  reduced_solver.cc staging.cc trust_region.cc vectors.cc)
