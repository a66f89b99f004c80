occator_sources(occator
  placement.cc public_options.cc public_problem.cc solve.cc
  built_in/colmap.cc built_in/colmap_cuda.cu built_in/functors.cc built_in/functors_cuda.cu
  problem/block_pattern.cc problem/description.cc problem/device_problem.cc problem/elimination.cc
  problem/jacobian_layout.cc problem/problem_builder.cc problem/problem_kernels_cuda.cu
  problem/functor_pointers.cc problem/solver_device.cc problem/staging.cc
  evaluate/batch_runner.cc evaluate/chunk_host.cc evaluate/evaluate_kernels_cuda.cu
  evaluate/evaluator.cc evaluate/far_scene.cc evaluate/host_check.cc evaluate/parameter_space.cc
  linear/cholesky_solver.cc linear/envelope_cholesky.cc linear/iterative_solver.cc
  linear/linear_kernels_cuda.cu linear/linear_model.cc linear/normal_equations.cc
  linear/product_kernels_cuda.cu linear/product_kernels_host.cc linear/product_sums.cc
  linear/reduced_solver.cc linear/solver_choice.cc
  linear/assembly/block_triangle.cc linear/assembly/summed_matrix.cc
  linear/assembly/column_assembly.cc linear/assembly/column_strip.cc
  linear/assembly/pair_assembly.cc linear/assembly/pair_sums.cc linear/assembly/partner_lists.cc
  linear/assembly/reduced_matrix.cc
  ranks/division.cc ranks/divided_driver.cc ranks/padding.cc ranks/rank_driver.cc
  ranks/share_driver.cc
  covariance/block_covariances.cc covariance/block_whitening.cc covariance/column_covariances.cc
  covariance/covariance_kernels_cuda.cu covariance/marginals.cc covariance/reduced_inverse.cc
  minimizer/far_steps.cc minimizer/line_search.cc minimizer/minimizer.cc minimizer/trust_region.cc)
