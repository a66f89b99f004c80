occator_sources(occator
  dense.cc partitioned_inverse.cc transfer.cc)
