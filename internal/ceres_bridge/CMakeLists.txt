occator_add_library(occator_ceres
  evaluation_callback.cc failure_message.cc plug_in.cc problem_blocks.cc problem_objective.cc
  solve.cc solver_options.cc solver_summary.cc)
target_link_libraries(occator_ceres PUBLIC occator Ceres::ceres)
