occator_add_test(residuals colmap_test.cc device_code_cuda_test.cu dual_test.cc models_test.cc)
target_link_libraries(residuals_test PRIVATE Ceres::ceres Eigen3::Eigen)
# Forced inlining takes long to optimize, and these tests run in a moment.
target_compile_options(residuals_test PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O0>)
