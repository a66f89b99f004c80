occator_sources(occator
  blas.cc cholmod_factor.cc cholmod_factorizer.cc)
