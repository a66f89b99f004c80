# The minimizer's agreement with Ceres is tested in tests/ceres_bridge.
occator_add_test(least_squares
  model.cc model_cuda.cu reference.cc
  covariance_test.cc
  again_test.cc devices_test.cc far_scene_test.cc invalid_input_test.cc known_optimum_test.cc
  linear_solver_test.cc run_test.cc shares_test.cc step_test.cc)
target_link_libraries(least_squares_test PRIVATE Eigen3::Eigen)
