occator_sources(occator folded_pattern.cc host_pattern.cc pattern_fingerprint.cc symmetric_input.cc
                symmetric_input_cuda.cu)
occator_sources(occator operands.cc)
