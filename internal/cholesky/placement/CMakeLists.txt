occator_sources(occator
  factor.cc factor_structure.cc factorizer_choice.cc memory_budget.cc placement.cc)
