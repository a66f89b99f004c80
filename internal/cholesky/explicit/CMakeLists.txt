occator_sources(occator
  block_inversion.cc export.cc factor_pattern.cc host_factor.cc)
