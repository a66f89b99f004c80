occator_sources(occator error.cc parallel.cc)
