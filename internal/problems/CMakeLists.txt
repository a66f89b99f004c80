occator_add_library(occator_problems colmap_lenses.cc colmap_poses.cc colmap_problem.cc
                    edge_models.cc file_blocks.cc file_covariance.cc
                    file_problem.cc graph_fill.cc graph_problem.cc loss_choice.cc
                    pose_graph.cc scene_problem.cc synthetic.cc)
target_link_libraries(occator_problems PUBLIC occator_io)
