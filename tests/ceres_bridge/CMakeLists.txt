occator_add_test(ceres_solve agreement_test.cc behaviour_test.cc failure_message_test.cc
  problem_test.cc random_problem.cc shapes_test.cc user_code_test.cc)
target_link_libraries(ceres_solve_test PRIVATE occator_ceres OpenMP::OpenMP_CXX)
