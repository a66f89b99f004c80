occator_sources(occator factor_layout.cc)
occator_sources(occator symbolic_analysis.cc)
occator_sources(occator level_schedule.cc merging.cc owners.cc panels.cc)
