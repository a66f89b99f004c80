occator_sources(occator
  factor.cc placement.cc)
