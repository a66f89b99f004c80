occator_add_library(occator_problems cost_functions.cc file_problem.cc pose_graph.cc synthetic.cc)
target_link_libraries(occator_problems PUBLIC occator_io Ceres::ceres)
