occator_add_library(occator_problems ceres_file_problem.cc cost_functions.cc pose_graph.cc synthetic.cc)
target_link_libraries(occator_problems PUBLIC occator_io Ceres::ceres)
