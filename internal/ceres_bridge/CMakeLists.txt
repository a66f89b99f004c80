occator_add_library(occator_ceres
  built_in_twins.cc covariance.cc covariance_call.cc covariance_table.cc
  evaluation_callback.cc failure_message.cc independent_set.cc movable_rows.cc
  moved_batches.cc plug_in.cc problem_blocks.cc
  solve.cc solver_options.cc solver_summary.cc translated_problem.cc user_functions.cc)
target_link_libraries(occator_ceres PUBLIC occator Ceres::ceres)
