occator_sources(occator block_graph.cc coarsening.cc elimination_tree.cc factor_layout.cc
                leaf_order.cc level_schedule.cc loose_blocks.cc merging.cc minimum_degree.cc
                multilevel_separator.cc nested_dissection.cc ordering_cost.cc owners.cc panels.cc
                separator.cc supernodes.cc symbolic_analysis.cc task_team.cc)
