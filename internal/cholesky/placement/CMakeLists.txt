occator_sources(occator
  factor.cc factor_structure.cc factorizer_choice.cc host_share.cc memory_budget.cc placement.cc
  rank_placement.cc)
