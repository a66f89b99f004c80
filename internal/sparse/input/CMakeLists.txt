occator_sources(occator
  canonical_pattern.cc given_entries.cc host_pattern.cc pattern_fingerprint.cc symmetric_input.cc
  symmetric_input_cuda.cu value_gatherer.cc)
