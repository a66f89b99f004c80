occator_sources(occator
  simplicial_factor.cc simplicial_plan.cc subtree_cut.cc)
