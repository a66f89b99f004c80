occator_add_library(occator_ceres
  plug_in.cc problem_blocks.cc problem_objective.cc solve.cc solver_options.cc solver_summary.cc)
target_link_libraries(occator_ceres PUBLIC occator Ceres::ceres)
