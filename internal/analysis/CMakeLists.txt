occator_sources(occator factor_layout.cc)
