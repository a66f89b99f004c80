occator_add_test(cholesky matrices_test.cc solve_test.cc systems.cc)
target_link_libraries(cholesky_test PRIVATE occator_io Eigen3::Eigen)
