occator_sources(occator factor_layout.cc)
occator_sources(occator block_graph.cc coarsening.cc elimination_tree.cc loose_blocks.cc
                minimum_degree.cc multilevel_separator.cc nested_dissection.cc ordering_cost.cc
                separator.cc supernodes.cc symbolic_analysis.cc task_team.cc)
occator_sources(occator level_schedule.cc merging.cc owners.cc panels.cc)
