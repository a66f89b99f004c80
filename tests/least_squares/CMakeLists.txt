# The minimizer's agreement with Ceres is tested in tests/ceres_bridge.
occator_add_test(least_squares
  model.cc model_cuda.cu reference.cc
  step_test.cc)
target_link_libraries(least_squares_test PRIVATE Eigen3::Eigen)
