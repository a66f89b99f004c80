occator_sources(occator
  amalgamation.cc block_graph.cc chain_reduction.cc coarsening.cc elimination_tree.cc
  factor_layout.cc leaf_order.cc level_schedule.cc loose_blocks.cc minimum_cut.cc minimum_degree.cc
  multilevel_separator.cc nested_dissection.cc ordering_cost.cc panels.cc separator.cc
  separator_search.cc subgraph.cc subtree_mapping.cc supernodes.cc symbolic_analysis.cc)
