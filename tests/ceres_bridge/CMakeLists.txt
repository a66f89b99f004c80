occator_add_test(ceres_solve agreement_test.cc behaviour_test.cc covariance_test.cc failure_message_test.cc
  problem_test.cc random_problem.cc shapes_test.cc user_code_test.cc)
target_link_libraries(ceres_solve_test PRIVATE occator_ceres OpenMP::OpenMP_CXX)
occator_start_test_early(ceres_solve)

# A program of its own, since it reads the peak memory of the processes that it starts.
occator_add_test(ceres_long_tracks long_tracks_test.cc)
target_link_libraries(ceres_long_tracks_test PRIVATE occator_ceres)
