occator_add_test(cholesky
  accuracy_test.cc batch_test.cc capture_test.cc dataflow_test.cc devices_test.cc eigen_test.cc
  hard_matrices.cc export_matrix_test.cc host_share_test.cc matrices_test.cc ranks_test.cc
  placement_test.cc simplicial_test.cc solve_test.cc streams_cuda_test.cc sweep_kernels_test.cc
  singular_test.cc stiffness_matrices.cc supernodal_test.cc systems.cc
  dense_reference.cc factor_export_test.cc inverse_test.cc schur_complement_test.cc)
target_link_libraries(cholesky_test PRIVATE occator_io Eigen3::Eigen)
occator_add_test(factorizer cholmod_factor_test.cc factorizer_cases.cc multifrontal_test.cc)
target_link_libraries(factorizer_test PRIVATE OpenMP::OpenMP_CXX)
