occator_sources(occator factor_layout.cc)
occator_sources(occator symbolic_analysis.cc)
