occator_add_test(cholesky matrices_test.cc solve_test.cc systems.cc)
occator_sources(cholesky_test streams_cuda_test.cc sweep_kernels_test.cc)
target_link_libraries(cholesky_test PRIVATE occator_io Eigen3::Eigen)
occator_add_test(factorizer cholmod_factor_test.cc factorizer_cases.cc multifrontal_test.cc)
