occator_sources(occator
  dense.cc transfer.cc)
